"""Cases written out from the Rules. None is generated from the catalogue."""

from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from masthead.colregs import Gear, Role, Status, Vessel, rig, variants
from masthead.colregs.formations import list_formation_lamps
from masthead.colregs.lookalikes import can_show_lights

AHEAD, STARBOARD, PORT, ASTERN = 0, 60, -60, 180
STOPPED = {"making_way": False}
AT_ANCHOR = {"making_way": False, "at_anchor": True}
_ROLE_ABBREVIATIONS = {
    Role.MASTHEAD: "mast",
    Role.PORT_SIDELIGHT: "port",
    Role.STARBOARD_SIDELIGHT: "stbd",
    Role.STERNLIGHT: "stern",
    Role.TOWING_LIGHT: "tow",
    Role.ANCHOR_LIGHT: "anchor",
}


def count_visible_lights(vessel, aspect_deg):
    """Return counts of the visible sector lights by role, and of all-round lines by colours.

    A line's key is the initials of its colours, top first.
    """
    names, lines = [], {}
    for lamp in sorted(rig(vessel).showing(aspect_deg), key=lambda lamp: -lamp.up_m):
        if lamp.role is Role.ALL_ROUND:
            lines.setdefault((lamp.forward_m, lamp.starboard_m), []).append(lamp.color[0].upper())
        else:
            names.append(_ROLE_ABBREVIATIONS[lamp.role])
    return Counter(names + ["".join(line) for line in lines.values()])


