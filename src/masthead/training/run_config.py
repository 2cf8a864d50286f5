"""The settings of a training run, which are sufficient to resume or repeat it."""

import json
import re
import shlex
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from masthead.errors import MastheadError
from masthead.inference import Job


class RunConfigError(MastheadError):
    """The settings of a run are invalid or inconsistent."""


@dataclass(frozen=True)
class RunConfig:
    """The options of `masthead train`. Each field name is also a flag and a key of run.json."""

    job: Job
    network: str | None = None
    set: dict[str, Any] = field(default_factory=dict)
    recipe: str | None = None
    data: tuple[Path, ...] = ()
    shore: tuple[Path, ...] = ()
    start: str | None = None
    epochs: int | None = None
    steps: int | None = None
    batch: int | None = None
    frame: str | None = None
    scenes: int | None = None
    light_model: str | None = None
    keep_colors: bool = False
    devices: int = 1
    seed: int = 0

    def get_overrides(self) -> dict[str, Any]:
        """Return the options that differ from their defaults, by field name."""
        defaults = asdict(RunConfig(self.job))
        return {name: value for name, value in asdict(self).items() if value != defaults[name]}

    def format_command(self) -> str:
        """Return the shell command for this run, with absolute paths shortened."""
        arguments = ["masthead", "train", self.job]
        for name, value in self.get_overrides().items():
            flag = "--" + name.replace("_", "-")
            if isinstance(value, dict):
                value = tuple(f"{key}={json.dumps(item)}" for key, item in value.items())
            for item in value if isinstance(value, tuple) else [value]:
                arguments += [flag] if item is True else [flag, _shorten_path(str(item))]
        return shlex.join(arguments)

    def parse_frame_px(self) -> tuple[int, int] | None:
        """Return `frame` as (height, width), or None if it is not set."""
        if self.frame is None:
            return None
        match = re.fullmatch(r"(\d{2,4})x(\d{2,4})", self.frame)
        if not match or any(int(side) % 32 or int(side) < 96 for side in match.groups()):
            raise RunConfigError(
                "--frame is WIDTHxHEIGHT, in multiples of 32 from 96, as in 384x224"
            )
        return int(match[2]), int(match[1])


def _shorten_path(argument: str) -> str:
    """Return `argument`, reduced to its last components if it is an absolute path.

    Metadata is distributed with its model, and must not leak the author's directories.
    """
    path = Path(argument)
    return "/".join(path.parts[-2 if path.suffix else -1 :]) if path.is_absolute() else argument
