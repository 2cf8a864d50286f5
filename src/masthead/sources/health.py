"""Detects a camera whose frames are covered, defocused, fogged, dazzled, blank or frozen."""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from masthead.arrays import Array, ImageArray
from masthead.report import Health

# In grey levels. A night with no horizon is between BLACK_LEVEL and NIGHT_LEVEL, since more light
# than that shows one. No night is above DAY_LEVEL. Only glare lifts every area above GLARE_LEVEL.
BLACK_LEVEL, NIGHT_LEVEL, DAY_LEVEL, GLARE_LEVEL = 1.5, 32, 100, 215
# High gain lifts a black image up to this level, with at least this noise and no shading.
AMPLIFIED_LEVEL, MIN_AMPLIFIED_NOISE, MAX_AMPLIFIED_RANGE = 64, 2.0, 5
# The fraction of the rows, at the top and at the bottom, where cameras draw captions.
OVERLAY_FRACTION = 0.15
# From this contrast at the pixel scale, sharp edges alone show a scene.
STRONG_PIXEL_CONTRAST = 40
# Fainter edges count from MIN_EDGE_CONTRAST, plus an allowance for noise of up to as much again.
MIN_EDGE_CONTRAST, NOISE_FACTOR = 12, 1.5
# Sea and sky lie in layers, which fog and covers do not: this is their highest ratio of horizontal
# to vertical gradient.
MAX_LAYERED_RATIO = 0.45
MIN_HORIZON_STRENGTH = 0.6
# A sharp edge has as much contrast at the pixel and fine scales as at the coarse one. These are the
# lowest ratios.
MIN_PIXEL_SHARPNESS, MIN_FINE_SHARPNESS = 0.45, 0.6
# An image is no empty night if it is blurred and above this coarse contrast, or not layered and
# above this horizontal gradient.
MIN_BLOTCH_CONTRAST, MIN_BLOTCH_GRADIENT = 15, 2.0
# A detection no wider than this fraction of the image shows that the camera resolves detail.
MAX_SMALL_BOX_FRACTION = 0.1
# Covering a lens divides the level or the texture by this factor, in this time. Dusk is slower.
LOSS_FACTOR, LOSS_WINDOW_S = 3.0, 3.0
MIN_SCENE_TEXTURE = 8
LEVEL_TOLERANCE = 1.25  # the factor by which the level of one scene varies
BLIND_TIMEOUT_S, FROZEN_TIMEOUT_S = 2.0, 8.0
DAYLIGHT_SUN_DEG = 3.0
MIN_NOISE = 0.3
# In a pure primary color, two channels are at most the first level and one at least the second.
_MAX_OFF_LEVEL, _MIN_ON_LEVEL = 8, 60
MIN_FILL_FRACTION = 0.6
GREEN_CHANNEL = 1
_MAX_FILL_DEVIATION = 2  # grey levels
_SAMPLES_PER_SIDE = 48
# The number of pixels that must reach a contrast, at the pixel, fine and coarse scales.
_PIXEL_COUNT, _FINE_PIXEL_COUNT, _COARSE_PIXEL_COUNT = 32, 16, 4
_MAX_CONTRAST = 4 * 255
_LAPLACIAN = np.array([[0, 1, 0], [1, -4, 1], [0, 1, 0]], np.float32)
_FINE_KERNEL = np.insert(_LAPLACIAN, [1, 2], 0, axis=0)  # the same, two rows apart