# fmt: off
CASES = [
    ("23(a)", "power_driven", 49.9, {}, PORT, "mast port"),
    ("23(a)", "power_driven", 50, {}, STARBOARD, "mast mast stbd"),
    ("23(a)", "power_driven", 200, {}, AHEAD, "mast mast port stbd"),
    ("23(a)", "power_driven", 200, {}, ASTERN, "stern"),
    ("23(a)", "power_driven", 30, STOPPED, PORT, "mast port"),
    ("23(a)(ii)", "power_driven", 30, {"optional_white": True}, PORT, "mast mast port"),
    ("23(b)", "air_cushion", 30, {}, PORT, "mast port Y"),
    ("23(b)", "air_cushion", 55, {}, ASTERN, "stern Y"),
    ("23(d)(i)", "power_driven", 10, {"form": "all_round_white"}, AHEAD, "W port stbd"),
    ("23(d)(i)", "power_driven", 10, {"form": "all_round_white"}, ASTERN, "W"),
    ("23(d)(ii)", "power_driven", 5, {"form": "white_only"}, PORT, "W"),
    ("24(a)", "towing", 30, {}, PORT, "mast mast port"),
    ("24(a)", "towing", 30, {"long_tow": True}, AHEAD, "mast mast mast port stbd"),
    ("24(a)", "towing", 30, {}, ASTERN, "tow stern"),
    ("24(d)", "towing", 60, {"long_tow": True}, STARBOARD, "mast mast mast mast stbd"),
    ("24(c)", "pushing", 30, {}, PORT, "mast mast port"),
    ("24(c)", "pushing", 30, {}, ASTERN, "stern"),
    ("24(c)", "towing_alongside", 60, {}, PORT, "mast mast mast port"),
    ("24(c)", "towing_alongside", 30, {}, ASTERN, "stern"),
    ("24(e)", "towed", 80, {}, AHEAD, "port stbd"),
    ("24(e)", "towed", 80, {}, ASTERN, "stern"),
    ("24(f)(i)", "towed", 80, {"pushed": True}, ASTERN, ""),
    ("24(g)(i)", "towed", 60, {"form": "submerged"}, PORT, "W W"),
    ("24(g)(iii)", "towed", 130, {"form": "submerged"}, PORT, "W W W"),
    ("25(a)", "sailing", 60, {}, STARBOARD, "stbd"),
    ("25(a)", "sailing", 12, {}, ASTERN, "stern"),
    ("25(b)", "sailing", 12, {"form": "tricolour"}, AHEAD, "port stbd"),
    ("25(c)", "sailing", 30, {"form": "red_over_green"}, PORT, "RG port"),
    ("25(d)", "sailing", 5, {"form": "white_only"}, PORT, "W"),
    ("26(b)", "trawling", 30, {}, PORT, "GW port"),
    ("26(b)", "trawling", 30, STOPPED, PORT, "GW"),
    ("26(b)(ii)", "trawling", 60, STOPPED, PORT, "mast GW"),
    ("26(b)", "trawling", 60, {}, ASTERN, "GW stern"),
    ("26(c)", "fishing", 60, {}, AHEAD, "RW port stbd"),
    ("26(c)", "fishing", 20, STOPPED, ASTERN, "RW"),
    ("26(c)(ii)", "fishing", 20, {"side": 1, **STOPPED}, AHEAD, "RW W"),
    ("II.2(a)(i)", "trawling", 30, {"gear": Gear.SHOOTING}, PORT, "GW WW port"),
    ("II.2(a)(ii)", "trawling", 30, {"gear": Gear.HAULING}, PORT, "GW WR port"),
    ("II.2(a)(iii)", "trawling", 30, {"gear": Gear.SNAGGED, **STOPPED}, PORT, "GW RR"),
    ("II.3", "fishing", 30, {"gear": Gear.PURSE_SEINE, **STOPPED}, PORT, "RW YY"),
    ("27(a)", "not_under_command", 150, {}, STARBOARD, "RR stbd"),
    ("27(a)", "not_under_command", 150, STOPPED, ASTERN, "RR"),
    ("27(b)", "restricted", 80, {}, PORT, "RWR mast mast port"),
    ("27(b)", "restricted", 80, STOPPED, PORT, "RWR"),
    ("27(b)(iv)", "restricted", 80, AT_ANCHOR, PORT, "RWR anchor anchor"),
    ("27(c)", "restricted_towing", 30, {}, PORT, "RWR mast mast port"),
    ("27(c)", "restricted_towing", 30, {"long_tow": True}, ASTERN, "RWR tow stern"),
    ("27(d)", "dredging", 40, {"side": 1}, AHEAD, "RWR RR GG mast port stbd"),
    ("27(d)(iii)", "dredging", 80, {"side": -1, **AT_ANCHOR}, AHEAD, "RWR RR GG"),
    ("27(f)", "mine_clearance", 40, {}, AHEAD, "G G G mast port stbd"),
    ("27(f)", "mine_clearance", 40, AT_ANCHOR, AHEAD, "G G G anchor"),
    ("28", "constrained_by_draught", 300, {}, PORT, "RRR mast mast port"),
    ("28", "constrained_by_draught", 300, {}, ASTERN, "RRR stern"),
    ("29(a)", "pilot", 60, {}, AHEAD, "WR port stbd"),
    ("29(a)(ii)", "pilot", 18, STOPPED, PORT, "WR port"),
    ("29(a)(iii)", "pilot", 18, AT_ANCHOR, PORT, "WR anchor"),
    ("30(a)", "anchored", 50, {}, PORT, "anchor anchor"),
    ("30(b)", "anchored", 49, {}, AHEAD, "anchor"),
    ("30(d)", "aground", 120, {}, STARBOARD, "RR anchor anchor"),
    ("30(d)", "aground", 30, {}, ASTERN, "RR anchor"),
]
# fmt: on


@pytest.mark.parametrize(("rule", "status", "length_m", "options", "aspect_deg", "lights"), CASES)
def test_visible_lights_match_rule(rule, status, length_m, options, aspect_deg, lights):
    assert count_visible_lights(Vessel(Status(status), length_m, **options), aspect_deg) == Counter(
        lights.split()
    )


def test_every_status_has_a_case():
    assert {case[1] for case in CASES} == set(Status)


