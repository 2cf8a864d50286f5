"""Counts the drawings in which a light model detects the same lights as the default model.

Quiz images have a status but no light positions, so the default model is the reference.
"""

import argparse
import math
from collections import Counter

from masthead import Lookout

TOLERANCE_PX = 4

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("drawings", help="a directory of images")
parser.add_argument("--light-model", default="improved-yolov8")
options = parser.parse_args()
report_streams = (
    Lookout(light_model=m).watch(options.drawings) for m in ("lights", options.light_model)
)
counts = Counter[str]()
for reference, report in zip(*report_streams, strict=True):
    pairs = [
        (light.color, predicted.color)
        for light in reference.lights
        for predicted in report.lights
        if math.hypot(predicted.x - light.x, predicted.y - light.y) < TOLERANCE_PX
    ]
    is_match = len(pairs) == len(reference.lights) == len(report.lights)
    counts["drawings"] += 1
    counts["every light, and no other"] += is_match
    counts["and no wrong colour"] += is_match and all(
        a is b or "unknown" in (a, b) for a, b in pairs
    )
    counts["and every colour named"] += is_match and all(
        b != "unknown" and a in (b, "unknown") for a, b in pairs
    )
print(*(f"{name}: {count}" for name, count in counts.items()), sep="\n")
