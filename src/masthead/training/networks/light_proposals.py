"""The proposal network: predicts for each 2 x 2 pixel cell whether a light is centred there."""

from torch import Tensor, nn

from masthead.detection.light_proposals import SPLIT
from masthead.training.networks.blocks import ConvNorm, PatchEmbedding


class ProposalNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            PatchEmbedding(16), ConvNorm(16, 32, 3, 2), ConvNorm(32, 32, 3)
        )
        self.cells = nn.Conv2d(32, SPLIT**2, 1)
        self.cells.bias = nn.Parameter(self.cells.weight.new_full((SPLIT**2,), -7.0))

    def forward(self, images: Tensor) -> Tensor:
        """Return logits as (batch, row, column, cell), with cells in row-major order."""
        return self.cells(self.features(images)).permute(0, 2, 3, 1).float()
