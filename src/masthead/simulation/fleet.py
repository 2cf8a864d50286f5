"""Samples vessels and cameras, and positions the vessels in front of a camera."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from masthead.arrays import Array
from masthead.colregs import Gear, Lamp, Rig, Status, Vessel, View, rig, variants, view_of
from masthead.colregs.formations import compute_tow_offsets_m
from masthead.geometry import METRES_PER_NM, Camera, rotate_points, to_observer_frame, wrap_deg

# Each status's sampling weight, which is the identifier's prior, and its length range in metres.
# Far flatter than real traffic, so that the prior does not outweigh evidence for a rare status.
_STATUS_DISTRIBUTION = {
    Status.POWER_DRIVEN: (5.0, 5, 330),
    Status.AIR_CUSHION: (0.8, 12, 60),
    Status.TOWING: (1.8, 14, 95),
    Status.PUSHING: (0.8, 14, 70),
    Status.TOWING_ALONGSIDE: (0.6, 14, 70),
    Status.TOWED: (0.4, 15, 150),
    Status.SAILING: (2.5, 6, 50),
    Status.TRAWLING: (1.6, 12, 100),
    Status.FISHING: (1.5, 9, 70),
    Status.NOT_UNDER_COMMAND: (1.2, 12, 300),
    Status.RESTRICTED: (1.4, 14, 200),
    Status.RESTRICTED_TOWING: (0.9, 18, 95),
    Status.DREDGING: (0.9, 18, 150),
    Status.MINE_CLEARANCE: (0.9, 25, 75),
    Status.CONSTRAINED_BY_DRAUGHT: (1.0, 40, 350),
    Status.PILOT: (1.1, 11, 60),
    Status.ANCHORED: (1.6, 7, 300),
    Status.AGROUND: (1.0, 12, 300),
}
TRIAL_RANGE_NM, TRIAL_FOV_DEG, TRIAL_VESSELS = (0.2, 3.0), (20.0, 60.0), (1, 5)
_STATUSES = tuple(_STATUS_DISTRIBUTION)
_CUMULATIVE_WEIGHTS = np.cumsum([weight for weight, _, _ in _STATUS_DISTRIBUTION.values()])


@dataclass(frozen=True)
class SceneSpec:
    """Constraints on a scene. A field that is None is sampled at random."""

    status: Status | None = None
    aspect_deg: float | None = None
    range_nm: float | None = None
    vessel_count: int | None = None  # excluding tows
    vessel: Vessel | None = None  # overrides `status`
    fov_deg: float | None = None
    # The benchmark's distribution: uniform statuses and aspects, sea ranges, and H.264 compression.
    trial: bool = False


@dataclass(frozen=True)
class PlacedVessel:
    """A vessel's rig, with its position and orientation relative to a camera."""

    rig: Rig
    aspect_deg: float
    camera: Camera
    position_m: Array  # right of the camera, ahead of it, and up
    pose: Array  # 3x3 transform from vessel coordinates to camera coordinates
    lamps: list[Lamp]  # those whose arcs include the camera

    def project_points(self, points_m: Array) -> Array:
        """Return the pixel coordinates of `points_m`, given as forward, starboard and up."""
        return self.camera.project_points(points_m @ self.pose + self.position_m)

    @property
    def lamps_m(self) -> Array:
        points = [(lamp.forward_m, lamp.starboard_m, lamp.up_m) for lamp in self.lamps]
        return np.array(points).reshape(-1, 3)

    @property
    def lamps_px(self) -> Array:
        return self.project_points(self.lamps_m)

    @property
    def range_m(self) -> float:
        return math.hypot(*self.position_m[:2])

    @property
    def px_per_m(self) -> float:
        return float(self.camera.focal_px / self.position_m[1])

    @property
    def view(self) -> View | None:
        return view_of(self.lamps, self.aspect_deg)


def sample_log_uniform(rng: Generator, low: float, high: float) -> float:
    """Return a value between `low` and `high` whose logarithm is uniformly distributed."""
    return float(low * (high / low) ** rng.random())


def choose_option[T](rng: Generator, options: Sequence[T]) -> T:
    """Return a uniformly chosen element of `options`, keeping its Python type."""
    return options[int(rng.integers(len(options)))]


