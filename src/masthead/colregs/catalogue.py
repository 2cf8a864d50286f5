"""The catalogue of lights: Rules 23 to 30 and Annex II list them, and Annex I positions them.

Annex I mostly sets limits. For each free dimension, `pick(low, high)` chooses a value, and every
value from `low` to `high` is lawful.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from masthead.colregs.lamps import Color, Lamp, Role, get_rated_range_nm
from masthead.colregs.vessels import TOWS_ASTERN, TUGS, Gear, Status, Vessel

DimensionPicker = Callable[[float, float], float]

_W, _R, _G, _Y = Color.WHITE, Color.RED, Color.GREEN, Color.YELLOW
# Each status's all-round lights, in a vertical line, top first.
_SIGNALS = {
    Status.TRAWLING: (_G, _W),
    Status.FISHING: (_R, _W),
    Status.NOT_UNDER_COMMAND: (_R, _R),
    Status.RESTRICTED: (_R, _W, _R),
    Status.RESTRICTED_TOWING: (_R, _W, _R),
    Status.DREDGING: (_R, _W, _R),
    Status.CONSTRAINED_BY_DRAUGHT: (_R, _R, _R),
    Status.PILOT: (_W, _R),
    Status.AGROUND: (_R, _R),
}
_GEAR_SIGNALS = {
    Gear.SHOOTING: (_W, _W),
    Gear.HAULING: (_W, _R),
    Gear.SNAGGED: (_R, _R),
    Gear.PURSE_SEINE: (_Y, _Y),
}
_MAST_STEP_M = 4.5  # minimum height difference of two masthead lights, or two anchor lights


@dataclass(frozen=True)
class Rig:
    """A vessel's lights in three dimensions, with the hull dimensions that position them."""

    vessel: Vessel
    beam_m: float
    deck_m: float  # above the water
    lamps: tuple[Lamp, ...]

    def showing(self, aspect_deg: float) -> list[Lamp]:
        """Return the lamps that can be visible at `aspect_deg`, with the widest legal cut-offs."""
        return [lamp for lamp in self.lamps if lamp.compute_intensity_fraction(aspect_deg) > 0]


def rig(vessel: Vessel, pick: DimensionPicker = lambda low, high: (low + high) / 2) -> Rig:
    """Return the lights of `vessel`, positioned in three dimensions.

    `pick(low, high)` chooses each free dimension. The default is the midpoint.
    """
    builder = _RigBuilder(vessel, pick)
    if vessel.shows_running_lights:
        builder.add_running_lights()
    if vessel.shows_masthead:
        builder.add_masthead_lights()
    if vessel.shows_anchor_lights:
        builder.add_anchor_lights()
    builder.add_status_lights()
    return Rig(vessel, builder.beam_m, builder.deck_m, tuple(builder.lamps))


