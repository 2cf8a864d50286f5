"""The `masthead paper` commands for the lights paper's two-stage classifier."""

import csv
import sys
from pathlib import Path
from typing import Annotated

import typer

from masthead.cli.options import Model, Seed, Shores, list_image_paths
from masthead.cli.train import suppress_library_logs

_COMPARISON_COLUMNS = (
    "vessels",
    "vessels found",
    "status listed",
    "statuses listed on average",
    "status first",
    "first answer wrong",
)


def print_appendix(
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, not Markdown.")] = False,
) -> None:
    """Print the 23 indicators of the 36 classes from each of the four views."""
    from masthead.classification.indicators import format_indicators
    from masthead.colregs import View
    from masthead.evaluation.markdown import format_markdown_table
    from masthead.evaluation.papers.appendix import build_appendix
    from masthead.evaluation.papers.indicator_sets import COLUMNS

    table = build_appendix().items()
    if as_csv:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(["class", "name", "view", *COLUMNS])
        writer.writerows(
            [paper_class.number, paper_class.name, view, *values]
            for paper_class, views in table
            for view, values in views.items()
        )
    else:
        header = ["N", "Class", *(view.title() for view in View), "Stern label"]
        rows = [
            [
                str(paper_class.number),
                paper_class.name,
                *map(format_indicators, views.values()),
                str(paper_class.stern_label),
            ]
            for paper_class, views in table
        ]
        print(format_markdown_table(header, rows))


def generate_indicator_datasets(
    out: Annotated[
        Path, typer.Option(file_okay=False, help="The directory for the five CSV files.")
    ],
    seed: Seed = 0,
) -> None:
    """Simulate the mixed-view and the four fixed-view datasets, with detection errors."""
    import numpy as np

    from masthead.colregs import View
    from masthead.evaluation.papers.indicator_sets import (
        get_dataset_path,
        simulate_datasets,
        write_indicator_datasets,
    )
    from masthead.file_io import require_absent

    require_absent(get_dataset_path(out, view) for view in (None, *View))
    write_indicator_datasets(simulate_datasets(np.random.default_rng(seed)), out)
    print(f"Wrote {out}")


def print_classifier_tables(
    data: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="Your own datasets, as 'indicator-sets' writes them."),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="How many runs to average.")] = 3,
    steps: Annotated[int, typer.Option(min=1, help="For each network, of 64 rows.")] = 1000,
    test_rows: Annotated[int, typer.Option(min=36, help="Simulated for each view.")] = 1800,
) -> None:
    """Rerun Tables 1 to 7, 9 and 13 of the lights paper."""
    suppress_library_logs()
    from masthead.training.papers.vaa_vtd.tables import iter_classifier_tables

    print(
        "\n".join(iter_classifier_tables(data, seeds=seeds, steps=steps, test_rows=test_rows)),
        end="",
    )


def print_direct_comparison(
    data: Annotated[Path, typer.Option(help="Images of one vessel each, labelled N1 to N36.")],
    direct: Annotated[str, typer.Option(metavar="MODEL", help="A hull model trained on them.")],
    light_model: Model = "improved-yolov8",
    two_stage: Model = "vaa-vtd",
) -> None:
    """Rerun Table 12 of the lights paper on the dataset's val split."""
    suppress_library_logs()
    from masthead.training.papers.vaa_vtd.direct import format_direct_comparison

    print(format_direct_comparison(data, direct, light_model, two_stage))


def compare_identifiers(
    answers: Annotated[
        list[Path] | None, typer.Argument(help="Each an answers.csv, or its directory.")
    ] = None,
    scenes: Annotated[
        int, typer.Option(min=0, help="How many to render at 1080p, as 'simulate --trial' does.")
    ] = 300,
    shores: Shores = None,
    seed: Seed = 0,
    light_model: Model = "lights",
    identifier: Model = "identifier",
    two_stage: Model = "vaa-vtd",
) -> None:
    """Compare VAA-VTD with the default identifier, from pixels."""
    from masthead.evaluation.csv_labels import CSV_LABELS_FILE
    from masthead.evaluation.markdown import format_markdown_table
    from masthead.evaluation.papers.identifiers import IdentifierComparison, Metrics
    from masthead.simulation.fleet import SceneSpec
    from masthead.simulation.styles import Style, render_scene
    from masthead.sources.images import read_image

    comparison = IdentifierComparison(light_model, identifier, two_stage)
    backgrounds = [read_image(path) for path in list_image_paths(shores)]
    # The user's files come first, so that an error in them is reported before rendering.
    results: list[Metrics] = [
        comparison.evaluate_csv_labels(path / CSV_LABELS_FILE if path.is_dir() else path)
        for path in answers or ()
    ]
    spec = SceneSpec(trial=True)
    rendered = (
        render_scene(Style.NIGHT, (1920, 1080), seed, index, spec, backgrounds)
        for index in range(scenes)
    )
    results.append(comparison.evaluate_scenes(rendered))
    rows = [
        [*names, *(metrics.get(key, "") for key in _COMPARISON_COLUMNS)]
        for result in results
        for names, metrics in result.items()
    ]
    print(
        format_markdown_table(
            ["Set", "Identifier", *map(str.capitalize, _COMPARISON_COLUMNS)], rows
        )
    )
