"""OpenCV projects the points, so that the fit and its tests share no projection code."""

import cv2
import numpy as np
import pytest

from masthead.calibration.calibrator import fit_camera
from masthead.calibration.observations import Observations
from masthead.config.settings import Settings
from masthead.geometry import compute_rotation, from_polar
from masthead.simulation.instruments import Craft, generate_nmea

SIZE_PX, DURATION_S, DELAY_S, OFFSET_DEG = (1280, 720), 60, 0.8, -6
# Bearings in degrees and ranges in nautical miles.
VESSELS = [(-28, 2), (-13, 3), (5, 1.5), (14, 2.5)]


def create_own_ship(swing_deg, roll_deg):
    def get_state(time_s):
        heading_deg = swing_deg * np.sin(time_s / 9) + min(swing_deg, 1) * np.sin(time_s)
        tilts = {
            "roll_deg": roll_deg * np.sin(time_s),
            "pitch_deg": roll_deg / 4 * np.sin(1.7 * time_s),
        }
        return Craft(north_nm=0, east_nm=0, course_deg=heading_deg % 360, speed_kn=0, **tilts)

    return get_state


def project_landmarks(own, directions, fov_deg, distortion, fisheye):
    """Return rows of time, x, y and index, for `directions` of bearing and elevation."""
    rng, rows, half_fov = np.random.default_rng(0), [], np.radians(fov_deg / 2)
    edge = half_fov if fisheye else np.tan(half_fov)
    focal_px = 640 / (edge * (1 + distortion[0] * edge**2 + distortion[1] * edge**4))
    matrix = np.array([[focal_px, 0, 640], [0, focal_px, 360], [0, 0, 1]])
    coefficients, zeros = np.array([*distortion, 0, 0.0]), np.zeros(3)
    project = cv2.fisheye.projectPoints if fisheye else cv2.projectPoints
    rays = np.array([compute_rotation(*direction, 0)[:, 0] for direction in directions])
    for time_s in np.arange(DURATION_S * 3) / 3:
        ship = own(time_s - DELAY_S)
        attitude = compute_rotation(ship.course_deg, ship.pitch_deg, ship.roll_deg)
        points = (rays @ attitude @ compute_rotation(OFFSET_DEG, -3, 0))[:, [1, 2, 0]]
        pixels = project(points[:, None].copy(), zeros, zeros, matrix, coefficients)[0][:, 0]
        # OpenCV projects nothing behind the lens, even for a fisheye.
        angles = np.arctan2(np.abs(points[:, 0]), points[:, 2])
        for index in np.flatnonzero(angles < min(half_fov, np.pi / 2)):
            rows.append((time_s, *rng.normal(pixels[index], 0.3), index))
    return np.array(rows).reshape(-1, 4)


def run_calibration(
    *,
    swing_deg=0,
    roll_deg=0,
    fov_deg=70,
    distortion=(0, 0),
    visible=(),
    reported=(),
    fisheye=False,
    **sections,
):
    settings = Settings().with_changes(**sections)
    fisheye = fisheye or settings.camera.effective_projection == "equidistant"
    own = create_own_ship(swing_deg, roll_deg)
    shore = [(bearing_deg, 1 + bearing_deg % 4) for bearing_deg in range(-85, 85, 9)]
    features = project_landmarks(own, shore, fov_deg, distortion, fisheye)
    aboard = [(time_s, 600, 600 + 3 * np.sin(time_s), 99) for time_s in np.unique(features[:, 0])]
    contacts = np.zeros((0, 3))
    if visible:
        contacts = project_landmarks(
            own, [(bearing, 0) for bearing, _ in visible], fov_deg, distortion, fisheye
        )[:, :3]
    others = [
        Craft(north_nm=offset_nm.real, east_nm=offset_nm.imag, course_deg=0, speed_kn=0, mmsi=mmsi)
        for mmsi, offset_nm in enumerate(
            (from_polar(range_nm, bearing) for bearing, range_nm in reported), 1
        )
    ]
    log = generate_nmea(lambda time_s: (own(time_s), others), DURATION_S, compass_noise_deg=0.5)
    observations = Observations(
        SIZE_PX, np.vstack([features, aboard]), contacts[contacts[:, 0] % 1 == 0]
    )
    return fit_camera(observations, log, settings, "no_night")


