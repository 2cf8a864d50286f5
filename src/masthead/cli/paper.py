"""`masthead paper`: one command for each of the two papers' tables."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from masthead.cli.options import Seed, Shores, list_image_paths
from masthead.cli.train import Batch, Devices, Epochs, Frame, Workers, suppress_library_logs

Out = Annotated[
    Path, typer.Option(file_okay=False, help="The directory for the runs, one per row.")
]
TrainOnly = Annotated[
    bool,
    typer.Option("--train-only", help="Leave the scoring to a later call, or another machine."),
]


def print_sizes() -> None:
    """Count the parameters and operations of AFF-LightNet's variants."""
    suppress_library_logs()
    from masthead.training.papers.sizes import format_size_table

    print(format_size_table())


def generate_light_datasets(
    out: Annotated[Path, typer.Option(file_okay=False, help="The directory for the two datasets.")],
    train: Annotated[int, typer.Option(min=1, help="Images to train on.")] = 7200,
    val: Annotated[int, typer.Option(min=1, help="Images to score on.")] = 720,
    shores: Shores = None,
    seed: Seed = 0,
) -> None:
    """Render images of the 36 classes, labelled once by light and once by vessel."""
    from masthead.training.papers.light_datasets import (
        LIGHT_DATASET,
        VESSEL_DATASET,
        write_light_datasets,
    )

    write_light_datasets(out, {"train": train, "val": val}, list_image_paths(shores), seed)
    print(f"The datasets are {out / LIGHT_DATASET} and {out / VESSEL_DATASET}")


def compare_variants(
    table: Annotated[
        Literal[
            "aff-1",
            "aff-2",
            "aff-4",
            "aff-5",
            "aff-6",
            "aff-7",
            "aff-8",
            "lights-10",
            "lights-11",
            "lights-12",
            "lights-hat",
        ],
        typer.Argument(help="The paper, and the number of its table."),
    ],
    data: Annotated[Path, typer.Option(help="A YOLO, Pascal VOC or COCO dataset.")],
    out: Out,
    epochs: Epochs = None,
    batch: Batch = None,
    frame: Frame = None,
    recipe: Annotated[
        Literal["aff-lightnet", "ship-lights"] | None, typer.Option(help="A paper's own.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(
            metavar="WEIGHTS", help="A trained yolov8n, for the layers that a row shares."
        ),
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="ROW", help="Just this row. Repeatable.")
    ] = None,
    train_only: TrainOnly = False,
    devices: Devices = 1,
    seed: Seed = 0,
    seeds: Annotated[
        int, typer.Option(min=1, help="Runs for each row, with seeds counted up from --seed.")
    ] = 1,
    workers: Workers = 0,
) -> None:
    """Train the rows of a table with the same settings, print it, and plot its validation curves.

    Give the same command again to resume.
    """
    suppress_library_logs()
    from masthead.training.papers import ablations
    from masthead.training.papers.curves import plot_curves
    from masthead.training.runner import run_training
    from masthead.training.trainer import is_main_process
    from masthead.training.validation_curves import read_curve

    selected_table = ablations.TABLES[table]
    row_names = [row.name for row in selected_table.rows]
    if not set(only or ()) <= set(row_names):
        raise typer.BadParameter(f"the rows are {', '.join(row_names)}", param_hint="--only")
    runs = ablations.iter_runs(
        selected_table,
        [row for row in selected_table.rows if row.name in (only or row_names)],
        range(seed, seed + seeds),
        data=(data,),
        epochs=epochs,
        batch=batch,
        frame=frame,
        recipe=recipe,
        start=start,
        devices=devices,
    )
    weights_paths: dict[str, list[Path]] = {}
    for row, name, config in runs:
        path = run_training(config, out / name, workers, records_curve=True)
        weights_paths.setdefault(row.name, []).append(path)
    if train_only or not is_main_process():
        return
    curves = {name: [read_curve(p.parent) for p in paths] for name, paths in weights_paths.items()}
    plot_curves(curves).savefig(plot_path := out / f"{table}.png")
    print(f"The validation curves are in {plot_path}\n")
    model_paths = {
        name: [ablations.ensure_exported(path, data) for path in paths]
        for name, paths in weights_paths.items()
    }
    by_class = table == "aff-5" or selected_table.job == "lights"
    print(ablations.format_results(selected_table, model_paths, by_class=by_class))
