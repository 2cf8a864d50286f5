"""Scenarios that score the association of camera tracks with AIS, against the true MMSIs."""

import csv
import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from pyais import encode_dict

from masthead import Lookout, Report
from masthead.colregs import Status, Vessel, rig
from masthead.config.settings import Settings
from masthead.detection.hulls import Hull
from masthead.geometry import METRES_PER_NM
from masthead.nmea.sentences import TimestampedLine, compose_sentence
from masthead.pipeline.detection_session import DetectionSession
from masthead.pipeline.sensors import NmeaLogSource
from masthead.simulation.instruments import create_traffic_scene, generate_nmea
from masthead.simulation.video_renderer import VideoRenderer
from masthead.simulation.voyage import Course, Ship, Voyage, to_unit_vector
from masthead.sources.frame import Frame
from support.synthetic_watch import create_detections

SIZE_PX, FOV_DEG, DURATION_S = (1920, 400), 60, 240
SETTINGS = Settings().with_changes(camera={"fov_deg": FOV_DEG}, own={"status": "power_driven"})
Boxes = list[tuple[int | None, list[float]]]  # of one frame, each with its true MMSI


def score_boxes(
    frames: dict[int, Boxes],
    size_px: tuple[int, int],
    settings: Settings,
    log: Iterable[TimestampedLine],
) -> Counter[str]:
    """Return the counts of outcomes with the boxes of `frames`, by second, as the detections."""
    session, sensors, counts = DetectionSession(settings), NmeaLogSource(log), Counter[str]()
    for index, (second, boxes) in enumerate(frames.items()):
        detections = create_detections((), size_px, [Hull(np.array(b), 0.9, {}) for _, b in boxes])
        snapshot = sensors.get_snapshot(second, settings)
        report = session.create_report(Frame("boxes", None, index, second), detections, snapshot)
        contacts = {contact.box: contact for contact in report.contacts}
        for mmsi, box in boxes:
            counts.update(list_outcomes(contacts[tuple(round(edge, 1) for edge in box)], mmsi))
    return counts


def list_outcomes(contact: Any, mmsi: int | None) -> Iterator[str]:
    yield "rows"
    yield "right" if contact.mmsi == mmsi else "wrong" if contact.mmsi else "unnamed"
    yield "with AIS" if mmsi else "without AIS"
    if "no_ais" in contact.flags:
        yield "falsely flagged" if mmsi else "flagged"


def score_fvessel(directory: Path) -> Counter[str]:
    longitude, latitude, heading, tilt, height, fov, *_ = json.loads(
        (directory / "camera_para.txt").read_text()
    )
    settings = Settings().with_changes(
        camera={"fov_deg": fov, "pitch_deg": tilt, "height_m": height},
        shore={"heading_deg": heading, "position": (latitude, longitude)},
    )
    frames: dict[int, Boxes] = {}
    for row in (directory / "gt/clip-01_gt_fusion.txt").read_text().split():
        second, mmsi, left, top, width, box_height, *_ = map(int, row.split(","))
        frames.setdefault(second, []).append((mmsi, [left, top, left + width, top + box_height]))
    return score_boxes(frames, (2560, 1440), settings, read_fvessel_log(directory / "ais"))


def read_fvessel_log(directory: Path) -> Iterator[TimestampedLine]:
    """Yield each second's table as sentences, with every AIS report sent once."""
    files, sent_keys = sorted(directory.iterdir()), set()
    starts_s = [
        datetime.strptime(f"{path.stem}+0800", "%Y_%m_%d_%H_%M_%S%z").timestamp() for path in files
    ]
    for path, utc_s in zip(files, starts_s, strict=True):
        now = datetime.fromtimestamp(utc_s, UTC)
        yield TimestampedLine(
            utc_s - starts_s[0], compose_sentence("GPZDA", f"{now:%H%M%S,%d,%m,%Y}", "", "")
        )
        for row in csv.DictReader(path.read_text().splitlines()):
            key = row["mmsi"], row["timestamp"]
            if key in sent_keys or row["type"] not in (
                "1",
                "3",
                "18",
            ):
                continue
            sent_keys.add(key)
            fields = {name: float(row[name]) for name in ("lon", "lat", "speed", "course")}
            fields |= {name: int(row[name]) for name in ("mmsi", "heading", "type")}
            fields["second"] = int(row["timestamp"]) // 1000 % 60
            for line in encode_dict(fields, sentence_type="VDM"):
                yield TimestampedLine(utc_s - starts_s[0], line)


