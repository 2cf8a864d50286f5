"""Exports trained weights to ONNX, in int8 only if the accuracy loss is small."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import torch
from safetensors.torch import save
from torch.utils.flop_counter import FlopCounterMode

from masthead.errors import MastheadError
from masthead.file_io import BackupDirectory, write_atomic
from masthead.inference.backend import disable_telemetry
from masthead.inference.metadata import ModelMetadata
from masthead.training.export.graphs import InferenceGraph
from masthead.training.export.validation import ExportValidation
from masthead.training.registry import load_graph
from masthead.training.weights import count_parameters

MAX_AP_LOSS = 1.0
_TYPICAL_LIGHT_COUNT = 10  # for counting the FLOPs of networks with a dynamic axis
_WEIGHTED_OP_TYPES = ("Conv", "Gemm", "MatMul")


class QuantizationAccuracyError(MastheadError):
    """Quantization lowers an AP metric by more than `MAX_AP_LOSS`."""


def export_model(
    weights_path: Path, output_path: Path, validation: ExportValidation, *, int8: bool = True
) -> ModelMetadata:
    """Write the model to `output_path`, with its metadata and weights, and return the metadata.

    `validation` calibrates and scores it. If `int8` loses too much accuracy, raise
    `QuantizationAccuracyError` and write nothing.
    """
    metadata = ModelMetadata.read_sidecar(weights_path)
    graph = load_graph(weights_path)
    example = tuple(
        map(torch.from_numpy, max(validation.samples, key=lambda inputs: inputs[0].size))
    )
    typical_shapes = [
        [n or _TYPICAL_LIGHT_COUNT for n in shape] for shape in metadata.inputs.values()
    ]
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        graph(*map(torch.zeros, typical_shapes))
    metadata.parameters = count_parameters(graph.network)
    metadata.gflops = round(counter.get_total_flops() / 1e9, 4)

    with tempfile.TemporaryDirectory() as directory:
        candidate_path = Path(directory) / "trial.onnx"
        metadata.save_sidecar(candidate_path)

        def score_model(model: onnx.ModelProto) -> dict[str, float]:
            onnx.save(model, candidate_path)
            return {
                name: round(value, 2)
                for name, value in validation.score_model(candidate_path).items()
            }

        model = _convert_to_onnx(graph, metadata, example)
        metadata.scores = metadata.float_scores = score_model(model)
        metadata.precision = "int8" if int8 else "float32"
        if int8:
            metadata.scores = score_model(_quantize_model(model, list(metadata.inputs), validation))
            check_accuracy_loss(metadata.float_scores, metadata.scores)
        _write_model_files(candidate_path.read_bytes(), metadata, graph, weights_path, output_path)
    return metadata


def _write_model_files(
    model: bytes,
    metadata: ModelMetadata,
    graph: InferenceGraph,
    weights_path: Path,
    output_path: Path,
) -> None:
    """Write the .onnx, .json and .safetensors files, moving existing files to a backup."""
    output_path.parent.mkdir(parents=True, exist_ok=True)
    backup, output_weights_path = (
        BackupDirectory(output_path.parent),
        output_path.with_suffix(".safetensors"),
    )
    is_same_file = output_weights_path.resolve() == weights_path.resolve()
    # When exporting beside the weights for the first time, the sidecar is theirs and only gains
    # scores, so it needs no backup.
    if output_path.exists() or not is_same_file:
        backup.move_to_backup(output_path.name)
        backup.move_to_backup(output_path.with_suffix(".json").name)
    metadata.save_sidecar(output_path)
    if not is_same_file:
        # Half precision is sufficient for fine-tuning.
        state = {k: v.half() if v.ndim > 1 else v for k, v in graph.network.state_dict().items()}
        write_atomic(backup.move_to_backup(output_weights_path.name), save(state))
    write_atomic(output_path, model)


def check_accuracy_loss(float_scores: dict[str, float], int8_scores: dict[str, float]) -> None:
    """Raise if a metric whose name ends in AP or AP50 drops by more than `MAX_AP_LOSS`."""
    for name, float_score in float_scores.items():
        if name.endswith(("AP", "AP50")) and float_score - int8_scores[name] > MAX_AP_LOSS:
            raise QuantizationAccuracyError(
                f"int8 lowers {name} from {float_score:.2f} to {int8_scores[name]:.2f},"
                " more than one point; nothing was written. Export with --float"
            )


def _convert_to_onnx(
    graph: InferenceGraph, metadata: ModelMetadata, example: tuple[torch.Tensor, ...]
) -> onnx.ModelProto:
    count = torch.export.Dim("count")
    program = torch.onnx.export(
        graph,
        example,
        input_names=list(metadata.inputs),
        output_names=graph.output_names,
        dynamic_shapes=[
            {axis: count for axis, size in enumerate(shape) if size is None}
            for shape in metadata.inputs.values()
        ],
        verbose=False,
    )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # torch.onnx records each node's source file, which would leak local paths.
    for part in (model.graph, *model.graph.node, *model.graph.value_info, *model.graph.initializer):
        del part.metadata_props[:]
    return model


def _quantize_model(
    model: onnx.ModelProto, names: list[str], validation: ExportValidation
) -> onnx.ModelProto:
    disable_telemetry()
    import nncf
    from nncf.quantization.range_estimator import RangeEstimatorParametersSet

    range_estimator = RangeEstimatorParametersSet.MINMAX if validation.use_minmax_range else None
    # Normalization, output layers and decoding stay in float: they are cheap and need the range.
    nodes = list(model.graph.node)
    after_weights = _find_reachable_nodes((node, node.input, node.output) for node in nodes)
    before_weights = _find_reachable_nodes(
        (node, node.output, node.input) for node in reversed(nodes)
    )
    quantized_names = (
        after_weights | {n.name for n in nodes if n.op_type in _WEIGHTED_OP_TYPES}
    ) & before_weights
    quantized: onnx.ModelProto = nncf.quantize(
        model,
        nncf.Dataset([dict(zip(names, inputs, strict=True)) for inputs in validation.samples]),
        preset=nncf.QuantizationPreset.MIXED,
        subset_size=len(validation.samples),
        advanced_parameters=nncf.AdvancedQuantizationParameters(
            activations_range_estimator_params=range_estimator,
            # Without VNNI, sums of 8-bit products saturate, and outputs vary by processor.
            overflow_fix=nncf.OverflowFix.ENABLE,
        ),
        ignored_scope=nncf.Scope(
            [n.name for n in nodes if n.name not in quantized_names], validate=False
        ),
    )
    _adapt_to_openvino(quantized.graph)
    return quantized


def _adapt_to_openvino(graph: onnx.GraphProto) -> None:
    """Rewrite the quantization parameters of `graph` to avoid two OpenVINO problems."""
    quantizers = [node for node in graph.node if node.op_type == "QuantizeLinear"]
    scales, zero_points = ({node.input[n] for node in quantizers} for n in (1, 2))
    del graph.value_info[:]  # it would still declare the signed types
    for tensor in graph.initializer:
        value = onnx.numpy_helper.to_array(tensor)
        if tensor.name in scales and not value.ndim and np.frexp(value)[0] == 0.5:
            # OpenVINO removes a quantizer that is the identity on bytes, and runs that layer in
            # float. So avoid scales that are powers of two.
            value = value * np.float32(1.001)
        elif tensor.name in zero_points and value.dtype == np.int8:
            # The same levels, unsigned: on AVX2, OpenVINO computes YOLOv8's signed activations
            # incorrectly.
            value = (value.astype(np.int16) + 128).astype(np.uint8)
        else:
            continue
        tensor.CopyFrom(onnx.numpy_helper.from_array(np.asarray(value), tensor.name))


def _find_reachable_nodes(
    edges: Iterable[tuple[onnx.NodeProto, Iterable[str], Iterable[str]]],
) -> set[str]:
    """Return the names of the nodes reachable from a weighted layer.

    `edges` holds (node, source tensors, target tensors) in traversal order.
    """
    tensors: set[str] = set()
    names = set()
    for node, sources, targets in edges:
        if tensors.intersection(sources):
            names.add(node.name)
        if node.name in names or node.op_type in _WEIGHTED_OP_TYPES:
            tensors.update(targets)
    return names
