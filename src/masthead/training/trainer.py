"""The Lightning trainer that all tasks use."""

import io
import math
import pickle
import time
from pathlib import Path
from typing import Any

import lightning
import numpy as np
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.plugins import TorchCheckpointIO
from lightning.pytorch.utilities import rank_zero_only
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from safetensors.torch import save
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from masthead.errors import InputError
from masthead.file_io import write_atomic
from masthead.training.loss_curves import LOSS_LOG_NAME, plot_losses
from masthead.training.networks.blocks import QuantizableConv
from masthead.training.optimization import GradientAccumulator, create_weight_average
from masthead.training.tasks.base import TrainingTask, Validator

CHECKPOINT_NAME = "checkpoint.ckpt"
MAX_VALIDATION_COUNT = 20


class _BatchDataset(Dataset[Any]):
    """Batches that depend only on `seed` and their index, so that resuming is reproducible."""

    def __init__(
        self, task: TrainingTask, seed: int, batch_indices: range, first_full_frame_index: int
    ) -> None:
        self.task, self.seed, self.batch_indices = task, seed, batch_indices
        self.first_full_frame_index = first_full_frame_index

    def __len__(self) -> int:
        return len(self.batch_indices)

    def __getitem__(self, index: int) -> Any:
        batch_index = self.batch_indices[index]
        rng = np.random.default_rng([self.seed, batch_index])
        is_full_frame = batch_index >= self.first_full_frame_index
        return (
            self.task.sample_full_frame_batch(rng) if is_full_frame else self.task.sample_batch(rng)
        )


class TrainingModule(lightning.LightningModule):
    """Adapts a `TrainingTask` to Lightning. One Lightning epoch is one checkpoint interval.

    The attribute name `network` is the prefix of the state keys in stored checkpoints.
    """

    def __init__(
        self,
        task: TrainingTask,
        step_count: int,
        seed: int,
        worker_count: int,
        device_count: int = 1,
        validate: Validator | None = None,
    ) -> None:
        super().__init__()
        self.task, self.step_count = task, step_count
        self.seed, self.worker_count = seed, worker_count
        self.network = task.network.train()
        self.to(memory_format=torch.channels_last)
        self.started_s = time.monotonic()
        self._device_count, self._validate = device_count, validate
        recipe, self._device_image_count = task.recipe, math.ceil(task.image_count / device_count)
        self._step_example_count = recipe.batch_size * device_count
        self._steps_per_update = max(1, round(recipe.nominal_batch_size / self._step_example_count))
        self._accumulator = GradientAccumulator()
        # A list, so that the average is not a submodule and stays out of the state keys.
        self._averages = [create_weight_average(self.network)] if recipe.averages_weights else []

    def get_result(self) -> nn.Module:
        """Return the network to save or score: the weight average, if the recipe has one."""
        return self._averages[0].module if self._averages else self.network

    def on_fit_start(self) -> None:
        for average in self._averages:
            average.to(self.device)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["training_s"] = time.monotonic() - self.started_s
        checkpoint["averages"] = [average.state_dict() for average in self._averages]

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.started_s -= checkpoint["training_s"]
        # If the checkpoint has none, the average starts at the next update.
        for average, state in zip(self._averages, checkpoint.get("averages", ()), strict=False):
            average.load_state_dict(state)

    def train_dataloader(self) -> DataLoader[Any]:
        end_step = min(self.global_step + get_checkpoint_interval(), self.step_count)
        full_frame_step = self.step_count - self.task.recipe.count_full_frame_steps(
            self._device_image_count
        )
        start, end, first_full_frame = (
            step * self._device_count for step in (self.global_step, end_step, full_frame_step)
        )
        batches = _BatchDataset(self.task, self.seed, range(start, end), first_full_frame)
        return DataLoader(batches, None, num_workers=self.worker_count, pin_memory=self.on_gpu)

    def training_step(self, batch: Any) -> Tensor:
        if self.global_step >= (1 - self.task.recipe.int8_fraction) * self.step_count:
            for module in self.network.modules():
                if isinstance(module, QuantizableConv):
                    module.simulates_int8 = True
        losses = self.task.compute_losses(batch)
        if (self.global_step + 1) % self.trainer.log_every_n_steps == 0:  # type: ignore[attr-defined]
            self.log_dict(losses, prog_bar=True, batch_size=1)
            percent = 100 * (self.global_step + 1) / self.step_count
            self.log("done %", percent, prog_bar=True, logger=False, batch_size=1)
        # YOLOv8's learning rate assumes a loss that is summed over all devices' examples.
        scale = self._step_example_count if self.task.recipe.use_sgd else 1
        return torch.stack(list(losses.values())).sum() * scale

    def on_train_batch_end(self, *_: Any) -> None:
        step = self.global_step
        if self._is_update_step(step):
            for average in self._averages:
                average.update_parameters(self.network)
        if self._validate and self.trainer.is_global_zero:
            steps_per_epoch = self.task.recipe.count_epoch_steps(self._device_image_count)
            epoch_interval = math.ceil(self.step_count / steps_per_epoch / MAX_VALIDATION_COUNT)
            if step % (epoch_interval * steps_per_epoch) == 0 or step == self.step_count:
                started_s = time.monotonic()
                self._validate(self.get_result(), step / steps_per_epoch)
                self.started_s += time.monotonic() - started_s

    def _is_update_step(self, step: int) -> bool:
        """Return whether the weights change in `step`, counted from 1.

        They change before every checkpoint, which stores no gradients.
        """
        interval_step = step % get_checkpoint_interval()
        return interval_step % self._steps_per_update == 0 or step == self.step_count

    def configure_optimizers(self) -> OptimizerLRScheduler:
        recipe = self.task.recipe
        weight_decay = recipe.weight_decay
        if recipe.nominal_batch_size:
            example_count = self._steps_per_update * self._step_example_count
            weight_decay *= example_count / recipe.nominal_batch_size
        parameters_by_settings: dict[tuple[float, float], list[Tensor]] = {}
        for name, parameter in self.network.named_parameters():
            decay = weight_decay if parameter.ndim > 1 else 0.0
            settings = self.task.get_learning_rate(name), decay
            parameters_by_settings.setdefault(settings, []).append(parameter)
        groups = [
            {"params": parameters, "lr": lr, "weight_decay": decay}
            for (lr, decay), parameters in parameters_by_settings.items()
        ]
        optimizer = (
            torch.optim.SGD(groups, momentum=0.937, nesterov=True)
            if recipe.use_sgd
            else torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
        )
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, self._compute_learning_rate_factor)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        is_update = self._is_update_step(self.global_step + 1)
        self._accumulator.accumulate(self.network.parameters(), release=is_update)
        # Lightning's gradient clipping does not support fused optimizers.
        max_norm = 10.0 if self.task.recipe.use_sgd else 5.0
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), max_norm, foreach=True)

    def _compute_learning_rate_factor(self, step: int) -> float:
        """Return the schedule at `step`: warm-up, then linear (SGD) or cosine decay to 0.01."""
        warmup = min(1.0, (step + 1) / min(200, self.step_count / 10))
        progress = step / self.step_count
        decay = 1 - progress if self.task.recipe.use_sgd else (1 + math.cos(math.pi * progress)) / 2
        return warmup * (0.01 + 0.99 * decay)


