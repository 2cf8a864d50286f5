"""Alarm conditions for vessels whose path touches a guard zone."""

import math
from collections.abc import Mapping, Sequence

from masthead.alarms.conditions import END_DELAY_S, end_condition
from masthead.alarms.manager import AlarmMessage, AlarmRequest
from masthead.alarms.messages import format_contact
from masthead.config.settings import Polygon, Zone
from masthead.detection.regions import contains_points
from masthead.fusion.fused_track import AlarmCondition, FusedTrack, TrackSource
from masthead.report import Health, Risk

type _Point = tuple[float, float]


class ZoneMonitor:
    def __init__(self) -> None:
        self._alarmed: dict[AlarmCondition, tuple[TrackSource, Zone]] = {}
        self._last_blind_s: dict[str | None, float] = {}  # by camera

    def update_conditions(
        self,
        time_s: float,
        tracks: Sequence[FusedTrack],
        zones_by_camera: Mapping[str | None, Sequence[Zone]],
        health_by_camera: Mapping[str | None, Health | None],
    ) -> list[AlarmRequest]:
        """Update the zone conditions of `tracks`, and return a request for each track and zone.

        While a camera is not healthy, no vessel is known to have left its zones.
        """
        self._last_blind_s |= {
            camera: time_s for camera, health in health_by_camera.items() if health != "ok"
        }
        for track in tracks:
            if (source := track.frame_source) and source.state.foot:
                start, source.last_foot = source.last_foot or source.state.foot, source.state.foot
                for zone in zones_by_camera[source.camera]:
                    self._update_condition(time_s, source, zone, start, source.last_foot)
        groups: dict[tuple[FusedTrack, Zone], list[AlarmCondition]] = {}
        for condition, (source, zone) in list(self._alarmed.items()):
            zones = zones_by_camera.get(source.camera, ())
            blind_s = self._last_blind_s.get(source.camera, -math.inf)
            absent_s = time_s - max(condition.last_cause_s, blind_s)
            if zone in zones and absent_s <= END_DELAY_S:
                groups.setdefault((source.track, zone), []).append(condition)
            else:
                end_condition(condition, "left_zone" if zone in zones else "zone_removed")
                del self._alarmed[condition], source.zones[zone]
        return [
            AlarmRequest(
                conditions,
                "zone",
                Risk.WARNING,
                _describe_entry(track, zone, is_inside=conditions[-1].last_cause_s > time_s - 2),
                [track.id],
                zone.name,
                camera=self._alarmed[conditions[-1]][0].camera,
            )
            for (track, zone), conditions in groups.items()
        ]

    def _update_condition(
        self, time_s: float, source: TrackSource, zone: Zone, start: _Point, end: _Point
    ) -> None:
        if _intersects_polygon(zone.polygon, start, end):
            source.zones.setdefault(zone, AlarmCondition()).last_cause_s = time_s
        # A crossing counts even if it happened before the track was confirmed.
        condition, state = source.zones.get(zone), source.track.state
        is_vessel = state.is_confirmed and state.appearance.kind == "vessel"
        if condition and is_vessel and time_s - condition.last_cause_s <= END_DELAY_S:
            condition.level, self._alarmed[condition] = Risk.WARNING, (source, zone)


def _describe_entry(track: FusedTrack, zone: Zone, *, is_inside: bool) -> AlarmMessage:
    verb = "is in" if is_inside else "has been in"
    return AlarmMessage(f"Contact {format_contact(track)} {verb} the zone '{zone.name}'")


def _intersects_polygon(polygon: Polygon, start: _Point, end: _Point) -> bool:
    """Return whether the segment from `start` to `end` ends in `polygon`, or crosses an edge."""
    return contains_points(polygon, [end])[0] or any(
        _separates_points(start, end, *edge) and _separates_points(*edge, start, end)
        for edge in zip(polygon, (*polygon[1:], polygon[0]), strict=True)
    )


def _separates_points(start: _Point, end: _Point, first: _Point, second: _Point) -> bool:
    """Return whether `first` and `second` are on opposite sides of the line `start` to `end`."""
    dx, dy = end[0] - start[0], end[1] - start[1]
    first_side, second_side = (
        dx * (y - start[1]) > dy * (x - start[0]) for x, y in (first, second)
    )
    return first_side != second_side
