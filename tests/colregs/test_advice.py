import csv
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from masthead.colregs import Duty, Status, advise

POWER, SAIL = "power_driven", "sailing"
LABELS = {
    "HO": ("both_turn_starboard", 14),
    "CR-GW": ("give_way", 15),
    "CR-SO": ("stand_on", 15),
    "OT-GW": ("give_way", 13),
    "OT-SO": ("stand_on", 13),
}


def get_ruling(own, other, bearing_deg, aspect_deg, **options):
    advice = advise(own, other, bearing_deg=bearing_deg, aspect_deg=aspect_deg, **options)
    return advice.role, advice.rule


def find_disagreements(path, **options):
    with path.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return len(rows), [
        (row.get("file") or row["case"], row["target"])
        for row in rows
        if get_ruling(
            POWER, POWER, float(row["rel_bearing_deg"]), float(row["aspect_deg"]), **options
        )
        != LABELS[row.get("source_label") or row["derived_label"]]
    ]


@pytest.mark.parametrize(
    ("table", "count"), [("dnv/expected.csv", 140), ("imazu-22.csv", 51), ("ntnu/expected.csv", 56)]
)
def test_published_encounters_get_their_roles(data_directory, table, count):
    assert find_disagreements(data_directory / "encounters" / table) == (count, [])


@pytest.mark.parametrize(("band_deg", "situations"), [(8.9, []), (9, [38]), (10, [38, 39])])
def test_wider_head_on_band_changes_known_situations(data_directory, band_deg, situations):
    _, changed = find_disagreements(
        data_directory / "encounters/dnv/expected.csv", head_on_deg=band_deg
    )
    assert changed == [(f"traffic_situation_{number}.json", "1") for number in situations]


RANKS = [
    ["power_driven", "air_cushion", "pilot", "towing", "pushing", "towing_alongside"],
    ["sailing"],
    ["fishing", "trawling"],
    ["not_under_command", "restricted", "restricted_towing", "dredging", "mine_clearance"],
]


@pytest.mark.parametrize("angles", [(40, -50), (-40, 50), (0, 0)])
def test_rule_18_rank_applies_on_either_side(angles):
    for level, lower in enumerate(RANKS):
        for higher in (status for rank in RANKS[level + 1 :] for status in rank):
            for status in lower:
                assert get_ruling(status, higher, *angles) == ("give_way", 18)
                assert get_ruling(higher, status, *angles) == ("stand_on", 18)


@pytest.mark.parametrize(
    ("own", "other", "angles", "options", "expected"),
    [
        # Rule 13 outranks Rule 18, and sticks.
        (SAIL, POWER, (5, 170), {}, ("give_way", 13)),
        (POWER, "restricted", (170, 5), {}, ("stand_on", 13)),
        (POWER, POWER, (-60, 80), {"overtaking": "own"}, ("give_way", 13)),
        (POWER, POWER, (80, -60), {"overtaking": "other"}, ("stand_on", 13)),
        # Rule 14 is for two vessels under power, each nearly ahead of the other.
        (POWER, "pilot", (3, -3), {}, ("both_turn_starboard", 14)),
        (POWER, POWER, (3, -40), {}, ("give_way", 15)),
        # Rule 18 is silent on equals.
        ("fishing", "trawling", (40, -50), {}, ("avoid", 2)),
        ("restricted", "not_under_command", (-40, 50), {}, ("avoid", 2)),
        # Rule 18(d): a deep draught is no rank, but must not be impeded.
        (POWER, "constrained_by_draught", (-40, 50), {}, ("avoid", 18)),
        (SAIL, "constrained_by_draught", (40, -50), {}, ("avoid", 18)),
        (POWER, "constrained_by_draught", (40, -50), {}, ("give_way", 15)),
        ("restricted", "constrained_by_draught", (40, -50), {}, ("stand_on", 18)),
        # Rules 9 and 10.
        (SAIL, POWER, (40, -50), {"waters": "narrow_channel"}, ("avoid", 18)),
        ("fishing", POWER, (40, -50), {"waters": "traffic_lane"}, ("avoid", 18)),
        # Rule 19: no ranks, and nobody stands on.
        (SAIL, POWER, (-40, 50), {"restricted_visibility": True}, ("avoid", 19)),
        (POWER, POWER, (170, 5), {"restricted_visibility": True}, ("avoid", 19)),
        # A vessel that cannot move neither overtakes nor gives way.
        ("restricted", "anchored", (-40, 50), {}, ("avoid", 2)),
        (SAIL, "aground", (150, 5), {}, ("avoid", 2)),
        ("anchored", POWER, (-40, 0), {}, ("avoid", 2)),
        # A tow has its tug's rights, which its own lights do not show.
        (POWER, "towed", (40, -50), {}, ("give_way", 15)),
        (SAIL, "towed", (-40, 50), {}, ("avoid", 2)),
        (POWER, POWER, (40, -50), {"risk": False}, ("monitor", None)),
        # Rule 12, heading north. The other steers 270 in the first two and 090 in the third.
        (SAIL, SAIL, (45, -45), {"wind_deg": -45}, ("give_way", 12)),  # own port, other starboard
        (SAIL, SAIL, (45, -45), {"wind_deg": 60}, ("stand_on", 12)),  # both starboard, own leeward
        (SAIL, SAIL, (-45, 45), {"wind_deg": 45}, ("stand_on", 12)),  # own starboard, other port
        (
            SAIL,
            SAIL,
            (-45, 45),
            {"wind_deg": 150},
            ("give_way", 12),
        ),  # both starboard, own windward
        (
            SAIL,
            SAIL,
            (-45, 45),
            {"wind_deg": -90},
            ("give_way", 12),
        ),  # 12(a)(iii): the other is running
        (SAIL, SAIL, (45, -45), {}, ("avoid", 12)),
    ],
)
def test_rules_give_expected_role(own, other, angles, options, expected):
    assert get_ruling(own, other, *angles, **options) == expected


