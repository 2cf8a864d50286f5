"""Layers that combine feature maps with learned weights."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from masthead.training.networks.blocks import ConvNorm


class _PooledNorm(nn.BatchNorm2d):
    """Batch norm for globally pooled input.

    A batch of one has no variance there, so it uses the running statistics.
    """

    def forward(self, x: Tensor) -> Tensor:
        if len(x) > 1:
            return super().forward(x)
        return functional.batch_norm(x, self.running_mean, self.running_var, self.weight, self.bias)


class ChannelAttention(nn.Module):
    """MS-CAM (Dai et al. 2021): M(X) = sigmoid(L(X) + G(X))."""

    def __init__(self, channels: int, reduction: int) -> None:
        super().__init__()
        hidden_channels = channels // reduction
        self.local = nn.Sequential(
            ConvNorm(channels, hidden_channels),
            ConvNorm(hidden_channels, channels, activation=nn.Identity),
        )
        # The global branch G. The attribute name is a key in released weights.
        self.whole = nn.Sequential(
            nn.Conv2d(channels, hidden_channels, 1, bias=False),
            _PooledNorm(hidden_channels),
            nn.ReLU(),
            nn.Conv2d(hidden_channels, channels, 1, bias=False),
            _PooledNorm(channels),
        )

    def forward(self, x: Tensor) -> Tensor:
        return torch.sigmoid(self.local(x) + self.whole(x.mean((2, 3), keepdim=True)))


class IterativeFusion(nn.Module):
    """iAFF: U = M1(X + Y) X + (1 - M1(X + Y)) Y, then Z = M2(U) X + (1 - M2(U)) Y."""

    def __init__(self, channels: int, reduction: int = 2) -> None:
        super().__init__()
        self.rounds = nn.ModuleList(ChannelAttention(channels, reduction) for _ in range(2))

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        fused, difference = x + y, x - y
        for attention in self.rounds:
            fused = y + attention(fused) * difference
        return fused


class WeightedSum(nn.Module):
    """BiFPN's node (Tan et al. 2020): O = sum(w I) / (1e-4 + sum(w)), with w = ReLU(a scalar)."""

    def __init__(self, input_count: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.ones(input_count))

    def scale_inputs(self, *inputs: Tensor) -> list[Tensor]:
        weights = self.weights.relu()
        weights = weights / (1e-4 + weights.sum())
        return [weights[index] * x for index, x in enumerate(inputs)]

    def forward(self, *inputs: Tensor) -> Tensor:
        first, *others = self.scale_inputs(*inputs)
        return sum(others, first)


class WeightedConcat(WeightedSum):
    """Concatenates inputs of any widths, scaled by BiFPN's weights."""

    def forward(self, *inputs: Tensor) -> Tensor:
        return torch.cat(self.scale_inputs(*inputs), 1)


class Concat(nn.Module):
    def forward(self, *inputs: Tensor) -> Tensor:
        return torch.cat(inputs, 1)
