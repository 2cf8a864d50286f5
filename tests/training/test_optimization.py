"""YOLOv8's nominal batch, weight average and final epochs, through the real trainer."""

import math
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file
from torch import nn

from masthead.inference.metadata import ModelMetadata
from masthead.training import trainer
from masthead.training.optimization import create_weight_average
from masthead.training.recipes import PAPER_RECIPES
from masthead.training.tasks.base import TrainingTask

pytestmark = pytest.mark.filterwarnings("ignore")


class RecordingTask(TrainingTask):
    """Has a constant gradient, logs each step, and raises after `batch_limit` batches."""

    image_count = 32

    def __init__(self, batch_limit=1000, **changes):
        self.recipe = replace(PAPER_RECIPES["aff-lightnet"], **{"epochs": 20} | changes)
        self.network, self.batch_limit = nn.Linear(1, 1, bias=False), batch_limit
        nn.init.zeros_(self.network.weight)
        self.metadata = ModelMetadata(job="lights", network="line", classes=[], inputs={})
        self.weights, self.full_frame_flags = [], []

    def sample_batch(self, rng):
        return torch.tensor(False)

    def sample_full_frame_batch(self, rng):
        return torch.tensor(True)

    def compute_losses(self, batch):
        if len(self.weights) == self.batch_limit:
            raise RuntimeError("power failure")
        self.weights.append(self.network.weight.item())
        self.full_frame_flags.append(batch.item())
        return {"error": -0.01 * self.network.weight.sum()}


@pytest.mark.parametrize(("batch_size", "steps_per_update"), [(16, 4), (32, 2), (64, 1)])
def test_weights_change_once_per_nominal_batch(tmp_path, batch_size, steps_per_update):
    task = RecordingTask(batch_size=batch_size, steps=8)
    trainer.train_task(task, tmp_path)
    assert len(set(task.weights)) == 8 // steps_per_update
    # The gradient is summed over 64 examples, and Nesterov's first step is 1 + momentum times it.
    learning_rate = 0.01 * (0.01 + 0.99 * (1 - (steps_per_update - 1) / 8))
    assert task.weights[steps_per_update] == pytest.approx(learning_rate * 1.937 * 0.64)


def test_weight_decay_scales_with_the_examples_in_an_update():
    module = trainer.TrainingModule(RecordingTask(batch_size=24), 8, 0, 0)
    (group,) = module.configure_optimizers()["optimizer"].param_groups
    assert group["weight_decay"] == pytest.approx(5e-4 * 3 * 24 / 64)


@pytest.mark.parametrize(("epochs", "full_frame_step_count"), [(50, 20), (8, 4)])
def test_final_epochs_have_no_mosaics(tmp_path, epochs, full_frame_step_count):
    trainer.train_task(task := RecordingTask(epochs=epochs), tmp_path)
    assert (
        task.full_frame_flags
        == [False] * (2 * epochs - full_frame_step_count) + [True] * full_frame_step_count
    )


def test_average_decay_ramps_up_and_integer_buffers_are_copied():
    network = nn.BatchNorm1d(1)
    average = create_weight_average(network)
    average.update_parameters(network)
    average.n_averaged.fill_(2000)
    network.running_mean += 1
    network.num_batches_tracked += 7
    average.update_parameters(network)
    assert average.module.running_mean.item() == pytest.approx(1 - 0.9999 * (1 - 1 / math.e))
    assert average.module.num_batches_tracked == 7


@pytest.mark.parametrize("has_average", [True, False], ids=["current", "released"])
def test_saved_weights_are_the_average_and_resume_exactly(tmp_path, monkeypatch, has_average):
    monkeypatch.setattr(trainer, "get_checkpoint_interval", lambda: 10)
    task = RecordingTask()
    expected = load_file(trainer.train_task(task, tmp_path / "uninterrupted"))["weight"].item()
    assert task.weights[-1] < expected < task.network.weight.item()
    with pytest.raises(RuntimeError, match="power failure"):
        trainer.train_task(RecordingTask(batch_limit=35), tmp_path)
    if not has_average:
        checkpoint = torch.load(tmp_path / trainer.CHECKPOINT_NAME)
        del checkpoint["averages"]
        torch.save(checkpoint, tmp_path / trainer.CHECKPOINT_NAME)
    actual = load_file(trainer.train_task(RecordingTask(batch_limit=10), tmp_path))["weight"].item()
    assert actual == pytest.approx(expected, rel=0 if has_average else 1e-3, abs=0)


def test_validation_follows_evenly_spaced_epochs_and_the_last(tmp_path):
    weights_by_epoch = {}

    def record_weight(network, epoch):
        weights_by_epoch[epoch] = network.weight.item()

    path = trainer.train_task(RecordingTask(epochs=25), tmp_path, validate=record_weight)
    assert list(weights_by_epoch) == [*range(2, 25, 2), 25]
    assert weights_by_epoch[25] == load_file(path)["weight"].item()  # the average
