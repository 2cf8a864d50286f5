"""The two-stage classifier as one inference graph that returns probabilities."""

import torch
from torch import Tensor

from masthead.training.export.graphs import InferenceGraph
from masthead.training.papers.vaa_vtd.networks import TwoStageNet


class TwoStageGraph(InferenceGraph):
    output_names = ("views", "classes", "outside")
    network: TwoStageNet

    def forward(self, inputs: Tensor) -> tuple[Tensor, ...]:
        network, indicators = self.network, inputs[:, :-1]
        *forward, astern = (head(indicators).softmax(-1) for head in network.types.values())
        return (
            network.view(indicators).softmax(-1),
            torch.stack([*forward, astern @ network.stern_shares], 1),
            network.outside(inputs).softmax(-1),
        )
