"""Exports a voyage as video, compass log and settings files, with its ground truth."""

from pathlib import Path

from masthead.config.writer import save_settings
from masthead.nmea.logs import add_timestamp
from masthead.nmea.sentences import compose_sentence
from masthead.simulation.instruments import COMPASS_HZ, START_UTC_S
from masthead.simulation.video_renderer import VideoRenderer

SUFFIXES = VIDEO_SUFFIX, TRUTH_SUFFIX, COMPASS_SUFFIX, SETTINGS_SUFFIX = (
    ".mp4",
    ".truth.jsonl",
    ".nmea",
    ".toml",
)


def export_video(renderer: VideoRenderer, stem: Path, rate_hz: float) -> None:
    """Write the voyage of `renderer` at `rate_hz`, to `stem` with each of `SUFFIXES`."""
    voyage = renderer.voyage
    renderer.write_video(stem.with_suffix(VIDEO_SUFFIX), rate_hz)
    with stem.with_suffix(TRUTH_SUFFIX).open("w", encoding="utf-8") as file:
        for time_s in renderer.list_times_s(rate_hz):
            print(renderer.get_ground_truth(time_s).model_dump_json(), file=file)
    with stem.with_suffix(COMPASS_SUFFIX).open("w", encoding="ascii") as file:
        for time_s in renderer.list_times_s(COMPASS_HZ):
            sentence = compose_sentence("HEHDT", f"{voyage.sample_compass_deg(time_s):.2f}", "T")
            print(add_timestamp(START_UTC_S + time_s, sentence), file=file)
    camera = renderer.camera.model_dump(exclude_defaults=True)
    save_settings(
        stem.with_suffix(SETTINGS_SUFFIX),
        {"camera": camera, "own": {"status": str(voyage.own_status)}},
    )
