"""The training task for YOLOv8n and the papers' variants of it."""

from collections.abc import Set
from pathlib import Path

from masthead.inference.metadata import ModelMetadata
from masthead.training.networks.deformable import OFFSET_LEARNING_RATE_FACTOR
from masthead.training.networks.yolo import PAPER_OPTIONS, YoloOptions
from masthead.training.tasks.base import FINE_TUNING_FACTOR
from masthead.training.tasks.boxes import BoxTask
from masthead.training.weights import load_shared_layers


class YoloTask(BoxTask):
    """Starting from another variant loads the layers that both have."""

    other_start_networks = tuple(PAPER_OPTIONS)
    _new_keys: Set[str] = frozenset()

    def load_start_weights(self, path: Path, start_metadata: ModelMetadata) -> None:
        if YoloOptions(**start_metadata.options) == YoloOptions(**self.metadata.options):
            super().load_start_weights(path, start_metadata)
            return
        self._new_keys = load_shared_layers(
            self.network, path, stored_classes=start_metadata.classes, classes=self.metadata.classes
        )

    def get_learning_rate(self, parameter_name: str) -> float:
        """Return the recipe's rate, which is not reduced for a layer that --start lacks."""
        factor = OFFSET_LEARNING_RATE_FACTOR if ".side." in parameter_name else 1
        if parameter_name in self._new_keys:
            factor /= FINE_TUNING_FACTOR
        return self.recipe.learning_rate * factor
