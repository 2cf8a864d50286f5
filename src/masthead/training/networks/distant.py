"""The network for distant craft, small enough to search the horizon band at full resolution."""

from torch import Tensor, nn

from masthead.training.networks.blocks import ConvNorm, PatchEmbedding, upsample_nearest
from masthead.training.networks.head import CellPredictions, Head, decode_cells


def _build_downsampling_stage(channels_in: int, channels: int) -> nn.Sequential:
    return nn.Sequential(ConvNorm(channels_in, channels, 3, 2), ConvNorm(channels, channels, 3))


class DistantNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(PatchEmbedding(32), _build_downsampling_stage(32, 32))
        # The coarse maps distinguish water from land, and a boat from part of a ship.
        self.middle, self.coarse = (
            _build_downsampling_stage(32, 48),
            _build_downsampling_stage(48, 64),
        )
        self.narrow = nn.ModuleList([ConvNorm(48, 32), ConvNorm(64, 48)])
        # Each map position predicts 2 x 2 cells, because moored boats lie closer than 8 px.
        tower = nn.Sequential(ConvNorm(32, 32, 3), ConvNorm(32, 64))
        self.heads = nn.ModuleList([Head(64, 1, tower, split=2)])

    def forward(self, images: Tensor) -> CellPredictions:
        fine = self.fine(images)
        middle = self.middle(fine)
        middle = middle + upsample_nearest(self.narrow[1](self.coarse(middle)))
        return decode_cells(self.heads, [fine + upsample_nearest(self.narrow[0](middle))], [4])
