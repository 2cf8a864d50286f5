"""Reads safetensors weights into networks."""

from collections.abc import Sequence
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from masthead.errors import InputError
from masthead.inference.registry import locate_model


def locate_weights(model: str) -> Path:
    """Return the .safetensors path for `model`, a shipped model's name or a path."""
    return locate_model(model).with_suffix(".safetensors")


def load_weights(network: nn.Module, path: Path) -> None:
    """Load the weights at `path` into `network`. Raise `InputError` if they do not match."""
    _load_state(network, _read_state(path), path)


def load_detector_weights(
    network: nn.Module, path: Path, *, stored_classes: Sequence[str], classes: Sequence[str]
) -> None:
    """Load weights that were trained on `stored_classes` into a box detector for `classes`.

    Classes are matched by name. A class that is not in `stored_classes` keeps its initial weights.
    """
    _load_state(network, _read_detector_state(network, path, stored_classes, classes), path)


def load_shared_layers(
    network: nn.Module, path: Path, *, stored_classes: Sequence[str], classes: Sequence[str]
) -> set[str]:
    """Like `load_detector_weights`, from another variant. Return the keys that were not loaded.

    A deformable convolution starts as the stored plain one.
    """
    stored_state = _read_detector_state(network, path, stored_classes, classes)
    state, new_keys = network.state_dict(), set()
    for key, tensor in state.items():
        stored = stored_state.get(key, stored_state.get(key.replace(".mix.weight", ".weight")))
        if stored is not None and (stored.shape[:1], stored.numel()) == (
            tensor.shape[:1],
            tensor.numel(),
        ):
            state[key] = stored.reshape(tensor.shape)
        else:
            new_keys.add(key)
    network.load_state_dict(state)
    return new_keys


def count_parameters(network: nn.Module) -> int:
    """Return the parameter count at inference, where each batch norm folds into a bias."""
    norms = (m for m in network.modules() if isinstance(m, nn.BatchNorm1d | nn.BatchNorm2d))
    return sum(p.numel() for p in network.parameters()) - sum(m.num_features for m in norms)


def _read_detector_state(
    network: nn.Module, path: Path, stored_classes: Sequence[str], classes: Sequence[str]
) -> dict[str, Tensor]:
    stored_state, initial_state = _read_state(path), network.state_dict()
    for key in initial_state.keys() & stored_state:
        if ".types." in key:
            rows = initial_state[key].clone()
            for index, name in enumerate(classes):
                if name in stored_classes:
                    rows[index] = stored_state[key][stored_classes.index(name)]
            stored_state[key] = rows
    return stored_state


def _read_state(path: Path) -> dict[str, Tensor]:
    try:
        return load_file(path)
    except (OSError, SafetensorError) as error:
        raise InputError(path, error) from error


def _load_state(network: nn.Module, state: dict[str, Tensor], path: Path) -> None:
    try:
        network.load_state_dict(state)
    except RuntimeError as error:
        raise InputError(path, "these weights are for another variant of the network") from error
