"""The interface between the trainer and a network's data and losses."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from numpy.random import Generator
from torch import Tensor, nn

from masthead.datasets.detection_dataset import DetectionDataset
from masthead.errors import InputError
from masthead.inference.metadata import ModelMetadata
from masthead.training.recipes import Recipe
from masthead.training.run_config import RunConfig
from masthead.training.weights import load_weights

FINE_TUNING_FACTOR = 1 / 3  # of the learning rate

type Validator = Callable[[nn.Module, float], None]  # takes the network and the epoch


@dataclass(frozen=True, kw_only=True)
class TaskContext:
    """The input to a task's constructor: `config`, and what was resolved and read from it."""

    config: RunConfig
    network_name: str
    create_network: Callable[[ModelMetadata], nn.Module]
    options: dict[str, Any] = field(default_factory=dict)
    datasets: Sequence[DetectionDataset] = ()
    shore_groups: Sequence[Sequence[Path]] = ()  # the images of each --shore

    @property
    def shore_paths(self) -> list[Path]:
        return [path for group in self.shore_groups for path in group]


class TrainingTask(ABC):
    """A network with its metadata, hyperparameters, batches and losses."""

    network: nn.Module
    metadata: ModelMetadata
    recipe: Recipe
    image_count = 0  # per epoch; 0 for a task without epochs
    other_start_networks: tuple[str, ...] = ()  # other networks whose weights it can start from

    def _build_network(self, context: TaskContext, **metadata_fields: Any) -> None:
        """Set `metadata` from `context` and `metadata_fields`, and `network` from `metadata`."""
        self.metadata = ModelMetadata(
            job=context.config.job,
            network=context.network_name,
            options=context.options,
            **metadata_fields,
        )
        self.network = context.create_network(self.metadata)

    def initialize_weights(self) -> None:  # noqa: B027
        """Set the initial weights of a run without --start. By default they stay random."""

    def start_from_weights(self, path: Path) -> None:
        """Fine-tune the weights at `path`, inheriting their commands and data sources.

        The learning rate is reduced. Raise `InputError` if the weights are incompatible.
        """
        start = ModelMetadata.read_sidecar(path)
        if start.network not in (self.metadata.network, *self.other_start_networks):
            raise InputError(path, f"these weights are for the network '{start.network}'")
        self.load_start_weights(path, start)
        self.recipe = replace(
            self.recipe, learning_rate=self.recipe.learning_rate * FINE_TUNING_FACTOR
        )
        self.metadata.commands = start.commands
        self.metadata.data += [source for source in start.data if source not in self.metadata.data]

    def load_start_weights(self, path: Path, start_metadata: ModelMetadata) -> None:
        """Load the weights at `path`, which `start_metadata` describes, into `network`."""
        load_weights(self.network, path)

    def get_learning_rate(self, parameter_name: str) -> float:
        return self.recipe.learning_rate

    def create_validator(self, run_directory: Path) -> Validator | None:
        """Return the function that records a curve in `run_directory` in every run, if any."""
        return None

    @abstractmethod
    def sample_batch(self, rng: Generator) -> Any:
        """Return a batch of tensors that depends only on `rng`."""

    def sample_full_frame_batch(self, rng: Generator) -> Any:
        """Like `sample_batch`, for the recipe's `full_frame_epochs`."""
        return self.sample_batch(rng)

    @abstractmethod
    def compute_losses(self, batch: Any) -> dict[str, Tensor]:
        """Return the loss terms for `batch` by name. The trainer minimizes their sum."""
