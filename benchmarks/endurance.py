"""Memory and time for each frame of a long watch, in which contacts and MMSIs are ever new.

It covers all stateful stages: NMEA, tracks, fusion, advice and alarms. Detection is stateless, so
the lights are positioned by geometry and classified only once.
"""

import argparse
import cmath
import math
import resource
import time
from collections import Counter
from functools import partial

import numpy as np
from support.synthetic_watch import create_lights

from masthead import OwnShip
from masthead.classification.identifier import Identifier
from masthead.classification.results import LightClassification
from masthead.config.settings import Settings
from masthead.detection.light_detections import LightDetections
from masthead.geometry import from_polar
from masthead.nmea.receiver import NmeaReceiver, SensorSnapshot
from masthead.pipeline.detection_merging import merge_detections
from masthead.pipeline.detection_session import DetectionSession
from masthead.simulation.instruments import Craft, generate_nmea
from masthead.sources.frame import Frame
from masthead.tracking.detections import FrameDetections

SIZE_PX, FOCAL_PX = (1920, 1080), 1663
SETTINGS = Settings().with_changes(own={"status": "power_driven"}, camera={"fov_deg": 60})
OWN = Craft(north_nm=0, east_nm=0, course_deg=0, speed_kn=0)
LIFE_S, GLINT_S = 150, 4
# Each vessel's lamps, in metres to the right and up.
LAMPS = (("white", -8, 14), ("red", 0, 5))


def get_traffic(in_view: int, time_s: float) -> tuple[Craft, list[Craft]]:
    """Return own ship and the traffic. The last vessel has a new MMSI in every report."""
    crafts = []
    for slot in range(in_view):
        life, age_s = divmod(time_s + slot * LIFE_S / in_view, LIFE_S)
        number = int(life) * in_view + slot
        bearing_deg = 10 * slot - 24 + 7 * (life % 2)
        course_deg = bearing_deg + 180 + 12 * (number % 3)  # one in three is on a collision course
        offset_nm = from_polar(1.5, bearing_deg) + from_polar(12 * age_s / 3600, course_deg)
        crafts.append(
            Craft(
                north_nm=offset_nm.real,
                east_nm=offset_nm.imag,
                course_deg=course_deg,
                speed_kn=12,
                mmsi=235_000_000 + number if number % 5 in (1, 3) else None,
            )
        )
    far = Craft(
        north_nm=-15,
        east_nm=0,
        course_deg=90,
        speed_kn=9,
        mmsi=244_000_000 + int(time_s),
        ais_interval_s=2,
    )
    return OWN, [*crafts, far]


def sample_lights(
    in_view: int, time_s: float, rng: np.random.Generator, glint: bool
) -> LightDetections:
    lamps = []
    for craft in get_traffic(in_view, time_s)[1][:-1]:
        range_nm, bearing = cmath.polar(craft.position_nm)
        x, scale = 960 + FOCAL_PX * math.tan(bearing), FOCAL_PX / range_nm / 1852
        lamps += [(color, x + right * scale, 540 - up * scale) for color, right, up in LAMPS]
    lamps += [("white", rng.uniform(0, 1920), rng.uniform(700, 1080))] * glint
    lights = create_lights(lamps)
    lights.xy[:] += rng.normal(0, 0.2, (len(lights), 2))
    return lights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=200_000)
    parser.add_argument("--rate-hz", type=int, default=25)
    parser.add_argument("--vessels", type=int, default=2, choices=range(1, 6), help="in view")
    parser.add_argument("--no-nmea", action="store_true", help="only a compass")
    options = parser.parse_args()
    rng, session, receiver = np.random.default_rng(0), DetectionSession(SETTINGS), NmeaReceiver()
    probabilities = Identifier()(sample_lights(1, 0, rng, glint=False)[:2], SIZE_PX[0])[
        0
    ].probabilities
    log = generate_nmea(
        partial(get_traffic, options.vessels),
        options.frames / options.rate_hz + 1,
        compass_noise_deg=0.3,
    )
    line, totals, newest = next(log), Counter[str](), 0
    part = options.frames // 10
    print("  frames  ms a frame  peak MB  contacts a frame  ids so far  alarms so far")
    for index in range(options.frames):
        time_s, due_lines = index / options.rate_hz, []
        while not options.no_nmea and line.time_s <= time_s:
            due_lines.append(line)
            line = next(log)
        lights = sample_lights(
            options.vessels, time_s, rng, glint=not index % (GLINT_S * options.rate_hz)
        )
        groups = np.split(np.arange(len(lights)), range(2, len(lights), 2))
        classifications = [
            LightClassification(rows, [None] * len(rows), 0.9, probabilities) for rows in groups
        ]
        detections = FrameDetections(
            SIZE_PX, merge_detections([], lights, classifications, 0.3, SIZE_PX), lights
        )

        started_s = time.thread_time()
        snapshot = SensorSnapshot(OwnShip(heading_deg=0), [])
        if not options.no_nmea:
            for due_line in due_lines:
                receiver.receive_line(*due_line, SETTINGS)
            snapshot = receiver.get_snapshot(time_s, SETTINGS)
        report = session.create_report(
            Frame("endurance", None, index, time_s), detections, snapshot
        )
        totals["ms"] += 1000 * (time.thread_time() - started_s)

        totals["contacts"] += len(report.contacts)
        totals["alarms"] += sum(alarm.raised for alarm in report.alarms)
        newest = max(newest, *(contact.id for contact in report.contacts))
        if (index + 1) % part == 0:
            peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            ms, contacts = totals.pop("ms") / part, totals.pop("contacts") / part
            print(
                f"{index + 1:8}{ms:12.3f}{peak_mb:9.1f}{contacts:18.1f}{newest:12}"
                f"{totals['alarms']:15}",
                flush=True,
            )


if __name__ == "__main__":
    main()