def sample_crowd(seed: int) -> tuple[Voyage, list[int | None], Iterator[TimestampedLine]]:
    """Return ten vessels that cross ahead within 2.5 nm. Three turn, and two have no AIS."""
    rng = np.random.default_rng([seed, 8])
    own, ships = Course((0, 0), rng.uniform(0, 360), 5), []
    for number in range(10):
        bearing_deg = own.heading_deg + rng.uniform(-22, 22)
        heading_deg = bearing_deg + (-1) ** number * rng.uniform(50, 130)
        course = Course((0, 0), heading_deg, rng.uniform(4, 14))
        if number < 3:
            course = course.append_turn(rng.uniform(30, 180), rng.uniform(-40, 40), 0.7)
        midway_m = own.compute_fix(DURATION_S / 2).point_m
        midway_m += rng.uniform(0.8, 2.5) * METRES_PER_NM * to_unit_vector(bearing_deg)
        start_m = tuple(midway_m - course.compute_fix(DURATION_S / 2).point_m)
        vessel = Vessel(Status.POWER_DRIVEN, rng.uniform(20, 150))
        ships.append(Ship(rig(vessel), Course(start_m, heading_deg, course.speed_kn, course.legs)))
    voyage = Voyage(own=own, duration_s=DURATION_S, ships=tuple(ships), seed=seed)
    mmsis = [235000001 + number for number in range(8)] + [None, None]
    scene = create_traffic_scene(voyage, [{"mmsi": mmsi, "ais_interval_s": 30} for mmsi in mmsis])
    faults = {"compass_noise_deg": 0.3, "ais_error_m": 10, "ais_loss": 0.25, "seed": seed}
    return (
        voyage,
        mmsis,
        generate_nmea(scene, DURATION_S, compass_bias_deg=3 * (-1) ** seed, **faults),
    )


def score_crowd_boxes(seed: int) -> Counter[str]:
    """Return the outcomes from each hull's true box, with 1.5 px of noise on its edges."""
    (voyage, mmsis, log), rng = sample_crowd(seed), np.random.default_rng(seed)
    focal_px = SIZE_PX[0] / 2 / math.tan(math.radians(FOV_DEG / 2))
    frames: dict[int, Boxes] = {second: [] for second in range(DURATION_S)}
    for second, boxes in frames.items():
        for mmsi, vessel in zip(mmsis, voyage.get_ships(second), strict=True):
            if abs(vessel.bearing_deg) < FOV_DEG / 2:
                aspect, px_m = (
                    math.radians(vessel.aspect_deg),
                    focal_px / vessel.range_nm / METRES_PER_NM,
                )
                width_fraction = abs(math.sin(aspect)) + abs(math.cos(aspect)) / 6
                half_px = px_m * vessel.length_m * width_fraction / 2
                x = SIZE_PX[0] / 2 + focal_px * math.tan(math.radians(vessel.bearing_deg))
                y = SIZE_PX[1] / 2 + 4 * px_m
                box = [x - half_px - 5, y - px_m * vessel.length_m / 6 - 10, x + half_px + 5, y]
                boxes.append((mmsi, (box + rng.normal(0, 1.5, 4)).tolist()))
    return score_boxes(frames, SIZE_PX, SETTINGS, log)


def score_crowd_pixels(seed: int, lookout: Lookout) -> Counter[str]:
    """Return the outcomes by night, through the networks. A contact is matched by its lights."""
    voyage, mmsis, log = sample_crowd(seed)
    renderer, counts = VideoRenderer(voyage, SETTINGS.camera, SIZE_PX), Counter[str]()
    for report in lookout.watch(renderer.iter_frames(1), nmea=log):
        lamps = [
            light for light in renderer.get_ground_truth(report.time_s).lights if light.visible
        ]
        owners = match_contacts(report, lamps)
        counts["in view"] += len({lamp.vessel for lamp in lamps})
        counts["found"] += len(set(owners.values()))
        for contact in report.contacts:
            if contact.id in owners:
                counts.update(list_outcomes(contact, mmsis[owners[contact.id]]))
    return counts


def match_contacts(report: Report, lamps: list[Any]) -> dict[int, int]:
    light_counts = Counter(
        (light.contact, lamp.vessel)
        for light in report.lights
        for lamp in lamps
        if light.contact and math.hypot(light.x - lamp.x, light.y - lamp.y) < 2.5
    )
    return dict(pair for pair, _ in reversed(light_counts.most_common()))
