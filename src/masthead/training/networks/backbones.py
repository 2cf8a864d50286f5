"""The backbones that AFF-LightNet's Table 2 puts in place of YOLOv8n's."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from masthead.training.networks.blocks import Activation, ConvNorm


class Backbone(NamedTuple):
    """Three stages, which end at strides 8, 16 and 32 with `widths` channels."""

    fine: nn.Module
    middle: nn.Module
    coarse: nn.Module
    widths: tuple[int, int, int]


_LinearConv = partial(ConvNorm, activation=nn.Identity)


class SqueezeExcite(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden_channels = -(-channels // 32) * 8  # a quarter, rounded up to a multiple of 8
        self.gate = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(channels, hidden_channels, 1),
            nn.ReLU(),
            nn.Conv2d(hidden_channels, channels, 1),
            nn.Hardsigmoid(),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(x)


class InvertedResidual(nn.Module):
    """MobileNetV3's block (Howard et al. 2019)."""

    def __init__(
        self,
        channels: tuple[int, int, int],  # input, hidden and output
        kernel: int,
        stride: int = 1,
        *,
        excite: bool = False,
        activation: Activation = nn.ReLU,
    ) -> None:
        super().__init__()
        channels_in, hidden, channels_out = channels
        conv = partial(ConvNorm, activation=activation)
        self.steps = nn.Sequential(
            conv(channels_in, hidden) if hidden != channels_in else nn.Identity(),
            conv(hidden, hidden, kernel, stride, groups=hidden),
            SqueezeExcite(hidden) if excite else nn.Identity(),
            _LinearConv(hidden, channels_out),
        )
        self.is_residual = stride == 1 and channels_in == channels_out

    def forward(self, x: Tensor) -> Tensor:
        return x + self.steps(x) if self.is_residual else self.steps(x)


def build_mobilenet_v3() -> Backbone:
    """Return MobileNetV3-Large, without its classifier."""
    block = InvertedResidual
    swish_block = partial(InvertedResidual, activation=nn.Hardswish)
    fine = nn.Sequential(
        ConvNorm(3, 16, 3, 2, activation=nn.Hardswish),
        block((16, 16, 16), 3),
        block((16, 64, 24), 3, 2),
        block((24, 72, 24), 3),
        block((24, 72, 40), 5, 2, excite=True),
        *(block((40, 120, 40), 5, excite=True) for _ in range(2)),
    )
    middle = nn.Sequential(
        swish_block((40, 240, 80), 3, 2),
        *(swish_block((80, hidden, 80), 3) for hidden in (200, 184, 184)),
        swish_block((80, 480, 112), 3, excite=True),
        swish_block((112, 672, 112), 3, excite=True),
    )
    coarse = nn.Sequential(
        swish_block((112, 672, 160), 5, 2, excite=True),
        *(swish_block((160, 960, 160), 5, excite=True) for _ in range(2)),
        ConvNorm(160, 960, activation=nn.Hardswish),
    )
    return Backbone(fine, middle, coarse, (40, 112, 960))


class ShuffleUnit(nn.Module):
    """ShuffleNetV2's unit (Ma et al. 2018). It halves the resolution if it changes the width."""

    def __init__(self, channels_in: int, channels_out: int) -> None:
        super().__init__()
        half, stride = channels_out // 2, 1 if channels_in == channels_out else 2
        self.main = nn.Sequential(
            ConvNorm(half if stride == 1 else channels_in, half),
            _LinearConv(half, half, 3, stride, groups=half),
            ConvNorm(half, half),
        )
        self.side = None
        if stride == 2:
            self.side = nn.Sequential(
                _LinearConv(channels_in, channels_in, 3, 2, groups=channels_in),
                ConvNorm(channels_in, half),
            )

    def forward(self, x: Tensor) -> Tensor:
        first, second = (self.side(x), x) if self.side else x.chunk(2, 1)
        return torch.stack([first, self.main(second)], 2).flatten(1, 2)


def build_shufflenet_v2() -> Backbone:
    """Return ShuffleNetV2 at width 1.0, without its last convolution and its classifier."""

    def build_stage(channels_in: int, channels: int, depth: int) -> nn.Sequential:
        units = (ShuffleUnit(channels, channels) for _ in range(depth - 1))
        return nn.Sequential(ShuffleUnit(channels_in, channels), *units)

    fine = nn.Sequential(ConvNorm(3, 24, 3, 2), nn.MaxPool2d(3, 2, 1), build_stage(24, 116, 4))
    return Backbone(fine, build_stage(116, 232, 8), build_stage(232, 464, 4), (116, 232, 464))


BACKBONES: dict[str, Callable[[], Backbone]] = {
    "mobilenetv3": build_mobilenet_v3,
    "shufflenetv2": build_shufflenet_v2,
}
