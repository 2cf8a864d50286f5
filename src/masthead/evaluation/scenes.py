"""Scores reports against the ground truth of rendered scenes."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import median

import numpy as np

from masthead.arrays import Array
from masthead.colregs import Color, Role
from masthead.colregs.vessels import TUGS
from masthead.evaluation.average_precision import PrecisionAccumulator, to_percent
from masthead.evaluation.csv_labels import score_statuses
from masthead.evaluation.matching import LIGHT_TOLERANCE_PX, match_single_image
from masthead.report import Candidate, Contact, Light, Report
from masthead.simulation.ground_truth import GroundTruth, TrueLight, TrueVessel


def match_lights(lights: Sequence[Light], true_lights: Sequence[TrueLight]) -> Array:
    """Return `match_points` for the positions and scores of `lights`."""
    rows = np.array([(light.x, light.y, light.score) for light in lights]).reshape(-1, 3)
    return match_points(rows[:, :2], rows[:, 2], true_lights)


def match_points(xy: Array, scores: Array, true_lights: Sequence[TrueLight]) -> Array:
    """Return the index into `true_lights` that each point of `xy` matches, or -1.

    A point matches within LIGHT_TOLERANCE_PX or the light's radius, whichever is larger. Higher
    `scores` match first, and a visible light has priority over an invisible one.
    """
    rows = [(t.x, t.y, max(LIGHT_TOLERANCE_PX, t.radius_px), t.visible) for t in true_lights]
    table = np.reshape(rows, (-1, 4))
    true_xy, radii_px, is_visible = table[:, :2], table[:, 2], table[:, 3]
    similarities = 1 - np.linalg.norm(xy[:, None] - true_xy, axis=-1) / radii_px
    return match_single_image(scores, np.where(similarities >= 0, similarities + is_visible, -1), 0)


def score_lights(scenes: Iterable[tuple[GroundTruth, Sequence[Light]]]) -> dict[str, float]:
    """Return the detection and colour metrics of each scene's predicted lights, over all `scenes`.

    A true light that is not `visible` is neither a false negative nor a false positive.
    """
    accumulator = PrecisionAccumulator()
    named_count = correct_count = 0
    for truth, lights in scenes:
        pairs = [
            (light, truth.lights[index] if index >= 0 else None)
            for light, index in zip(lights, match_lights(lights, truth.lights), strict=True)
            if index < 0 or truth.lights[index].visible
        ]
        accumulator.add_predictions(
            np.array([light.score for light, _ in pairs]),
            np.array([true_light is not None for _, true_light in pairs]),
            sum(true_light.visible for true_light in truth.lights),
        )
        for light, true_light in pairs:
            if true_light and light.color is not Color.UNKNOWN:
                named_count += 1
                correct_count += light.color is true_light.color
    hit_count = sum(accumulator.hits)
    return {
        "light AP": accumulator.compute_average_precision(),
        "light precision": to_percent(hit_count, len(accumulator.hits)),
        "light recall": to_percent(hit_count, accumulator.truth_count),
        "colour named": to_percent(named_count, hit_count),
        "named colour right": to_percent(correct_count, named_count),
    }


@dataclass(frozen=True)
class VesselMatch:
    """A true vessel with a visible light, and the contact that has the most of its lights."""

    vessel: TrueVessel
    lights: list[TrueLight]
    contact: Contact | None
    fov_deg: float | None

    @property
    def is_resolved(self) -> bool:
        """Whether all the vessel's lights are at least LIGHT_TOLERANCE_PX from each other."""
        pairs = combinations(self.lights, 2)
        return all(math.hypot(a.x - b.x, a.y - b.y) >= LIGHT_TOLERANCE_PX for a, b in pairs)

    @property
    def candidates(self) -> list[Candidate]:
        return self.contact.candidates if self.contact else []

    @property
    def is_status_listed(self) -> bool:
        return any(candidate.status is self.vessel.status for candidate in self.candidates)

    @property
    def is_first_status_consistent(self) -> bool:
        """Whether the first candidate is the true status, or could show identical lights."""
        consistent_statuses = (self.vessel.status, *self.vessel.lookalikes)
        return bool(self.candidates) and self.candidates[0].status in consistent_statuses

    @property
    def has_masthead_pair(self) -> bool:
        """Whether a sidelight and two masthead lights on separate masts are visible."""
        roles = Counter(light.role for light in self.lights if light.visible)
        sidelight_count = roles[Role.PORT_SIDELIGHT] + roles[Role.STARBOARD_SIDELIGHT]
        return roles[Role.MASTHEAD] == 2 and sidelight_count > 0 and self.vessel.status not in TUGS