@pytest.mark.parametrize(
    ("bearing_deg", "turn"),
    [(-60, "starboard"), (30, "starboard"), (90, "port"), (135, "port"), (-135, "starboard")],
)
def test_rule_19_permits_one_turn(bearing_deg, turn):
    advice = advise(POWER, POWER, bearing_deg=bearing_deg, aspect_deg=0, restricted_visibility=True)
    assert advice.manoeuvres == (f"turn_{turn}", "slow")


def test_mine_clearance_advice_names_its_distance():
    advice = advise(POWER, "mine_clearance", bearing_deg=40, aspect_deg=-50)
    assert "1,000 m" in advice.action
    assert (
        advice.text
        == f"{advice.order}: {advice.reason[0].lower()}{advice.reason[1:]} {advice.action}"
    )


def test_advice_text_names_the_manoeuvre():
    advice = advise(POWER, "towing", bearing_deg=40, aspect_deg=-50)
    assert advice.text.startswith("Give way (Rule 15)")
    assert "Turn boldly to starboard" in advice.text
    assert "Never pass between" in advice.text
    assert advise(POWER, POWER, bearing_deg=0, aspect_deg=0).manoeuvres == ("turn_starboard",)
    assert advise(POWER, POWER, bearing_deg=-40, aspect_deg=50).manoeuvres == ("hold",)


@pytest.mark.parametrize(
    "arguments", [{"bearing_deg": math.nan}, {"waters": "river"}, {"overtaking": "her"}]
)
def test_invalid_arguments_are_rejected(arguments):
    with pytest.raises(ValueError, match="must be"):
        advise(POWER, POWER, **{"bearing_deg": 0, "aspect_deg": 0} | arguments)


angles = st.floats(-180, 180) | st.sampled_from([0, 6, -6, 90, 112.5, -112.5, 180])
statuses = st.sampled_from([*Status, *[Status.SAILING, Status.POWER_DRIVEN] * 8])


@settings(derandomize=True, max_examples=1500, deadline=None, database=None)
@given(statuses, statuses, angles, angles, angles)
def test_two_vessels_never_both_stand_on(first, second, bearing, aspect, wind):
    own_role, _ = get_ruling(first, second, bearing, aspect, wind_deg=wind)
    other_role, _ = get_ruling(
        second, first, aspect, bearing, wind_deg=wind - (bearing + 180 - aspect)
    )
    assert (own_role, other_role) != (Duty.STAND_ON, Duty.STAND_ON)