@pytest.mark.parametrize(
    ("status", "length_m", "forms"),
    [
        ("power_driven", 6.9, {"usual", "all_round_white", "white_only"}),
        ("power_driven", 7, {"usual", "all_round_white"}),
        ("power_driven", 12, {"usual"}),
        ("sailing", 19.9, {"usual", "red_over_green", "tricolour"}),
        ("sailing", 20, {"usual", "red_over_green"}),
    ],
)
def test_small_craft_forms_respect_length_limits(status, length_m, forms):
    assert {vessel.form for vessel in variants(Status(status), length_m)} == forms


def test_only_tugs_have_a_tow():
    tow, pushed_tow = Vessel(Status.TOWED, 60), Vessel(Status.TOWED, 60, pushed=True)
    assert Vessel(Status.PUSHING, 30).create_tows(60) == (pushed_tow,)
    assert Vessel(Status.RESTRICTED_TOWING, 30).create_tows(60) == (tow,)
    assert Vessel(Status.TRAWLING, 30).create_tows(60) == ()
    alongside_tows = [tug.create_tows(60) for tug in variants(Status.TOWING_ALONGSIDE, 30)]
    assert alongside_tows == [(tow,), (tow,), (tow, tow), (tow, tow)]


def test_tug_with_tow_on_each_side_has_three_sidelight_pairs_and_sternlights():
    lamps = list_formation_lamps(Vessel(Status.TOWING_ALONGSIDE, 30, tows_both_sides=True))
    ahead, astern = (
        [lamp for lamp in lamps if lamp.compute_intensity_fraction(aspect_deg) > 0]
        for aspect_deg in (0, 180)
    )
    port_to_starboard = sorted(ahead, key=lambda lamp: lamp.starboard_m)
    assert "".join(lamp.color[0] for lamp in port_to_starboard) == "rgrwwgrg"
    assert [lamp.role for lamp in astern] == ["sternlight"] * 3
    assert [s for s in Status if can_show_lights(s, ahead, 0)] == [Status.TOWING_ALONGSIDE]


def test_dredger_shows_red_on_obstructed_side():
    lamps = rig(Vessel(Status.DREDGING, 60, making_way=False, side=1)).lamps
    assert {lamp.color for lamp in lamps if lamp.starboard_m >= 2} == {"red"}
    assert {lamp.color for lamp in lamps if lamp.starboard_m <= -2} == {"green"}


def test_air_cushion_light_flashes_at_2_hz_or_more():
    (yellow,) = (
        lamp for lamp in rig(Vessel(Status.AIR_CUSHION, 30)).lamps if lamp.color == "yellow"
    )
    assert yellow.flash_hz >= 2


@st.composite
def generate_rigs(draw, statuses, lengths_m):
    vessel = draw(st.sampled_from(variants(draw(st.sampled_from(statuses)), draw(lengths_m))))
    return rig(vessel, lambda low, high: low + (high - low) * draw(st.integers(0, 20)) / 20)


def select_lamps(vessel_rig, role):
    return sorted(
        (lamp for lamp in vessel_rig.lamps if lamp.role is role), key=lambda lamp: lamp.up_m
    )


TOLERANCE_M = 1e-6
annex_i_settings = settings(deadline=None, derandomize=True)


@annex_i_settings
@given(generate_rigs([Status.POWER_DRIVEN, Status.CONSTRAINED_BY_DRAUGHT], st.floats(50, 400)))
def test_masthead_light_positions_satisfy_annex_i(vessel_rig):
    (fore, aft), (port,) = (
        select_lamps(vessel_rig, Role.MASTHEAD),
        select_lamps(vessel_rig, Role.PORT_SIDELIGHT),
    )
    length_m = vessel_rig.vessel.length_m
    assert (
        fore.up_m - vessel_rig.deck_m >= min(max(6, vessel_rig.beam_m), 12) - TOLERANCE_M
    )  # 2(a)(i)
    assert aft.up_m - fore.up_m >= 4.5 - TOLERANCE_M  # 2(a)(ii)
    assert fore.forward_m - aft.forward_m >= min(length_m / 2, 100) - TOLERANCE_M  # 3(a)
    assert length_m / 2 - fore.forward_m <= length_m / 4 + TOLERANCE_M  # 3(a)
    assert (
        port.up_m - vessel_rig.deck_m <= 0.75 * (fore.up_m - vessel_rig.deck_m) + TOLERANCE_M
    )  # 2(g)
    assert port.forward_m <= fore.forward_m + TOLERANCE_M  # 3(b)
    assert port.starboard_m < 0