def approximate(value, tolerance):
    return pytest.approx(value, abs=tolerance)


def test_turning_gives_lens_and_delay_and_rolling_gives_offset():
    result = run_calibration(swing_deg=30, roll_deg=3, fov_deg=100, distortion=(-0.25, 0.05))
    assert (result.fov_deg.value, result.delay_s.value) == (
        approximate(100, 0.5),
        approximate(DELAY_S, 0.1),
    )
    assert result.distortion == approximate((-0.25, 0.05), 0.01)
    assert (result.bow_offset_deg.value, result.hints) == (approximate(OFFSET_DEG, 0.5), [])


def test_inverted_roll_sign_does_not_bias_offset():
    """The pitch still shows which way the camera faces."""
    result = run_calibration(swing_deg=30, roll_deg=3, nmea={"roll_sign": -1})
    assert result.bow_offset_deg.value == approximate(OFFSET_DEG, 0.5)


def test_flat_water_gives_no_offset():
    result = run_calibration(swing_deg=30)
    assert set(result.to_settings_changes(Settings())["camera"]) == {
        "fov_deg",
        "distortion",
        "delay_s",
    }
    assert "AIS vessels" in result.hints[0]


def test_ais_gives_offset_despite_unmatched_vessels():
    result = run_calibration(
        swing_deg=10, visible=[*VESSELS, (-20, 1)], reported=[*VESSELS, (22, 4), (170, 1)]
    )
    assert (result.fov_deg.value, result.vessel_count) == (approximate(70, 0.5), 4)
    assert result.bow_offset_deg.value == approximate(OFFSET_DEG, 0.5)


def test_single_contact_is_not_matched_to_single_ais_vessel():
    assert (
        run_calibration(swing_deg=30, visible=[(5, 1)], reported=[(12, 2)]).bow_offset_deg is None
    )


def test_steady_course_without_vessels_gives_no_estimate():
    result = run_calibration()
    assert (result.to_settings_changes(Settings()), len(result.hints)) == ({}, 3)


def test_shore_camera_gets_its_heading():
    shore = {"heading_deg": 3, "position": (50.1, -3)}
    vessels = [(bearing_deg, 4) for bearing_deg in (-40, -31, -17, -8, 4, 11, 28)]
    changes = run_calibration(visible=vessels, reported=vessels, shore=shore).to_settings_changes(
        Settings().with_changes(shore=shore)
    )
    assert changes["shore"]["heading_deg"] == approximate(360 + OFFSET_DEG, 0.5)
    assert "bow_offset_deg" not in changes.get("camera", {})


@pytest.mark.parametrize(
    ("fov_deg", "camera"),
    [
        (150, {"projection": "equidistant"}),
        (172, {"fov_deg": 180}),
        (200, {"projection": "equidistant"}),
    ],
)
def test_turning_gives_fisheye_lens(fov_deg, camera):
    result = run_calibration(swing_deg=30, fov_deg=fov_deg, distortion=(-0.03, 0), camera=camera)
    settings = Settings().with_changes(camera=camera)
    calibrated = settings.with_changes(**result.to_settings_changes(settings)).camera
    assert (calibrated.fov_deg, calibrated.projection) == (approximate(fov_deg, 1), "equidistant")
    assert calibrated.distortion == approximate((-0.03, 0), 0.005)


def test_ais_gives_fisheye_offset():
    vessels = [(-70, 2), (-41, 3), (5, 1.5), (32, 2.5), (61, 2)]
    camera = {"projection": "equidistant"}
    result = run_calibration(
        swing_deg=10, fov_deg=160, visible=vessels, reported=vessels, camera=camera
    )
    assert (result.bow_offset_deg.value, result.vessel_count) == (approximate(OFFSET_DEG, 0.5), 5)


def test_fisheye_fitted_as_pinhole_is_refused_with_a_hint():
    result = run_calibration(swing_deg=30, fov_deg=160, fisheye=True)
    assert result.fov_deg is None
    assert 'camera.projection = "equidistant"' in result.hints[0]
