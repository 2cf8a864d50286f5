"""Separates own ship's alterations of course from yaw and compass noise."""

import math
from typing import NamedTuple

from masthead.geometry import wrap_deg

FAST_TIME_CONSTANT_S, SLOW_TIME_CONSTANT_S = 2.0, 10.0
MIN_TURN_DEG = 5.0
# A turn that is reversed within this time does not start a new leg.
MAX_SWERVE_S = 60.0


class _Leg(NamedTuple):
    course_deg: float
    start_s: float
    end_s: float


class TurnDetector:
    def __init__(self) -> None:
        self.rotation_deg = 0.0  # the smoothed heading change since the first frame
        self.last_turn_s = -math.inf
        self._heading_deg: float | None = None
        self._course_deg = self._leg_course_deg = 0.0
        self._previous_leg = _Leg(0.0, -math.inf, -math.inf)

    def update_heading(self, time_s: float, step_s: float, heading_deg: float | None) -> None:
        if heading_deg is None or self._heading_deg is None:
            self._heading_deg = heading_deg
            return
        fast_gain = -math.expm1(-step_s / FAST_TIME_CONSTANT_S)
        slow_gain = -math.expm1(-step_s / SLOW_TIME_CONSTANT_S)
        change_deg = fast_gain * wrap_deg(heading_deg - self._heading_deg)
        self._heading_deg += change_deg
        self.rotation_deg += change_deg
        self._course_deg += slow_gain * (self.rotation_deg - self._course_deg)
        previous = self._previous_leg
        has_returned = abs(self._course_deg - previous.course_deg) < MIN_TURN_DEG / 2
        if has_returned and time_s - previous.end_s < MAX_SWERVE_S:
            self._leg_course_deg, self.last_turn_s = previous.course_deg, previous.start_s
        elif abs(self._course_deg - self._leg_course_deg) > MIN_TURN_DEG:
            if time_s - self.last_turn_s > MAX_SWERVE_S:
                self._previous_leg = _Leg(self._leg_course_deg, self.last_turn_s, time_s)
            self._leg_course_deg, self.last_turn_s = self._course_deg, time_s
        elif time_s - self.last_turn_s < 2 * SLOW_TIME_CONSTANT_S:  # the filter is still settling
            self._leg_course_deg = self._course_deg
