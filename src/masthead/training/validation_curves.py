"""Stores a run's validation scores, and computes those of a box detector on its `val` split."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path

import torch
from torch import nn

from masthead.arrays import Array
from masthead.datasets.detection_dataset import DetectionDataset
from masthead.file_io import write_atomic
from masthead.inference.backend import CompiledModel, Shape
from masthead.inference.metadata import ModelMetadata
from masthead.training.export.graphs import BoxGraph
from masthead.training.export.validation import score_box_model

CURVE_NAME = "validation.json"

type Curve = dict[float, dict[str, float]]  # metrics by name, by epoch


class _TorchBackend:
    """Runs a copy of `network` in place of any ONNX file, so that no export is needed."""

    device = "CPU"

    def __init__(self, network: nn.Module) -> None:
        self._graph = BoxGraph(deepcopy(network)).eval()

    def compile_model(self, path: Path, input_shapes: Mapping[str, Shape], /) -> CompiledModel:
        return self._run_graph

    def _run_graph(self, inputs: Sequence[Array], /) -> Sequence[Array]:
        device = next(self._graph.parameters()).device
        with torch.inference_mode():
            outputs = self._graph(torch.tensor(inputs[0], device=device))
        return [output.float().cpu().numpy() for output in outputs]


def read_curve(run_directory: Path) -> Curve:
    """Return the validation scores of the run in `run_directory`, if it recorded any."""
    path = run_directory / CURVE_NAME
    stored = json.loads(path.read_text("utf-8")) if path.exists() else {}
    return dict(sorted((float(epoch), metrics) for epoch, metrics in stored.items()))


def record_scores(
    run_directory: Path,
    metadata: ModelMetadata,
    datasets: Sequence[DetectionDataset],
    network: nn.Module,
    epoch: float,
) -> None:
    """Score `network` on `datasets`, as an export would, and add that to the run's curve."""
    with tempfile.TemporaryDirectory() as directory:
        (model_path := Path(directory, "model.onnx")).touch()
        metadata.save_sidecar(model_path)
        metrics = score_box_model(metadata, datasets, model_path, _TorchBackend(network))
    add_scores(run_directory, epoch, metrics)


def add_scores(run_directory: Path, epoch: float, metrics: dict[str, float]) -> None:
    """Store `metrics` as the point at `epoch` of the curve in `run_directory`."""
    curve = read_curve(run_directory) | {round(epoch, 3): metrics}
    write_atomic(run_directory / CURVE_NAME, json.dumps(curve, indent=1).encode())