def _compute_variant_weight(vessel: Vessel) -> float:
    """Return the sampling weight of `vessel` relative to other variants of its status."""
    form_weights = {"usual": 1, "submerged": 0.04, "white_only": 0.4, "red_over_green": 0.6}
    weight = form_weights.get(vessel.form, 0.8)
    weight *= 0.2 if vessel.optional_white else 1
    weight *= 0.3 if vessel.at_anchor else 1 if vessel.making_way else 0.6
    weight *= 0.25 if vessel.gear is Gear.PURSE_SEINE else 0.1 if vessel.gear else 1
    if vessel.side:
        weight *= 6 if vessel.status is Status.DREDGING else 0.25
    return weight


def is_held_out(length_m: float) -> bool:
    """Return whether `length_m` is reserved for trials: every fifth band, each 5% wide."""
    return int(20 * math.log(length_m)) % 5 == 0


def sample_vessel(rng: Generator, status: Status | None = None, *, trial: bool = False) -> Vessel:
    """Return a vessel of `status`, or of a random one, with a random length and variant.

    With `trial`, statuses are uniform and the length is held out. Otherwise statuses follow the
    prior and the length is not held out.
    """
    if trial:
        status = status or choose_option(rng, _STATUSES)
    status = (
        status
        or _STATUSES[_CUMULATIVE_WEIGHTS.searchsorted(rng.random() * _CUMULATIVE_WEIGHTS[-1])]
    )
    while (
        is_held_out(length_m := sample_log_uniform(rng, *_STATUS_DISTRIBUTION[status][1:])) != trial
    ):
        pass
    candidates = variants(status, length_m)
    weights = np.cumsum([_compute_variant_weight(vessel) for vessel in candidates])
    return candidates[int(weights.searchsorted(rng.random() * weights[-1]))]


def sample_rig(rng: Generator, vessel: Vessel, tolerance: float) -> Rig:
    """Return a rig for `vessel` with each dimension sampled within the limits of Annex I.

    `tolerance` extends each interval at both ends, by that fraction of its width.
    """

    def sample_dimension(low: float, high: float) -> float:
        value = low + (high - low) * ((1 + 2 * tolerance) * rng.random() - tolerance)
        return max(value, low / 2) if low > 0 else value

    return rig(vessel, sample_dimension)


def sample_visible_lamps(rng: Generator, vessel_rig: Rig, aspect_deg: float) -> list[Lamp]:
    """Return the lamps visible at `aspect_deg`, with random cut-offs within the legal tolerance."""
    return [
        lamp
        for lamp in vessel_rig.lamps
        if lamp.compute_intensity_fraction(aspect_deg) > 0.999 * rng.random()
    ]


def sample_camera(
    rng: Generator,
    width_px: int,
    height_px: int,
    spec: SceneSpec = SceneSpec(),
) -> Camera:
    """Return a camera with a random height, horizon and roll. `spec` may set its field of view."""
    return Camera(
        width_px,
        height_px,
        fov_deg=spec.fov_deg or rng.uniform(*TRIAL_FOV_DEG if spec.trial else (15, 70)),
        height_m=sample_log_uniform(rng, 1.5, 25),
        horizon_px=height_px * rng.uniform(0.4, 0.72),
        roll_deg=rng.normal(0, 3 if rng.random() < 0.3 else 0.7),
    )


def sample_fleet(rng: Generator, camera: Camera, spec: SceneSpec) -> list[PlacedVessel]:
    """Return vessels in view of `camera` that satisfy `spec`, each tug followed by its tows."""
    vessel_count = spec.vessel_count
    if vessel_count is None and spec.trial:
        vessel_count = int(rng.integers(*TRIAL_VESSELS, endpoint=True))
    elif vessel_count is None:
        vessel_count = int(np.searchsorted([0.5, 0.72, 0.86, 0.95], rng.random())) + 1
    # A lookout's camera mostly sees distant vessels, whereas photographs show near vessels.
    far = spec.vessel is None and rng.random() < 0.45
    fleet: list[PlacedVessel] = []
    for _ in range(vessel_count):
        fleet += _sample_vessel_with_tows(
            rng, camera, spec, crowded=vessel_count > 1 or far, far=far
        )
    return fleet


