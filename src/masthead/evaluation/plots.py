"""Plots the precision-recall curves, F1 curves and confusion matrix of detection metrics."""

from collections.abc import Callable, Iterable, Mapping
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps, font_manager, rc_context
from matplotlib.figure import Figure

from masthead.arrays import Array
from masthead.errors import to_printable
from masthead.evaluation.average_precision import RECALLS, SCORE_THRESHOLDS, PrecisionRecallCurve
from masthead.evaluation.detection_metrics import ALL_SIZES, DetectionMetrics
from masthead.file_io import BackupDirectory
from masthead.report import DEFAULT_MIN_SCORE

_DEFAULT_FONT = "DejaVu Sans"
_LIGHT_LINE_COLORS = {
    "white": "silver",
    "red": "tab:red",
    "green": "tab:green",
    "yellow": "goldenrod",
}


class _Series(NamedTuple):
    name: str
    y: Array
    style: dict[str, Any]


def save_plots(dataset_name: str, metrics: DetectionMetrics, output_directory: Path) -> None:
    """Write three PNG files to `output_directory`, moving existing files to a backup."""
    output_directory.mkdir(parents=True, exist_ok=True)
    backup = BackupDirectory(output_directory)
    families, display_names = _select_fonts([dataset_name, *metrics.labels])
    settings = {"text.parse_math": False, "text.usetex": False, "font.family": families}
    confusion_title = f"counts at score {DEFAULT_MIN_SCORE:g}"
    with rc_context(settings):  # type: ignore[arg-type]
        for file_name, plot, title in (
            ("pr_curves.png", _plot_pr_curves, "precision and recall"),
            ("f1_curves.png", _plot_f1_curves, "F1 by score"),
            ("confusion_matrix.png", _plot_confusion_matrix, confusion_title),
        ):
            figure = plot(metrics, display_names)
            figure.axes[0].set_title(f"{display_names[dataset_name]}: {title}")
            figure.savefig(backup.move_to_backup(file_name), dpi=130, bbox_inches="tight")


def _select_fonts(texts: Iterable[str]) -> tuple[list[str], dict[str, str]]:
    """Return the font families that `texts` need, and each text with missing glyphs escaped."""
    printable = {text: to_printable(text) for text in texts}
    families: list[str] = []
    missing = set("".join(printable.values()))
    font_paths = {
        font.name: font.fname
        for font in font_manager.fontManager.ttflist
        # The font Last Resort draws every character, but as a placeholder box.
        if font.style == "normal" and font.weight == 400 and "Last" not in font.name
    }
    for family in sorted(font_paths, key=lambda name: (name != _DEFAULT_FONT, name)):
        if not missing:
            break
        font = font_manager.get_font(font_paths[family])
        supported = {char for char in missing if font.get_char_index(ord(char))}
        families += [family] if supported or not families else []
        missing -= supported
    escapes = {ord(char): ascii(char)[1:-1] for char in missing}
    return families, {text: value.translate(escapes) for text, value in printable.items()}


def _plot_pr_curves(metrics: DetectionMetrics, display_names: Mapping[str, str]) -> Figure:
    series = _collect_series(metrics, display_names, lambda curve: curve.precision_by_recall[0])
    series = [_Series(f"{name}  {100 * y.mean():.1f}", y, style) for name, y, style in series]
    legend_title = "AP" if metrics.scores_lights else "AP50"
    return _plot_series(RECALLS, series, "recall", "precision", legend_title)


def _plot_f1_curves(metrics: DetectionMetrics, display_names: Mapping[str, str]) -> Figure:
    series = [
        _Series(f"{name}  {100 * y.max():.1f} at {SCORE_THRESHOLDS[y.argmax()]:g}", y, style)
        for name, y, style in _collect_series(metrics, display_names, lambda curve: curve.f1)
    ]
    return _plot_series(SCORE_THRESHOLDS, series, "score threshold", "F1", "best F1")


def _collect_series(
    metrics: DetectionMetrics,
    display_names: Mapping[str, str],
    get_y: Callable[[PrecisionRecallCurve], Array],
) -> list[_Series]:
    """Return `get_y` of each class's curve, their mean, and `get_y` of the class-agnostic curve."""
    series = []
    style: dict[str, Any]
    for index, (label, curves) in enumerate(metrics.class_curves.items()):
        color = (
            _LIGHT_LINE_COLORS[label.lower()]
            if metrics.scores_lights
            else colormaps["tab10"](index % 10)
        )
        style = {"color": color, "linestyle": ("-", "--", "-.", ":")[index // 10 % 4]}
        series.append(_Series(display_names[label], get_y(curves[ALL_SIZES]), style))
    if len(series) > 1:
        mean = np.mean([line.y for line in series], 0)
        series.append(_Series("mean", mean, {"color": "black", "linewidth": 3}))
    if metrics.agnostic_curves:
        y = get_y(metrics.agnostic_curves[ALL_SIZES])
        style = {"color": "black", "linestyle": ":", "linewidth": 2}
        series.append(_Series(metrics.agnostic_name, y, style))
    return series


def _plot_series(
    x: Array, series: list[_Series], x_label: str, y_label: str, legend_title: str
) -> Figure:
    figure = Figure((6, 5))
    axes = figure.add_subplot(xlim=(0, 1), ylim=(0, 1.02), xlabel=x_label, ylabel=y_label)
    axes.grid(alpha=0.3)
    if handles := [axes.plot(x, line.y, **line.style)[0] for line in series]:
        axes.legend(
            handles,
            [f" {line.name}" for line in series],  # matplotlib hides a name that starts with _
            title=legend_title,
            loc="upper left",
            bbox_to_anchor=(1.01, 1),
            ncols=1 + len(series) // 24,
            frameon=False,
        )
    return figure


def _plot_confusion_matrix(metrics: DetectionMetrics, display_names: Mapping[str, str]) -> Figure:
    """Return the matrix, shaded by row, without the labels that have no count."""
    counts, names = metrics.confusion_matrix, [display_names[label] for label in metrics.labels]
    is_used = counts[:-1].any(1) | counts[:, :-2].any(0)
    row_mask = np.append(is_used, True)
    column_mask = np.append(is_used, [counts[:, -2].any(), True])
    counts = counts[row_mask][:, column_mask]
    fractions = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    figure = Figure(2 + 0.5 * np.array(counts.shape[::-1]))
    axes = figure.add_subplot(xlabel="reported", ylabel="labelled")
    heatmap = axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(heatmap, axes.inset_axes((1.04, 0, 0.04, 1)), label="fraction of the row")
    reported = [*compress([*names, "(other)", "(missed)"], column_mask)]
    axes.set_xticks(range(len(reported)), reported, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(counts)), [*compress([*names, "(nothing)"], row_mask)])
    for row, column in np.argwhere(counts):
        color = "white" if fractions[row, column] > 0.5 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=color)
    return figure
