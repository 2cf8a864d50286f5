"""Layers that several networks share."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

Activation = Callable[..., nn.Module]


class QuantizableConv(nn.Conv2d):
    """A convolution that, while `simulates_int8` is set, rounds as the exported int8 model does.

    Gradients pass through the rounding unchanged (the straight-through estimator).
    """

    simulates_int8 = False

    def forward(self, x: Tensor) -> Tensor:
        if not self.simulates_int8:
            return super().forward(x)
        # The exporter gives depth-wise weights eight bits, and all others seven.
        max_level = 127 if self.groups > 1 else 63.5
        weight_step = self.weight.detach().abs().amax((1, 2, 3), keepdim=True) / max_level
        low, high = x.detach().aminmax()
        x, weight = _round_to_step(x, (high - low) / 255), _round_to_step(self.weight, weight_step)
        return self._conv_forward(x, weight, self.bias)


def _round_to_step(x: Tensor, step: Tensor) -> Tensor:
    step = step.clamp(min=1e-8)
    return x + ((x / step).round() * step - x).detach()


class FloatConv(QuantizableConv):
    """A convolution that stays in float32 on a CPU.

    The gradient of a strided depth-wise convolution is ten times slower there in bf16.
    """

    def forward(self, x: Tensor) -> Tensor:
        if x.is_cuda:
            return super().forward(x)
        with torch.autocast("cpu", enabled=False):
            return super().forward(x.float()).to(x.dtype)


class ConvNorm(nn.Sequential):
    """Convolution, batch norm and activation, which runtimes fuse into one operation."""

    def __init__(
        self,
        channels_in: int,
        channels_out: int,
        kernel: int = 1,
        stride: int = 1,
        *,
        groups: int = 1,
        activation: Activation = nn.ReLU,
    ) -> None:
        conv = FloatConv if groups > 1 and stride > 1 else QuantizableConv
        super().__init__(
            conv(channels_in, channels_out, kernel, stride, kernel // 2, groups=groups, bias=False),
            nn.BatchNorm2d(channels_out),
            # Only ReLU runs in place: other activations would copy their input for the backward
            # pass.
            activation(inplace=activation is nn.ReLU),
        )


class PatchEmbedding(nn.Sequential):
    """A 4 x 4 convolution at stride 4, applied directly to uint8 NHWC images.

    Four pixels of a row are read as 12 channels, which is three times as fast as 3 channels.
    """

    def __init__(self, channels: int) -> None:
        super().__init__(
            QuantizableConv(12, channels, (4, 1), (4, 1), bias=False),
            nn.BatchNorm2d(channels),
            nn.ReLU(inplace=True),
        )
        # Randomly initialized filters mostly measure brightness, so all but three get zero mean.
        weight = next(self.parameters()).data
        weight[3:] -= weight[3:].mean((1, 2), keepdim=True)

    def forward(self, input: Tensor) -> Tensor:
        batch, height, width, _ = input.shape
        rows = input.reshape(batch, height, width // 4, 12).float()
        return super().forward(rows.permute(0, 3, 1, 2))  # type: ignore[no-untyped-call]


class InvertedBottleneck(nn.Module):
    """MobileNetV4's block (Qin et al. 2024).

    A `first_kernel` or `middle_kernel` of 0 omits that depth-wise convolution.
    """

    def __init__(
        self,
        channels_in: int,
        channels_out: int,
        *,
        first_kernel: int,
        middle_kernel: int,
        hidden_channels: int,
        stride: int = 1,
    ) -> None:
        super().__init__()
        layers = []
        if first_kernel:
            layers.append(
                ConvNorm(
                    channels_in,
                    channels_in,
                    first_kernel,
                    groups=channels_in,
                    activation=nn.Identity,
                )
            )
        layers.append(ConvNorm(channels_in, hidden_channels))
        if middle_kernel:
            layers.append(
                ConvNorm(
                    hidden_channels, hidden_channels, middle_kernel, stride, groups=hidden_channels
                )
            )
        layers.append(ConvNorm(hidden_channels, channels_out, activation=nn.Identity))
        self.steps = nn.Sequential(*layers)
        self.residual = stride == 1 and channels_in == channels_out

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.steps(x)
        return x + y if self.residual else y


class PyramidPool(nn.Module):
    """SPPF, which enlarges the receptive field so that one cell covers a long ship."""

    def __init__(
        self, channels_in: int, channels_out: int, activation: Activation = nn.ReLU
    ) -> None:
        super().__init__()
        self.narrow = ConvNorm(channels_in, channels_in // 2, activation=activation)
        self.pool = nn.MaxPool2d(5, 1, 2)
        self.mix = ConvNorm(channels_in * 2, channels_out, activation=activation)

    def forward(self, x: Tensor) -> Tensor:
        maps = [self.narrow(x)]
        for _ in range(3):
            maps.append(self.pool(maps[-1]))
        mixed: Tensor = self.mix(torch.cat(maps, 1))
        return mixed


def upsample_nearest(x: Tensor, scale_factor: int = 2) -> Tensor:
    """Return `x` upsampled by `scale_factor`, in its own dtype."""
    # Autocast would interpolate in float32, which would promote every later sum too.
    with torch.autocast(x.device.type, enabled=False):
        return nn.functional.interpolate(x, scale_factor=scale_factor)
