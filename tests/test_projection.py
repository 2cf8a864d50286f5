import cv2
import numpy as np
import pytest

from masthead.geometry import compute_rotation
from masthead.projection import CameraModel

SIZE_PX = 1920, 1080
MODELS = [
    CameraModel(SIZE_PX, 60),
    CameraModel(SIZE_PX, 110, (-0.2, 0.03)),
    CameraModel(SIZE_PX, 50, (0.1, 0)),
    CameraModel(SIZE_PX, 150, projection="equidistant"),
    CameraModel(SIZE_PX, 175, (-0.04, 0.003), "equidistant"),
]


def create_rays(fov_deg):
    """Return unit rays across `fov_deg`. The first two are at the image's sides."""
    angles = np.random.default_rng(0).uniform(-0.5, 0.5, (50, 2)) * (fov_deg, fov_deg / 4)
    angles[:3] = (-fov_deg / 2, 0), (fov_deg / 2, 0), (0, 0)
    return np.array([compute_rotation(yaw, pitch, 0)[:, 0] for yaw, pitch in angles])


@pytest.mark.parametrize("model", MODELS)
def test_projection_and_its_inverse_match_opencv(model):
    rays = create_rays(model.fov_deg)
    matrix = np.array([[model.focal_px, 0, 960], [0, model.focal_px, 540], [0, 0, 1]])
    project = cv2.projectPoints if model.projection == "pinhole" else cv2.fisheye.projectPoints
    points, coefficients = rays[:, None, [1, 2, 0]].copy(), np.array([*model.distortion, 0, 0.0])
    expected = project(points, np.zeros(3), np.zeros(3), matrix, coefficients)[0][:, 0]
    assert expected[:2, 0] == pytest.approx([0, 1920], abs=1e-6)
    assert model.project_rays(7 * rays) == pytest.approx(expected, abs=1e-6)
    assert model.compute_rays(expected) == pytest.approx(rays, abs=1e-6)


def test_equidistant_projection_round_trips_beyond_180_degrees():
    model, rays = CameraModel(SIZE_PX, 200, (-0.02, 0), "equidistant"), create_rays(200)
    points = model.project_rays(rays)
    assert points[:2, 0] == pytest.approx([0, 1920], abs=1e-6)
    assert model.compute_rays(points) == pytest.approx(rays, abs=1e-6)


def test_pinhole_projects_a_point_behind_it_outside_the_image():
    assert MODELS[0].project_rays(np.array([[-100.0, 1, 0]]))[0, 0] > SIZE_PX[0]


def test_distortion_that_folds_within_the_image_is_not_invertible():
    # With k1 = -1/3, the radius peaks at 45 degrees off the axis.
    assert CameraModel(SIZE_PX, 89, (-1 / 3, 0)).is_invertible
    assert not CameraModel(SIZE_PX, 91, (-1 / 3, 0)).is_invertible


def test_corner_beyond_the_fold_gets_the_angle_of_the_fold():
    ((forward, _, _),) = CameraModel(SIZE_PX, 88, (-1 / 3, 0)).compute_rays(np.zeros((1, 2)))
    assert np.degrees(np.arccos(forward)) == pytest.approx(45, abs=0.02)
