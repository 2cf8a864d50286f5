"""Carries the result of a search through the frames that follow it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from masthead.config.settings import Polygon
from masthead.detection.following import LumaPyramid, Template, shift_box
from masthead.detection.horizon import Horizon
from masthead.detection.horizon_following import HorizonFollower
from masthead.detection.hulls import Hull
from masthead.detection.light_detections import LightDetections
from masthead.detection.light_following import LightFollower
from masthead.detection.light_proposals import Circles
from masthead.detection.light_tiles import CORE_PX
from masthead.detection.regions import contains_points
from masthead.pipeline.detection_merging import compute_light_box, round_box
from masthead.pipeline.frame_analyzer import Scene
from masthead.tracking.detections import Detection

# The fastest motion that is followed, in image widths a second: 24 degrees at a view of 60.
MAX_SPEED = 0.4
# Lights that change in more than this many of the proposal network's tiles mean a new scene.
MAX_CHANGED_BLOCKS = 16


class SceneFollower:
    """Measures the objects of `scene`, whose luma is `luma`, in each of the next frames."""

    def __init__(self, scene: Scene, luma: LumaPyramid, masks: Sequence[Polygon]) -> None:
        self._scene, self._masks = scene, masks
        self._templates = [Template(luma, hull.box) for hull in scene.hulls]
        self._shifts_px = [0j] * len(scene.hulls)
        detections = scene.detections
        self._hull_indices = {round_box(hull.box): index for index, hull in enumerate(scene.hulls)}
        self._light_follower = LightFollower(luma, scene.lights) if scene.is_dark else None
        assert detections.horizon
        self._horizon_follower = HorizonFollower(luma, detections.horizon)

    def follow_scene(
        self, luma: LumaPyramid, step_s: float, retried: Circles | None
    ) -> tuple[Scene, Circles | None] | None:
        """Return the scene in the next frame, `step_s` later, or None if that needs a full search.

        With it come the circles in which lights have changed, if any, and those `retried`.
        They must be searched.
        """
        scene, reach_px = self._scene, MAX_SPEED * step_s * max(luma.width, luma.height)
        if (luma.width, luma.height) != scene.detections.size_px:
            return None
        hulls = [self._follow_hull(index, luma, reach_px) for index in range(len(scene.hulls))]
        detections = scene.detections
        if any(
            item.has_hull and not hulls[self._hull_indices[item.box]]
            for item in detections.detections
        ):
            return None
        if not (horizon := self._horizon_follower.follow_horizon(luma, reach_px)):
            return None
        lights, circles = scene.lights, None
        if self._light_follower:
            lights, is_changed, circles = self._light_follower.follow_lights(luma, reach_px)
            if retried:
                circles = Circles(*map(np.concatenate, zip(circles, retried, strict=True)))
            circles = self._remove_masked_circles(circles, int(is_changed.sum()))
            if circles and not (scene.context and _is_local(circles, luma)):
                return None
        return self._move_scene(hulls, lights, horizon), circles

    def _follow_hull(self, index: int, luma: LumaPyramid, reach_px: float) -> Hull | None:
        """Return the hull at `index` where `luma` shows it, or None if it is not found."""
        shift_px = self._templates[index].measure_shift_px(luma, self._shifts_px[index], reach_px)
        if shift_px is None:
            return None
        self._shifts_px[index], hull = shift_px, self._scene.hulls[index]
        box = shift_box(hull.box.tolist(), shift_px, (luma.width, luma.height))
        return None if box is None else replace(hull, box=box)

    def _remove_masked_circles(self, circles: Circles, known_count: int) -> Circles | None:
        """Return the first `known_count` of `circles` and the unmasked others, or None if none."""
        is_unmasked = np.ones(len(circles.xy), bool)
        points = (circles.xy[known_count:] / self._scene.detections.size_px).tolist()
        for mask in self._masks:
            is_unmasked[known_count:] &= ~np.array(contains_points(mask, points), bool)
        return (
            Circles(circles.xy[is_unmasked], circles.radii_px[is_unmasked])
            if is_unmasked.any()
            else None
        )

    def _move_scene(
        self, hulls: list[Hull | None], all_lights: LightDetections, horizon: Horizon
    ) -> Scene:
        """Return the scene with its verdicts unchanged, at the positions of the arguments."""
        detections, lights = self._scene.detections, all_lights
        if len((glints := detections.glints).indices):
            lights = all_lights[np.delete(np.arange(len(all_lights)), glints.indices)]
            source_xy = all_lights.xy[glints.source_indices]
            glints = glints._replace(lights=all_lights[glints.indices], source_xy=source_xy)

        def move_detections(items: Sequence[Detection]) -> tuple[Detection, ...]:
            moved = []
            for item in items:
                if not item.has_hull:
                    box = compute_light_box(lights[list(item.light_indices)], detections.size_px)
                    moved.append(item._replace(box=box))
                elif hull := hulls[self._hull_indices[item.box]]:
                    moved.append(item._replace(box=round_box(hull.box)))
            return tuple(moved)

        detections = detections._replace(
            detections=move_detections(detections.detections),
            weak_hulls=move_detections(detections.weak_hulls),
            lights=lights,
            glints=glints,
            horizon=horizon,
        )
        return self._scene._replace(
            detections=detections, hulls=[*filter(None, hulls)], lights=all_lights
        )


def _is_local(circles: Circles, luma: LumaPyramid) -> bool:
    """Return whether `circles` touch at most MAX_CHANGED_BLOCKS blocks of the image `luma`."""
    shape = luma.height // CORE_PX[0] + 1, luma.width // CORE_PX[1] + 1
    return int(circles.mark_blocks(0, CORE_PX, shape).sum()) <= MAX_CHANGED_BLOCKS
