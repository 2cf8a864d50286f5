import numpy as np
import pytest

from masthead.colregs import Status, Vessel
from masthead.simulation.fleet import SceneSpec
from masthead.simulation.styles import Style, render_scene

SIZE_PX = (480, 300)


@pytest.mark.parametrize("style", Style)
def test_seed_determines_scene(style):
    first, repeated, other = (render_scene(style, SIZE_PX, seed, 0) for seed in (1, 1, 2))
    assert np.array_equal(first.image, repeated.image)
    assert first.get_ground_truth() == repeated.get_ground_truth()
    assert not np.array_equal(first.image, other.image)


@pytest.mark.parametrize("style", Style)
@pytest.mark.parametrize("status", Status)
def test_every_status_renders_with_ground_truth(style, status):
    scene = render_scene(style, SIZE_PX, 0, 0, SceneSpec(status, aspect_deg=-50, vessel_count=1))
    vessel = scene.get_ground_truth().vessels[0]
    assert scene.image.shape == (300, 480, 3)
    assert (vessel.status, vessel.aspect_deg) == (status, pytest.approx(-50))
    assert scene.lights
    assert "starboard_sidelight" not in {light.role for light in scene.lights if light.vessel == 0}


@pytest.mark.parametrize("style", Style)
def test_bow_on_green_sidelight_renders_left_of_red(style):
    color_matches = []
    for index in range(30):
        scene = render_scene(
            style, SIZE_PX, 0, index, SceneSpec(Status.POWER_DRIVEN, 0, vessel_count=1)
        )
        lights_by_color = {light.color: light for light in scene.lights if light.visible}
        if not scene.monochrome and {"red", "green"} <= set(lights_by_color):
            assert lights_by_color["green"].x < lights_by_color["red"].x
            green, red = (
                scene.image[int(lights_by_color[color].y), int(lights_by_color[color].x)]
                for color in ("green", "red")
            )
            color_matches.append(green[1] >= green[0] and red[0] >= red[1])
    assert len(color_matches) >= 10
    assert np.mean(color_matches) > 0.85


def test_apparent_size_is_inversely_proportional_to_range():
    def measure_extent_px(range_nm):
        spec = SceneSpec(Status.CONSTRAINED_BY_DRAUGHT, 90, range_nm, vessel_count=1)
        return np.ptp(
            render_scene(Style.NIGHT, SIZE_PX, 3, 0, spec).fleet[0].lamps_px, axis=0
        ).max()

    assert measure_extent_px(1) == pytest.approx(2 * measure_extent_px(2), rel=0.05)


def test_pushing_tug_is_placed_behind_its_tow():
    scene = render_scene(
        Style.NIGHT, SIZE_PX, 0, 0, SceneSpec(Status.PUSHING, 90, 0.5, vessel_count=1)
    )
    tug, tow = scene.fleet
    assert tow.rig.vessel.status is Status.TOWED
    assert tow.position_m[0] > tug.position_m[0]


@pytest.mark.parametrize("style", Style)
def test_tug_with_tow_on_each_side_shows_three_sidelight_pairs(style):
    vessel = Vessel(Status.TOWING_ALONGSIDE, 30, tows_both_sides=True)
    scene = render_scene(style, SIZE_PX, 0, 0, SceneSpec(None, 0, 3, 1, vessel))
    sidelights = sorted(
        (x, lamp.color, placed.rig.vessel.status)
        for placed in scene.fleet
        for lamp, (x, _) in zip(placed.lamps, placed.lamps_px, strict=True)
        if lamp.color != "white"
    )
    assert [sidelight[1:] for sidelight in sidelights] == [
        (color, status)
        for status in ("towed", "towing_alongside", "towed")
        for color in ("green", "red")
    ]


def test_ground_truth_has_released_keys():
    scene = render_scene(Style.DRAWING, SIZE_PX, 0, 0, SceneSpec(Status.PILOT, 0, vessel_count=1))
    record = scene.get_ground_truth("scene.png").model_dump()
    assert set(record) == {"file", "fov_deg", "monochrome", "vessels", "lights"}
    vessel_keys = "status length_m making_way view aspect_deg range_nm lookalikes"
    assert set(record["vessels"][0]) == set(vessel_keys.split())
    assert set(record["lights"][0]) == {"x", "y", "radius_px", "color", "visible", "vessel", "role"}
