"""Counts the ids, missed vessels and wrong hull types in four real daytime clips."""

import argparse
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from masthead import Contact, Lookout, Report

MAX_DISTANCE_PX = 4  # from a labelled point to a contact's box


class LabelledVessel(NamedTuple):
    types: tuple[str, ...]  # any of which is right
    points_px: dict[int, tuple[int, int]]  # on the hull, by frame


FISHING, PLEASURE = ("fishing boat",), ("yacht", "passenger ship")
# Model-labelled, from contact sheets of the clips.
# fmt: off
LABELS = {
    "rolling": [
        LabelledVessel(FISHING, {102: (18, 53), 117: (44, 66), 146: (119, 66), 175: (204, 29),
                                 204: (243, 62), 234: (290, 46)}),
    ],
    "swell": [
        LabelledVessel(FISHING, {29: (75, 205), 89: (168, 185), 149: (295, 224), 209: (428, 224),
                                 239: (506, 220), 269: (587, 214)}),
    ],
    "onboard": [
        LabelledVessel(FISHING, {0: (436, 296), 83: (604, 355), 167: (799, 331), 188: (766, 331),
                                 271: (590, 374), 355: (435, 335), 376: (187, 331)}),
        LabelledVessel(("passenger ship",), {0: (799, 257), 41: (947, 300), 83: (1052, 312),
                                             104: (1194, 312)}),
        LabelledVessel(FISHING, {397: (1155, 343)}),
    ],
    "horizon": [
        LabelledVessel(PLEASURE, {0: (613, 254), 420: (489, 254), 840: (356, 254),
                                  1260: (218, 254), 1470: (148, 257), 1680: (68, 256)}),
        LabelledVessel(PLEASURE, {210: (499, 258), 315: (426, 258), 420: (353, 258),
                                  525: (272, 258), 630: (181, 260), 735: (77, 261)}),
    ],
}
# fmt: on


def contains_point(contact: Contact, x: int, y: int) -> bool:
    if not contact.box:
        return False
    left, top, right, bottom = contact.box
    return max(left - x, x - right, top - y, y - bottom) <= MAX_DISTANCE_PX


def score_clip(reports: Iterable[Report], vessels: Sequence[LabelledVessel]) -> Counter[str]:
    """Return the counts for one clip's `reports`. An id on no vessel may only be named a buoy."""
    contacts = {report.frame: report.contacts for report in reports}
    counts, vessel_counts = Counter[str](), Counter[int]()
    right_types: dict[int, set[str]] = {}
    for vessel in vessels:
        matches = [
            {contact.id for contact in contacts[frame] if contains_point(contact, *point_px)}
            for frame, point_px in vessel.points_px.items()
        ]
        counts.update(points=len(matches), points_found=sum(map(bool, matches)))
        for contact_id in set().union(*matches):
            right_types.setdefault(contact_id, set()).update(vessel.types)
            vessel_counts[contact_id] += 1
    ids = {contact.id for frame in contacts.values() for contact in frame}
    counts.update(
        vessels=len(vessels),
        ids=len(ids),
        ids_on_no_vessel=len(ids - right_types.keys()),
        ids_on_two_vessels=sum(count > 1 for count in vessel_counts.values()),
        wrong_type_frames=sum(
            any(c.type and c.type not in right_types.get(c.id, {"buoy"}) for c in frame)
            for frame in contacts.values()
        ),
    )
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help=f"with {', '.join(LABELS)} as .mp4 files")
    directory, lookout, total = parser.parse_args().directory, Lookout(), Counter[str]()
    for name, vessels in LABELS.items():
        counts = score_clip(lookout.watch(directory / f"{name}.mp4"), vessels)
        total.update(counts)
        print(name, json.dumps(counts), flush=True)
    print("total", json.dumps(total))


if __name__ == "__main__":
    main()