class ImageStatistics(NamedTuple):
    """What `HealthMonitor` needs from one image, outside its overlays.

    Contrasts are second differences in grey levels, because vignetting gives a covered lens a
    gradient. The pixel scale is the thumbnail's, about 1/140 of the image's width. The fine scale
    is twice that, and the coarse scale four times.
    """

    size_px: tuple[int, int]
    level: float  # the mean grey level
    min_level: float  # at the coarse scale
    level_range: float  # likewise
    gradients: tuple[float, float]  # horizontal and vertical root mean squares, likewise
    pixel_contrast: float  # of the strongest edges, as are the next two
    fine_contrast: float
    coarse_contrast: float
    texture: float  # the median contrast at the fine scale: of the scene, or of noise
    pixel_pairs: Array  # a sparse grid of green values, and those two columns to the right
    fill_channel: int | None = None  # the result of `find_fill_channel`

    @property
    def is_blurred(self) -> bool:
        return self.pixel_contrast < MIN_PIXEL_SHARPNESS * self.coarse_contrast

    @property
    def noise(self) -> float:
        """The mean absolute difference within `pixel_pairs`."""
        left, right = self.pixel_pairs
        return cv2.norm(left, right, cv2.NORM_L1) / max(left.size, 1)

    @property
    def is_layered(self) -> bool:
        horizontal, vertical = self.gradients
        return horizontal < MAX_LAYERED_RATIO * vertical

    @property
    def has_blotches(self) -> bool:
        if self.is_blurred and self.coarse_contrast > MIN_BLOTCH_CONTRAST:
            return True
        return not self.is_layered and self.gradients[0] > MIN_BLOTCH_GRADIENT

    @property
    def has_detail(self) -> bool:
        """Whether the edges are those of a scene in focus, and not veiled."""
        if self.is_blurred:
            return False
        if self.pixel_contrast >= STRONG_PIXEL_CONTRAST:
            return True
        min_contrast = MIN_EDGE_CONTRAST + min(NOISE_FACTOR * self.texture, MIN_EDGE_CONTRAST)
        return (
            self.fine_contrast >= max(min_contrast, MIN_FINE_SHARPNESS * self.coarse_contrast)
            and self.min_level < GLARE_LEVEL
            and self.is_layered
        )


