"""The whole chain on rendered night voyages, from H.264 video and a noisy compass alone."""

import argparse
import json
import math
import tempfile
from collections import Counter
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path
from statistics import median
from typing import Any

from masthead import Contact, Lookout, OwnShip, Report, colregs
from masthead.colregs import Duty, Status
from masthead.colregs.lookalikes import can_show_lights
from masthead.config.settings import CameraSettings, OwnSettings, Settings
from masthead.simulation.encounters import CPA_TIME_S, FOV_DEG, sample_voyage
from masthead.simulation.video_renderer import FrameTruth, VideoRenderer

# The band of a 1080p camera in which the horizon swings. Few frames are harder, and cheaper.
SIZE_PX, RATE_HZ, CRF = (1920, 320), 1 / 3, 28
MIN_SEPARATION_PX = 3
# Inside the lawful arcs, away from the cut-offs.
ASPECTS_DEG = (0, *(side * angle for angle in (4, 10, 60, 107, 118, 179) for side in (-1, 1)))


def create_renderer(seed: int, number: int, near_miss: bool = False) -> VideoRenderer:
    voyage = sample_voyage(seed, number, near_miss=near_miss)
    return VideoRenderer(voyage, CameraSettings(fov_deg=FOV_DEG), SIZE_PX)


def create_settings(renderer: VideoRenderer) -> Settings:
    return Settings(camera=renderer.camera, own=OwnSettings(status=renderer.voyage.own_status))


def run_voyage(lookout: Lookout, renderer: VideoRenderer, video: Path) -> dict[str, Any]:
    if not video.exists():
        renderer.write_video(draft := video.with_name("draft.mp4"), RATE_HZ, CRF)
        draft.rename(video)
    reports = lookout.with_settings(create_settings(renderer)).watch(
        video,
        own_ship=lambda frame: OwnShip(
            heading_deg=renderer.voyage.sample_compass_deg(frame.time_s)
        ),
    )
    return score_reports(renderer, reports)


def score_reports(renderer: VideoRenderer, reports: Iterable[Report]) -> dict[str, Any]:
    collision = renderer.voyage.get_ships(CPA_TIME_S - 60)[0].cpa_nm < 0.5
    alarms, counts, warned_s = set(), Counter[str](), None
    for report in reports:
        truth = renderer.get_ground_truth(report.time_s)
        vessel, contacts = truth.vessels[0], select_vessel_contacts(report, truth)
        alarms |= {alarm.id for alarm in report.alarms}
        ids = {number for contact in contacts for number in (contact.id, contact.tow_with)}
        if warned_s is None and any(alarm.contact in ids for alarm in report.alarms):
            warned_s = CPA_TIME_S - report.time_s
        if collision and warned_s is not None:
            role = get_true_role(renderer, truth, vessel.status, vessel.aspect_deg)
            advised_roles = [contact.advice.role for contact in contacts if contact.advice]
            counts["give_way"] += role is Duty.GIVE_WAY
            counts["unsafe"] += role is Duty.GIVE_WAY and bool(
                {"stand_on", "monitor"} & {*advised_roles}
            )
            if is_role_settled(renderer, truth, role):
                listed = [c.status for contact in contacts[:1] for c in contact.candidates]
                counts["listed"] += vessel.status in listed
                counts["avoid"] += advised_roles[:1] == [Duty.AVOID] != [role]
                counts["settled"] += 1
                counts["right"] += advised_roles[:1] == [role]
    return {"collision": collision, "warned_s": warned_s, "alarms": len(alarms), **counts}


def select_vessel_contacts(report: Report, truth: FrameTruth) -> list[Contact]:
    """Return the contacts on the first vessel, by descending count of its lights."""
    lamps = [light for light in truth.lights if light.vessel == 0]
    light_counts = Counter(
        light.contact
        for light in report.lights
        if any(math.hypot(light.x - lamp.x, light.y - lamp.y) < 5 for lamp in lamps)
    )
    bearing_deg = truth.vessels[0].bearing_deg
    contacts = [
        c for c in report.contacts if light_counts[c.id] or abs(c.bearing_deg - bearing_deg) < 1
    ]
    return sorted(contacts, key=lambda contact: -light_counts[contact.id])


def get_true_role(
    renderer: VideoRenderer, truth: FrameTruth, status: Status, aspect_deg: float
) -> Duty:
    own, bearing_deg = renderer.voyage.own_status, truth.vessels[0].bearing_deg
    return colregs.advise(own, status, bearing_deg=bearing_deg, aspect_deg=aspect_deg).role


def is_role_settled(renderer: VideoRenderer, truth: FrameTruth, role: Duty) -> bool:
    """Return whether all lights are resolved, and every status that can show them has `role`."""
    aspect_deg = truth.vessels[0].aspect_deg
    lamps = renderer.voyage.ships[0].rig.showing(aspect_deg)
    lights = [light for light in truth.lights if light.vessel == 0 and light.visible]
    if len(lights) < len(lamps) or any(
        math.hypot(first.x - other.x, first.y - other.y) < MIN_SEPARATION_PX
        for first, other in combinations(lights, 2)
    ):
        return False
    return all(
        get_true_role(renderer, truth, status, angle) is role
        for status in Status
        for angle in (aspect_deg, *ASPECTS_DEG)
        if can_show_lights(status, lamps, angle)
    )


def format_summary(rows: list[dict[str, Any]]) -> str:
    collisions = [row for row in rows if row["collision"]]
    passes = [row for row in rows if not row["collision"]]
    leads_min = [(row["warned_s"] or 0) / 60 for row in collisions]
    total = {
        name: sum(row.get(name, 0) for row in collisions)
        for name in ("alarms", "give_way", "unsafe", "settled", "right", "avoid", "listed")
    }
    return (
        f"Alarmed 3 minutes ahead: {sum(lead >= 3 for lead in leads_min)} of {len(collisions)}"
        f" (least {min(leads_min):.1f}, median {median(leads_min):.1f}; {total['alarms']} alarms)\n"
        f"Clear passes with an alarm: {sum(row['alarms'] > 0 for row in passes)} of {len(passes)}\n"
        f"stand_on or monitor for give_way: {total['unsafe']} of {total['give_way']} frames\n"
        f"The true role where the lights settle it: {total['right']} of {total['settled']} frames"
        f" (avoid instead: {total['avoid']}; status listed: {total['listed']})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--count", type=int, default=52)
    parser.add_argument("--near-misses", action="store_true", help="in place of all the others")
    parser.add_argument("--videos", type=Path, help="a directory that caches them for the next run")
    options = parser.parse_args()
    lookout, rows, near = Lookout(), [], options.near_misses
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(0, options.count, 1 + near):
            video = Path(options.videos or scratch, f"{options.seed}-{number}{'n' * near}.mp4")
            rows.append(run_voyage(lookout, create_renderer(options.seed, number, near), video))
            print(number, json.dumps(rows[-1]), flush=True)
    print(format_summary(rows))


if __name__ == "__main__":
    main()
