"""Associates one frame's detections with existing tracks, by angle, size and appearance."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from masthead.arrays import Array
from masthead.detection.hull_pixels import Descriptor
from masthead.geometry import wrap_deg

# The gate allows for camera motion: at least MIN_GATE_PX, and an angle that grows with time.
MIN_GATE_PX, GATE_DEG, GATE_DEG_PER_S, MAX_GATE_DEG = 45, 1.0, 3.0, 5.0
# Roll raises one side of the image and lowers the other, so elevation is the weaker cue.
ELEVATION_WEIGHT = 0.4
# Between consecutive frames, a hull's box may gain or lose its wake.
MAX_SIZE_RATIO = 3.0
# After a gap of this length, position alone does not identify a hull. The ratio of sizes is then
# limited more strictly, but the limit rises because a vessel may be closing.
REIDENTIFICATION_GAP_S = 1.0
GAP_SIZE_RATIO, GAP_SIZE_RATIO_PER_S = 2.0, 1 / 60
MAX_DESCRIPTOR_DISTANCE = 0.12
# The time constant of a track's azimuth rate and descriptor.
TIME_CONSTANT_S = 2.0
MAX_EXTRAPOLATION_S = 10.0
_MAX_MOTION_HYPOTHESES = 12


class AssociationFeatures(NamedTuple):
    azimuth_deg: float
    elevation_deg: float
    size_deg: float
    color_index: int  # of a single light, or -1
    has_hull: bool = False
    has_lights: bool = True
    azimuth_rate_deg_s: float = 0.0  # of a hull's track
    descriptor: Descriptor = ()
    is_tentative: bool = False  # of a hull's track that is not yet reported
    is_cropped: bool = False  # by the left or right border of the image
    cropped_deg: float = 0.0  # of a hull's track: the size that the border has recently hidden


def blend_features(
    old: AssociationFeatures, new: AssociationFeatures, gap_s: float
) -> AssociationFeatures:
    """Return a hull's `new` features, with running means that continue `old` after `gap_s`."""
    gain = -math.expm1(-gap_s / TIME_CONSTANT_S)
    rate_deg_s = wrap_deg(new.azimuth_deg - old.azimuth_deg) / gap_s
    descriptor = new.descriptor or old.descriptor
    if old.descriptor:
        pairs = zip(old.descriptor, descriptor, strict=True)
        descriptor = tuple(mean + gain * (value - mean) for mean, value in pairs)
    lost_deg = max(old.size_deg + old.cropped_deg - new.size_deg, 0) if new.is_cropped else 0
    return new._replace(
        azimuth_rate_deg_s=old.azimuth_rate_deg_s + gain * (rate_deg_s - old.azimuth_rate_deg_s),
        descriptor=descriptor,
        cropped_deg=(1 - gain) * lost_deg,
    )


