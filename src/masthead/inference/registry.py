"""Lookup of the shipped models by name."""

import os
from pathlib import Path

from masthead.errors import InputError

WEIGHTS_DIRECTORY = Path(__file__).parent / "weights"


def list_shipped_models() -> dict[str, Path]:
    """Return the ONNX path of each shipped model, by name."""
    return {path.stem: path for path in sorted(WEIGHTS_DIRECTORY.glob("*.onnx"))}


def locate_model(model: str | os.PathLike[str]) -> Path:
    """Return the file of `model`, a shipped name or a path. Raise InputError if there is none."""
    path = list_shipped_models().get(str(model), Path(model))
    if not path.is_file():
        raise InputError(
            model, f"no such file or shipped model ({', '.join(list_shipped_models())})"
        )
    return path
