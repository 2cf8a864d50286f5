"""`masthead simulate`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from masthead.cli.options import Seed, Shores, list_image_paths
from masthead.colregs import Status
from masthead.file_io import require_absent


class VideoScenario(StrEnum):
    ENCOUNTER = "encounter"
    FLASHING = "flashing"
    CHANGE = "change"


def run_simulation(
    out: Annotated[
        Path, typer.Option(file_okay=False, help="The directory for the images and truth.jsonl.")
    ] = Path("scenes"),
    count: Annotated[
        int | None, typer.Option(min=1, help="How many. By default 10 scenes, or 2 videos.")
    ] = None,
    seed: Seed = 0,
    drawings: Annotated[bool, typer.Option("--drawings", help="Flat discs, as in books.")] = False,
    width: Annotated[int, typer.Option(min=64, max=8192, help="In pixels.")] = 1280,
    height: Annotated[int, typer.Option(min=64, max=8192, help="In pixels.")] = 720,
    vessels: Annotated[
        int | None, typer.Option(min=0, max=50, help="In each scene, not counting tows.")
    ] = None,
    status: Annotated[
        Status | None, typer.Option(metavar="STATUS", help="Of every vessel.")
    ] = None,
    aspect_deg: Annotated[
        float | None, typer.Option(min=-180, max=180, help="Where we lie, from her bow.")
    ] = None,
    range_nm: Annotated[
        float | None, typer.Option(min=0.02, max=12, help="Of every vessel.")
    ] = None,
    fov_deg: Annotated[float | None, typer.Option(min=1, max=120, help="Of the camera.")] = None,
    trial: Annotated[
        bool, typer.Option("--trial", help="The benchmark's mix, with lengths that training skips.")
    ] = False,
    shores: Shores = None,
    video: Annotated[
        VideoScenario | None, typer.Option(help="Videos from a rolling ship, instead of images.")
    ] = None,
    rate_hz: Annotated[
        float | None, typer.Option(min=0.1, max=60, help="Frames a second of a video.")
    ] = None,
) -> None:
    """Render night scenes with their ground truth. Whatever no option sets is random."""
    if video:
        constraints = (vessels, status, aspect_deg, range_nm)
        if drawings or trial or shores or any(value is not None for value in constraints):
            raise typer.BadParameter("a video chooses its own vessels and shore")
        _export_videos(video, out, count or 2, seed, (width, height), fov_deg, rate_hz)
        return
    if rate_hz:
        raise typer.BadParameter("needs --video", param_hint="--rate-hz")
    count = count or 10

    from concurrent.futures import ThreadPoolExecutor

    from PIL import Image
    from rich.console import Console
    from rich.progress import track

    from masthead.inference.backend import count_workers
    from masthead.simulation.fleet import SceneSpec
    from masthead.simulation.ground_truth import TRUTH_FILE
    from masthead.simulation.styles import Style, render_scene
    from masthead.sources.images import read_image

    spec = SceneSpec(status, aspect_deg, range_nm, vessels, fov_deg=fov_deg, trial=trial)
    style = Style.DRAWING if drawings else Style.NIGHT
    names = [f"{style}{index:05}.png" for index in range(count)]
    require_absent(out / name for name in (TRUTH_FILE, *names))
    shore_images = [read_image(path) for path in list_image_paths(shores)]
    out.mkdir(parents=True, exist_ok=True)

    def write_scene(index: int) -> str:
        """Save the image of scene `index`, and return its line of truth.jsonl."""
        scene = render_scene(style, (width, height), seed, index, spec, shore_images)
        name = names[index]
        Image.fromarray(scene.image).save(out / name, compress_level=1)
        return scene.get_ground_truth(name).model_dump_json() + "\n"

    with (
        ThreadPoolExecutor(count_workers()) as pool,
        (out / TRUTH_FILE).open("w", encoding="utf-8") as truth_file,
    ):
        lines = pool.map(write_scene, range(count))
        quiet = not sys.stderr.isatty()
        truth_file.writelines(
            track(lines, "Rendering", count, console=Console(stderr=True), disable=quiet)
        )
    print(f"{count} scenes and {TRUTH_FILE} are in {out}", file=sys.stderr)


def _export_videos(
    scenario: VideoScenario,
    output_directory: Path,
    count: int,
    seed: int,
    size_px: tuple[int, int],
    fov_deg: float | None,
    rate_hz: float | None,
) -> None:
    """Export `count` voyages of `scenario` to `output_directory`, without overwriting any file."""
    from masthead.config.settings import CameraSettings
    from masthead.simulation import encounters
    from masthead.simulation.video_export import SUFFIXES, export_video
    from masthead.simulation.video_renderer import VideoRenderer

    sample_voyage, default_rate_hz = {
        VideoScenario.ENCOUNTER: (encounters.sample_voyage, 1),
        VideoScenario.FLASHING: (encounters.sample_flashing_voyage, 15),
        VideoScenario.CHANGE: (encounters.sample_changing_voyage, 10),
    }[scenario]
    stems = [output_directory / f"{scenario}{index:05}" for index in range(count)]
    require_absent(stem.with_suffix(suffix) for stem in stems for suffix in SUFFIXES)
    output_directory.mkdir(parents=True, exist_ok=True)
    camera = CameraSettings(fov_deg=fov_deg or encounters.FOV_DEG)
    for index, stem in enumerate(stems):
        export_video(
            VideoRenderer(sample_voyage(seed, index), camera, size_px),
            stem,
            rate_hz or default_rate_hz,
        )
        print(f"Wrote {stem}{', '.join(SUFFIXES)}", file=sys.stderr)
