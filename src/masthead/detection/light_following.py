"""Measures where known lights have moved to, and finds where any light has changed, from luma."""

from functools import cache, partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from masthead.arrays import Array
from masthead.detection.following import LumaPyramid, Template, interpolate_peak
from masthead.detection.light_detections import LightDetections
from masthead.detection.light_proposals import Circles
from masthead.detection.pyramid import Pyramid, crop_squares

# These sizes are in pixels of the pyramid level at which a light's radius is at most the first.
_MAX_RADIUS_PX, _CORE_PX, _SURROUND_PX, _REACH_PX = 3, 4, 8, 3
_WINDOW_PX = _SURROUND_PX + _REACH_PX + 1
# A light has changed if a pixel differs by these grey levels plus this fraction of its contrast.
MIN_CHANGE, CHANGE_FRACTION = 5, 0.3
MIN_REDNESS = 10  # a light whose red chroma changes sign beyond this has changed color
# The camera's motion is measured on the strongest light in each of these columns of the image.
_ANCHOR_COLUMN_COUNT, _ANCHOR_PX = 3, 8
# The reach in pixels and the correlation of a first, cheap search. Most frames need no other.
_NEAR_SEARCH = 4, 0.9
# A new light is a cell whose maximum exceeds those around it in the previous frame.
CELL_PX, MIN_BRIGHTENING, BRIGHTENING_FRACTION = 4, 16, 0.4
# Noise and glitter brighten many cells, so a light must also exceed the cell of this rank.
_NOISE_RANK, _NOISE_FACTOR = 48, 2.0
_KERNEL = np.ones((3, 3), np.uint8)


class CameraMotion(NamedTuple):
    """A translation and a small rotation about the origin. Positions are x + iy."""

    shift_px: complex = 0j
    rotation_rad: float = 0.0

    def move_points(self, points_px: Array) -> Array:
        return points_px * (1 + 1j * self.rotation_rad) + self.shift_px


