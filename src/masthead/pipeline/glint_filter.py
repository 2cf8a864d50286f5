"""Restores the lights of a vessel that lies in another light's reflection."""

from dataclasses import dataclass

import numpy as np

from masthead.detection.light_detections import LightDetections
from masthead.pipeline.detection_merging import compute_light_box
from masthead.tracking.detections import Detection, FrameDetections

# A glint lasts a fraction of a second. A lamp keeps its offset from the source in most frames.
MAX_SHIFT_PX = 1.2
MIN_STEADY_S, MIN_STEADY_COUNT = 1.0, 5
MAX_MISS_COUNT, MISSES_PER_DETECTION = 4, 0.5


@dataclass
class _Candidate:
    offset_px: complex  # from the source, which removes the camera's motion
    start_s: float
    detection_count: int = 0
    miss_count: float = 0.0  # each detection cancels a part of a miss


class GlintFilter:
    def __init__(self) -> None:
        self._candidates: list[_Candidate] = []

    def restore_steady_lights(self, time_s: float, frame: FrameDetections) -> FrameDetections:
        """Return `frame` with one more detection for the steady glints below each source."""
        glints = frame.glints
        if not (self._candidates or len(glints.lights)):
            return frame
        offsets_px = (glints.lights.xy - glints.source_xy) @ (1, 1j)
        is_steady = np.array(self._update_candidates(time_s, offsets_px.tolist()), bool)
        for source in np.unique(glints.source_indices[is_steady]):
            lights, start = (
                glints.lights[is_steady & (glints.source_indices == source)],
                len(frame.lights),
            )
            detection = Detection(
                compute_light_box(lights, frame.size_px),
                float(lights.scores.max()),
                has_hull=False,
                light_indices=tuple(range(start, start + len(lights))),
            )
            if detection.score >= frame.min_score:
                frame = frame._replace(
                    lights=LightDetections.concatenate([frame.lights, lights]),
                    detections=tuple(
                        sorted((*frame.detections, detection), key=lambda d: -d.score)
                    ),
                )
        return frame

    def _update_candidates(self, time_s: float, offsets_px: list[complex]) -> list[bool]:
        """Match `offsets_px` to the earlier frames' offsets, and return whether each is steady."""
        missed, self._candidates, is_steady = self._candidates, [], []
        for offset_px in offsets_px:
            matches = (
                i for i, old in enumerate(missed) if abs(old.offset_px - offset_px) < MAX_SHIFT_PX
            )
            index = next(matches, None)
            candidate = _Candidate(offset_px, time_s) if index is None else missed.pop(index)
            candidate.offset_px = offset_px
            candidate.detection_count += 1
            candidate.miss_count = max(candidate.miss_count - MISSES_PER_DETECTION, 0)
            self._candidates.append(candidate)
            is_old = time_s - candidate.start_s >= MIN_STEADY_S
            is_steady.append(is_old and candidate.detection_count >= MIN_STEADY_COUNT)
        for candidate in missed:
            candidate.miss_count += 1
            if candidate.miss_count <= min(MAX_MISS_COUNT, candidate.detection_count / 2):
                self._candidates.append(candidate)
        return is_steady
