"""The blocks of the slim-neck (Li et al. 2022), for AFF-LightNet's Table 6."""

import torch
from torch import Tensor, nn

from masthead.training.networks.blocks import Activation, ConvNorm
from masthead.training.networks.c2f import Conv


class GSConv(nn.Module):
    """Interleaves a convolution's channels with as many from a depth-wise convolution of them."""

    def __init__(
        self,
        channels_in: int,
        channels_out: int,
        kernel: int = 1,
        stride: int = 1,
        *,
        activation: Activation = nn.SiLU,
    ) -> None:
        super().__init__()
        half = channels_out // 2
        self.dense = ConvNorm(channels_in, half, kernel, stride, activation=activation)
        self.depthwise = ConvNorm(half, half, 5, groups=half, activation=activation)

    def forward(self, x: Tensor) -> Tensor:
        x = self.dense(x)
        return torch.stack([x, self.depthwise(x)], 2).flatten(1, 2)


class VoVGSCSP(nn.Module):
    """A cross-stage partial block around one residual pair of GSConv."""

    def __init__(self, channels_in: int, channels_out: int) -> None:
        super().__init__()
        half = channels_out // 2
        self.narrow, self.bypass = Conv(channels_in, half), Conv(channels_in, half)
        self.steps = nn.Sequential(
            GSConv(half, half), GSConv(half, half, 3, activation=nn.Identity)
        )
        self.shortcut = ConvNorm(half, half, activation=nn.Identity)
        self.merge = Conv(channels_out, channels_out)

    def forward(self, x: Tensor) -> Tensor:
        narrowed = self.narrow(x)
        main = self.steps(narrowed) + self.shortcut(narrowed)
        return self.merge(torch.cat([self.bypass(x), main], 1))