def _sample_vessel_with_tows(
    rng: Generator, camera: Camera, spec: SceneSpec, *, crowded: bool, far: bool
) -> list[PlacedVessel]:
    """Return one vessel at a random position, followed by any tows.

    `crowded` makes the vessel smaller and widens its range of bearings. `far` limits it to 10
    pixels per metre.
    """
    vessel = spec.vessel or sample_vessel(rng, spec.status, trial=spec.trial)
    aspect_deg = spec.aspect_deg
    if aspect_deg is None:
        # Oversample bow-on aspects: the sector is narrow, and matters most to a lookout.
        bow_on = rng.random() < (0 if spec.trial else 0.04 if far else 0.12)
        aspect_deg = rng.uniform(-3, 3) if bow_on else rng.uniform(-180, 180)
    vessel_rig = sample_rig(rng, vessel, tolerance=0.2 if rng.random() < 0.4 else 0)
    top_height_m = max(lamp.up_m for lamp in vessel_rig.lamps)
    if spec.range_nm is not None:
        range_m = spec.range_nm * METRES_PER_NM
    elif spec.trial:
        range_m = sample_log_uniform(rng, *TRIAL_RANGE_NM) * METRES_PER_NM
    else:
        apparent_width_m = (
            vessel.length_m * abs(math.sin(math.radians(aspect_deg))) + vessel_rig.beam_m
        )
        fit_px_per_m = min(
            camera.width_px * 0.8 / apparent_width_m, camera.horizon_px * 0.9 / top_height_m
        )
        fit_px_per_m *= 0.5 if crowded else 1
        min_px_per_m, max_px_per_m = (
            (0.35, 10) if far else (1.0 if vessel.length_m >= 20 else 2.0, fit_px_per_m)
        )
        px_per_m = sample_log_uniform(
            rng, min(min_px_per_m, fit_px_per_m / 2), min(max_px_per_m, fit_px_per_m)
        )
        range_m = max(camera.focal_px / px_per_m, 1.5 * vessel.length_m, camera.height_m * 12)
    bearing_deg = camera.fov_deg * (0.44 if crowded else 0.25) * rng.uniform(-1, 1)
    position_m = np.append(rotate_points(np.array([0, range_m]), -bearing_deg), 0)
    rotation = to_observer_frame(np.eye(3), aspect_deg - bearing_deg)
    create_placed = partial(_create_placed_vessel, rng, camera, rotation)
    fleet = [create_placed(vessel_rig, position_m)]

    if tows := vessel.create_tows(sample_log_uniform(rng, 25, 110)):
        tow_rigs = [sample_rig(rng, tow, tolerance=0) for tow in tows]
        towline_m = rng.uniform(220, 450) if vessel.long_tow else rng.uniform(40, 90)
        for tow_rig, offset_m in sample_tow_offsets_m(rng, vessel_rig, tow_rigs, towline_m):
            tow_m = position_m + offset_m @ rotation
            if tow_m[1] > tow_rig.vessel.length_m:
                fleet.append(create_placed(tow_rig, tow_m))
    return fleet


def sample_tow_offsets_m(
    rng: Generator, tug: Rig, tows: Sequence[Rig], towline_m: float
) -> list[tuple[Rig, Array]]:
    """Return each of `tows` with its forward, starboard and up offset from midships of `tug`.

    `towline_m` applies only to a tow astern. A single tow alongside is on a random side.
    """
    side = int(rng.choice([-1, 1])) if tug.vessel.status is Status.TOWING_ALONGSIDE else 0
    offsets_m = compute_tow_offsets_m(tug, tows, towline_m, side)
    return [(tow, np.append(offset_m, 0)) for tow, offset_m in zip(tows, offsets_m, strict=True)]


def _create_placed_vessel(
    rng: Generator, camera: Camera, rotation: Array, vessel_rig: Rig, position_m: Array
) -> PlacedVessel:
    """Return `vessel_rig` at `position_m` with the heading of `rotation` and a random heel."""
    to_camera = rotation[:2, :2] @ -position_m[:2]
    aspect_deg = wrap_deg(math.degrees(math.atan2(to_camera[1], to_camera[0])))
    heel = np.eye(3)
    heel_deg = rng.normal(0, 7 if vessel_rig.vessel.status is Status.SAILING else 1.5)
    heel[1:, 1:] = rotate_points(np.eye(2), heel_deg)
    lamps = sample_visible_lamps(rng, vessel_rig, aspect_deg)
    return PlacedVessel(vessel_rig, aspect_deg, camera, position_m, heel @ rotation, lamps)
