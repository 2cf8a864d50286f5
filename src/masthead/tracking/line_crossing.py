"""Detects when one camera track crosses one counting line."""

import math

from masthead.report import CrossingDirection

type Point = tuple[float, float]  # in fractions of the image's width and height

# The hysteresis: a track changes sides only this far from the line, so that a vessel moored on
# the line is never counted. It is a fraction of the image, or of the box if that gives more.
MIN_MARGIN, BOX_MARGIN = 0.01, 0.25


def get_directions(start: Point, end: Point) -> tuple[CrossingDirection, CrossingDirection]:
    """Return the two directions across the line from `start` to `end`, as the image shows them."""
    if abs(end[1] - start[1]) >= abs(end[0] - start[0]):
        return "left_to_right", "right_to_left"
    return "top_to_bottom", "bottom_to_top"


class CrossingDetector:
    """Follows one track's position relative to the segment between `points`."""

    def __init__(self, points: tuple[Point, Point]) -> None:
        self._directions = get_directions(*points)
        start, end = (complex(*point) for point in points)
        # Ordered so that a positive distance is right of a vertical line, or below a level one.
        is_ordered = (
            start.imag > end.imag
            if self._directions[0] == "left_to_right"
            else start.real < end.real
        )
        self._start, self._span = (start, end - start) if is_ordered else (end, start - end)
        self._previous: complex | None = None
        self._settled_side: bool | None = None
        self._has_cut_segment = False  # when the path last changed sides

    def add_position(self, point: Point, box_size: Point) -> CrossingDirection | None:
        """Return the direction of the crossing that `point` completes, or None.

        A path around an end of the segment is not a crossing. `box_size` is width and height.
        """
        # The real part is 0 to 1 along the segment, and the imaginary part is across it.
        position = (complex(*point) - self._start) / self._span
        previous, self._previous, side = self._previous, position, position.imag > 0
        if previous is not None and (previous.imag > 0) != side:
            fraction = previous.imag / (previous.imag - position.imag)
            along = previous.real + fraction * (position.real - previous.real)
            self._has_cut_segment = -1e-9 <= along <= 1 + 1e-9
        length = abs(self._span)
        extent = math.hypot(box_size[0] * self._span.imag, box_size[1] * self._span.real) / length
        if abs(position.imag) * length < max(MIN_MARGIN, BOX_MARGIN * extent):
            return None
        settled_side, self._settled_side = self._settled_side, side
        if settled_side is None or settled_side == side or not self._has_cut_segment:
            return None
        return self._directions[0 if side else 1]
