"""The metadata that is stored with every model."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from masthead.errors import InputError, format_validation_error
from masthead.file_io import write_atomic
from masthead.inference import Job


class DataSource(BaseModel):
    """A dataset that a model was trained on, with its attribution and licence terms."""

    name: str
    credit: str
    terms: str


class ModelMetadata(BaseModel):
    """The sidecar file NAME.json, stored beside NAME.onnx and NAME.safetensors."""

    model_config = ConfigDict(extra="forbid")

    format: Literal[1] = 1
    job: Job
    network: str  # the architecture's name
    options: dict[str, Any] = {}  # the architecture's options
    classes: list[str]
    inputs: dict[str, list[int | None]]  # shapes in the model's order; None is a dynamic axis
    commands: list[str] = []
    data: list[DataSource] = []
    training_s: float = 0
    parameters: int = 0
    gflops: float = 0
    precision: Literal["float32", "int8"] = "float32"
    scores: dict[str, float] = {}
    float_scores: dict[str, float] = {}

    @property
    def is_box_detector(self) -> bool:
        """Whether the model maps an image to bounding boxes."""
        return "pictures" in self.inputs and self.job != "spots"

    @classmethod
    def read_sidecar(cls, weights_path: Path) -> Self:
        """Return the metadata beside `weights_path`. Raise InputError if missing or invalid."""
        path = weights_path.with_suffix(".json")
        try:
            return cls.model_validate_json(path.read_bytes())
        except OSError as error:
            raise InputError(path, error) from error
        except ValidationError as error:
            cause = f"invalid model metadata ({format_validation_error(error)})"
            raise InputError(path, cause) from error

    def save_sidecar(self, weights_path: Path) -> None:
        """Write this metadata atomically beside `weights_path`."""
        text = self.model_dump_json(indent=1) + "\n"
        write_atomic(weights_path.with_suffix(".json"), text.encode())
