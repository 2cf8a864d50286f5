"""`masthead train` and `masthead export`, which need the extra `train`."""

import logging
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from masthead.cli.options import Seed, Shores, print_metrics
from masthead.inference import Job

_LIBRARY_LOGGERS = (
    "lightning",
    "lightning.fabric",
    "lightning.pytorch",
    "onnx_ir",
    "onnxscript",
    "torch",
    "torch.onnx",
)

Data = Annotated[
    list[Path] | None,
    typer.Option(
        help="A YOLO, Pascal VOC or COCO dataset, or a directory of such datasets. Repeatable."
    ),
]
Scenes = Annotated[int | None, typer.Option(min=1, help="How many scenes to simulate.")]
Epochs = Annotated[int | None, typer.Option(min=1, help="Passes over the labelled images.")]
Batch = Annotated[int | None, typer.Option(min=1, help="Examples per step and device.")]
Frame = Annotated[
    str | None,
    typer.Option(metavar="WxH", show_default="640x384", help="The size of a training image."),
]
Devices = Annotated[int, typer.Option(min=1, help="GPUs, or processes, that share the run.")]
Workers = Annotated[int, typer.Option(min=0, help="Processes that generate batches; for a GPU.")]


def suppress_library_logs() -> None:
    """Suppress the training libraries' warnings and info logs, which no user can act on.

    Masthead's own loggers are not affected.
    """
    warnings.filterwarnings("ignore", module="lightning|torch|copyreg")
    # torch and Lightning set their log levels on import, so import them first.
    import masthead.training.trainer  # noqa: F401

    for name in _LIBRARY_LOGGERS:
        logging.getLogger(name).setLevel(logging.ERROR)


def _suppress_nncf_logs() -> None:
    """Restrict the quantizer's log to errors. Only int8 export pays for its slow import."""
    from masthead.inference.backend import disable_telemetry

    disable_telemetry()
    import nncf

    nncf.set_log_level(logging.ERROR)


def train_model(
    job: Annotated[Job, typer.Argument(help="What the network is for.")],
    data: Data = None,
    shores: Shores = None,
    out: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="The run's directory; runs/NAME by default."),
    ] = None,
    network: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="slim, yolov8n, aff-lightnet, improved-yolov8 or vaa-vtd."
        ),
    ] = None,
    switches: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A paper's switch, as in dcn=false."),
    ] = None,
    recipe: Annotated[
        str | None, typer.Option(metavar="NAME", help="A paper's: aff-lightnet or ship-lights.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(
            metavar="WEIGHTS", help="A shipped model's name, a .safetensors file, or 'random'."
        ),
    ] = None,
    epochs: Epochs = None,
    steps: Annotated[int | None, typer.Option(min=1, help="By default, a full run's.")] = None,
    batch: Batch = None,
    frame: Frame = None,
    scenes: Scenes = None,
    light_model: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="The light model to train the identifier on."),
    ] = None,
    keep_colors: Annotated[
        bool, typer.Option("--keep-colors", help="Never mirror or recolour an image.")
    ] = False,
    devices: Devices = 1,
    seed: Seed = 0,
    workers: Workers = 0,
) -> None:
    """Train a network. Give the same command again to resume an interrupted run."""
    suppress_library_logs()
    from masthead.training.run_config import RunConfig, RunConfigError
    from masthead.training.runner import run_training

    config = RunConfig(
        job=job,
        network=network,
        set=dict(map(_parse_switch, switches or ())),
        recipe=recipe,
        data=tuple(data or ()),
        shore=tuple(shores or ()),
        start=start,
        epochs=epochs,
        steps=steps,
        batch=batch,
        frame=frame,
        scenes=scenes,
        light_model=light_model,
        keep_colors=keep_colors,
        devices=devices,
        seed=seed,
    )
    try:
        weights_path = run_training(config, out or Path("runs", network or job), workers)
    except RunConfigError as error:
        raise typer.BadParameter(str(error)) from error
    print(f"The weights are in {weights_path}. 'masthead export' makes them ready for 'watch'.")


def _parse_switch(text: str) -> tuple[str, Any]:
    """Return the key and the YAML-parsed value of `text`, which has the form KEY=VALUE."""
    import yaml

    key, _, value = text.partition("=")
    try:
        return key, yaml.safe_load(value)
    except yaml.YAMLError as error:
        raise typer.BadParameter(f"cannot read {value!r}", param_hint="--set") from error


def export_weights(
    weights: Annotated[str, typer.Argument(help="A .safetensors file, or a shipped model's name.")],
    out: Annotated[Path, typer.Option(dir_okay=False, help="The .onnx file to write.")],
    data: Data = None,
    scenes: Scenes = None,
    as_float: Annotated[bool, typer.Option("--float", help="Keep float32.")] = False,
) -> None:
    """Write weights as int8 ONNX, unless int8 costs more than one point of AP."""
    if out.suffix != ".onnx":
        raise typer.BadParameter("must end in .onnx", param_hint="--out")
    suppress_library_logs()
    from masthead.inference.metadata import ModelMetadata
    from masthead.training.export.exporter import export_model
    from masthead.training.registry import create_validation
    from masthead.training.weights import locate_weights

    weights_path = locate_weights(weights)
    if ModelMetadata.read_sidecar(weights_path).is_box_detector and not data:
        raise typer.BadParameter("the model is calibrated and measured on it", param_hint="--data")
    validation = create_validation(weights_path, data or (), scenes)
    if not as_float:
        _suppress_nncf_logs()
    metadata = export_model(weights_path, out, validation, int8=not as_float)
    print_metrics("float32", metadata.float_scores)
    if not as_float:
        print_metrics("int8", metadata.scores)
    print(f"Wrote {out}")
