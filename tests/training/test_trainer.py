"""Short runs of the real trainer."""

import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch import nn

from masthead import InputError, Lookout
from masthead.inference.metadata import ModelMetadata
from masthead.inference.registry import list_shipped_models
from masthead.training import trainer
from masthead.training.recipes import Recipe
from masthead.training.tasks.base import TrainingTask

pytestmark = pytest.mark.filterwarnings("ignore")


class DoublingTask(TrainingTask):
    """Fits y = 2x, and raises after `batch_limit` batches."""

    recipe = Recipe(0.2, 16, weight_decay=0)

    def __init__(self, batch_limit=1000):
        torch.manual_seed(0)
        self.network, self.batch_limit = nn.Linear(1, 1), batch_limit
        self.metadata = ModelMetadata(job="lights", network="line", classes=[], inputs={})

    def sample_batch(self, rng):
        self.batch_limit -= 1
        if self.batch_limit < 0:
            raise RuntimeError("power failure")
        return torch.from_numpy(rng.standard_normal((16, 1), np.float32))

    def compute_losses(self, batch):
        return {"error": (self.network(batch) - 2 * batch).square().mean()}


def test_resumed_run_matches_uninterrupted_run(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "get_checkpoint_interval", lambda: 20)
    uninterrupted = load_file(
        trainer.train_task(DoublingTask(), tmp_path / "uninterrupted", step_count=70)
    )
    with pytest.raises(RuntimeError, match="power failure"):
        trainer.train_task(DoublingTask(batch_limit=50), tmp_path / "interrupted", step_count=70)
    resumed = load_file(
        trainer.train_task(DoublingTask(batch_limit=30), tmp_path / "interrupted", step_count=70)
    )
    assert uninterrupted["weight"].item() == pytest.approx(2, abs=0.1)
    assert resumed == uninterrupted


def test_checkpoint_keeps_released_keys(tmp_path):
    trainer.train_task(DoublingTask(), tmp_path, step_count=1)
    checkpoint = torch.load(tmp_path / "checkpoint.ckpt", weights_only=True)
    assert set(checkpoint["state_dict"]) == {"network.weight", "network.bias"}
    assert checkpoint["training_s"] > 0


def test_full_disk_preserves_last_checkpoint(tmp_path, monkeypatch, limit_file_size):
    def make_large_task(batch_limit):
        task = DoublingTask(batch_limit)
        task.network.register_buffer("padding", torch.zeros(500_000))
        return task

    monkeypatch.setattr(trainer, "get_checkpoint_interval", lambda: 20)
    with pytest.raises(RuntimeError, match="power failure"):
        trainer.train_task(make_large_task(30), tmp_path, step_count=40)
    with pytest.raises(OSError, match=trainer.CHECKPOINT_NAME), limit_file_size(1_000_000):
        trainer.train_task(make_large_task(20), tmp_path, step_count=40)
    for log in tmp_path.glob("losses/*/metrics.csv"):
        log.write_text(log.read_text() + "0,1e-")
    assert (
        load_file(trainer.train_task(make_large_task(20), tmp_path, step_count=40))["weight"].item()
        > 1.5
    )


class FileCreatingPickle:
    """Creates the file `path` when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("zipped", [False, True])
def test_loading_models_and_checkpoints_executes_no_code(tmp_path, zipped):
    marker, checkpoint = tmp_path / "touched", tmp_path / trainer.CHECKPOINT_NAME
    with checkpoint.open("wb") as file:
        (torch.save if zipped else pickle.dump)({"state_dict": FileCreatingPickle(marker)}, file)
    with pytest.raises(InputError, match="more than tensors"):
        trainer.train_task(DoublingTask(), tmp_path, step_count=2)
    for suffix in (".safetensors", ".onnx", ".pt"):
        (model := tmp_path / f"a{suffix}").write_bytes(checkpoint.read_bytes())
        ModelMetadata.read_sidecar(list_shipped_models()["identifier"]).save_sidecar(model)
        with pytest.raises(InputError, match=model.name):
            Lookout(identifier=model)
    with pytest.raises(InputError, match="safetensors"):
        DoublingTask().load_start_weights(tmp_path / "a.safetensors", None)
    assert not marker.exists()
    if not zipped:  # confirm that the payload works when unpickled
        pickle.loads(checkpoint.read_bytes())
        assert marker.exists()


def test_import_does_not_query_cuda(monkeypatch):
    queries = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: queries.append(True))
    namespace = runpy.run_path(trainer.__file__)
    assert not queries
    assert namespace["get_checkpoint_interval"]() == 250
