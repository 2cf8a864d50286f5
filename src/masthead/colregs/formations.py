"""Positions a tug's tows, each of which shows its own lights under Rule 24(e) and (f)."""

from collections.abc import Sequence

from masthead.colregs.catalogue import Rig, rig
from masthead.colregs.lamps import Lamp
from masthead.colregs.vessels import Status, Vessel

_TYPICAL_TOW_LENGTH_M, _SHORT_TOWLINE_M, _LONG_TOWLINE_M = 50, 100, 300


def compute_tow_offsets_m(
    tug: Rig, tows: Sequence[Rig], towline_m: float, side: int
) -> list[tuple[float, float]]:
    """Return the forward and starboard offset from midships of `tug` to that of each of `tows`.

    `towline_m` applies only to a tow astern. The first tow alongside is on `side`, where 1 is
    starboard and -1 is port, and the second is opposite.
    """
    offsets_m: list[tuple[float, float]] = []
    for tow, tow_side in zip(tows, (side, -side), strict=False):
        contact_distance_m = (tug.vessel.length_m + tow.vessel.length_m) / 2
        if tug.vessel.status is Status.PUSHING:
            offsets_m.append((contact_distance_m, 0))
        elif tug.vessel.status is Status.TOWING_ALONGSIDE:
            offsets_m.append((contact_distance_m / 4, tow_side * (tug.beam_m + tow.beam_m) / 2))
        else:
            offsets_m.append((-contact_distance_m - towline_m, 0))
    return offsets_m


def list_formation_lamps(vessel: Vessel, side: int = 1) -> tuple[Lamp, ...]:
    """Return the lamps of `vessel` and of any tows, at typical dimensions, in its coordinates.

    A single tow alongside is on `side`, where 1 is starboard and -1 is port.
    """
    tug, tows = rig(vessel), [rig(tow) for tow in vessel.create_tows(_TYPICAL_TOW_LENGTH_M)]
    towline_m = _LONG_TOWLINE_M if vessel.long_tow else _SHORT_TOWLINE_M
    offsets_m = compute_tow_offsets_m(tug, tows, towline_m, side)
    return tug.lamps + tuple(
        lamp._replace(
            forward_m=lamp.forward_m + forward_m, starboard_m=lamp.starboard_m + starboard_m
        )
        for tow, (forward_m, starboard_m) in zip(tows, offsets_m, strict=True)
        for lamp in tow.lamps
    )
