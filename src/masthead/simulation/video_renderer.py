"""Renders the view from a camera on own ship during a night voyage, at any time and size.

For speed, only the pixels near a light are converted to linear RGB.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from pydantic import BaseModel

from masthead.arrays import Array, ImageArray
from masthead.colregs import Color, Lamp, Role
from masthead.config.settings import CameraSettings
from masthead.geometry import METRES_PER_NM, compute_rotation, rotate_points
from masthead.outputs.video import VideoWriter
from masthead.report import OwnShip
from masthead.simulation.coast import Coast
from masthead.simulation.fleet import PlacedVessel
from masthead.simulation.ground_truth import TrueLight
from masthead.simulation.moving_camera import MovingCamera, encode_gamma
from masthead.simulation.optics import Lens, crop_window, sample_tint, to_linear
from masthead.simulation.shapes import (
    FIXED_POINT_BITS,
    project_outlines,
    sample_deckhouse_m,
    sample_smooth_noise,
)
from masthead.simulation.voyage import ShipTruth, Voyage, to_unit_vector
from masthead.sources.frame import Frame
from masthead.tracking.camera_model import EARTH_RADIUS_M

_BUOY_HEIGHT_M, _BUOY_RANGE_NM = 3.5, 3
_NOISE_MARGIN_PX = 64  # each frame crops the shared noise image at a random offset
_MIN_RANGE_M = 15


class FrameTruth(BaseModel):
    """The ground truth of one video frame: one line of a video's .truth.jsonl."""

    time_s: float
    own_ship: OwnShip
    vessels: list[ShipTruth]
    lights: list[TrueLight]  # of vessels and buoys, lit and inside the image


class _LightSource(NamedTuple):
    """A light to draw, with its linear RGB peak, waterline pixel and source radius."""

    light: TrueLight
    rgb: Array
    water_px: Array
    size_px: float