class _AtomicCheckpointIO(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: Any, path: Any, storage_options: Any = None) -> None:
        """Write atomically. Lightning's default copies over the last good checkpoint."""
        torch.save(checkpoint, data := io.BytesIO())
        write_atomic(Path(path), data.getvalue())

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        """Return the checkpoint at `path`, refusing any pickle that could execute code."""
        data = io.BytesIO(Path(path).read_bytes())
        try:
            return torch.load(data, "cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError, ValueError, LookupError) as error:
            cause = "damaged, or holds more than tensors and numbers; remove it to start again"
            raise InputError(path, cause) from error


def get_checkpoint_interval() -> int:
    """Return the number of steps between checkpoints, which is larger on a GPU."""
    return 1000 if torch.cuda.is_available() else 250


def _has_bf16() -> bool:
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


def is_main_process() -> bool:
    """Return whether this is rank 0. In a distributed run every rank executes the command."""
    return getattr(rank_zero_only, "rank", 0) == 0


def seed_weights(seed: int) -> None:
    """Seed PyTorch's global generator, which initializes the weights."""
    torch.manual_seed(seed)


def train_task(
    task: TrainingTask,
    run_directory: Path,
    *,
    step_count: int | None = None,
    seed: int = 0,
    worker_count: int = 0,
    device_count: int = 1,
    validate: Validator | None = None,
) -> Path:
    """Train `task`, resuming from the checkpoint in `run_directory` if there is one.

    Return the path of the weights. `step_count` defaults to the length of the task's recipe.
    `validate` is called after evenly spaced epochs, at most `MAX_VALIDATION_COUNT` times.
    """
    step_count = step_count or task.recipe.count_steps(math.ceil(task.image_count / device_count))
    checkpoint = run_directory / CHECKPOINT_NAME
    run_directory.mkdir(parents=True, exist_ok=True)
    trainer = lightning.Trainer(
        devices=device_count,
        max_steps=step_count,
        max_epochs=-1,  # resuming consumes an epoch, so only max_steps may end a run
        precision="bf16-mixed" if _has_bf16() else "32-true",
        reload_dataloaders_every_n_epochs=1,
        logger=CSVLogger(run_directory, name=LOSS_LOG_NAME, flush_logs_every_n_steps=10),
        callbacks=[ModelCheckpoint(run_directory, checkpoint.stem, enable_version_counter=False)],
        plugins=[_AtomicCheckpointIO()],
        enable_model_summary=False,
        log_every_n_steps=min(20, max(1, step_count // 50)),
    )
    module = TrainingModule(task, step_count, seed, worker_count, device_count, validate)
    trainer.fit(module, ckpt_path=checkpoint if checkpoint.exists() else None)
    weights_path = run_directory / f"{task.metadata.job}.safetensors"
    if trainer.is_global_zero:
        task.metadata.training_s = round(time.monotonic() - module.started_s, 1)
        task.metadata.save_sidecar(weights_path)
        state = {
            name: tensor.contiguous() for name, tensor in module.get_result().state_dict().items()
        }
        write_atomic(weights_path, save(state))  # this file marks the run as finished
        plot_losses(run_directory)
    return weights_path
