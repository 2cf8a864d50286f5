"""The light network: classifies one proposal from patches at three scales."""

import torch
from torch import Tensor, nn

from masthead.detection.light_detections import COLORS
from masthead.detection.patches import FEATURE_COUNT
from masthead.training.networks.blocks import ConvNorm


def _build_dense_layer(features_in: int, features_out: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(features_in, features_out), nn.ReLU(inplace=True))


class LightNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        centre_tower = nn.Sequential(
            ConvNorm(3, 16, 3),
            ConvNorm(16, 32, 3, 2),
            ConvNorm(32, 32, 3),
            ConvNorm(32, 64, 3, 2),
            nn.Flatten(),
            _build_dense_layer(1024, 128),
        )
        context_towers = (
            nn.Sequential(
                ConvNorm(3, 32, 3, 2),
                ConvNorm(32, 32, 3, 2),
                ConvNorm(32, 32, 3),
                nn.Flatten(),
                _build_dense_layer(512, 64),
            )
            for _ in range(2)
        )
        self.towers = nn.ModuleList([centre_tower, *context_towers])
        # The attribute name is a key in released weights.
        self.facts = _build_dense_layer(FEATURE_COUNT, 32)
        self.trunk = nn.Sequential(_build_dense_layer(288, 192), _build_dense_layer(192, 128))
        self.heads = nn.ModuleList(nn.Linear(128, size) for size in (1, 1, len(COLORS), 3))

    def forward(self, patches: Tensor, features: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return the light, drawing and colour logits, and the shape regression.

        The shape is the x and y offsets and the log radius.
        """
        embeddings = [
            tower(patches[:, index].permute(0, 3, 1, 2).float() / 64)
            for index, tower in enumerate(self.towers)
        ]
        embeddings[1:] = (
            nn.functional.dropout(embedding, 0.15, self.training) for embedding in embeddings[1:]
        )
        x = self.trunk(torch.cat([*embeddings, self.facts(features * 4 - 2)], 1))
        light, drawn, colors, shapes = (head(x).float() for head in self.heads)
        return light[:, 0], drawn[:, 0], colors, shapes