class _RigBuilder:
    """Accumulates the `lamps` of one vessel. Heights are above the deck, as in Annex I."""

    def __init__(self, vessel: Vessel, pick: DimensionPicker) -> None:
        self.vessel, self.pick = vessel, pick
        self.lamps: list[Lamp] = []
        length_m = self.length_m = vessel.length_m
        is_20m_or_more = length_m >= 20
        self.beam_m = length_m**0.72 * pick(0.45, 0.8)
        self.deck_m = 0.5 + length_m * pick(0.02, 0.045)
        self.gap_m = (2 if is_20m_or_more else 1) * pick(1, 1.4)
        if is_20m_or_more:
            self.fore_up_m = min(max(6, self.beam_m), 12) * pick(1, 1.6)
            self.side_up_m = self.fore_up_m * pick(0.15, 0.75 if vessel.shows_masthead else 0.4)
        else:
            self.side_up_m = pick(0.2, 1.5)
            self.fore_up_m = self.side_up_m + (pick(2.5, 4) if length_m >= 12 else pick(1, 2.5))
        two_masts = vessel.shows_masthead and vessel.shows_further_white
        self.fore_m = length_m * (pick(0.25, 0.44) if two_masts else pick(0.02, 0.35))
        self.aft_m = self.fore_m - pick(min(length_m / 2, 100), self.fore_m + 0.42 * length_m)
        self.signal_m = self.fore_m
        if pick(0, 1) < 0.5:
            self.signal_m = pick(self.aft_m, self.fore_m)
        elif two_masts and pick(0, 1) < 0.5:
            self.signal_m = self.aft_m
        self.signal_side_m = 0.0
        clearance_gaps = 2 if vessel.status in (Status.TRAWLING, Status.FISHING) else 1
        self.signal_up_m = max(
            4 if is_20m_or_more else 2, self.side_up_m + clearance_gaps * self.gap_m
        )
        self.signal_up_m += self.gap_m * (pick(0, 1) + (vessel.status is Status.DREDGING))
        self.signal = _SIGNALS.get(vessel.status, ())

    def add_lamps(
        self,
        role: Role,
        colors: Sequence[Color],
        forward_m: float,
        lowest_m: float,
        starboard_m: float = 0.0,
        *,
        gap_m: float | None = None,
        range_nm: float | None = None,
        flash_hz: float = 0.0,
    ) -> None:
        """Add a vertical line of lamps with `colors`, top first, whose lowest is at `lowest_m`.

        `gap_m` defaults to the vessel's spacing, and `range_nm` to the range of Rule 22. Flashing
        lamps alternate, as Annex II requires of a purse seiner's.
        """
        range_nm = range_nm or get_rated_range_nm(role, self.length_m)
        for step, color in enumerate(reversed(colors)):
            up_m = self.deck_m + lowest_m + step * (gap_m or self.gap_m)
            flash = (flash_hz, step % 2 / 2) if flash_hz else ()
            self.lamps.append(Lamp(role, color, forward_m, starboard_m, up_m, range_nm, *flash))

    def add_running_lights(self) -> None:
        """Add the sidelights, and any sternlight and towing light."""
        vessel, pick, length_m = self.vessel, self.pick, self.length_m
        outboard_m, up_m = self.beam_m * pick(0.35, 0.5), self.side_up_m
        stern_m, stern_up_m = -length_m / 2, up_m * pick(0.2, 1)
        if vessel.status is Status.TOWED:
            forward_m = length_m * pick(0.35, 0.48)
        elif length_m < 20:
            forward_m = length_m * pick(-0.1, 0.48)
            if pick(0, 1) < 0.25:
                outboard_m = 0.1  # one combined lantern
        elif vessel.shows_masthead:
            forward_m = pick(
                self.aft_m if vessel.shows_further_white else -length_m / 5, self.fore_m
            )
        else:
            forward_m = length_m * pick(-0.35, 0.4)
        if vessel.form == "tricolour":
            forward_m = stern_m = 0.1 * length_m
            outboard_m = 0.1
            up_m = stern_up_m = length_m * pick(1.1, 1.4)
        self.add_lamps(Role.PORT_SIDELIGHT, [_R], forward_m, up_m, -outboard_m)
        self.add_lamps(Role.STARBOARD_SIDELIGHT, [_G], forward_m, up_m, outboard_m)
        if not vessel.pushed and vessel.form != "all_round_white":
            self.add_lamps(Role.STERNLIGHT, [_W], stern_m, stern_up_m)
        if vessel.status in TOWS_ASTERN:
            self.add_lamps(Role.TOWING_LIGHT, [_Y], stern_m, stern_up_m + self.gap_m)

    def add_masthead_lights(self) -> None:
        """Add the masthead lights, and set the signal's height, which I.2(f) relates to theirs."""
        vessel, pick, gap_m = self.vessel, self.pick, self.gap_m
        fore_count, aft_count = 1, int(vessel.shows_further_white)
        if vessel.status in TUGS:
            stack_count = 3 if vessel.long_tow else 2
            fore_count, aft_count = (
                (1, stack_count) if aft_count and pick(0, 1) > 0.6 else (stack_count, aft_count)
            )
        signal_height_m = len(self.signal) * gap_m
        signal_position = pick(0, 1) if self.signal else 0.0
        signal_between, signal_above = (
            bool(aft_count) and 0.55 < signal_position <= 0.85,
            signal_position > 0.85,
        )
        if self.signal and not signal_between and not signal_above:
            self.fore_up_m = max(self.fore_up_m, self.signal_up_m + signal_height_m * pick(1, 1.3))
        top_m = self.fore_up_m + (fore_count - 1) * gap_m
        self.add_lamps(Role.MASTHEAD, [_W] * fore_count, self.fore_m, self.fore_up_m)
        if aft_count:
            aft_up_m = top_m + _MAST_STEP_M * pick(1, 1.3 + self.length_m / 120)
            if signal_between:
                self.signal_up_m = max(self.signal_up_m, top_m + gap_m / 2)
                self.signal_side_m = pick(2, 3) * (1 if pick(0, 1) < 0.5 else -1)
                aft_up_m = max(aft_up_m, self.signal_up_m + signal_height_m)
            self.add_lamps(Role.MASTHEAD, [_W] * aft_count, self.aft_m, aft_up_m)
            top_m = aft_up_m + (aft_count - 1) * gap_m
        if signal_above:
            self.signal_up_m = max(self.signal_up_m, top_m + gap_m * pick(1, 1.5))

    def add_anchor_lights(self) -> None:
        """Add the one or two anchor lights of Rule 30."""
        pick, length_m = self.pick, self.length_m
        if self.vessel.shows_further_white:
            aft_up_m = pick(1.5, 2 + length_m / 40)
            fore_up_m = aft_up_m + _MAST_STEP_M * pick(1, 1.8)
            self.add_lamps(Role.ANCHOR_LIGHT, [_W], length_m * pick(0.35, 0.49), fore_up_m)
            self.add_lamps(Role.ANCHOR_LIGHT, [_W], -length_m * pick(0.42, 0.5), aft_up_m)
        else:
            up_m = self.fore_up_m * pick(0.6, 2)
            self.add_lamps(Role.ANCHOR_LIGHT, [_W], length_m * pick(0.1, 0.48), up_m)

    def add_status_lights(self) -> None:
        """Add the lights specific to the vessel's status, form and fishing gear."""
        vessel, pick, length_m, gap_m = self.vessel, self.pick, self.length_m, self.gap_m
        self.add_lamps(
            Role.ALL_ROUND, self.signal, self.signal_m, self.signal_up_m, self.signal_side_m
        )
        match vessel.form:
            case "all_round_white" | "white_only":
                self.add_lamps(Role.ALL_ROUND, [_W], length_m * pick(-0.48, 0.1), self.fore_up_m)
            case "red_over_green":
                self.add_lamps(Role.ALL_ROUND, [_R, _G], 0.1 * length_m, length_m * pick(0.7, 1.3))
            case "submerged":
                gap_count = int(length_m // 100) + 1
                for step in range(gap_count + 1):
                    self.add_lamps(
                        Role.ALL_ROUND, [_W], length_m * (step / gap_count - 0.5), 0, range_nm=3
                    )
                for side in (-1, 1) if self.beam_m >= 25 else ():
                    self.add_lamps(Role.ALL_ROUND, [_W], 0, 0, side * self.beam_m / 2, range_nm=3)
        match vessel.status:
            case Status.AIR_CUSHION:
                up_m = self.fore_up_m + gap_m * pick(0.5, 1.5) * (1 if pick(0, 1) < 0.5 else -0.6)
                self.add_lamps(Role.ALL_ROUND, [_Y], self.signal_m, up_m, flash_hz=pick(2, 3))
            case Status.MINE_CLEARANCE:
                head_m = self.fore_up_m + gap_m * pick(0.5, 1.2) * (1 if pick(0, 1) < 0.5 else -0.7)
                yard_up_m, yard_m = head_m - gap_m * pick(0.6, 1.5), self.beam_m * pick(0.2, 0.5)
                self.add_lamps(Role.ALL_ROUND, [_G], self.fore_m, head_m)
                for side in (-1, 1):
                    self.add_lamps(Role.ALL_ROUND, [_G], self.fore_m, yard_up_m, side * yard_m)
            case Status.DREDGING if vessel.side:
                outboard_m = vessel.side * (
                    pick(2, max(2.5, self.beam_m / 2)) + abs(self.signal_side_m)
                )
                self.add_lamps(
                    Role.ALL_ROUND, [_R, _R], self.signal_m, self.signal_up_m - gap_m, outboard_m
                )
                self.add_lamps(
                    Role.ALL_ROUND, [_G, _G], self.signal_m, self.signal_up_m - gap_m, -outboard_m
                )
            case Status.TRAWLING if vessel.shows_further_white:
                aft_m = max(self.signal_m - length_m * pick(0.05, 0.5), -length_m / 2)
                self.add_lamps(
                    Role.MASTHEAD, [_W], aft_m, self.signal_up_m + gap_m * pick(1.5, 3.5)
                )
            case Status.FISHING if vessel.side:
                up_m = pick(self.side_up_m, self.signal_up_m)
                self.add_lamps(Role.ALL_ROUND, [_W], self.signal_m, up_m, vessel.side * pick(2, 6))
        if vessel.gear:
            gear_gap_m = max(0.9, gap_m * pick(0.5, 0.9))
            self.add_lamps(
                Role.ALL_ROUND,
                _GEAR_SIGNALS[vessel.gear],
                self.signal_m - length_m * pick(0, 0.08),
                self.signal_up_m - gear_gap_m - gap_m * pick(0.6, 1),
                self.beam_m * pick(-0.4, 0.4),
                gap_m=gear_gap_m,
                range_nm=1,
                flash_hz=0.5 if vessel.gear is Gear.PURSE_SEINE else 0,
            )