def compute_image_statistics(image: ImageArray, thumbnail: ImageArray) -> ImageStatistics:
    """Return the statistics of `image`, whose `thumbnail` is 96 to 191 pixels on its long side."""
    full, grey = _crop_overlays(image), cv2.cvtColor(_crop_overlays(thumbnail), cv2.COLOR_RGB2GRAY)
    row_step, column_step = (max(1, side // _SAMPLES_PER_SIDE) for side in full.shape[:2])
    samples = np.ascontiguousarray(full[::row_step, ::column_step])
    left, right = samples[..., 1], full[::row_step, 2::column_step, 1]
    pixel_pairs = np.array([left[:, : right.shape[1]], right], np.int16).reshape(2, -1)
    # The fine scale keeps every row, so that the horizon's contrast does not depend on its row.
    smoothed = cv2.blur(grey, (2, 2), anchor=(0, 0))
    coarse = cv2.blur(smoothed[::2, ::2], (2, 2), anchor=(0, 0))[::2, ::2]
    fine_counts = _count_contrasts(smoothed[:, ::2], _FINE_KERNEL)
    min_level, max_level = cv2.minMaxLoc(coarse)[:2]
    return ImageStatistics(
        (image.shape[1], image.shape[0]),
        cv2.mean(grey)[0],
        min_level,
        max_level - min_level,
        (_measure_gradient(coarse), _measure_gradient(coarse.T)),
        _find_contrast(_count_contrasts(grey, _LAPLACIAN), _PIXEL_COUNT),
        _find_contrast(fine_counts, _FINE_PIXEL_COUNT),
        _find_contrast(_count_contrasts(coarse, _LAPLACIAN), _COARSE_PIXEL_COUNT),
        _find_contrast(fine_counts, max(fine_counts[-1] / 2, 1)),
        pixel_pairs,
        find_fill_channel(samples.reshape(-1, 3)),
    )


def find_fill_channel(pixels: Array) -> int | None:
    """Return the RGB channel of the flat primary color that most of `pixels` have, or None.

    A decoder fills missing data with zeros in YUV, which is GREEN_CHANNEL. A recorder with no
    signal shows blue.
    """
    off_count = np.count_nonzero(pixels <= _MAX_OFF_LEVEL)
    if off_count < len(pixels) or 2 * np.count_nonzero(pixels >= _MIN_ON_LEVEL) < len(pixels):
        return None  # the median cannot qualify, which saves the sort in nearly all images
    median = np.sort(pixels, axis=0, kind="stable")[len(pixels) // 2]
    _, middle, highest = sorted(median.tolist())
    if middle > _MAX_OFF_LEVEL or highest < _MIN_ON_LEVEL:
        return None
    is_fill = np.abs(pixels.astype(np.int16) - median).max(1) <= _MAX_FILL_DEVIATION
    return int(median.argmax()) if is_fill.mean() > MIN_FILL_FRACTION else None


def _crop_overlays(image: ImageArray) -> ImageArray:
    margin = round(OVERLAY_FRACTION * len(image))
    return image[margin : len(image) - margin]


def _measure_gradient(grey: Array) -> float:
    """Return the root mean square of the differences between adjacent columns of `grey`."""
    left, right = grey[:, :-1], grey[:, 1:]
    return cv2.norm(left, right) / math.sqrt(left.size) if left.size else 0.0


def _count_contrasts(grey: Array, kernel: Array) -> Array:
    """Return how many absolute responses of `grey` to `kernel` reach each level, highest first."""
    margin, bin_count = len(kernel) // 2, _MAX_CONTRAST + 1
    responses = np.abs(cv2.filter2D(grey, cv2.CV_16S, kernel)[margin:-margin, 1:-1])
    return np.bincount(responses.ravel(), minlength=bin_count)[::-1].cumsum()


def _find_contrast(counts: Array, pixel_count: float) -> float:
    """Return the highest contrast that `pixel_count` of `counts` reach, or 0 if there are fewer."""
    return float(max(_MAX_CONTRAST - int(counts.searchsorted(pixel_count)), 0))


class HealthMonitor:
    """Classifies one camera's frames in order. The first frame is classified without a timeout."""

    def __init__(self) -> None:
        self._recent_scenes: deque[tuple[float, ImageStatistics]] = deque()
        self._covered_level = 0.0  # below this, a featureless image is a cover and not night
        self._scene_level = 0.0  # of the last frame that showed a scene
        self._last_usable_s = -math.inf
        self._freeze_detector: _FreezeDetector | None = None

    def classify_health(
        self,
        time_s: float,
        statistics: ImageStatistics,
        lights_px: Array,
        *,
        boxes_px: Array,
        horizon_strength: float,
        sun_deg: float | None,
    ) -> Health:
        """Return "ok", "blind" or "frozen" for the frame at `time_s`.

        `lights_px` has the x and y of each detected light, `boxes_px` the x1, y1, x2 and y2 of each
        detection. `horizon_strength` is from 0 to 1, and `sun_deg` is the sun's elevation if known.
        """
        has_horizon = horizon_strength >= MIN_HORIZON_STRENGTH
        has_scene = statistics.has_detail or _has_small_object(statistics, lights_px, boxes_px)
        # What a decoder recovers of a broken frame has detail, but says nothing about the rest.
        if statistics.fill_channel != GREEN_CHANNEL:
            self._update_covered_level(time_s, statistics, has_scene=has_scene)
            may_be_night = (sun_deg or 0) <= DAYLIGHT_SUN_DEG
            if has_scene or (
                may_be_night and self._can_be_empty_night(statistics, has_horizon=has_horizon)
            ):
                self._last_usable_s = time_s
        detector = self._freeze_detector
        if not (detector and detector.compare_frame(statistics.pixel_pairs, lights_px)):
            detector = _FreezeDetector(time_s, statistics, lights_px)
            self._freeze_detector = detector
        if time_s - self._last_usable_s >= BLIND_TIMEOUT_S:
            return "blind"
        # Compression removes the noise from an empty night, which leaves nothing that can change.
        should_change = has_scene or detector.noise >= MIN_NOISE
        return "frozen" if should_change and detector.is_frozen(time_s) else "ok"

    def _update_covered_level(
        self, time_s: float, statistics: ImageStatistics, *, has_scene: bool
    ) -> None:
        while self._recent_scenes and time_s - self._recent_scenes[0][0] > LOSS_WINDOW_S:
            self._recent_scenes.popleft()
        if has_scene:
            self._recent_scenes.append((time_s, statistics))
            self._covered_level, self._scene_level = 0, statistics.level
        elif self._recent_scenes:
            _, scene = self._recent_scenes[0]
            # A light that goes out changes neither the median texture nor a daylight level.
            lost_texture = scene.texture >= max(MIN_SCENE_TEXTURE, LOSS_FACTOR * statistics.texture)
            lost_daylight = scene.level > max(DAY_LEVEL, LEVEL_TOLERANCE * statistics.level)
            level = DAY_LEVEL if lost_texture or lost_daylight else scene.level / LOSS_FACTOR
            self._covered_level = max(self._covered_level, level)

    def _can_be_empty_night(self, statistics: ImageStatistics, *, has_horizon: bool) -> bool:
        """Return whether a working camera can give `statistics`, which show no detail, at night."""
        if statistics.has_blotches or statistics.fill_channel is not None:
            return False
        # A camera that has shown a scene at some level can also see at that level without one.
        max_level = max(NIGHT_LEVEL, LEVEL_TOLERANCE * self._scene_level)
        if statistics.level_range > MAX_AMPLIFIED_RANGE:
            max_level = DAY_LEVEL if has_horizon and statistics.is_layered else max_level
        elif statistics.noise >= MIN_AMPLIFIED_NOISE:
            max_level = max(max_level, AMPLIFIED_LEVEL)
        min_level = max(BLACK_LEVEL, self._covered_level)
        return min_level <= statistics.level <= min(max_level, DAY_LEVEL)


def _has_small_object(statistics: ImageStatistics, lights_px: Array, boxes_px: Array) -> bool:
    """Return whether a light, or a detection too small for the thumbnail, is outside overlays."""
    width, height = statistics.size_px
    is_small = boxes_px[:, 2] - boxes_px[:, 0] <= MAX_SMALL_BOX_FRACTION * width
    rows = np.append(lights_px[:, 1], boxes_px[is_small, 1::2].mean(1))
    return bool((np.abs(rows / height - 0.5) < 0.5 - OVERLAY_FRACTION).any())


class _FreezeDetector:
    """Compares frames with a reference. Re-encoding a frozen image adds flicker, but no noise."""

    def __init__(self, time_s: float, statistics: ImageStatistics, lights_px: Array) -> None:
        self._start_s, self._lights_px = time_s, lights_px
        self._reference = self._previous = statistics.pixel_pairs
        self.noise = statistics.noise
        self._frame_count = self._repeat_count = 0

    def compare_frame(self, pixel_pairs: Array, lights_px: Array) -> bool:
        """Count a frame, and return whether it still matches the reference."""
        if pixel_pairs.shape != self._reference.shape or lights_px.shape != self._lights_px.shape:
            return False
        if cv2.norm(pixel_pairs, self._reference, cv2.NORM_L1) > self.noise / 2 * pixel_pairs.size:
            return False
        changed_count = int(np.count_nonzero(pixel_pairs != self._previous))
        self._frame_count += 1
        self._repeat_count += changed_count <= pixel_pairs.size / 100
        self._previous = pixel_pairs
        shift_px = np.abs(np.sort(lights_px, 0) - np.sort(self._lights_px, 0)).max(initial=0)
        return bool(shift_px < 0.3)

    def is_frozen(self, time_s: float) -> bool:
        is_repeating = 2 * self._repeat_count > self._frame_count
        return is_repeating and time_s - self._start_s >= FROZEN_TIMEOUT_S


def compute_sun_elevation_deg(utc_s: float, position: tuple[float, float]) -> float:
    """Return the sun's elevation at Unix time `utc_s` and `position`, to within a degree."""
    days = utc_s / 86400 - 10957.5  # since noon on 1 January 2000
    anomaly = math.radians(357.529 + 0.98560028 * days)
    longitude = math.radians(280.459 + 0.98564736 * days + 1.915 * math.sin(anomaly))  # ecliptic
    obliquity, latitude = math.radians(23.436), math.radians(position[0])
    declination = math.asin(math.sin(obliquity) * math.sin(longitude))
    ascension = math.atan2(math.cos(obliquity) * math.sin(longitude), math.cos(longitude))
    hour_angle = math.radians(280.461 + 360.98564737 * days + position[1]) - ascension
    sine = math.sin(latitude) * math.sin(declination)
    sine += math.cos(latitude) * math.cos(declination) * math.cos(hour_angle)
    return math.degrees(math.asin(sine))