class VideoRenderer:
    """A thread-safe renderer of `voyage`. It ignores the lens distortion and masks of `camera`."""

    def __init__(
        self, voyage: Voyage, camera: CameraSettings, size_px: tuple[int, int] = (1280, 720)
    ) -> None:
        self.voyage, self.camera, self.size_px = voyage, camera, size_px
        rng = np.random.default_rng([voyage.seed, 0, 2])
        blur_px = rng.uniform(0.6, 1)
        self._lens = replace(
            Lens.create_random(rng, size_px[0]), blur_px=blur_px, fog=0, irregularity=0
        )
        self._exposure, self._reflectance = rng.uniform(3, 9), rng.uniform(0.003, 0.02)
        self._tints: dict[Color, Array] = {
            color: sample_tint(rng, color) for color in Color if color is not Color.UNKNOWN
        }
        self._sky_rgb = rng.uniform(14, 36) * np.array(
            [rng.uniform(0.6, 1), 0.9, rng.uniform(1, 1.4)]
        )
        self._background = self._render_background(rng)
        shape = size_px[1] + _NOISE_MARGIN_PX, size_px[0] + _NOISE_MARGIN_PX, 1
        grain = 5 + rng.uniform(0.7, 2) * rng.standard_normal(shape, np.float32)
        self._noise = grain.clip(0).round().astype(np.uint8).repeat(3, 2)
        self._coast = Coast(rng, voyage.shore) if voyage.shore else None

    def render_frame(self, time_s: float) -> ImageArray:
        """Return the RGB image at `time_s`. The same time always gives the same image."""
        rng = np.random.default_rng([self.voyage.seed, round(time_s * 1000), 3])
        camera, own_position_m = self._compute_camera_pose(time_s)
        image = self._warp_background(camera)
        if self._coast:
            self._coast.draw_onto_image(
                image, camera, own_position_m, self._sky_rgb, self._lens.blur_px
            )
        fleet = self._get_vessels_ahead(time_s, camera, own_position_m)
        for index, placed in sorted(fleet.items(), key=lambda pair: -pair[1].range_m):
            deckhouse_extent_m = sample_deckhouse_m(np.random.default_rng(index), placed)
            for outline in project_outlines(placed, deckhouse_extent_m):
                cv2.fillConvexPoly(
                    image, outline, (0.3 * self._sky_rgb).tolist(), cv2.LINE_AA, FIXED_POINT_BITS
                )
        for source in self._project_lights(time_s, fleet, camera, own_position_m):
            self._draw_light(image, source, rng)
        left, top = rng.integers(_NOISE_MARGIN_PX, size=2)
        noise = self._noise[top : top + self.size_px[1], left : left + self.size_px[0]]
        return np.asarray(cv2.add(image, noise, dst=image))

    def get_ground_truth(self, time_s: float) -> FrameTruth:
        """Return the ground truth at `time_s`, without rendering the frame."""
        camera, own_position_m = self._compute_camera_pose(time_s)
        sources = self._project_lights(
            time_s, self._get_vessels_ahead(time_s, camera, own_position_m), camera, own_position_m
        )
        return FrameTruth(
            time_s=time_s,
            own_ship=self.voyage.get_own_ship(time_s),
            vessels=self.voyage.get_ships(time_s),
            lights=[source.light for source in sources],
        )

    def list_times_s(self, rate_hz: float) -> list[float]:
        """Return the time of every frame of the voyage at `rate_hz`."""
        frame_count = math.ceil(self.voyage.duration_s * rate_hz)
        return [round(index / rate_hz, 6) for index in range(frame_count)]

    def iter_frames(self, rate_hz: float, source: str = "voyage") -> Iterator[Frame]:
        """Yield the voyage's frames at `rate_hz`. Each image is rendered only when it is loaded."""
        for index, time_s in enumerate(self.list_times_s(rate_hz)):
            yield Frame(
                source, partial(self.render_frame, time_s), index, time_s, Fraction(rate_hz)
            )

    def write_video(self, path: Path, rate_hz: float, crf: int = 23) -> None:
        """Encode the whole voyage to `path` as H.264, at `rate_hz` and quality `crf`."""
        video = VideoWriter(path, *self.size_px, Fraction(rate_hz), crf)
        try:
            for time_s in self.list_times_s(rate_hz):
                video.write(self.render_frame(time_s), time_s)
        finally:
            video.close()

    def _compute_camera_pose(self, time_s: float) -> tuple[MovingCamera, Array]:
        """Return the oriented camera at `time_s`, and own ship's position in metres."""
        own, camera = self.voyage.get_own_ship(time_s), self.camera
        ship_rotation = compute_rotation(
            own.heading_deg or 0, own.pitch_deg or 0, own.roll_deg or 0
        )
        north, east, down = ship_rotation @ compute_rotation(
            camera.bow_offset_deg, camera.pitch_deg or 0, camera.roll_deg
        )
        moving_camera = MovingCamera(
            *self.size_px,
            fov_deg=camera.fov_deg or 60,
            height_m=camera.height_m or 4,
            horizon_px=self.size_px[1] / 2,
            axes=tuple(map(tuple, (east, north, -down))),
        )
        return moving_camera, self.voyage.own.compute_fix(time_s).point_m

    def _render_background(self, rng: Generator) -> ImageArray:
        """Return an oversized image of sky and sea, with a level horizon at half its height."""
        height, width = 2 * (self.size_px[1] // 2 + 100), self.size_px[0] + 100
        below_horizon = np.linspace(-1, 1, height, dtype=np.float32)[:, None]
        sky = 1 + 0.35 * below_horizon + 0.04 * sample_smooth_noise(rng, height, width, 12, 5)
        ripples = sample_smooth_noise(rng, height, width, height / 3, width / 24)
        brightness = np.where(
            below_horizon < 0, sky, rng.uniform(0.4, 0.65) * (1 + 0.2 * below_horizon * ripples)
        )
        return np.asarray(
            (brightness[..., None] * self._sky_rgb).round().clip(0, 255).astype(np.uint8)
        )

    def _warp_background(self, camera: MovingCamera) -> ImageArray:
        """Return the background, rotated and shifted to the attitude of `camera`."""
        forward, right, down = camera.axes[2]  # the world's up vector in camera coordinates
        dip_px = camera.focal_px * math.sqrt(2 * camera.height_m / EARTH_RADIUS_M)
        height, width = self._background.shape[:2]
        linear = np.array([[-down, right], [-right, -down]])
        centre = np.array([width / 2, height / 2 - forward * camera.focal_px - dip_px]) - 0.5
        shift = centre - linear @ (np.array(self.size_px) / 2 - 0.5)
        return np.asarray(
            cv2.warpAffine(
                self._background,
                np.column_stack([linear, shift]),
                self.size_px,
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REPLICATE,
            )
        )

    def _get_vessels_ahead(
        self, time_s: float, camera: MovingCamera, own_position_m: Array
    ) -> dict[int, PlacedVessel]:
        """Return the vessels in front of `camera` at `time_s`, keyed by index in the voyage."""
        fleet = {}
        states = self.voyage.get_ships(time_s)
        for index, (ship, state) in enumerate(zip(self.voyage.ships, states, strict=True)):
            rig, fix = ship.get_rig(time_s), ship.course.compute_fix(time_s)
            position_m = np.append(fix.point_m - own_position_m, 0)
            if camera.compute_rays(position_m[None])[0, 0] < _MIN_RANGE_M + state.length_m / 2:
                continue
            pose, heel = np.eye(3), np.eye(3)
            pose[:2, :2] = to_unit_vector(fix.heading_deg), to_unit_vector(fix.heading_deg + 90)
            heel_deg = self.voyage.swell.roll_deg * min(1, 15 / state.length_m)
            heel[1:, 1:] = rotate_points(np.eye(2), heel_deg * math.sin(0.9 * time_s + index))
            lamps = rig.showing(state.aspect_deg)
            fleet[index] = PlacedVessel(
                rig, state.aspect_deg, camera, position_m, heel @ pose, lamps
            )
        return fleet

    def _project_lights(
        self,
        time_s: float,
        fleet: dict[int, PlacedVessel],
        camera: MovingCamera,
        own_position_m: Array,
    ) -> list[_LightSource]:
        """Return the vessel and buoy lights that are lit at `time_s` and inside the image."""
        lit_lamps: list[tuple[Lamp, int | None, float, Array]] = []
        for index, placed in fleet.items():
            points_m = placed.lamps_m @ placed.pose + placed.position_m
            lit_lamps += [
                (lamp, index, lamp.compute_intensity_fraction(placed.aspect_deg) ** 3, point_m)
                for lamp, point_m in zip(placed.lamps, points_m, strict=True)
                if lamp.is_lit(time_s)
            ]
        for buoy in self.voyage.buoys:
            if buoy.is_lit(time_s):
                lamp = Lamp(Role.ALL_ROUND, buoy.color, 0, 0, _BUOY_HEIGHT_M, _BUOY_RANGE_NM)
                lit_lamps.append(
                    (lamp, None, 1, np.append(buoy.point_m - own_position_m, lamp.up_m))
                )
        sources = []
        for lamp, vessel_index, intensity_fraction, point_m in lit_lamps:
            (x, y), water_px = camera.project_points(np.array([point_m, point_m * (1, 1, 0)]))
            if not (0 <= x < camera.width_px and 0 <= y < camera.height_px):
                continue
            range_m = max(math.hypot(*point_m[:2]), _MIN_RANGE_M)
            # As in still scenes, exposure weakens the inverse-square law. Haze hides a far light.
            peak = (
                self._exposure
                * (400 / range_m) ** 0.7
                * (lamp.candela / 8) ** 0.4
                * intensity_fraction
            )
            peak /= 1 + (range_m / METRES_PER_NM / (1.2 * lamp.range_nm)) ** 8
            size_px = min(0.05 * camera.focal_px / range_m, 8)
            radius_px = math.hypot(self._lens.blur_px, size_px)
            light = TrueLight(x=x, y=y, radius_px=radius_px, color=lamp.color, visible=peak > 0.15)
            if vessel_index is not None:
                light.vessel, light.role = vessel_index, lamp.role
            sources.append(
                _LightSource(light, self._tints[lamp.color] * min(peak, 150), water_px, size_px)
            )
        return sources

    def _draw_light(self, image: ImageArray, source: _LightSource, rng: Generator) -> None:
        """Draw `source` and its reflection on `image`, in place."""
        light, rgb, (water_x, water_y), size_px = source
        half_size_px = 20 + 10 * light.radius_px * rgb.max() ** 0.3
        patch, dx, dy = crop_window(image, light.x, light.y, half_size_px, half_size_px)
        canvas = to_linear(patch)
        self._lens.draw_lamp(canvas, -dx[0, 0] + 0.5, -dy[0, 0] + 0.5, rgb, size_px)
        patch[:] = encode_gamma(canvas)

        length_px = 0.8 * (water_y - light.y) + 5
        width_px = 1.5 * light.radius_px + 0.03 * length_px
        patch, dx, dy = crop_window(
            image, water_x, water_y + length_px + 1, 3 * width_px, length_px
        )
        if patch.size:
            ripples = rng.standard_normal((2, *dy.shape), np.float32)
            path = np.exp(
                ripples[0] - (dx / width_px + ripples[1] / 2) ** 2 - (dy / length_px) ** 2
            )
            glitter = path[..., None] * rgb * min(self._reflectance, 0.1 / max(rgb.max(), 1e-6))
            patch[:] = encode_gamma(to_linear(patch) + glitter)
