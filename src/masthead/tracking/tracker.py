"""Tracks the detections of one camera from frame to frame."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from masthead.detection.light_detections import LightPoint
from masthead.report import DEFAULT_MIN_SCORE, OwnShip
from masthead.tracking.association import AssociationFeatures, associate_detections
from masthead.tracking.camera_model import CameraPose
from masthead.tracking.clutter import measure_scene_evidence
from masthead.tracking.compass_error import CompassErrorEstimator, CompassState
from masthead.tracking.detections import Detection, FrameDetections
from masthead.tracking.flash_detection import MAX_PERIOD_S
from masthead.tracking.hull_association import associate_weak_hulls, remove_duplicate_hulls
from masthead.tracking.measurements import Measurement, measure_detections
from masthead.tracking.state import TrackState
from masthead.tracking.track import NEARBY_MARGIN_PX, FrameContext, LightIndex, Track, expand_box
from masthead.tracking.turn_detector import TurnDetector

# A confirmed track keeps its id for this long without a detection, as when own ship yaws.
TRACK_TIMEOUT_S = 90.0
# A hull's last box is compared with new boxes for this long.
BOX_TIMEOUT_S = 2.0
# A box within this fraction of the image's width from a side border may be cropped by it.
BORDER_FRACTION = 0.005


class Tracker:
    """`ids` supplies track ids. Time starts at `start_s` and must not decrease."""

    def __init__(self, ids: Iterator[int], start_s: float = 0.0) -> None:
        self._ids = ids
        self._tracks: list[Track] = []
        self._time_s = self._start_s = start_s
        self._turns, self._compass = TurnDetector(), CompassErrorEstimator()

    def update_tracks(
        self,
        time_s: float,
        frame_detections: FrameDetections,
        pose: CameraPose,
        mounted_pose: CameraPose,
        own: OwnShip,
        alarmed_ids: Collection[int] = (),
        *,
        is_still: bool = False,
    ) -> dict[int, TrackState]:
        """Return the reported tracks' states by id: first those detected, then those coasted.

        The coasted tracks are the marks between flashes, and those in `alarmed_ids`.
        `mounted_pose` is the pose without the frame's horizon.
        """
        step_s, self._time_s = time_s - self._time_s, time_s
        self._turns.update_heading(time_s, step_s, own.heading_deg if pose.is_calibrated else None)
        tracks = self._tracks = [
            track
            for track in self._tracks
            if track.id in alarmed_ids
            or time_s - track.last_seen_s
            <= (TRACK_TIMEOUT_S if track.state.is_confirmed else MAX_PERIOD_S)
        ]
        detections = self._merge_air_cushion_lights(frame_detections.detections)
        hull_tracks = [
            track
            for track in tracks
            if track.id and track.features.has_hull
            if time_s - track.last_seen_s <= max(BOX_TIMEOUT_S, 1.5 * step_s)
        ]
        # In a single image, a weak second box is often a neighbor, and splits no track.
        detections = remove_duplicate_hulls(
            detections, [track.box for track in hull_tracks], DEFAULT_MIN_SCORE if is_still else 0
        )
        lights, min_score = frame_detections.lights.to_points(), frame_detections.min_score
        self._compass.update_error(time_s, own)
        compass = CompassState(self._turns.last_turn_s, self._compass.error)
        frame = FrameContext(
            time_s,
            step_s,
            lights,
            pose.px_deg,
            min_score,
            is_still,
            own,
            compass,
            frame_detections.is_followed,
        )
        measurements = measure_detections(detections, lights, pose, own)
        features = [self._extract_features(item, lights, pose) for item in measurements]
        unseen_s = np.array([time_s - track.last_seen_s for track in tracks])
        old_features = [track.predict_features(time_s) for track in tracks]
        pairs = associate_detections(old_features, unseen_s, features, pose.px_deg)

        updates = {}
        for index, measurement in enumerate(measurements):
            if index not in pairs:
                tracks.append(Track(time_s, self._start_s))
            updates[tracks[pairs.get(index, -1)]] = measurement, features[index]
        missed = [track for track in hull_tracks if track not in updates]
        weak_hulls = _select_weak_hulls(missed, frame_detections, step_s)
        weak_measurements = measure_detections([*weak_hulls.values()], (), pose, own)
        for track, measurement in zip(weak_hulls, weak_measurements, strict=True):
            updates[track] = measurement, self._extract_features(measurement, lights, pose)

        states, light_index = {}, LightIndex(lights)
        for track, (measurement, track_features) in updates.items():
            track.update_features(time_s, track_features)
            state = track.update_track(frame, measurement, light_index)
            evidence = measure_scene_evidence(measurement, frame_detections, pose, mounted_pose)
            track.clutter.add_evidence(time_s, evidence, pose.px_deg)
            if track.id in alarmed_ids or track.is_reportable:
                states[self._assign_id(track)] = state
        assigned = {index for detection in detections for index in detection.light_indices}
        stray_index = LightIndex(light for i, light in enumerate(lights) if i not in assigned)
        for track in tracks:
            if track not in updates:
                track.mark_missed(frame, stray_index)
                if track.id in alarmed_ids or (track.character.is_mark and track.is_reportable):
                    states[self._assign_id(track)] = track.predict_state(frame)
        return states

    def get_track(self, track_id: int) -> Track | None:
        """Return the track with `track_id`, or None if it has expired."""
        return next((track for track in self._tracks if track.id == track_id), None)

    def _assign_id(self, track: Track) -> int:
        """Return the id of `track`. It gets one only now, so that reported ids are consecutive."""
        if track.id is None:
            track.id = next(self._ids)
        return track.id

    def _extract_features(
        self, measurement: Measurement, lights: Sequence[LightPoint], pose: CameraPose
    ) -> AssociationFeatures:
        detection, color_index = measurement.detection, -1
        if len(detection.light_indices) == 1:
            probabilities = lights[detection.light_indices[0]].color_probabilities
            color_index = probabilities.index(max(probabilities))
        (left, _, right, _), width_px = detection.box, pose.size_px[0]
        return AssociationFeatures(
            measurement.azimuth_deg + self._turns.rotation_deg,
            (pose.size_px[1] / 2 - detection.center_px[1]) * pose.px_deg,
            max(measurement.width_deg, measurement.height_deg),
            color_index,
            detection.has_hull,
            bool(detection.light_indices),
            descriptor=detection.descriptor,
            is_cropped=min(left, width_px - right) < BORDER_FRACTION * width_px,
        )

    def _merge_air_cushion_lights(self, detections: Sequence[Detection]) -> Sequence[Detection]:
        """Return `detections` with each air-cushion vessel's separated yellow merged back in."""
        for track in self._tracks:
            if track.character.is_air_cushion:
                left, top, right, bottom = expand_box(track.box, NEARBY_MARGIN_PX)
                nearby = [
                    index
                    for index, detection in enumerate(detections)
                    if left < detection.center_px[0] < right
                    and top < detection.center_px[1] < bottom
                ]
                if len(nearby) > 1:
                    detections = _merge_single_lights(detections, nearby)
        return detections


def _select_weak_hulls(
    tracks: Sequence[Track], frame_detections: FrameDetections, step_s: float
) -> dict[Track, Detection]:
    """Return the weak hulls that continue `tracks`, while their mean scores reach min_score."""
    pairs = associate_weak_hulls(
        [track.box for track in tracks], frame_detections.weak_hulls, frame_detections.detections
    )
    return {
        tracks[index]: hull
        for index, hull in pairs.items()
        if tracks[index].confirmation.predict_mean_score(step_s, hull.score)
        >= frame_detections.min_score
    }


def _merge_single_lights(detections: Sequence[Detection], indices: list[int]) -> list[Detection]:
    """Return `detections` with the single lights among `indices` moved to the largest group."""
    largest = max(indices, key=lambda index: len(detections[index].light_indices))
    singles = [i for i in indices if i != largest and len(detections[i].light_indices) == 1]
    merged = [light for index in (largest, *singles) for light in detections[index].light_indices]
    return [
        detection._replace(light_indices=tuple(merged)) if index == largest else detection
        for index, detection in enumerate(detections)
        if index not in singles
    ]
