"""The detection head of every box detector."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

# Edge distances can be this negative, so that a box thinner than a cell need not hold its centre.
EDGE_OFFSET_CELLS = 0.6


class CellPredictions(NamedTuple):
    """The predictions of every grid cell, concatenated over the pyramid levels."""

    boxes: Tensor  # batch, cell, x1 y1 x2 y2
    presence: Tensor  # batch, cell; a logit
    types: Tensor  # batch, cell, type; logits
    edges: Tensor  # batch, cell, edge, bin
    centres: Tensor  # cell, x y
    strides: Tensor  # cell


class Head(nn.Module):
    """Predicts presence, box edges and type separately for each cell.

    With `bins` = 1 an edge is regressed; with more, it is the mean of a distribution (Li et al.
    2020). Without a `box_tower`, the edges use `tower` too. Each feature map position predicts
    `split` x `split` cells.
    """

    def __init__(
        self,
        channels: int,
        type_count: int,
        tower: nn.Module,
        box_tower: nn.Module | None = None,
        bins: int = 1,
        split: int = 1,
    ) -> None:
        super().__init__()
        self.tower, self.box_tower, self.split = tower, box_tower, split
        self.edges, self.presence, self.types = (
            nn.Conv2d(channels, size * split**2, 1) for size in (4 * bins, 1, type_count)
        )
        # Initial boxes are a few cells wide, and initial presence is near zero.
        edge_bias = torch.ones(4) if bins == 1 else -0.4 * torch.arange(bins).repeat(4)
        for layer, bias in ((self.edges, edge_bias), (self.presence, torch.tensor([-5.0]))):
            nn.init.normal_(layer.weight, std=0.01)
            layer.bias = nn.Parameter(bias.repeat(split**2))

    def forward(self, x: Tensor) -> list[Tensor]:
        shared = self.tower(x)
        box_features = self.box_tower(x) if self.box_tower else shared
        outputs = self.edges(box_features), self.presence(shared), self.types(shared)
        cell_count = x.shape[2] * x.shape[3] * self.split**2
        return [
            output.permute(0, 2, 3, 1).reshape(len(x), cell_count, -1).float() for output in outputs
        ]


def decode_cells(
    heads: nn.ModuleList, maps: Sequence[Tensor], strides_px: Sequence[int]
) -> CellPredictions:
    """Apply `heads` to `maps` and return the predictions, with boxes in pixels."""
    levels = [head(features) for head, features in zip(heads, maps, strict=True)]
    edges, presence, types = (torch.cat(parts, 1) for parts in zip(*levels, strict=True))
    split = heads[0].split
    assert isinstance(split, int)
    centres, strides = _build_grid([x.shape[2:] for x in maps], strides_px, split, edges.device)
    edges = edges.unflatten(-1, (4, -1))
    bins = edges.shape[-1]
    if bins == 1:
        distances = edges[..., 0].clamp(max=4.0).exp()
    else:
        distances = (edges.softmax(-1) * torch.arange(bins, device=edges.device)).sum(-1)
    distances = (distances - EDGE_OFFSET_CELLS) * strides[:, None]
    signs = 2 * (torch.arange(4, device=edges.device) // 2) - 1  # a literal would synchronize
    boxes = centres.repeat(1, 2) + distances * signs
    return CellPredictions(boxes, presence[..., 0], types, edges, centres, strides)


def _build_grid(
    sizes: Sequence[Sequence[int]], strides_px: Sequence[int], split: int, device: torch.device
) -> tuple[Tensor, Tensor]:
    """Return each cell's centre and stride in pixels, for feature maps of `sizes`."""
    centres, strides = [], []
    for (height, width), stride in zip(sizes, strides_px, strict=True):
        ys, xs = (
            ((torch.arange(size * split, device=device) + 0.5) * stride).view(size, split)
            for size in (height, width)
        )
        coordinates = torch.broadcast_tensors(xs[None, :, None, :], ys[:, None, :, None])
        centres.append(torch.stack(coordinates, -1).reshape(-1, 2))
        strides.append(torch.full_like(centres[-1][:, 0], stride))
    return torch.cat(centres), torch.cat(strides)
