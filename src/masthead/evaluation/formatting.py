"""Formats detection metrics as text tables, and as a dictionary for JSON."""

from collections.abc import Iterator, Mapping
from typing import Any

from rich.cells import cell_len, set_cell_size

from masthead.errors import to_printable
from masthead.evaluation.average_precision import SCORE_THRESHOLDS
from masthead.evaluation.detection_metrics import DetectionMetrics, MetricRow
from masthead.report import DEFAULT_MIN_SCORE


def to_metrics_dict(metrics: DetectionMetrics) -> dict[str, Any]:
    """Return the summary and the three tables, rounded, with the keys of `evaluate --json`."""
    tables = {
        metrics.agnostic_name: metrics.compute_agnostic_rows(),
        "classes": metrics.compute_class_rows(),
        "sizes": metrics.compute_size_rows(),
    }
    result: dict[str, Any] = {
        "pictures": metrics.image_count,
        **round_metrics(metrics.summarize_metrics()),
    }
    if metrics.class_curves:
        result["best score"] = float(SCORE_THRESHOLDS[metrics.best_threshold_index])
    return result | {
        title: {name: round_metrics(row) for name, row in rows.items()}
        for title, rows in tables.items()
    }


def round_metrics(metrics: Mapping[str, float]) -> dict[str, float]:
    return {name: round(value, 2) for name, value in metrics.items()}


def format_metrics(dataset_name: str, metrics: DetectionMetrics) -> str:
    """Return `metrics` as aligned tables for a terminal, headed by `dataset_name`."""
    threshold_text = f"at score {SCORE_THRESHOLDS[metrics.best_threshold_index]:g}"
    class_title = "colour" if metrics.scores_lights else "class"
    tables = {
        f"{metrics.agnostic_name}, at score {DEFAULT_MIN_SCORE:g}": metrics.compute_agnostic_rows(),
        f"{class_title}, {threshold_text}": metrics.compute_class_rows(),
        f"mean, {threshold_text}": metrics.compute_size_rows(),
    }
    rates = metrics.compute_rates()
    row_names = [f"  {to_printable(name)}" for rows in tables.values() for name in rows]
    width = max(map(cell_len, [*tables, *row_names, *rates]))
    blocks = [
        f"{to_printable(dataset_name)}: {metrics.image_count} pictures",
        *("\n".join(_format_table(title, rows, width)) for title, rows in tables.items() if rows),
        "\n".join(f"{name:<{width}}{value:>10.2f}" for name, value in rates.items()),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _format_table(title: str, rows: Mapping[str, MetricRow], width: int) -> Iterator[str]:
    """Yield the header line and a line for each of `rows`, with a first column of `width`."""
    yield f"{title:<{width}}" + "".join(f"{column:>10}" for column in next(iter(rows.values())))
    for name, row in rows.items():
        cells = (f"{v:>10}" if isinstance(v, int) else f"{v:>10.1f}" for v in row.values())
        yield set_cell_size(f"  {to_printable(name)}", width) + "".join(cells)
