import numpy as np
import pytest

from masthead.classification.results import ASPECT_BINS, STATUSES
from masthead.tracking.role_evidence import RoleEvidence

ASPECTS = np.full(ASPECT_BINS, 1 / ASPECT_BINS)


def adjust_fishing_probability(fishing, light_counts):
    statuses = np.array(
        [{"power_driven": 1 - fishing, "fishing": fishing}.get(s, 0) for s in STATUSES]
    )
    evidence = RoleEvidence()
    for time_s, light_count in enumerate(light_counts):
        evidence.add_frame(time_s, statuses, light_count, 20)
    return evidence.adjust_probabilities(statuses, ASPECTS)[0][STATUSES.index("fishing")]


@pytest.mark.parametrize(
    ("fishing", "light_counts", "is_excluded"),
    [
        (0.02, [2], True),  # by the traffic prior alone
        (0.06, [2], False),
        (0.06, [2] * 40, True),  # no further lamp has shown
        (0.06, [2] * 39 + [3], False),
        (0.06, [1] * 40, False),
        (0.15, [2] * 400, False),
    ],
)
def test_time_excludes_only_a_weak_hypothesis(fishing, light_counts, is_excluded):
    assert (adjust_fishing_probability(fishing, light_counts) <= 0.01) == is_excluded


def test_yacht_stands_on_for_plain_power_driven_drawings(data_directory, lookout):
    yacht = lookout.with_settings(lookout.settings)
    yacht.change(own={"status": "sailing"}, camera={"fov_deg": 60})
    for name in ("a04.png", "a05.png"):
        assert (
            yacht.look(data_directory / "night/drawings" / name).contacts[0].advice.role
            == "stand_on"
        )


@pytest.mark.parametrize(
    ("heights_px", "is_legible"),
    [
        ([8], False),
        ([8] * 40, True),
        ([6] * 400, False),
        ([12, 0], True),  # one frame misses the sidelight
        ([12] + [0] * 7, False),
    ],
)
def test_legibility_needs_less_height_with_time(heights_px, is_legible):
    evidence = RoleEvidence()
    for time_s, height_px in enumerate(heights_px):
        evidence.add_frame(time_s, np.eye(len(STATUSES))[0], 2, height_px)
    assert evidence.is_legible == is_legible
