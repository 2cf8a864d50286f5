import cv2
import numpy as np
import pytest

from masthead import OwnShip
from masthead.config.settings import Settings
from masthead.detection.horizon import Horizon
from masthead.tracking.camera_model import CameraPose

SIZE_PX = 1920, 1080


def create_pose(horizon=None, own=None, **camera):
    return CameraPose(Settings().with_changes(camera=camera), SIZE_PX, horizon, own or OwnShip())


@pytest.mark.parametrize("distortion", [(0, 0), (-0.2, 0.03)])
def test_bearings_invert_opencv_projection(distortion):
    pose = create_pose(fov_deg=90, distortion=distortion, bow_offset_deg=170)
    bearings = np.radians([-45, -20, 5, 45])
    rays = np.column_stack([np.tan(bearings), (0, 0.3, -0.2, 0), np.ones(4)])
    matrix = np.array([[pose.focal_px, 0, 960], [0, pose.focal_px, 540], [0, 0, 1]])
    points, _ = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), matrix, (*distortion, 0, 0))
    assert points[[0, -1], 0, 0] == pytest.approx([0, 1920], abs=0.01)
    assert pose.compute_angles_deg(points[:, 0])[0] == pytest.approx(
        [125, 150, 175, -145], abs=0.01
    )


def test_roll_is_corrected_by_horizon_or_attitude_sensor():
    # Starboard down lifts the right of the horizon, and leans a mast dead ahead to the left.
    roll = np.radians(10)
    masthead = np.array([[960 - 300 * np.sin(roll), 540 - 300 * np.cos(roll)]])
    assert create_pose(fov_deg=60).compute_angles_deg(masthead)[0] < -1.5
    for reference in ({"horizon": Horizon(540, -np.tan(roll), 0.9)}, {"own": OwnShip(roll_deg=10)}):
        assert create_pose(fov_deg=60, **reference).compute_angles_deg(masthead)[
            0
        ] == pytest.approx(0, abs=0.01)


def test_fisheye_bearings_extend_abaft_the_beam():
    pose = create_pose(fov_deg=200)
    points = np.array([[0, 540], [960 + 45 * 9.6, 540], [1920, 540]])
    assert pose.compute_angles_deg(points)[0] == pytest.approx([-100, 45, 100])


def test_fisheye_gives_no_range_from_a_curved_horizon():
    camera = {"fov_deg": 150, "projection": "equidistant", "height_m": 10}
    assert create_pose(Horizon(540, 0, 0.9), **camera).estimate_range_nm(-3, 1) is not None
    assert create_pose(Horizon(400, 0, 0.9), **camera).estimate_range_nm(-3, 1) is None


@pytest.mark.parametrize(
    "camera", [{"fov_deg": 180, "projection": "pinhole"}, {"fov_deg": 201}, {"projection": "wide"}]
)
def test_impossible_lens_is_rejected(camera):
    with pytest.raises(ValueError, match="camera"):
        create_pose(**camera)
