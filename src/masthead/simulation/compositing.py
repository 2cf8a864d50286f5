"""Composites rendered lights onto the vessels in real photographs, for realistic backgrounds."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from masthead.arrays import Array, ImageArray
from masthead.colregs import Color
from masthead.geometry import Camera, to_observer_frame
from masthead.simulation.fleet import (
    PlacedVessel,
    choose_option,
    sample_log_uniform,
    sample_rig,
    sample_vessel,
    sample_visible_lamps,
)
from masthead.simulation.night import draw_fleet_lights
from masthead.simulation.optics import Lens, sample_tint, to_linear
from masthead.simulation.scene import Scene
from masthead.simulation.sensor import Sensor

_MAX_VESSELS = 3
_MIN_BUILDING_DETAIL = 12  # mean absolute Laplacian, of 255; sky and calm water have less
_STREET_COLORS = (*[Color.WHITE] * 4, Color.YELLOW, Color.YELLOW, Color.RED, Color.GREEN)


def add_lights_to_photograph(
    rng: Generator, image: ImageArray, boxes_px: Array, *, dim: bool, lens: Lens | None = None
) -> Scene:
    """Return a scene of `image` with random navigation lights in up to three of `boxes_px`.

    `boxes_px` has one x1, y1, x2, y2 row for each vessel. With `dim`, a daylight photograph is
    first darkened to dusk. `lens` draws every added lamp, and is random by default.
    """
    height, width = image.shape[:2]
    canvas = to_linear(image)
    if dim:
        dusk_gains = np.exp(rng.normal([-0.2, 0, 0.3], 0.25)) * sample_log_uniform(rng, 0.008, 0.15)
        canvas = cv2.transform(canvas, np.diag(dusk_gains))
    camera = Camera(width, height, 5, 0, 0)
    selected_boxes = rng.permutation(boxes_px[boxes_px[:, 2] - boxes_px[:, 0] > 16])[:_MAX_VESSELS]
    fleet = [_fit_vessel_to_box(rng, camera, box) for box in selected_boxes]
    sensor = Sensor.create_random(rng)
    sensor = replace(sensor, noise=min(sensor.noise, 3))
    lens = lens or Lens.create_random(rng, width)
    if not len(boxes_px) or rng.random() < 0.5:
        _draw_street_lamps(rng, canvas, lens, image, boxes_px)
    lights = draw_fleet_lights(rng, canvas, fleet, lens, sensor)
    return Scene(sensor.convert_to_image(canvas, rng), fleet, lights, monochrome=sensor.monochrome)


def _draw_street_lamps(
    rng: Generator, canvas: Array, lens: Lens, image: ImageArray, boxes_px: Array
) -> None:
    """Draw street lamps on `canvas` where `image` is most detailed, in columns outside `boxes_px`.

    These negatives keep a detector from learning that every rendered light is a vessel's.
    """
    detail = np.abs(cv2.Laplacian(image[::4, ::4, 1], cv2.CV_32F))
    local_detail = cv2.blur(detail, (15, 15)).astype(float) ** 3
    for left, _, right, _ in (boxes_px.clip(0) / 4).astype(int):
        local_detail[:, max(left - 4, 0) : right + 5] = 0
    if local_detail.max() < _MIN_BUILDING_DETAIL**3:
        return
    pixel_indices = rng.choice(
        local_detail.size, rng.integers(1, 9), p=local_detail.ravel() / local_detail.sum()
    )
    intensity = sample_log_uniform(rng, 0.5, 20)
    for y, x in 4 * np.column_stack(np.unravel_index(pixel_indices, local_detail.shape)):
        rgb = (
            sample_tint(rng, choose_option(rng, _STREET_COLORS)) * intensity * rng.lognormal(0, 0.5)
        )
        lens.draw_lamp(
            canvas, x + 4 * rng.random(), y + 4 * rng.random(), rgb, rng.exponential(0.6)
        )


def _fit_vessel_to_box(rng: Generator, camera: Camera, box_px: Array) -> PlacedVessel:
    """Return a random vessel whose lights are scaled to fill `box_px`."""
    vessel_rig = sample_rig(rng, sample_vessel(rng), tolerance=0.2)
    aspect_deg = rng.uniform(-125, 125)
    left, top, right, bottom = box_px
    top_height_m = max(lamp.up_m for lamp in vessel_rig.lamps)
    px_per_m = (bottom - top) * rng.uniform(0.8, 1.15) / top_height_m
    pose = to_observer_frame(np.eye(3), aspect_deg)
    apparent_width_m = vessel_rig.vessel.length_m * abs(pose[0, 0]) + vessel_rig.beam_m * abs(
        pose[1, 0]
    )
    pose *= ((right - left) / apparent_width_m / px_per_m, 0, 1)
    position_m = (
        np.array([(left + right - camera.width_px) / 2, camera.focal_px, -bottom]) / px_per_m
    )
    return PlacedVessel(
        vessel_rig,
        aspect_deg,
        camera,
        position_m,
        pose,
        sample_visible_lamps(rng, vessel_rig, aspect_deg),
    )
