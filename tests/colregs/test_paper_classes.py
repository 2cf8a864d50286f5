from dataclasses import replace

import numpy as np
import pytest

from masthead.colregs import Status, Vessel, View, rig, view_of
from masthead.colregs.paper_classes import CLASSES, STERN_GROUPS, get_paper_class, group_lookalikes
from masthead.simulation.paper_fleet import sample_aspect_deg, sample_paper_vessel


def get_merged_numbers(groups):
    return {
        tuple(paper_class.number for paper_class in group) for group in groups if len(group) > 1
    }


def test_class_vessels_map_back_to_their_class():
    rng = np.random.default_rng(0)
    assert [paper_class.number for paper_class in CLASSES] == list(range(1, 37))
    for paper_class in CLASSES:
        assert get_paper_class(paper_class.create_vessel()) is paper_class
        assert sample_paper_vessel(rng, paper_class).status is paper_class.status


@pytest.mark.parametrize(
    ("vessel", "number"),
    [
        (Vessel(Status.POWER_DRIVEN, 50), 1),
        (Vessel(Status.POWER_DRIVEN, 20, optional_white=True), 2),
        (Vessel(Status.SAILING, 12, form="red_over_green"), 13),
        (Vessel(Status.RESTRICTED_TOWING, 60, long_tow=True), 26),
        (Vessel(Status.DREDGING, 60, making_way=False, side=1), 25),
        (Vessel(Status.DREDGING, 60), None),
        (Vessel(Status.SAILING, 12, form="tricolour"), None),
        (Vessel(Status.ANCHORED, 90, making_way=False), None),
        (Vessel(Status.RESTRICTED, 90, making_way=False, at_anchor=True), None),
    ],
)
def test_get_paper_class_returns_class_or_none(vessel, number):
    assert get_paper_class(vessel) is (number and CLASSES[number - 1])


@pytest.mark.parametrize("view", [View.AHEAD, View.PORT, View.STARBOARD])
def test_lookalike_groups_from_ahead_and_abeam(view):
    assert get_merged_numbers(group_lookalikes(view)) == {(2, 3), (6, 9), (8, 10)}


def test_stern_labels_match_catalogue():
    """Assumes that a yacht shows red over green."""

    def create_vessel(paper_class):
        return replace(
            paper_class.create_vessel(),
            form="red_over_green" if paper_class.number == 13 else "usual",
        )

    assert len(group_lookalikes(View.ASTERN)) == 18
    assert len(STERN_GROUPS) == 19
    catalogue_groups = get_merged_numbers(group_lookalikes(View.ASTERN, create_vessel))
    assert catalogue_groups == get_merged_numbers(STERN_GROUPS)


def test_sampled_tugs_tow_alongside_on_one_side_or_both():
    rng = np.random.default_rng(0)
    tugs = [sample_paper_vessel(rng, CLASSES[11]) for _ in range(20)]
    assert {len(tug.create_tows(50)) for tug in tugs} == {1, 2}


@pytest.mark.parametrize("view", View)
def test_sampled_aspects_lie_within_view(view):
    rng, vessel_rig = np.random.default_rng(0), rig(CLASSES[0].create_vessel())
    for _ in range(50):
        aspect_deg = sample_aspect_deg(rng, view)
        assert view_of(vessel_rig.showing(aspect_deg), aspect_deg) is view
