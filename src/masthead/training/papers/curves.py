"""Plots the validation curves of a table's rows, as in AFF-LightNet's Figure 15."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from masthead.training.validation_curves import Curve

_METRIC_LABELS = {
    "mean precision": "Precision (%)",
    "mean recall": "Recall (%)",
    "mAP50": "mAP50 (%)",
    "mAP50-95": "mAP50-95 (%)",
}


def plot_curves(
    curves_by_row: Mapping[str, Sequence[Curve]], metric_labels: Mapping[str, str] = _METRIC_LABELS
) -> Figure:
    """Return a figure with each row's mean over its seeds' curves, and their range as a band.

    `metric_labels` maps each metric's name to its axis label. Their number must be even.
    """
    figure = Figure((10, 6), layout="constrained")
    grid = figure.subplots(2, len(metric_labels) // 2)
    for axes, (name, label) in zip(grid.flat, metric_labels.items(), strict=True):
        for row_name, curves in curves_by_row.items():
            epochs = sorted({epoch for curve in curves for epoch in curve})
            values = [
                [curve[epoch].get(name, np.nan) for curve in curves if epoch in curve]
                for epoch in epochs
            ]
            (line,) = axes.plot(epochs, [*map(np.mean, values)], ".-", label=row_name)
            lows, highs = [*map(min, values)], [*map(max, values)]
            axes.fill_between(epochs, lows, highs, color=line.get_color(), alpha=0.2)
        axes.set(xlabel="Epoch", ylabel=label)
        axes.grid(alpha=0.3)
    figure.axes[0].legend()
    return figure
