"""Executes a `RunConfig`: validates it, builds its task and trains."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
from pydantic import ValidationError

from masthead.datasets.detection_dataset import DetectionDataset
from masthead.datasets.formats import read_datasets
from masthead.errors import InputError, format_validation_error
from masthead.file_io import write_atomic
from masthead.inference.metadata import ModelMetadata
from masthead.sources.files import list_files
from masthead.training import trainer
from masthead.training.recipes import PAPER_RECIPES
from masthead.training.registry import NETWORKS
from masthead.training.run_config import RunConfig, RunConfigError
from masthead.training.tasks.base import TaskContext, TrainingTask
from masthead.training.validation_curves import record_scores
from masthead.training.weights import locate_weights


def run_training(
    config: RunConfig, run_directory: Path, worker_count: int = 0, *, records_curve: bool = False
) -> Path:
    """Start or resume the run in `run_directory`, and return the path of its weights.

    A finished run is not trained again. `worker_count` processes generate the batches. With
    `records_curve`, a box detector is scored on its `val` splits as it trains.
    """
    start_path = locate_weights(config.start) if config.start not in (None, "random") else None
    start_metadata = start_path and ModelMetadata.read_sidecar(start_path)
    network_name = config.network or (start_metadata.network if start_metadata else config.job)
    _validate_config(config, network_name)
    inherited_options = (
        start_metadata.options if start_metadata and start_metadata.network == network_name else {}
    )
    options = resolve_options(network_name, inherited_options, config.set)
    # Lazily, because a finished run is recognized without its data.
    load_datasets = cache(lambda: [d for path in config.data for d in read_datasets(path, "train")])
    _reserve_run_directory(run_directory, config, load_datasets)
    weights_path = run_directory / f"{config.job}.safetensors"
    if weights_path.exists():
        return weights_path
    cv2.setNumThreads(1)
    trainer.seed_weights(config.seed)
    task = _create_task(config, network_name, options, load_datasets())
    if start_path:
        task.start_from_weights(start_path)
    elif config.start is None:
        task.initialize_weights()
    task.metadata.commands.append(config.format_command())
    validate = task.create_validator(run_directory)
    if records_curve:
        val_datasets = [dataset for path in config.data for dataset in read_datasets(path, "val")]
        validate = partial(record_scores, run_directory, task.metadata, val_datasets)
    return trainer.train_task(
        task,
        run_directory,
        seed=config.seed,
        worker_count=worker_count,
        device_count=config.devices,
        validate=validate,
    )


def resolve_options(
    network_name: str, inherited: dict[str, Any], overrides: dict[str, Any]
) -> dict[str, Any]:
    """Return the network's default options, updated with `inherited` and then `overrides`."""
    defaults = NETWORKS[network_name].default_options
    if defaults is None:
        if overrides:
            names = ", ".join(name for name, spec in NETWORKS.items() if spec.default_options)
            raise RunConfigError(f"only {names} have switches to --set")
        return {}
    try:
        return defaults.model_validate(defaults.model_dump() | inherited | overrides).model_dump()
    except ValidationError as error:
        names = ", ".join(defaults.model_dump())
        message = f"--set: {format_validation_error(error)} (the switches are {names})"
        raise RunConfigError(message) from error


def _validate_config(config: RunConfig, network_name: str) -> None:
    """Raise `RunConfigError` if `config` is inconsistent or does not suit the network."""
    job_networks = [name for name, spec in NETWORKS.items() if config.job in spec.jobs]
    if network_name not in job_networks:
        raise RunConfigError(f"the networks for '{config.job}' are {', '.join(job_networks)}")
    spec, subject = NETWORKS[network_name], f"the network '{network_name}'"
    if spec.needs_labels and not config.data:
        raise RunConfigError(f"{subject} needs labelled images: give --data")
    if not spec.needs_labels and (config.epochs or config.recipe):
        raise RunConfigError(f"{subject} trains on simulated data: give --steps instead")
    if config.parse_frame_px() and not spec.accepts_frame:
        raise RunConfigError(f"{subject} has a fixed frame")
    if spec.example_start and not config.start:
        raise RunConfigError(
            f"{subject} is pruned from a trained network: give --start {spec.example_start}"
        )
    if config.epochs and config.steps:
        raise RunConfigError("give --epochs or --steps, not both")
    if config.recipe and config.recipe not in PAPER_RECIPES:
        raise RunConfigError(f"the recipes are {', '.join(PAPER_RECIPES)}")


def _reserve_run_directory(
    run_directory: Path, config: RunConfig, load_datasets: Callable[[], list[DetectionDataset]]
) -> None:
    """Write run.json. Raise `InputError` if another run has a checkpoint or weights there.

    A run whose --data has moved, as on another machine, is recognized by its labels' digest.
    """
    path, digest_path = run_directory / "run.json", run_directory / "labels.sha256"
    text = json.dumps({"job": config.job} | config.get_overrides(), default=str, indent=1) + "\n"
    stored_text = path.read_text("utf-8") if path.exists() else ""
    if stored_text == text:
        return
    digest = _compute_label_digest(load_datasets())
    if stored_text and digest_path.exists() and digest_path.read_text("utf-8") == digest:
        stored, current = (json.loads(item) | {"data": None} for item in (stored_text, text))
        if stored == current:
            return
    has_checkpoint = (run_directory / trainer.CHECKPOINT_NAME).exists()
    if has_checkpoint or any(run_directory.glob("*.safetensors")):
        cause = f"holds a run with other settings (see {path.name}); choose another --out"
        raise InputError(run_directory, cause)
    run_directory.mkdir(parents=True, exist_ok=True)
    write_atomic(digest_path, digest.encode())
    write_atomic(path, text.encode())


def _compute_label_digest(datasets: Sequence[DetectionDataset]) -> str:
    """Return the SHA-256 of the file names and labels in `datasets`."""
    images = [
        (image.path.name, image.labels, image.boxes.round(5).tolist())
        for dataset in datasets
        for image in dataset.images
    ]
    return hashlib.sha256(json.dumps(images).encode()).hexdigest()


def _create_task(
    config: RunConfig,
    network_name: str,
    options: dict[str, Any],
    datasets: list[DetectionDataset],
) -> TrainingTask:
    spec = NETWORKS[network_name]
    context = TaskContext(
        config=config,
        network_name=network_name,
        create_network=spec.create_network,
        options=options,
        datasets=datasets,
        shore_groups=[list(map(Path, list_files(path))) for path in config.shore],
    )
    task = spec.create_task(context)
    if config.batch:
        task.recipe = replace(task.recipe, batch_size=config.batch)
    if config.steps or config.epochs:
        task.recipe = replace(task.recipe, steps=config.steps or 0, epochs=config.epochs or 0)
    return task
