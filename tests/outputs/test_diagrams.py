import math
import re
from collections import defaultdict
from itertools import combinations, compress, product
from pathlib import Path

import pytest

from masthead.colregs import Status, Vessel, rig, variants
from masthead.outputs.diagrams import draw_diagram


def test_diagram_shows_the_lights_visible_from_its_aspect():
    def list_light_classes(aspect_deg):
        svg = draw_diagram(Vessel(Status.TOWING, 30), aspect_deg)
        return sorted(part.split('"')[0] for part in svg.split('class="')[1:])

    assert list_light_classes(60) == [
        "green starboard_sidelight",
        "white masthead",
        "white masthead",
    ]
    assert list_light_classes(180) == ["white sternlight", "yellow towing_light"]


def test_documented_chart_matches_the_catalogue(run_command):
    chart = Path(__file__).parents[2] / "docs" / "lights.svg"
    assert run_command("lights").stdout == chart.read_text(), (
        "run: masthead lights > docs/lights.svg"
    )


@pytest.mark.parametrize("status", Status)
def test_stacked_lights_stay_vertical_separate_and_in_bounds(status):
    vessels = [vessel for length_m in (10, 30, 60, 200) for vessel in variants(status, length_m)]
    for vessel, aspect_deg in product(vessels, (0, 4, -60, 90, 180)):
        svg = draw_diagram(vessel, aspect_deg)
        points = [(int(x), int(y)) for x, y in re.findall(r"translate\((\S+) (\S+)\)", svg)]
        visible = (lamp.compute_intensity_fraction(aspect_deg) >= 0.5 for lamp in rig(vessel).lamps)
        columns = defaultdict(set)
        for lamp, (x, y) in zip(compress(rig(vessel).lamps, visible), points, strict=True):
            # From dead ahead or astern, everything on the centreline is in one column.
            columns[lamp.forward_m if aspect_deg % 180 else 0, lamp.starboard_m].add(x)
            assert 7 <= x <= 313
            assert 7 <= y <= 213
        assert all(len(xs) == 1 for xs in columns.values()), (vessel, aspect_deg)
        assert all(math.dist(*pair) > 11 for pair in combinations(points, 2))


def test_diagram_without_hull_has_only_lights():
    svg = draw_diagram(Vessel(Status.ANCHORED, 30), 180, with_hull=False)
    assert "anchor_light" in svg
    assert "<poly" not in svg