class LightFollower:
    """Compares later frames with the pixels that `luma` has around `lights`."""

    def __init__(self, luma: LumaPyramid, lights: LightDetections) -> None:
        self._lights = lights
        self._origins_px = self._points_px = lights.xy.astype(float) @ (1, 1j)
        self._levels = np.ceil(np.log2(lights.radii_px / _MAX_RADIUS_PX)).clip(0).astype(int)
        self._scales = 2.0**self._levels
        self._maxima = _pool_maxima(luma[0])
        if not len(lights):
            return
        windows, self._centres_px = self._crop_windows(luma, self._points_px)
        core = _crop_centre(windows, _CORE_PX).astype(np.float32)
        self._core = core - core.mean((0, 1))
        self._surround = _crop_centre(windows, _SURROUND_PX).astype(np.float32)
        self._background = self._surround.min((0, 1))
        self._ceiling = _crop_centre(_dilate_windows(windows), _SURROUND_PX).astype(np.float32)
        self._redness = luma.sample_redness(lights.xy)
        self._bias_px = self._match_cores(windows)[0]
        columns = (lights.xy[:, 0] * _ANCHOR_COLUMN_COUNT // (luma.width + 1)).astype(int)
        ranking = np.argsort(-(self._core**2).sum((0, 1)) * lights.scores, kind="stable")
        self._anchors = [
            ranking[columns[ranking] == column][:2].tolist()
            for column in range(_ANCHOR_COLUMN_COUNT)
        ]
        self._get_template = cache(partial(_create_template, luma, lights.xy, self._scales))

    def follow_lights(
        self, luma: LumaPyramid, reach_px: float
    ) -> tuple[LightDetections, Array, Circles]:
        """Return the lights in the next frame, a mask of those that changed, and where to search.

        `reach_px` bounds the camera's motion since the previous frame. The position of a light
        that has changed is only a prediction.
        """
        lights, motion, is_changed = self._lights.copy(), CameraMotion(), np.zeros(0, bool)
        if len(lights):
            motion = self._measure_camera_motion(luma, reach_px)
            predicted_px = motion.move_points(self._points_px)
            windows, centres_px = self._crop_windows(luma, predicted_px)
            offsets_px, rows, columns, is_matched = self._match_cores(windows)
            shifts_px = centres_px - self._centres_px + (offsets_px - self._bias_px) * self._scales
            is_changed = ~is_matched | self._compare_windows(windows, rows, columns)
            self._points_px = np.where(is_changed, predicted_px, self._origins_px + shifts_px)
            lights.xy[:] = self._points_px[:, None].view(float)
            is_changed |= luma.sample_redness(lights.xy) * self._redness < -(MIN_REDNESS**2)
            is_changed |= ((lights.xy < 0) | (lights.xy > (luma.width, luma.height))).any(1)
        previous_maxima, self._maxima = self._maxima, _pool_maxima(luma[0])
        new_xy = _find_brightened_cells(previous_maxima, self._maxima, motion)
        radii_px = _WINDOW_PX * np.append(self._scales[is_changed], np.ones(len(new_xy)))
        return lights, is_changed, Circles(np.vstack([lights.xy[is_changed], new_xy]), radii_px)

    def _measure_camera_motion(self, luma: Pyramid, reach_px: float) -> CameraMotion:
        """Return the motion since the previous frame that best fits the anchors."""
        points, steps = [], []
        for column in self._anchors:
            for index in column:
                template = self._get_template(index)
                near_px = self._points_px[index] - self._origins_px[index]
                shift_px = template.measure_shift_px(luma, near_px, *_NEAR_SEARCH)
                if shift_px is None:
                    shift_px = template.measure_shift_px(luma, near_px, reach_px)
                if shift_px is not None:
                    points.append(self._points_px[index])
                    steps.append(shift_px - near_px)
                    break
        if not points:
            return CameraMotion()
        centre_px, step_px = sum(points) / len(points), sum(steps) / len(steps)
        arms_px = np.array(points) - centre_px
        # The second term keeps anchors that are close together from implying a large rotation.
        inertia = np.vdot(arms_px, arms_px).real + (luma.width / 20) ** 2
        rotation_rad = np.vdot(arms_px, steps).imag / inertia
        return CameraMotion(step_px - 1j * rotation_rad * centre_px, rotation_rad)

    def _crop_windows(self, luma: Pyramid, points_px: Array) -> tuple[Array, Array]:
        """Return smoothed windows at `points_px`, as (row, column, light), and their centres."""
        side = 2 * _WINDOW_PX + 1
        centres = np.floor(points_px[:, None].view(float) / self._scales[:, None]).astype(int)
        windows = np.empty((len(centres), side, side), np.uint8)
        for level in set(self._levels.tolist()):
            selection = self._levels == level
            windows[selection] = crop_squares(luma[level], centres[selection] - _WINDOW_PX, side)
        # Smoothing makes a point's pixels independent of its subpixel position.
        smoothed = cv2.GaussianBlur(windows.reshape(-1, side), (3, 3), 0)
        transposed = cv2.transpose(smoothed.reshape(len(centres), -1)).reshape(side, side, -1)
        return transposed, centres @ (1, 1j) * self._scales

    def _match_cores(self, windows: Array) -> tuple[Array, Array, Array, Array]:
        """Return each core's offset in `windows`, its best row and column, and whether it fits."""
        side, last = 2 * _CORE_PX + 1, 2 * _REACH_PX
        region = _crop_centre(windows, _CORE_PX + _REACH_PX).astype(np.float32)
        region -= self._background
        candidates = sliding_window_view(region, (side, side), (0, 1))
        products = np.einsum("yxnrc,rcn->yxn", candidates, self._core)
        box = _BOX_SUMS
        sums, squares = (
            box @ (box @ values.reshape(len(values), -1)).reshape(last + 1, len(values), -1)
            for values in (region, region**2)
        )
        errors = squares - sums**2 / side**2 - 2 * products
        indices = np.arange(windows.shape[2])
        best_rows, best_columns = np.divmod(errors.reshape(-1, len(indices)).argmin(0), last + 1)
        rows, columns = best_rows.clip(1, last - 1), best_columns.clip(1, last - 1)
        steps = np.arange(-1, 2)[:, None]
        dx = columns - _REACH_PX + interpolate_peak(*errors[rows, columns + steps, indices])
        dy = rows - _REACH_PX + interpolate_peak(*errors[rows + steps, columns, indices])
        # An error below 0 means that the window is nearer to the core than to a uniform patch.
        is_matched = (rows == best_rows) & (columns == best_columns)
        is_matched &= errors[rows, columns, indices] < -0.3 * (self._core**2).sum((0, 1))
        return dx + 1j * dy, rows, columns, is_matched

    def _compare_windows(self, windows: Array, rows: Array, columns: Array) -> Array:
        """Return whether each light has dimmed, or anything around it has brightened."""
        side, indices = 2 * _SURROUND_PX + 1, np.arange(len(rows))
        aligned = sliding_window_view(windows, (side, side), (0, 1))[rows + 1, columns + 1, indices]
        aligned = aligned.transpose(1, 2, 0)
        rise = aligned - self._ceiling - CHANGE_FRACTION * (self._ceiling - self._background)
        peak, old_peak = (_crop_centre(patch, 1).max((0, 1)) for patch in (aligned, self._surround))
        fall = old_peak - peak - CHANGE_FRACTION * (old_peak - self._background)
        return np.maximum(rise.max((0, 1)), fall) > MIN_CHANGE


# Multiplying by this sums each run of rows that a core can cover.
_BOX_SUMS = np.array(
    [
        np.pad(np.ones(2 * _CORE_PX + 1, np.float32), (start, 2 * _REACH_PX - start))
        for start in range(2 * _REACH_PX + 1)
    ]
)


def _create_template(luma: Pyramid, xy: Array, scales: Array, index: int) -> Template:
    """Return the template of the anchor at `index` of `xy` and `scales`."""
    margin_px = _ANCHOR_PX * scales[index]
    return Template(luma, np.concatenate([xy[index] - margin_px, xy[index] + margin_px]))


def _crop_centre(windows: Array, half_px: int) -> Array:
    span = slice(len(windows) // 2 - half_px, len(windows) // 2 + half_px + 1)
    return windows[span, span]


def _dilate_windows(windows: Array) -> Array:
    """Return the maxima of 3 x 3 pixels of `windows`, which are 2 pixels smaller."""
    rows = np.maximum(np.maximum(windows[:-2], windows[2:]), windows[1:-1])
    return np.maximum(np.maximum(rows[:, :-2], rows[:, 2:]), rows[:, 1:-1])


def _pool_maxima(image: Array) -> Array:
    """Return the maximum of each cell of CELL_PX x CELL_PX pixels in `image`."""
    for _ in range(2):
        cell_px = min(CELL_PX, len(image))
        count = len(image) // cell_px
        image = cv2.transpose(image[: count * cell_px].reshape(count, cell_px, -1).max(1))
    return image


def _find_brightened_cells(previous: Array, maxima: Array, motion: CameraMotion) -> Array:
    """Return the x and y of each cell that is much brighter in `maxima` than in `previous`."""
    shift, rotation = motion.shift_px / CELL_PX, motion.rotation_rad
    expected = cv2.warpAffine(
        cv2.dilate(previous, _KERNEL),
        np.array([[1, -rotation, shift.real], [rotation, 1, shift.imag]]),
        maxima.shape[::-1],
        flags=cv2.INTER_NEAREST,
        borderValue=(255,),
    )
    excess = cv2.subtract(maxima, expected)
    cells = np.flatnonzero(excess > MIN_BRIGHTENING // _NOISE_FACTOR)
    rises, levels = excess.ravel()[cells], expected.ravel()[cells]
    noise = np.sort(rises)[-_NOISE_RANK] if len(cells) >= _NOISE_RANK else 0
    thresholds = np.maximum(MIN_BRIGHTENING, BRIGHTENING_FRACTION * levels)
    cells = cells[(rises > thresholds) & (rises > _NOISE_FACTOR * noise)]
    return (np.column_stack(np.divmod(cells, maxima.shape[1])[::-1]) + 0.5) * CELL_PX
