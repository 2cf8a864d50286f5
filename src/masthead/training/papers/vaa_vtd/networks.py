"""The networks of the lights paper's section 4. It gives no widths or kernel sizes."""

import math
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn

from masthead.classification.indicators import INDICATORS
from masthead.classification.two_stage import OUTSIDE_SHAPE
from masthead.colregs import View
from masthead.colregs.paper_classes import CLASSES, STERN_GROUPS

_CHANNELS = 32  # the minimum for which equation 5 gives ECA a kernel wider than 1
_WIDTH = 64


def compute_eca_kernel_size(channels: int, gamma: int = 2, b: int = 1) -> int:
    """Return the kernel size by equation 5.

    The paper rounds down to an odd number, whereas ECA's authors round up.
    """
    size = int(abs(math.log2(channels) / gamma + b / gamma))
    return max(1, size - 1 + size % 2)


class Eca(nn.Module):
    """Efficient channel attention: each channel is scaled by its own and its neighbours' means."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        kernel = compute_eca_kernel_size(channels)
        self.mix = nn.Conv1d(1, 1, kernel, padding=kernel // 2, bias=False)

    def forward(self, maps: Tensor) -> Tensor:
        gates: Tensor = self.mix(maps.mean(2)[:, None]).sigmoid()
        return maps * gates.transpose(1, 2)


def build_cnn(
    label_count: int,
    *,
    depth: int = 2,
    batch_norm: bool = True,
    pooling: Literal["average", "max"] = "average",
    dense_layers: int = 2,
    dropout: float = 0.2,
    eca: bool = False,
) -> nn.Sequential:
    """Return the 1D-CNN, with the options of Tables 1 to 6. `eca` gives the ECA-1D-CNN."""
    layers: list[nn.Module] = [nn.Unflatten(1, (1, -1))]
    channels, length = 1, len(INDICATORS)
    for level in range(depth):
        layers.append(nn.Conv1d(channels, _CHANNELS, 3, padding=1, bias=not batch_norm))
        if batch_norm:
            layers.append(nn.BatchNorm1d(_CHANNELS))
        layers.append(nn.ReLU())
        if eca and level == 0:
            layers.append(Eca(_CHANNELS))
        # Rounding up keeps M23.
        layers.append((nn.AvgPool1d if pooling == "average" else nn.MaxPool1d)(2, ceil_mode=True))
        channels, length = _CHANNELS, math.ceil(length / 2)
    widths = [channels * length, *[_WIDTH] * (dense_layers - 1), label_count]
    return nn.Sequential(*layers, nn.Flatten(), nn.Dropout(dropout), *_build_mlp(widths))


def build_fnn(label_count: int) -> nn.Sequential:
    return _build_mlp([len(INDICATORS), _WIDTH, label_count])


def build_dnn(label_count: int) -> nn.Sequential:
    return _build_mlp([len(INDICATORS), 2 * _WIDTH, _WIDTH, _WIDTH, label_count])


def _build_mlp(widths: list[int]) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


class TwoStageNet(nn.Module):
    """The paper's five networks, and `outside`, which detects vessels they do not cover."""

    stern_shares: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.view = build_cnn(len(View), eca=True)
        self.types = nn.ModuleDict(
            {
                View.AHEAD.value: build_cnn(len(CLASSES)),
                View.PORT.value: build_dnn(len(CLASSES)),
                View.STARBOARD.value: build_dnn(len(CLASSES)),
                View.ASTERN.value: build_cnn(len(STERN_GROUPS)),
            }
        )
        # The extra input is the count of lights of uncertain colour. The last label means "one of
        # the 36 classes".
        self.outside = _build_mlp(
            [len(INDICATORS) + 1, 2 * _WIDTH, 2 * _WIDTH, math.prod(OUTSIDE_SHAPE) + 1]
        )
        # P(class | stern label). The buffer name is a key in released weights.
        self.register_buffer("stern_shares", torch.zeros(len(STERN_GROUPS), len(CLASSES)))