def match_vessels(truth: GroundTruth, report: Report) -> Iterator[VesselMatch]:
    """Yield each vessel of `truth` that has a visible light, with its contact in `report`."""
    true_indices = match_lights(report.lights, truth.lights)
    for vessel_index, vessel in enumerate(truth.vessels):
        lights = [light for light in truth.lights if light.vessel == vessel_index]
        light_counts = Counter(
            light.contact
            for light, index in zip(report.lights, true_indices, strict=True)
            if index >= 0 and light.contact and truth.lights[index].vessel == vessel_index
        )
        if any(light.visible for light in lights):
            contact = (
                max(report.contacts, key=lambda c: light_counts[c.id]) if light_counts else None
            )
            yield VesselMatch(vessel, lights, contact, truth.fov_deg)


def compute_calibration_error(probabilities: Array, is_correct: Array) -> float:
    """Return the expected calibration error of `probabilities`, over ten equal bins."""
    bins = np.minimum(probabilities * 10, 9).astype(int)
    error_sums = np.bincount(bins, probabilities - is_correct)
    return float(np.abs(error_sums).sum() / max(len(probabilities), 1))


def score_vessels(matches: Sequence[VesselMatch]) -> dict[str, float]:
    """Return the status, calibration and aspect metrics of `matches`."""
    classified = [match for match in matches if match.candidates]
    first_candidates, aspect_hits, pair_widths_deg = [], [], []
    for match in classified:
        assert match.contact
        first = match.candidates[0]
        first_candidates.append((first.probability, first.status is match.vessel.status))
        width_deg = 360.0
        if match.contact.aspect_deg:
            start_deg, end_deg = match.contact.aspect_deg
            width_deg = (end_deg - start_deg) % 360
            aspect_hits.append((match.vessel.aspect_deg - start_deg) % 360 <= width_deg)
        if match.has_masthead_pair:
            pair_widths_deg.append(width_deg)
    consistent_count = sum(match.is_first_status_consistent for match in matches)
    listed_count = sum(match.is_status_listed for match in classified)
    metrics = {
        **score_statuses(([match.vessel.status], match.contact) for match in matches),
        "first shows the same lights": to_percent(consistent_count, len(matches)),
        "vessels found": to_percent(len(classified), len(matches)),
        "status listed, of those found": to_percent(listed_count, len(classified)),
        "calibration error": compute_calibration_error(*np.reshape(first_candidates, (-1, 2)).T),
        "aspect given": to_percent(len(aspect_hits), len(classified)),
        "given aspect right": to_percent(sum(aspect_hits), len(aspect_hits)),
    }
    if pair_widths_deg:
        metrics["aspect's width with two masts"] = median(pair_widths_deg)
    return metrics


def score_scenes(
    ground_truth: Sequence[GroundTruth], reports: Iterable[Report]
) -> dict[str, float]:
    """Return the light and vessel metrics of `reports`, one for each scene of `ground_truth`.

    The vessel metrics are given for all vessels, and again for those whose lights are resolved.
    """
    scenes = list(zip(ground_truth, reports, strict=True))
    matches = [match for scene in scenes for match in match_vessels(*scene)]
    resolved_metrics = score_vessels([match for match in matches if match.is_resolved])
    false_contact_count = sum(_count_false_contacts(*scene) for scene in scenes)
    return {
        **score_lights((truth, report.lights) for truth, report in scenes),
        "false contacts a frame": false_contact_count / len(scenes),
        **score_vessels(matches),
        **{
            f"{LIGHT_TOLERANCE_PX:g} px apart: {name}": value
            for name, value in resolved_metrics.items()
        },
    }


def _count_false_contacts(truth: GroundTruth, report: Report) -> int:
    """Return how many contacts of `report` have lights, none of which matches a true light."""
    true_indices = match_lights(report.lights, truth.lights)
    pairs = zip(report.lights, true_indices, strict=True)
    matched_ids = {light.contact for light, index in pairs if index >= 0}
    return len({light.contact for light in report.lights} - matched_ids - {None})
