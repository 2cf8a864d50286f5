"""The verifier: MobileNetV4-Conv-S on the crop around one hull candidate."""

import torch
from torch import Tensor, nn

from masthead.detection.verifier import CROP_PX
from masthead.training.networks.blocks import ConvNorm
from masthead.training.networks.mobilenet import CHANNELS, MobileNet

_TOWER_CHANNELS = (8, 32, 128)
_OFFSET_SCALE = 0.1  # of the crop's side, for an output of 1


class VerifierNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = MobileNet()
        # The maps are flattened, not pooled, because an edge's offset depends on position.
        self.towers = nn.ModuleList(
            nn.Sequential(ConvNorm(channels_in, channels), nn.Flatten())
            for channels_in, channels in zip(CHANNELS, _TOWER_CHANNELS, strict=True)
        )
        feature_count = sum(
            channels * (CROP_PX // stride) ** 2
            for channels, stride in zip(_TOWER_CHANNELS, (8, 16, 32), strict=True)
        )
        self.image_layer = nn.Sequential(nn.Dropout(0.2), nn.Linear(feature_count, 96))
        self.fraction_layer = nn.Linear(2, 96)
        self.head = nn.Sequential(nn.ReLU(), nn.Linear(96, 96), nn.ReLU(), nn.Linear(96, 5))

    def forward(self, crops: Tensor, fractions: Tensor) -> tuple[Tensor, Tensor]:
        """Return each candidate's logit, and its edges' offsets as fractions of the crop's side.

        `fractions` is each box's width and height, as fractions of its crop's.
        """
        maps = self.backbone(crops)
        features = torch.cat([tower(x) for tower, x in zip(self.towers, maps, strict=True)], 1)
        hidden = self.image_layer(features) + self.fraction_layer(fractions * 6 - 3)
        outputs = self.head(hidden).float()
        return outputs[:, 0], _OFFSET_SCALE * outputs[:, 1:]
