"""Measures the errors of `calibrate` for random cameras, on rendered night voyages."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from support.calibration_voyages import KINDS, create_voyage

from masthead import Lookout
from masthead.calibration.calibrator import CalibrationResult, calibrate_camera
from masthead.config.settings import CameraSettings
from masthead.nmea.sentences import TimestampedLine
from masthead.simulation.video_renderer import VideoRenderer
from masthead.sources.files import read_frames

RATE_HZ, CRF = 5, 23
PARAMETER_NAMES = "fov_deg", "bow_offset_deg", "delay_s"


def run_calibration(
    renderer: VideoRenderer, lines: Iterator[TimestampedLine], lookout: Lookout
) -> CalibrationResult:
    with tempfile.TemporaryDirectory() as directory:
        renderer.write_video(video := Path(directory, "voyage.mp4"), RATE_HZ, CRF)
        return calibrate_camera(read_frames(str(video)), lines, lookout)


def compute_errors(
    camera: CameraSettings, result: CalibrationResult
) -> dict[str, tuple[float, float] | None]:
    """Return each estimate's actual error from `camera`, and the error that it claims."""
    estimates = {name: getattr(result, name) for name in PARAMETER_NAMES}
    return {
        name: estimate and (round(estimate.value - getattr(camera, name), 2), estimate.error)
        for name, estimate in estimates.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--count", type=int, default=6)
    options, lookout = parser.parse_args(), Lookout()
    for seed in range(options.seed, options.seed + options.count):
        renderer, lines = create_voyage(options.kind, seed)
        result = run_calibration(renderer, lines, lookout)
        errors = compute_errors(renderer.camera, result)
        print(seed, f"{renderer.camera.fov_deg:.0f}", errors, result.color_legibility, flush=True)


if __name__ == "__main__":
    main()
