"""The identifier network's input features, which are invariant to translation in the image."""

import numpy as np

from masthead.arrays import Array
from masthead.detection.light_detections import LightDetections

LIGHT_FEATURES = 11
PAIR_FEATURES = 16


def compute_features(lights: LightDetections, span_px: Array) -> tuple[Array, Array]:
    """Return the features of each light and of each ordered pair of lights.

    `lights` is a batch of scenes, and `span_px` holds each scene's longer image side.
    """
    light_count = lights.scores.shape[1]
    span_px = span_px[:, None, None]
    x, y, radius_px = lights.xy[..., 0], lights.xy[..., 1], lights.radii_px
    dx, dy = x[:, None] - x[..., None], y[:, None] - y[..., None]
    diagonal = np.eye(light_count, dtype=np.float32)
    distances = np.maximum(np.sqrt(dx**2 + dy**2), 0.5)
    nearest_distances = (distances + diagonal * span_px).min(2, keepdims=True)
    max_distance = distances.max((1, 2), keepdims=True)
    unit_x, unit_y = dx / distances, dy / distances
    radii = radius_px[:, None], radius_px[..., None]
    pair_features = np.stack(
        [
            unit_x,
            unit_y,
            np.abs(unit_x),
            np.abs(unit_y),
            # Vertical and horizontal alignment define most signals, so those angles are magnified.
            np.exp(-np.abs(unit_x) * 8),
            np.exp(-np.abs(unit_y) * 8),
            np.tanh(unit_x * 10),
            np.tanh(unit_y * 10),
            np.arcsinh(dx / nearest_distances) / 2,
            np.arcsinh(dy / nearest_distances) / 2,
            np.log(distances / nearest_distances) / 2,
            np.log(distances / max_distance) / 2,
            np.log(distances / span_px) / 2 + 1.5,
            np.log(distances / (radii[0] + radii[1])) / 2 - 1,
            np.log(radii[0] / radii[1]),
            np.ones_like(distances),
        ],
        -1,
    )
    pair_features = pair_features * (1 - diagonal[..., None])
    # An image is entirely a drawing or not at all, so that probability is pooled over its lights.
    scores = lights.scores
    score_sum = scores.sum(1, keepdims=True)
    drawn_probability = (lights.drawn_probabilities * scores).sum(1, keepdims=True) / score_sum
    light_features = np.stack(
        np.broadcast_arrays(
            2 * scores - 1,
            2 * drawn_probability - 1,
            np.log(radius_px) - 1,
            np.log(radius_px / radius_px.max(1, keepdims=True)),
            np.log(nearest_distances[..., 0]) / 2 - 1.5,
            np.log(light_count) - 1.5,
        ),
        -1,
    )
    light_features = np.concatenate([light_features, 2 * lights.color_probabilities], -1)
    return light_features.astype(np.float32), pair_features.astype(np.float32)
