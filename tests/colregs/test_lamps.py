import pytest

from masthead.colregs import Color, Lamp, Role, Status, Vessel, rig, view_of
from masthead.colregs.lamps import get_rated_range_nm


@pytest.mark.parametrize(
    ("aspect_deg", "roles"),
    [
        (0, {"masthead", "port_sidelight", "starboard_sidelight"}),
        (2, {"masthead", "port_sidelight", "starboard_sidelight"}),
        (3, {"masthead", "starboard_sidelight"}),
        (-107, {"masthead", "port_sidelight"}),
        (-112.5, {"masthead", "port_sidelight", "sternlight"}),
        (118, {"sternlight"}),
        (-180, {"sternlight"}),
        (300, {"masthead", "port_sidelight"}),
    ],
)
def test_visible_roles_follow_arcs_and_cut_offs(aspect_deg, roles):
    assert {lamp.role for lamp in rig(Vessel(Status.POWER_DRIVEN, 30)).showing(aspect_deg)} == roles


@pytest.mark.parametrize(
    ("length_m", "ranges_nm"), [(50, [6, 3, 3]), (20, [5, 2, 2]), (12, [3, 2, 2]), (11, [2, 1, 2])]
)
def test_rated_ranges_match_rule_22(length_m, ranges_nm):
    roles = (Role.MASTHEAD, Role.PORT_SIDELIGHT, Role.STERNLIGHT)
    assert [get_rated_range_nm(role, length_m) for role in roles] == ranges_nm


@pytest.mark.parametrize(("range_nm", "candela"), [(1, 0.9), (2, 4.3), (3, 12), (5, 52), (6, 94)])
def test_intensities_match_annex_i(range_nm, candela):
    lamp = Lamp(Role.MASTHEAD, Color.WHITE, 0, 0, 0, range_nm)
    assert lamp.candela == pytest.approx(candela, rel=0.05)


@pytest.mark.parametrize(
    ("making_way", "aspect_deg", "view"),
    [
        (True, 1, "ahead"),
        (True, 40, "starboard"),
        (True, -100, "port"),
        (True, 150, "astern"),
        (False, 40, None),
    ],
)
def test_view_follows_aspect_and_is_none_without_sector_lights(making_way, aspect_deg, view):
    vessel_rig = rig(Vessel(Status.FISHING, 20, making_way=making_way))
    assert view_of(vessel_rig.showing(aspect_deg), aspect_deg) == view
