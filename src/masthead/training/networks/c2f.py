"""YOLOv8's C2f, and the blocks that the two papers add to it."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from masthead.training.networks.blocks import ConvNorm
from masthead.training.networks.fusion import IterativeFusion

Conv = partial(ConvNorm, activation=nn.SiLU)
UnitFactory = Callable[[int], nn.Module]


def build_neck_bottleneck(channels: int) -> nn.Module:
    """Return the neck's bottleneck, which has no shortcut connection."""
    return nn.Sequential(Conv(channels, channels, 3), Conv(channels, channels, 3))


class Bottleneck(nn.Module):
    """A residual bottleneck. With `use_iaff`, iAFF replaces the sum, making a C2f a C2i."""

    def __init__(self, channels: int, *, use_iaff: bool = False) -> None:
        super().__init__()
        self.steps = build_neck_bottleneck(channels)
        self.join = IterativeFusion(channels) if use_iaff else torch.add

    def forward(self, x: Tensor) -> Tensor:
        return self.join(x, self.steps(x))


class DilatedResidual(nn.Module):
    """DWR, by equations 1 to 3 of the lights paper."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        depthwise = partial(nn.Conv2d, channels, channels, 3, groups=channels, bias=False)
        self.regions = nn.Sequential(depthwise(padding=1), Conv(channels, channels))
        self.branches = nn.ModuleList(depthwise(padding=d, dilation=d) for d in (1, 3, 5))
        self.norm = nn.BatchNorm2d(3 * channels)
        self.mix = nn.Conv2d(3 * channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        regions = self.regions(x)
        return x + self.mix(self.norm(torch.cat([branch(regions) for branch in self.branches], 1)))


class GhostConv(nn.Module):
    """Derives half of its channels from the other half, depth-wise (Han et al. 2020)."""

    def __init__(self, channels_in: int, channels_out: int, kernel: int) -> None:
        super().__init__()
        half_channels = channels_out // 2
        self.primary, self.cheap = (
            Conv(channels_in, half_channels, kernel),
            Conv(half_channels, half_channels, 5, groups=half_channels),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.primary(x)
        return torch.cat([x, self.cheap(x)], 1)


class C2f(nn.Module):
    """A cross-stage partial block with `depth` units from `create_unit`."""

    def __init__(
        self, channels_in: int, channels_out: int, create_unit: UnitFactory, depth: int = 1
    ) -> None:
        super().__init__()
        half_channels = channels_out // 2
        self.split = Conv(channels_in, channels_out)
        self.units = nn.ModuleList(create_unit(half_channels) for _ in range(depth))
        self.merge = Conv((2 + depth) * half_channels, channels_out)

    def forward(self, x: Tensor) -> Tensor:
        parts = list(self.split(x).chunk(2, 1))
        for layer in self.units:
            parts.append(layer(parts[-1]))
        return self.merge(torch.cat(parts, 1))
