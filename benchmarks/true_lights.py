"""Scores the identifier in isolation, on exactly the visible true lights of a rendered dataset."""

import argparse
from pathlib import Path

from masthead import Lookout
from masthead.detection.light_detections import LightDetections, encode_colors
from masthead.evaluation.markdown import format_markdown_table
from masthead.evaluation.scenes import score_scenes
from masthead.simulation.ground_truth import TRUTH_FILE, GroundTruth, read_ground_truth
from masthead.sources.images import read_image


def to_detections(truth: GroundTruth) -> LightDetections:
    """Return the visible lights of `truth` as error-free detections."""
    lights = [light for light in truth.lights if light.visible]
    return LightDetections.from_arrays(
        [(light.x, light.y) for light in lights],
        encode_colors(light.color for light in lights),
        radii_px=[light.radius_px for light in lights],
    )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("scenes", type=Path, help="a directory from 'masthead simulate'")
directory = parser.parse_args().scenes
ground_truth, lookout = read_ground_truth(directory / TRUTH_FILE), Lookout()
height, width = read_image(directory / ground_truth[0].file).shape[:2]
reports = (lookout.read_lights(to_detections(truth), (width, height)) for truth in ground_truth)
print(
    format_markdown_table(
        ["Measure", "Result"], [*map(list, score_scenes(ground_truth, reports).items())]
    )
)