@annex_i_settings
@given(generate_rigs([Status.RESTRICTED, Status.CONSTRAINED_BY_DRAUGHT], st.floats(12, 300)))
def test_three_light_signal_spacing_satisfies_annex_i(vessel_rig):
    signal, mastheads = (
        select_lamps(vessel_rig, Role.ALL_ROUND),
        select_lamps(vessel_rig, Role.MASTHEAD),
    )
    is_20m_or_more = vessel_rig.vessel.length_m >= 20
    lower_gap, upper_gap = (upper.up_m - lower.up_m for lower, upper in pairwise(signal))
    assert lower_gap == pytest.approx(upper_gap)  # 2(i)
    assert lower_gap >= (2 if is_20m_or_more else 1) - TOLERANCE_M
    assert signal[0].up_m - vessel_rig.deck_m >= (4 if is_20m_or_more else 2) - TOLERANCE_M
    if len(mastheads) == 2 and mastheads[0].up_m < signal[1].up_m < mastheads[1].up_m:
        assert abs(signal[0].starboard_m) >= 2  # 3(c)


@annex_i_settings
@given(generate_rigs([Status.TRAWLING], st.floats(12, 100)))
def test_trawler_light_positions_satisfy_annex_i(vessel_rig):
    white, green = select_lamps(vessel_rig, Role.ALL_ROUND)[-2:]
    assert (white.color, green.color) == ("white", "green")
    for side in select_lamps(vessel_rig, Role.PORT_SIDELIGHT):
        assert white.up_m - side.up_m >= 2 * (green.up_m - white.up_m) - TOLERANCE_M  # 2(j)
    for masthead in select_lamps(vessel_rig, Role.MASTHEAD):
        assert masthead.up_m > green.up_m  # Rule 26(b)(ii)
        assert masthead.forward_m < green.forward_m


@annex_i_settings
@given(generate_rigs([Status.ANCHORED, Status.AGROUND], st.floats(50, 400)))
def test_forward_anchor_light_is_higher(vessel_rig):
    aft, fore = select_lamps(vessel_rig, Role.ANCHOR_LIGHT)
    assert fore.forward_m > 0 > aft.forward_m
    assert fore.up_m - aft.up_m >= 4.5 - TOLERANCE_M  # 2(k)
    assert fore.up_m - vessel_rig.deck_m >= 6 - TOLERANCE_M


@annex_i_settings
@given(generate_rigs([Status.TOWING], st.floats(12, 100)))
def test_towing_light_is_yellow_and_directly_above_sternlight(vessel_rig):
    (stern,), (towing,) = (
        select_lamps(vessel_rig, Role.STERNLIGHT),
        select_lamps(vessel_rig, Role.TOWING_LIGHT),
    )
    assert (towing.color, towing.forward_m) == ("yellow", stern.forward_m)
    assert towing.up_m > stern.up_m


def test_purse_seine_yellows_flash_alternately_every_second():
    lamps = rig(Vessel(Status.FISHING, 30, gear=Gear.PURSE_SEINE)).lamps
    first, second = (
        [lamp.is_lit(time_s) for time_s in (0.5, 1.5, 2.5)] for lamp in lamps if lamp.flash_hz
    )
    assert (first, second) == ([True, False, True], [False, True, False])
