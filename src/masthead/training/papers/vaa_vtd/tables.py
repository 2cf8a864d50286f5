"""Reproduces the lights paper's Tables 1 to 7, 9 and 13, beside its published metrics."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from masthead.colregs import View
from masthead.colregs.paper_classes import CLASSES, get_appearance
from masthead.errors import InputError
from masthead.evaluation.markdown import format_markdown_table
from masthead.evaluation.papers.indicator_sets import (
    compute_accuracy_ceiling,
    get_dataset_path,
    read_indicator_datasets,
    simulate_datasets,
)
from masthead.training.papers.vaa_vtd import published
from masthead.training.papers.vaa_vtd.study import (
    ALL_VIEWS_TABLE,
    FIXED_TABLES,
    MERGED_TABLE,
    STERN_TABLE,
    VIEW_TABLE,
    ClassificationMetrics,
    group_rows_by_table,
    run_study,
    split_datasets,
)

_MIN_ROW_COUNT = 5
_TITLES = {
    VIEW_TABLE: "Tables 1 to 6: the view",
    **{table: f"Table {table}: the class, {view}" for view, table in FIXED_TABLES.items()},
    STERN_TABLE: "Table 9: the 19 stern labels",
    ALL_VIEWS_TABLE: "Table 13: the class, with and without the view stage",
    MERGED_TABLE: "Table 13, counting any class of the true stern label as right from astern",
}
_HEADER = ["Network", "Macro P", "Macro R", "Micro P = R", "Loss", "µs a row", "Paper"]


def compute_rule_ceilings() -> dict[str, float]:
    """Return each table's maximum accuracy in percent under the Rules.

    This assumes that the compulsory lights of each class's typical vessel and tows are all
    detected, with their roles known.
    """
    cases = [
        (get_appearance(paper_class.create_vessel(), view), paper_class, view)
        for paper_class, view in product(CLASSES, View)
    ]
    return {
        VIEW_TABLE: compute_accuracy_ceiling((appearance, view) for appearance, _, view in cases),
        **{
            table: compute_accuracy_ceiling(
                (appearance, paper_class)
                for appearance, paper_class, view in cases
                if view is fixed_view
            )
            for fixed_view, table in FIXED_TABLES.items()
        },
        STERN_TABLE: compute_accuracy_ceiling(
            (appearance, paper_class.stern_label)
            for appearance, paper_class, view in cases
            if view is View.ASTERN
        ),
        ALL_VIEWS_TABLE: compute_accuracy_ceiling(
            (appearance, paper_class) for appearance, paper_class, _ in cases
        ),
    }


def iter_classifier_tables(
    data_directory: Path | None, *, seeds: int, steps: int, test_rows: int
) -> Iterator[str]:
    """Yield the tables in Markdown, averaged over `seeds` runs of `steps` steps.

    Each run tests on a random fifth of the datasets in `data_directory`, or without one simulates
    its own, with `test_rows` test rows for each view.
    """
    user_datasets = read_indicator_datasets(data_directory) if data_directory else {}
    for view, (_, labels) in user_datasets.items():
        if data_directory and len(labels) < _MIN_ROW_COUNT:
            raise InputError(
                get_dataset_path(data_directory, view), f"needs {_MIN_ROW_COUNT} rows or more"
            )
    runs, test_ceilings = [], []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        if user_datasets:
            train, test = split_datasets(rng, user_datasets)
        else:
            train, test = simulate_datasets(rng), simulate_datasets(rng, 2 * test_rows, test_rows)
        runs.append(run_study(train, test, steps, seed))
        test_tables = group_rows_by_table(test)
        test_ceilings.append(
            {
                table: compute_accuracy_ceiling(zip(map(bytes, values), labels, strict=True))
                for table, (values, labels) in test_tables.items()
            }
        )

    rule_ceilings = compute_rule_ceilings()
    for table, title in _TITLES.items():
        published_metrics = (
            published.VIEW if table == VIEW_TABLE else published.TYPE[table.split()[0]]
        )
        rows = [
            [
                name,
                *_format_cells([run[table, name] for run in runs]),
                published.format_metrics(metrics),
            ]
            for name, metrics in published_metrics.items()
        ]
        yield f"### {title}\n\n{format_markdown_table(_HEADER, rows)}\n"
        if table in rule_ceilings:
            yield (
                f"Ceilings: {rule_ceilings[table]:.1f} by the Rules, and"
                f" {np.mean([ceilings[table] for ceilings in test_ceilings]):.1f} on these"
                f" {len(test_tables[table].labels)} test rows.\n"
            )


def _format_cells(runs: list[ClassificationMetrics]) -> list[str]:
    precision, recall, micro, loss, time_us = np.mean(runs, 0)
    std_text = f" ± {np.std([run.micro for run in runs], ddof=1):.1f}" if len(runs) > 1 else ""
    costs = ["", ""] if np.isnan(loss) else [f"{loss:.3f}", f"{time_us:.1f}"]
    return [f"{precision:.1f}", f"{recall:.1f}", f"{micro:.1f}{std_text}", *costs]
