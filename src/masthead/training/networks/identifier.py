"""The identifier: message passing between all pairs of lights, then predictions for each light."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from masthead.classification.features import LIGHT_FEATURES, PAIR_FEATURES
from masthead.classification.results import ASPECT_BINS, LENGTHS, ROLES, STATUSES, VIEWS, WAYS


class IdentifierLogits(NamedTuple):
    """Logits for each scene and light. The field names are the ONNX output names.

    `views`, `lengths` and `ways` are conditional on the status, and have a row for each.
    """

    aboard: Tensor  # the light belongs to a vessel
    together: Tensor  # for each other light: both belong to the same vessel
    roles: Tensor
    statuses: Tensor
    aspects: Tensor
    views: Tensor
    lengths: Tensor
    ways: Tensor


class _MessagePassingLayer(nn.Module):
    def __init__(self, width: int, pair_width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.ends = nn.Linear(width, 2 * pair_width)
        self.pair = nn.Linear(pair_width, pair_width, bias=False)
        self.update = nn.Sequential(
            nn.Linear(width + 2 * pair_width, 2 * width),
            nn.ReLU(inplace=True),
            nn.Linear(2 * width, width),
        )

    def forward(self, lights: Tensor, pairs: Tensor, padding_mask: Tensor) -> tuple[Tensor, Tensor]:
        normalized = self.norm(lights)
        receiver, sender = self.ends(normalized).chunk(2, -1)
        messages = (self.pair(pairs) + receiver[:, :, None] + sender[:, None]).relu()
        if not self.training:
            messages = messages * padding_mask
        # The sum counts lights; the maximum detects a single light among many.
        aggregates = [normalized, messages.sum(2) / 4, messages.max(2).values]
        return lights + self.update(torch.cat(aggregates, -1)), pairs + messages


class IdentifierNet(nn.Module):
    def __init__(self, width: int = 96, pair_width: int = 48, layer_count: int = 4) -> None:
        super().__init__()
        self.lights = nn.Linear(LIGHT_FEATURES, width)
        self.pairs = nn.Sequential(nn.Linear(PAIR_FEATURES, pair_width), nn.ReLU())
        self.rounds = nn.ModuleList(
            _MessagePassingLayer(width, pair_width) for _ in range(layer_count)
        )
        self.norm = nn.LayerNorm(width)
        self.together = nn.Linear(pair_width, 1)
        sizes = [1, len(ROLES), len(STATUSES), ASPECT_BINS]
        sizes += [len(STATUSES) * len(options) for options in (VIEWS, LENGTHS, WAYS)]
        self.heads = nn.ModuleList(nn.Linear(width, size) for size in sizes)

    def forward(self, lights: Tensor, pairs: Tensor) -> IdentifierLogits:
        # At inference, rows of zeros pad the light count to one of a few fixed sizes.
        padding_mask = lights.abs().sum(-1).sign()[:, None, :, None]
        lights, pairs = self.lights(lights), self.pairs(pairs)
        for layer in self.rounds:
            lights, pairs = layer(lights, pairs, padding_mask)
        lights = self.norm(lights)
        aboard, roles, statuses, aspects, *details = (head(lights).float() for head in self.heads)
        together = self.together(pairs)[..., 0].float()
        by_status = (detail.unflatten(-1, (len(STATUSES), -1)) for detail in details)
        return IdentifierLogits(
            aboard[..., 0], together + together.mT, roles, statuses, aspects, *by_status
        )
