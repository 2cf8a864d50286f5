"""Inference graphs: each wraps a network with the post-processing that is exported with it."""

from typing import ClassVar

from torch import Tensor, nn

from masthead.training.networks.identifier import IdentifierLogits


class InferenceGraph(nn.Module):
    """The module that is exported to ONNX. `forward` returns one tensor per output name."""

    output_names: ClassVar[tuple[str, ...]]

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network


class BoxGraph(InferenceGraph):
    """Types stay logits, because only a few cells need their softmax."""

    output_names = ("boxes", "scores", "types")

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        cells = self.network(images)
        return cells.boxes, cells.presence.sigmoid(), cells.types


class VerifierGraph(InferenceGraph):
    output_names = ("scores", "offsets")

    def forward(self, crops: Tensor, fractions: Tensor) -> tuple[Tensor, ...]:
        logits, offsets = self.network(crops, fractions)
        return logits.sigmoid(), offsets


class ProposalGraph(InferenceGraph):
    output_names = ("logits",)

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        return (self.network(images),)


class LightGraph(InferenceGraph):
    output_names = ("scores", "drawn", "colors", "shapes")

    def forward(self, patches: Tensor, features: Tensor) -> tuple[Tensor, ...]:
        light, drawing, colors, shapes = self.network(patches, features)
        return light.sigmoid(), drawing.sigmoid(), colors.softmax(-1), shapes


class IdentifierGraph(InferenceGraph):
    output_names = IdentifierLogits._fields

    def forward(self, lights: Tensor, pairs: Tensor) -> tuple[Tensor, ...]:
        aboard, together, *categorical = self.network(lights, pairs)
        return aboard.sigmoid(), together.sigmoid(), *(logits.softmax(-1) for logits in categorical)
