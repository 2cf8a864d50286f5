"""The options that connect `watch` to a ship: NMEA in and out, and the recorder."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from masthead.lookout import Lookout

Nmea = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ADDRESS",
        help="tcp://HOST:PORT, udp://HOST:PORT or serial:DEVICE, repeatable; or a video's log.",
    ),
]
NmeaStart = Annotated[
    float, typer.Option(metavar="SECONDS", help="How far into the log the video begins.")
]
NmeaRate = Annotated[
    float | None,
    typer.Option(min=0.01, metavar="LINES", help="Lines a second, for a log that tells no time."),
]
FrameRate = Annotated[
    float | None,
    typer.Option(metavar="HZ", help="Frames a second, for a raw stream (.264, .265, .mjpeg)."),
]
Ttm = Annotated[
    list[str] | None, typer.Option(metavar="ADDRESS", help="Where to send targets for a plotter.")
]
Camera = Annotated[
    str | None, typer.Option(metavar="NAME", help="Only this one of the settings' cameras.")
]
Record = Annotated[
    Path | None,
    typer.Option(file_okay=False, metavar="DIR", help="Record a live camera, for `watch DIR`."),
]


def apply_options(
    lookout: Lookout,
    sources: list[str],
    cameras: dict[str, str],
    nmea: list[str],
    ttm: list[str],
    record: Path | None,
) -> Path | None:
    """Change the settings of `lookout`, and return the NMEA log's path if `nmea` names one.

    `cameras` are watched if there are no `sources`. Raise ValueError if the options conflict.
    """
    from masthead.nmea.transports import Address
    from masthead.pipeline.source_resolution import is_live
    from masthead.sources.camera_urls import validate_camera_url

    is_live_source = is_live(sources, cameras)
    logs = [name for name in nmea if not Address.is_address(name)]
    if logs and (len(nmea) > 1 or len(sources) > 1 or (sources and Path(sources[0]).is_dir())):
        raise ValueError("one NMEA log goes with one video, and with no other NMEA input")
    if not is_live_source and (record or nmea != logs):
        raise ValueError("--record and an NMEA address need a live camera; a video takes a log")
    for source in sources[:1] or cameras.values():
        validate_camera_url(source)
    if nmea != logs:
        lookout.change(nmea={"inputs": nmea})
    if record:
        lookout.change(recorder={"folder": str(record)})
    for text in lookout.settings.nmea.inputs:
        Address.parse(text)
    for text in (*ttm, *lookout.settings.nmea.outputs):
        Address.parse(text, output=True)
    return Path(logs[0]) if logs else None
