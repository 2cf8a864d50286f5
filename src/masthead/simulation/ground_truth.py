"""The schema of truth.jsonl: the ground truth of rendered scenes."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from masthead.colregs import Color, Lamp, Role, Status, View
from masthead.errors import InputError

TRUTH_FILE = "truth.jsonl"


class TrueLight(BaseModel):
    """One rendered light, in pixels."""

    x: float
    y: float
    radius_px: float
    color: Color
    visible: bool  # inside the image, above its noise, and not occluded by another light
    vessel: int | None = None  # index into the vessels; None for a buoy
    role: Role | None = None

    @classmethod
    def from_lamp(
        cls, lamp: Lamp, vessel: int, x: float, y: float, radius_px: float, *, visible: bool
    ) -> Self:
        """Return the ground truth of `lamp`, on the vessel with index `vessel`."""
        return cls(
            x=x,
            y=y,
            radius_px=radius_px,
            color=lamp.color,
            visible=visible,
            vessel=vessel,
            role=lamp.role,
        )


class TrueVessel(BaseModel):
    """One rendered vessel. `range_nm` is None in a drawing."""

    status: Status
    length_m: float
    making_way: bool
    view: View | None
    aspect_deg: float
    range_nm: float | None
    # Every status that can show the same lights from this aspect.
    lookalikes: list[Status] = []


class GroundTruth(BaseModel):
    """One line of truth.jsonl. `file` is the image's name in the same directory."""

    file: str
    fov_deg: float | None
    monochrome: bool
    vessels: list[TrueVessel]
    lights: list[TrueLight]


def read_ground_truth(path: Path) -> list[GroundTruth]:
    """Return the records in `path`. Raise InputError if a line is invalid, or there are none."""
    records = []
    for line_number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        try:
            records += [GroundTruth.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            raise InputError(
                f"{path}:{line_number}", "not a line of 'masthead simulate'"
            ) from error
    if not records:
        raise InputError(path, "holds no scenes")
    return records
