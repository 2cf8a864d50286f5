"""A rendered image and its contents."""

import math
from dataclasses import dataclass

import numpy as np

from masthead.arrays import ImageArray
from masthead.colregs import Status
from masthead.colregs.lookalikes import can_show_lights
from masthead.geometry import METRES_PER_NM
from masthead.simulation.fleet import PlacedVessel
from masthead.simulation.ground_truth import GroundTruth, TrueLight, TrueVessel
from masthead.simulation.optics import crop_window

MERGE_DISTANCE_PX = 3.0
MIN_CONTRAST, MIN_SIGMAS = 20, 5


def _is_detectable(image: ImageArray, light: TrueLight) -> bool:
    """Return whether `light` exceeds its local background and noise in the final `image`.

    Compression or a bright shore can hide a light that had enough contrast on the canvas.
    """
    half_size_px = 8 + 3 * light.radius_px
    patch, dx, dy = crop_window(image, light.x, light.y, half_size_px, half_size_px)
    brightness, distance_px = patch.max(-1).astype(float), np.hypot(dx, dy)
    background = np.median(brightness)
    sigma = 1.48 * np.median(np.abs(brightness - background))
    return bool(
        brightness[distance_px < 1.2].max() - background > max(MIN_CONTRAST, MIN_SIGMAS * sigma)
    )


@dataclass(frozen=True)
class Scene:
    """An image with its vessels and lights. Construction clears `visible` on hidden lights."""

    image: ImageArray
    fleet: list[PlacedVessel]
    lights: list[TrueLight]  # in drawing order
    is_drawing: bool = False  # True for a drawing, False for a camera image
    monochrome: bool = False

    def __post_init__(self) -> None:
        height, width = self.image.shape[:2]
        for index, light in enumerate(self.lights):
            # In a drawing, discs occlude in drawing order. At night, the larger lamp is visible.
            occluders = [(other, 0.7 * other.radius_px) for other in self.lights[index + 1 :]]
            if not self.is_drawing:
                larger = (other for other in self.lights if other.radius_px > light.radius_px)
                occluders = [(other, max(other.radius_px, MERGE_DISTANCE_PX)) for other in larger]
            light.visible = (
                light.visible
                and 0 < light.x < width
                and 0 < light.y < height
                and all(
                    math.hypot(other.x - light.x, other.y - light.y) >= min_distance_px
                    for other, min_distance_px in occluders
                )
                and (self.is_drawing or _is_detectable(self.image, light))
            )

    def get_ground_truth(self, file: str = "") -> GroundTruth:
        """Return the truth.jsonl record of this scene, for an image named `file`."""
        return GroundTruth(
            file=file,
            fov_deg=self.fleet[0].camera.fov_deg if self.fleet and not self.is_drawing else None,
            monochrome=self.monochrome,
            vessels=[
                TrueVessel(
                    status=placed.rig.vessel.status,
                    length_m=placed.rig.vessel.length_m,
                    making_way=placed.rig.vessel.making_way,
                    view=placed.view,
                    aspect_deg=placed.aspect_deg,
                    range_nm=None if self.is_drawing else placed.range_m / METRES_PER_NM,
                    lookalikes=[
                        status
                        for status in Status
                        if can_show_lights(status, placed.lamps, placed.aspect_deg)
                    ],
                )
                for placed in self.fleet
            ],
            lights=self.lights,
        )
