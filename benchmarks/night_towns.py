"""Counts the contacts and collision alarms in real night images that have no vessel.

    python benchmarks/night_towns.py held-out

Images are grouped into cameras by the part of their name before an underscore. Each camera's first
image is then watched as a still video with sensor noise, with no compass.
"""

import argparse
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from masthead import Lookout
from masthead.sources.images import read_image

DURATION_S, RATE_HZ, NOISE_STD = 16, 2, 2.0


def has_collision_alarm(lookout: Lookout, path: Path) -> bool:
    """Return whether DURATION_S of the image at `path` raises a collision alarm."""
    image, rng, session = read_image(path), np.random.default_rng(0), lookout.create_session()
    for index in range(DURATION_S * RATE_HZ):
        noise = NOISE_STD * rng.standard_normal((*image.shape[:2], 1), np.float32)
        report = session.process_frame(cv2.convertScaleAbs(image + noise), index / RATE_HZ)
        if any(alarm.cause == "collision" for alarm in report.alarms):
            return True
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--light-model", default="lights")
    arguments = parser.parse_args()
    lookout = Lookout(own="power_driven", fov=60, light_model=arguments.light_model)
    print("| Camera | Images | Contacts | Of lights alone | Collision alarm |")
    print("|---|---|---|---|---|")
    all_paths = sorted(arguments.directory.iterdir())
    for camera, group in groupby(all_paths, lambda path: path.stem.split("_")[0]):
        paths = list(group)
        contacts = [contact for path in paths for contact in lookout.look(path).contacts]
        light_count = sum(contact.seen_by == ["lights"] for contact in contacts)
        alarm = "yes" if has_collision_alarm(lookout, paths[0]) else "no"
        print(f"| {camera} | {len(paths)} | {len(contacts)} | {light_count} | {alarm} |")


if __name__ == "__main__":
    main()
