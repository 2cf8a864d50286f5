"""Plots a run's losses."""

import csv
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

LOSS_LOG_NAME = "losses"


def plot_losses(run_directory: Path) -> None:
    """Write losses.png in `run_directory`, from the logs of the run and all its resumptions."""
    rows_by_step: dict[int, dict[str, str]] = {}
    for path in sorted(
        run_directory.glob(f"{LOSS_LOG_NAME}/*/metrics.csv"), key=lambda p: p.stat().st_mtime
    ):
        # A killed process may leave a partial last line.
        complete_lines = path.read_text("utf-8").split("\n")[:-1]
        rows_by_step |= {int(row.pop("step")): row for row in csv.DictReader(complete_lines)}
    steps = sorted(rows_by_step)
    figure = Figure((8, 4.5), layout="constrained")
    axes = figure.subplots()
    for name in sorted({name for row in rows_by_step.values() for name in row} - {"epoch"}):
        losses = np.array([float(rows_by_step[step].get(name) or "nan") for step in steps])
        # A moving average, because the loss of a single batch is too noisy to read.
        kernel = np.ones(1 + len(steps) // 50)
        smoothed = np.convolve(losses, kernel, "same") / np.convolve(losses * 0 + 1, kernel, "same")
        axes.plot(steps, smoothed, label=name)
        axes.legend()
    axes.set(xlabel="Step", ylabel="Loss", yscale="log")
    figure.savefig(run_directory / f"{LOSS_LOG_NAME}.png")
