"""Own course and speed, derived from GGA alone."""

import numpy as np
import pytest
from scipy.signal import lfilter

from masthead.geometry import METRES_PER_NM, from_polar
from masthead.nmea.sensor_tracks import to_velocity_kn


def generate_errors_nm(count, white_m, drift_m, seed=0):
    """Return white noise plus a drift with a time constant of 60 samples, on both axes."""
    white, innovations = np.random.default_rng(seed).normal(size=(2, count, 2)) @ (1, 1j)
    pole = np.exp(-1 / 60)
    drift = lfilter([np.sqrt(1 - pole**2)], [1, -pole], innovations)
    return (white_m * white + drift_m * drift) / METRES_PER_NM


def derive_velocities_kn(feed, positions_nm, decimals=4):
    """Return own velocity after each of `positions_nm`, which are 1 s apart."""
    velocities_kn = []
    for time_s, position_nm in enumerate(positions_nm):
        own = feed.receive_lines(
            time_s, f"GPGGA,,{feed.format_position(position_nm, decimals)},1,8"
        ).own
        velocities_kn.append(to_velocity_kn(own.course_deg, own.speed_kn))
    return velocities_kn


@pytest.mark.parametrize(
    ("decimals", "white_m", "settling_s"), [(4, 0.3, 8), (4, 4, 25), (3, 0.3, 8), (2, 0.3, 30)]
)
@pytest.mark.parametrize("speed_kn", [3, 20])
def test_steady_motion_is_recovered(create_feed, speed_kn, decimals, white_m, settling_s):
    expected_kn = from_polar(speed_kn, 57)
    positions_nm = expected_kn * np.arange(150) / 3600 + generate_errors_nm(150, white_m, 2)
    velocities_kn = derive_velocities_kn(create_feed(), positions_nm, decimals)
    errors_kn = [abs(velocity_kn - expected_kn) for velocity_kn in velocities_kn[settling_s:]]
    assert np.median(errors_kn) < 0.15 + 0.04 * speed_kn
    assert max(errors_kn) < 0.8 + 0.12 * speed_kn


@pytest.mark.parametrize(("decimals", "white_m"), [(4, 0), (4, 0.3), (4, 4), (2, 0.3), (2, 4)])
def test_rest_reads_as_rest(create_feed, decimals, white_m):
    # This point is on a boundary between two values of the last digit.
    positions_nm = 0.005 + generate_errors_nm(240, white_m, 2 * bool(white_m))
    velocities_kn = derive_velocities_kn(create_feed(), positions_nm, decimals)
    assert set(velocities_kn[:75]) <= {None, 0}
    assert set(velocities_kn[75:]) == {0}


@pytest.mark.parametrize("after_kn", [8j, 0])
def test_turn_or_stop_is_followed(create_feed, after_kn):
    positions_nm = np.cumsum([8] * 60 + [after_kn] * 25) / 3600 + generate_errors_nm(85, 0.3, 1)
    assert derive_velocities_kn(create_feed(), positions_nm)[-1] == pytest.approx(after_kn, abs=0.6)


@pytest.mark.parametrize("jump_duration_s", [1, 30])
def test_position_jump_is_not_motion(create_feed, jump_duration_s):
    positions_nm = 6 * np.arange(60) / 3600 + 0j
    positions_nm[30 : 30 + jump_duration_s] += 0.05j
    assert derive_velocities_kn(create_feed(), positions_nm)[10:] == pytest.approx(
        [6] * 50, abs=0.2
    )


def test_reported_motion_takes_precedence(create_feed):
    feed = create_feed()
    for time_s in range(20):
        gga = f"GPGGA,,{feed.format_position(time_s / 600)},1,8"
        own = feed.receive_lines(time_s, gga, "GPVTG,3.0,T,,M,5.5,N,,K").own
    assert (own.course_deg, own.speed_kn) == (3, 5.5)


def test_ais_collision_course_has_a_cpa_without_rmc(create_feed):
    feed = create_feed()
    feed.receive_lines(0, *feed.encode_ais(lat=50.5 + 1 / 60, lon=-3.5))
    derive_velocities_kn(feed, np.arange(16) / 600)
    assert feed.receive_lines(15).tracks[0].approach == pytest.approx((0, 4.75), abs=0.05)
