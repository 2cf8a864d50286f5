import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from masthead.geometry import (
    Camera,
    compute_closest_approach,
    compute_iou,
    compute_offset_nm,
    compute_rotation,
    from_polar,
    offset_position,
    rotate_points,
    to_observer_frame,
    wrap_deg,
)


def test_angles_wrap():
    assert [wrap_deg(angle) for angle in (190, -190, 360, 180)] == [-170, 170, 0, -180]


def test_starboard_aspect_puts_bow_to_the_right():
    assert to_observer_frame(np.array([10, 0, 2]), 90) == pytest.approx([10, 0, 2])


def test_bow_aspect_puts_starboard_to_the_left_and_bow_nearer():
    assert to_observer_frame(np.array([10, 3, 0]), 0) == pytest.approx([-3, -10, 0])


def test_two_metres_at_a_mile_is_under_two_pixels():
    camera = Camera(1920, 1080, fov_deg=60, height_m=5, horizon_px=500)
    level, above = camera.project_points(np.array([[0, 1852, 5], [0, 1852, 7]]))
    assert level == pytest.approx([960, 500])
    assert above == pytest.approx([960, 498.2], abs=0.05)


def test_iou_of_known_boxes():
    boxes = np.array([[1, 1, 3, 3], [0, 0, 2, 2], [5, 5, 6, 6]])
    assert compute_iou(np.array([0, 0, 2, 2]), boxes) == pytest.approx([1 / 7, 1, 0])


seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)
angles = st.floats(-1000, 1000)
vectors = st.tuples(st.floats(-20, 20), st.floats(-20, 20)).map(np.array)


@seeded
@given(angles | st.sampled_from([math.nextafter(-180, -181), -1e-20]))
def test_wrapping_keeps_the_direction_and_stays_in_range(angle_deg):
    assert -180 <= wrap_deg(angle_deg) < 180
    assert from_polar(1, wrap_deg(angle_deg)) == pytest.approx(from_polar(1, angle_deg))


@seeded
@given(st.floats(-80, 80), st.floats(-180, 180), angles, st.floats(0, 12))
def test_offset_position_inverts_compute_offset_across_the_date_line(
    north, east, bearing_deg, distance_nm
):
    end = offset_position((north, east), bearing_deg, distance_nm)
    assert compute_offset_nm((north, east), end) == pytest.approx(
        from_polar(distance_nm, bearing_deg), abs=0.002
    )


@seeded
@given(vectors, vectors, st.floats(-100, 100), angles)
def test_cpa_is_the_minimum_distance(position, velocity, time, angle_deg):
    velocity = velocity.round(3)
    cpa, tcpa = compute_closest_approach(complex(*position), complex(*velocity))
    assert math.hypot(*(position + tcpa * velocity)) == pytest.approx(cpa)
    assert math.hypot(*(position + time * velocity)) >= cpa - 1e-9
    rotated = compute_closest_approach(
        *(complex(*rotate_points(vector, angle_deg)) for vector in (position, velocity))
    )
    assert rotated == pytest.approx((cpa, tcpa), abs=1e-6)


@seeded
@given(angles, st.floats(-89, 89), angles)
def test_a_rotation_is_rigid_and_points_the_bow_at_its_heading(yaw_deg, pitch_deg, roll_deg):
    matrix = compute_rotation(yaw_deg, pitch_deg, roll_deg)
    assert matrix @ matrix.T == pytest.approx(np.eye(3))
    assert np.linalg.det(matrix) == pytest.approx(1)
    north, east, down = matrix[:, 0]
    assert complex(north, east) == pytest.approx(
        from_polar(math.cos(math.radians(pitch_deg)), yaw_deg)
    )
    assert -down == pytest.approx(math.sin(math.radians(pitch_deg)))


@seeded
@given(vectors, vectors, vectors, vectors)
def test_iou_is_symmetric_and_at_most_one(corner, size, other_corner, other_size):
    box, other = (np.r_[c, c + abs(s) + 1] for c, s in ((corner, size), (other_corner, other_size)))
    assert 0 <= compute_iou(box, other) == pytest.approx(compute_iou(other, box))
    assert compute_iou(box, other) <= compute_iou(box, box) == pytest.approx(1)
