"""Estimates whether one track's lights flash: as a mark's do, or as an air-cushion vessel's."""

from collections.abc import Sequence
from operator import mul

import numpy as np

from masthead.colregs import Color
from masthead.detection.light_detections import COLORS, LightPoint
from masthead.report import Flash
from masthead.tracking.air_cushion import AirCushionDetector
from masthead.tracking.flash_detection import FlashPeriodEstimator

_YELLOW = COLORS.index(Color.YELLOW)


class LightCharacterEstimator:
    def __init__(self, start_s: float) -> None:
        self._single_fraction = 0.0  # of recent detections that had exactly one light
        self._color_sums = np.zeros(len(COLORS))
        self._period = FlashPeriodEstimator(start_s)
        self._air_cushion = AirCushionDetector()

    @property
    def is_single_light(self) -> bool:
        return self._single_fraction > 0.5

    @property
    def is_air_cushion(self) -> bool:
        return self._air_cushion.period_s is not None

    @property
    def is_mark(self) -> bool:
        return self.is_single_light and bool(self._period.period_s) and not self.is_air_cushion

    @property
    def flash(self) -> Flash | None:
        if period_s := self._air_cushion.period_s:
            return Flash(color=Color.YELLOW, period_s=round(period_s, 2))
        if self.is_single_light and (period_s := self._period.period_s):
            is_confident = self._color_sums.max() > 0.6 * self._color_sums.sum()
            color = COLORS[int(self._color_sums.argmax())] if is_confident else Color.UNKNOWN
            return Flash(color=color, period_s=round(period_s, 2))
        return None

    def add_detection(
        self,
        time_s: float,
        step_s: float,
        lights: Sequence[LightPoint],
        nearby_lights: Sequence[LightPoint],
        detection_count: int,
    ) -> None:
        """Add a frame with the detection's own `lights`, and all `nearby_lights` around its box."""
        if lights:
            # A buoy's reflection can be detected as a second light.
            is_single = len(lights) == 1 or (len(lights) == 2 and _is_reflection(*lights))
            gain = max(0.1, 1 / detection_count, len(lights) > 2)
            self._single_fraction += gain * (is_single - self._single_fraction)
            if is_single:
                self._color_sums += lights[0].color_probabilities
            light_count = sum(light.score > 0.3 for light in nearby_lights)
            yellow_count = sum(light.color_probabilities[_YELLOW] for light in nearby_lights)
            self._air_cushion.add_sample(time_s, light_count, yellow_count)
        if self.is_single_light:
            score = max((light.score for light in lights), default=0)
            self._period.add_sample(time_s, step_s, score)

    def add_miss(self, time_s: float, step_s: float, stray_lights: Sequence[LightPoint]) -> None:
        """Add a frame with no detection. One of `stray_lights` may still be this track's light."""
        color_index, score = int(self._color_sums.argmax()), 0.0
        if len(stray_lights) == 1 and stray_lights[0].color_probabilities[color_index] > 0.3:
            score = stray_lights[0].score
        self._period.add_sample(time_s, step_s, score)


def _is_reflection(first: LightPoint, second: LightPoint) -> bool:
    is_vertical = abs(first.x - second.x) < 0.3 * abs(first.y - second.y)
    products = map(mul, first.color_probabilities, second.color_probabilities, strict=True)
    return is_vertical and sum(products) > 0.5