def associate_detections(
    tracks: Sequence[AssociationFeatures],
    unseen_s: Array,
    detections: Sequence[AssociationFeatures],
    px_deg: float,
) -> dict[int, int]:
    """Return the track index of each associated detection index.

    `unseen_s` is each track's time since its last detection, and `px_deg` one pixel's angle.
    """
    if not tracks or not detections:
        return {}
    old_azimuths, old_elevations, old_sizes, old_colors = np.array([t[:4] for t in tracks]).T
    azimuths, elevations, sizes, colors = np.array([item[:4] for item in detections]).T
    displacements = wrap_deg(azimuths[:, None] - old_azimuths)
    # A missed hull may have kept its rate. The camera's yaw is in that rate, so it also may not.
    rates_deg_s = np.array([track.azimuth_rate_deg_s for track in tracks])
    if rates_deg_s.any():
        residuals = displacements - rates_deg_s * np.minimum(unseen_s, MAX_EXTRAPOLATION_S)
        is_better = (np.abs(residuals) < np.abs(displacements)) & (
            unseen_s > REIDENTIFICATION_GAP_S
        )
        displacements = np.where(is_better, residuals, displacements)
    displacements = displacements + 1j * ELEVATION_WEIGHT * (elevations[:, None] - old_elevations)
    motion_deg = np.minimum(GATE_DEG + GATE_DEG_PER_S * unseen_s, MAX_GATE_DEG)
    gates = np.maximum(motion_deg, MIN_GATE_PX * px_deg) + np.maximum(sizes[:, None], old_sizes) / 2
    rows, columns = np.nonzero(np.abs(displacements) < gates)
    if any(item.has_hull for item in (*tracks, *detections)):
        is_compatible = [
            _is_compatible(tracks[column], detections[row], unseen_s[column], px_deg)
            for row, column in zip(rows.tolist(), columns.tolist(), strict=True)
        ]
        rows, columns = rows[is_compatible], columns[is_compatible]
    pairs = dict(zip(rows.tolist(), columns.tolist(), strict=True))
    if len(set(pairs.values())) == len(rows):  # no gate is contested
        return pairs

    displacements, gates = displacements[rows, columns], gates[rows, columns]
    missed_s = unseen_s[columns] - unseen_s.min()
    is_current = missed_s == 0
    if is_current.sum() > 1:
        motion = _estimate_camera_motion(displacements[is_current], rows[is_current], 4 * px_deg)
        displacements = displacements - is_current * motion
    size_change = np.abs(np.log((sizes[rows] + 0.3) / (old_sizes[columns] + 0.3)))
    colors, old_colors = colors[rows], old_colors[columns]
    color_change = (colors != old_colors) & (np.minimum(colors, old_colors) >= 0)
    # The penalty for missed time keeps a stale track's wider gate from beating a current track.
    penalties = 0.2 * size_change + 0.3 * color_change + 0.15 * np.tanh(missed_s)
    # A second box on one hull must not take its detections from the track that has its id.
    penalties += 0.4 * np.array([track.is_tentative for track in tracks])[columns]
    order = (np.abs(displacements) + gates * penalties).argsort()
    pairs, assigned = {}, set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in assigned:
            pairs[row] = column
            assigned.add(column)
    return pairs


def _is_compatible(
    track: AssociationFeatures, detection: AssociationFeatures, unseen_s: float, px_deg: float
) -> bool:
    """Return whether size and appearance allow `detection` to continue `track`."""
    if track.has_lights and detection.has_lights:  # the extent of lights changes as they appear
        return True
    is_gap = unseen_s > REIDENTIFICATION_GAP_S
    if track.has_hull != detection.has_hull and not is_gap:  # at dusk, either may be detected
        return True
    # A hull that left the image is compared by its whole size with a hull that is wholly in view.
    track_size_deg = track.size_deg + (0 if detection.is_cropped else track.cropped_deg)
    small_deg, large_deg = sorted((track_size_deg, detection.size_deg))
    max_ratio = GAP_SIZE_RATIO + GAP_SIZE_RATIO_PER_S * unseen_s if is_gap else MAX_SIZE_RATIO
    if large_deg > max_ratio * (small_deg + 2 * px_deg):
        return False
    if not (is_gap and track.descriptor and detection.descriptor):
        return True
    differences = np.subtract(track.descriptor, detection.descriptor)
    return bool(np.abs(differences).mean() < MAX_DESCRIPTOR_DISTANCE)


def _estimate_camera_motion(displacements: Array, rows: Array, bandwidth_deg: float) -> complex:
    """Return the mode of `displacements` in degrees, or 0 without enough support."""
    hypotheses = displacements[rows <= rows[0] + _MAX_MOTION_HYPOTHESES]
    support = np.exp(-np.abs(hypotheses[:, None] - displacements) / bandwidth_deg).sum(1)
    best = int((support - 1e-3 * np.abs(hypotheses)).argmax())
    return complex(hypotheses[best]) if support[best] > 1.3 else 0j
