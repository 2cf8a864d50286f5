"""Creates the identifier class that a model's metadata calls for."""

import os
from collections.abc import Callable

from masthead.classification.identifier import Identifier
from masthead.classification.results import LightClassification
from masthead.detection.light_detections import LightDetections
from masthead.inference.backend import InferenceBackend
from masthead.inference.metadata import ModelMetadata
from masthead.inference.registry import locate_model

# Maps the lights and the image's longer side, in pixels, to a classification for each vessel.
type LightClassifier = Callable[[LightDetections, int], list[LightClassification]]


def load_identifier(
    model: str | os.PathLike[str] = "identifier", *, backend: InferenceBackend | None = None
) -> LightClassifier:
    """Return the identifier for `model`, a shipped name or a path, running on `backend`."""
    path = locate_model(model)
    if path.suffix == ".onnx" and ModelMetadata.read_sidecar(path).network == "vaa-vtd":
        from masthead.classification.two_stage import TwoStageIdentifier

        return TwoStageIdentifier(path, backend=backend)
    return Identifier(path, backend=backend)
