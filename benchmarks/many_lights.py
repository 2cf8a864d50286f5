"""Times light detection and classification on 1080p frames with increasing light counts."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import cv2
import numpy as np

from masthead.classification.identifier import Identifier
from masthead.detection.lights import LightDetector
from masthead.detection.pyramid import Pyramid
from masthead.evaluation.markdown import format_markdown_table
from masthead.inference.backend import count_workers
from masthead.simulation.fleet import SceneSpec
from masthead.simulation.styles import Style, render_scene

WIDTH, HEIGHT, REPEAT_COUNT = 1920, 1080, 20
cv2.setNumThreads(1)
detector, identifier = LightDetector(), Identifier()


def process_image(image: np.ndarray) -> int:
    """Detect and classify the lights in `image`, and return their count."""
    lights, _ = detector.detect_lights(Pyramid(image))
    identifier(lights, WIDTH)
    return len(lights)


def render_crowded_frame(count: int) -> np.ndarray:
    """Return a frame of stacked, rendered strips of sea with at least `count` visible lights."""
    image, visible_count, seed = np.zeros((HEIGHT, WIDTH, 3), np.uint8), 0, 0
    strip_height_px = HEIGHT // 10 if count > 200 else HEIGHT // 5
    while visible_count < count:
        spec = SceneSpec(vessel_count=max(2, count // 40), range_nm=0.6, fov_deg=40)
        scene = render_scene(Style.NIGHT, (WIDTH, strip_height_px), 5, seed, spec)
        strip = image[seed * strip_height_px % HEIGHT :][:strip_height_px]
        np.maximum(strip, scene.image, out=strip)
        visible_count, seed = visible_count + sum(light.visible for light in scene.lights), seed + 1
    return image


rows = []
with ThreadPoolExecutor(count_workers()) as pool:
    for count in (20, 200, 2000):
        image, serial_times_s = render_crowded_frame(count), []
        for _ in range(REPEAT_COUNT):
            start_s = time.perf_counter()
            detected_count = process_image(image)
            serial_times_s.append(time.perf_counter() - start_s)
        start_s = time.perf_counter()
        list(pool.map(process_image, [image] * REPEAT_COUNT))
        parallel_time_ms = 1000 * (time.perf_counter() - start_s) / REPEAT_COUNT
        rows.append([count, detected_count, 1000 * median(serial_times_s), parallel_time_ms])
print(
    format_markdown_table(["Lights", "Found", "One frame (ms)", "A frame of a stream (ms)"], rows)
)
