"""MobileNetV4-Conv-S (Qin et al. 2024), as the backbone of the hull network."""

from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from masthead.training.networks.blocks import ConvNorm, InvertedBottleneck, PatchEmbedding

IMAGENET_WEIGHTS = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
CHANNELS = (64, 96, 128)
# For each block at strides 16 and 32: first kernel, middle kernel, full width and slim width.
_BLOCKS = (
    [(5, 5, 192, 96), *[(0, 3, 192, 80)] * 4, (3, 0, 384, 128)],
    [
        (3, 3, 576, 192),
        (5, 5, 512, 160),
        (0, 5, 512, 160),
        (0, 5, 384, 128),
        *[(0, 3, 512, 160)] * 2,
    ],
)


def _build_stage(stage_index: int, *, slim: bool) -> nn.Sequential:
    return nn.Sequential(
        *(
            InvertedBottleneck(
                CHANNELS[stage_index + (index > 0)],
                CHANNELS[stage_index + 1],
                first_kernel=first,
                middle_kernel=middle,
                hidden_channels=widths[slim],
                stride=1 if index else 2,
            )
            for index, (first, middle, *widths) in enumerate(_BLOCKS[stage_index])
        )
    )


class MobileNet(nn.Module):
    """Returns feature maps at strides 8, 16 and 32.

    With `slim` the stem is faster and the blocks are narrower, but the maps keep their shapes.
    """

    mean: Tensor
    gain: Tensor

    def __init__(self, *, slim: bool = False) -> None:
        super().__init__()
        self.slim = slim
        self.register_buffer("mean", torch.tensor([123.7, 116.3, 103.5]), persistent=False)
        self.register_buffer("gain", 1 / torch.tensor([58.4, 57.1, 57.4]), persistent=False)
        self.stem = (
            PatchEmbedding(32)
            if slim
            else nn.Sequential(ConvNorm(3, 32, 3, 2), ConvNorm(32, 32, 3, 2), ConvNorm(32, 32))
        )
        hidden_channels = 64 if slim else 96
        self.fine = nn.Sequential(
            ConvNorm(32, hidden_channels, 3, 2), ConvNorm(hidden_channels, CHANNELS[0])
        )
        self.middle, self.coarse = (_build_stage(stage_index, slim=slim) for stage_index in (0, 1))

    def list_blocks(self) -> list[InvertedBottleneck]:
        return [module for module in self.modules() if isinstance(module, InvertedBottleneck)]

    def load_imagenet_weights(self, path: Path) -> None:
        """Load timm's weights from `path`, matching layers by their order."""
        pretrained = load_file(path)
        layer_names = ("conv_stem", "bn1", "dw_start", "pw_exp", "dw_mid", "pw_proj")
        layers = {
            key.rpartition(".")[0] for key in pretrained if key.startswith(("blocks", *layer_names))
        }

        def get_sort_key(layer: str) -> tuple[object, ...]:
            parts = layer.split(".")
            layer_indices = [layer_names.index(part) for part in parts if part in layer_names[2:]]
            return parts[1:3], layer_indices, not parts[-1].startswith("conv")

        modules = [m for m in self.modules() if isinstance(m, nn.Conv2d | nn.BatchNorm2d)]
        for module, layer in zip(modules, sorted(layers, key=get_sort_key), strict=False):
            module.load_state_dict(
                {key: pretrained[f"{layer}.{key}"] for key in module.state_dict()}
            )

    def freeze_generic_layers(self) -> None:
        """Freeze the depth-wise convolutions and the ImageNet stem.

        They need no further training, and their gradients are the most expensive on a CPU.
        """
        for module in self.modules():
            if isinstance(module, nn.Conv2d) and module.groups > 1:
                module.requires_grad_(False)
        self.stem.requires_grad_(self.slim)  # the slim stem has no ImageNet weights

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if not next(self.stem.parameters()).requires_grad:
            self.stem.eval()
        return self

    def compute_fine_features(self, images: Tensor) -> Tensor:
        """Return the feature map at stride 8 for NHWC `images`."""
        if not self.slim:
            images = ((images.float() - self.mean) * self.gain).permute(0, 3, 1, 2)
        fine: Tensor = self.fine(self.stem(images))
        return fine

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.compute_fine_features(images)
        middle = self.middle(fine)
        return fine, middle, self.coarse(middle)
