"""Renders the hills and town lights of a voyage's shore."""

import cv2
import numpy as np
from numpy.random import Generator

from masthead.arrays import Array, ImageArray
from masthead.simulation.moving_camera import MovingCamera, encode_gamma
from masthead.simulation.optics import to_linear
from masthead.simulation.shapes import FIXED_POINT_BITS, sample_smooth_noise, to_fixed_point
from masthead.simulation.voyage import Shore

_KERNEL_OFFSETS_PX = np.arange(-4, 5)


class Coast:
    """A random ridge line and town lights along `shore`, fixed for the whole voyage."""

    def __init__(self, rng: Generator, shore: Shore) -> None:
        fractions = np.linspace(0, 1, 160)
        elevation = sum(
            sample_smooth_noise(rng, 1, 160, 0, cell_count)[0] / cell_count
            for cell_count in (5, 12, 40)
        )
        ridge_m = np.maximum(70 + 170 * elevation, 8) * np.sin(np.pi * fractions) ** 0.5
        line_m = np.linspace(shore.start_m, shore.end_m, 160)
        self._ridge_m = np.column_stack([line_m, ridge_m])
        town_indices = rng.uniform(15, 145, 4)
        light_count = shore.light_count
        lamp_indices = rng.choice(town_indices, light_count) + rng.normal(0, 3.5, light_count)
        lamp_indices = lamp_indices.clip(0, 159)
        self._lamps_m = np.column_stack(
            [np.interp(lamp_indices, np.arange(160), column) for column in self._ridge_m.T]
        )
        self._lamps_m[:, 2] = 6 + 0.7 * self._lamps_m[:, 2] * rng.random(light_count) ** 2
        tints = np.array([(1, 0.45, 0.08), (1, 0.85, 0.6), (0.8, 0.95, 1.1)])
        self._rgb = rng.choice(tints, light_count) * rng.lognormal(-1.3, 0.8, (light_count, 1))

    def draw_onto_image(
        self,
        image: ImageArray,
        camera: MovingCamera,
        own_position_m: Array,
        sky_rgb: Array,
        blur_px: float,
    ) -> None:
        """Draw the ridge and its lights on `image`, in place, as seen from `own_position_m`.

        The ridge is a darker shade of `sky_rgb`. Each light is a Gaussian of standard deviation
        `blur_px`.
        """
        ridge_m, lamps_m = (
            points_m - np.append(own_position_m, 0) for points_m in (self._ridge_m, self._lamps_m)
        )
        rays = camera.compute_rays(ridge_m)
        ridge_m = ridge_m[rays[:, 0] > 0.1 * np.abs(rays[:, 1])]
        if len(ridge_m):
            outline = to_fixed_point(
                camera.project_points(np.vstack([ridge_m, ridge_m[::-1] * (1, 1, 0)]))
            )
            cv2.fillPoly(image, [outline], (0.35 * sky_rgb).tolist(), cv2.LINE_AA, FIXED_POINT_BITS)
        xy = camera.project_points(lamps_m)
        in_image = ((xy > 5) & (xy < (camera.width_px - 5, camera.height_px - 5))).all(1)
        x, y = (xy[in_image, axis, None].astype(int) + _KERNEL_OFFSETS_PX for axis in (0, 1))
        dx, dy = x + 0.5 - xy[in_image, :1], y + 0.5 - xy[in_image, 1:]
        kernels = np.exp(-(dx[:, None] ** 2 + dy[..., None] ** 2) / (2 * blur_px**2))
        pixel_indices, inverse_indices = np.unique(
            y[..., None] * camera.width_px + x[:, None], return_inverse=True
        )
        if len(pixel_indices):
            pixels = image.reshape(-1, 1, 3)
            canvas = to_linear(pixels[pixel_indices]).reshape(-1, 3)
            radiance = kernels[..., None] * self._rgb[in_image, None, None]
            np.add.at(canvas, inverse_indices.ravel(), radiance.reshape(-1, 3).astype(np.float32))
            pixels[pixel_indices, 0] = encode_gamma(canvas)
