"""The base of the tasks whose network has the MobileNet backbone."""

from pathlib import Path

from huggingface_hub import hf_hub_download

from masthead.datasets.provenance import get_data_source
from masthead.training.networks.hull import HullNet
from masthead.training.networks.mobilenet import IMAGENET_WEIGHTS
from masthead.training.networks.verifier import VerifierNet
from masthead.training.tasks.base import TrainingTask


class MobileNetTask(TrainingTask):
    """Starts from ImageNet weights, and trains them more slowly than the other layers."""

    network: HullNet | VerifierNet

    def initialize_weights(self) -> None:
        # A few thousand ship images cannot replace pretraining on a million general ones.
        path = hf_hub_download(IMAGENET_WEIGHTS, "model.safetensors")
        self.network.backbone.load_imagenet_weights(Path(path))
        self.metadata.data.append(get_data_source("imagenet"))
        self.network.backbone.freeze_generic_layers()

    def start_from_weights(self, path: Path) -> None:
        super().start_from_weights(path)
        self.network.backbone.freeze_generic_layers()

    def get_learning_rate(self, parameter_name: str) -> float:
        factor = 0.25 if parameter_name.startswith("backbone") else 1
        return self.recipe.learning_rate * factor
