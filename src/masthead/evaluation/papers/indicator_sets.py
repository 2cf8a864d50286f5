"""The lights paper's five datasets (its section 5.1): simulated, and written and read as CSV."""

import csv
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from itertools import cycle, islice, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from masthead.arrays import Array
from masthead.classification.indicators import INDICATORS, MAX_COUNTS, compute_indicators
from masthead.colregs import View
from masthead.colregs.paper_classes import CLASSES, PaperVessel
from masthead.datasets.formats.files import read_text
from masthead.detection.light_detections import LightDetections
from masthead.errors import InputError
from masthead.simulation.detections import CLUTTER, SimulatedDetections, sample_detections
from masthead.simulation.fleet import SceneSpec
from masthead.simulation.paper_fleet import sample_aspect_deg, sample_paper_vessel

MIXED_ROW_COUNT, FIXED_ROW_COUNT = 2260, 500
COLUMNS = [f"M{number}" for number in INDICATORS]
_MIN_CLUTTER_SCORE = 0.5
_CLUTTER_MARGIN = 0.25  # as a fraction of the longer side of the box around the vessels' lights


class IndicatorTable(NamedTuple):
    """A row of 23 indicators in `values` for each of `labels`."""

    values: Array
    labels: Array


# The mixed-view dataset, under None, is labelled with view indices, and the rest with class
# indices. Both start from 0.
IndicatorDatasets = dict[View | None, IndicatorTable]


def select_vessel_lights(
    scene: SimulatedDetections, vessel_indices: Sequence[int]
) -> LightDetections:
    """Return the lights of the vessels at `vessel_indices`, and high-scoring clutter nearby."""
    mask, xy = np.isin(scene.vessel_indices, vessel_indices), scene.lights.xy
    if mask.any():
        low, high = xy[mask].min(0), xy[mask].max(0)
        margin_px = _CLUTTER_MARGIN * (high - low).max()
        is_near = ((xy > low - margin_px) & (xy < high + margin_px)).all(1)
        is_confident = scene.lights.scores >= _MIN_CLUTTER_SCORE
        mask |= is_near & is_confident & (scene.vessel_indices == CLUTTER)
    return scene.lights[mask]


def simulate_datasets(
    rng: Generator, mixed_row_count: int = MIXED_ROW_COUNT, fixed_row_count: int = FIXED_ROW_COUNT
) -> IndicatorDatasets:
    """Return the mixed-view dataset and the four fixed-view datasets, with detection errors.

    Classes and views are cycled, so each dataset is as balanced as its row count allows.
    """
    cases = list(islice(cycle(product(CLASSES, View)), mixed_row_count))
    view_indices = [tuple(View).index(view) for _, view in cases]
    datasets: IndicatorDatasets = {None: _simulate_table(rng, cases, view_indices)}
    for view in View:
        cases = [(paper_class, view) for paper_class in islice(cycle(CLASSES), fixed_row_count)]
        class_indices = [paper_class.number - 1 for paper_class, _ in cases]
        datasets[view] = _simulate_table(rng, cases, class_indices)
    return datasets


def _simulate_table(
    rng: Generator, cases: list[tuple[PaperVessel, View]], labels: list[int]
) -> IndicatorTable:
    """Return a row for each of `cases`, resampling until at least one light is detected."""
    values: list[list[int]] = []
    for paper_class, view in cases:
        lights = LightDetections.create_empty()
        while not len(lights):
            vessel, aspect_deg = sample_paper_vessel(rng, paper_class), sample_aspect_deg(rng, view)
            scene = sample_detections(
                rng, SceneSpec(vessel=vessel, aspect_deg=aspect_deg, vessel_count=1)
            )
            lights = select_vessel_lights(scene, range(len(scene.fleet)))  # including any tow
        values.append(compute_indicators(lights))
    return IndicatorTable(np.array(values).reshape(-1, len(COLUMNS)), np.array(labels))


def compute_accuracy_ceiling(cases: Iterable[tuple[Hashable, Hashable]]) -> float:
    """Return the highest accuracy, in percent, possible on `cases`: pairs of features and label.

    It is that of predicting the most frequent label for each distinct value of the features.
    """
    counts = Counter(cases)
    max_counts: dict[Hashable, int] = {}
    for (features, _), count in counts.items():
        max_counts[features] = max(max_counts.get(features, 0), count)
    return 100 * sum(max_counts.values()) / counts.total()


def get_dataset_path(directory: Path, view: View | None) -> Path:
    return directory / f"{view or 'mixed'}.csv"


def write_indicator_datasets(datasets: IndicatorDatasets, output_directory: Path) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    for view, table in datasets.items():
        header = ",".join([*COLUMNS, "type" if view else "view"])
        path = get_dataset_path(output_directory, view)
        np.savetxt(path, np.column_stack(table), "%d", ",", header=header, comments="")


def read_indicator_datasets(directory: Path) -> IndicatorDatasets:
    return {
        view: read_indicator_table(
            get_dataset_path(directory, view), len(CLASSES if view else View)
        )
        for view in (None, *View)
    }


def read_indicator_table(path: Path, label_count: int) -> IndicatorTable:
    """Return the rows of a CSV file, each M1 to M23 and a label below `label_count`.

    The columns are in that order, unless a header names them.
    """
    lines = read_text(path).splitlines()
    max_values = [*[MAX_COUNTS] * len(COLUMNS), label_count - 1]
    rows: list[list[int]] = []
    indices, column_count = list(range(len(max_values))), len(max_values)
    delimiter = max(",;\t", key="".join(lines).count)
    for line_number, row in enumerate(csv.reader(lines, delimiter=delimiter), 1):
        cells, location = [cell.strip() for cell in row], f"{path}:{line_number}"
        header = [cell.upper() for cell in cells]
        if not rows and COLUMNS[0] in header:
            indices, column_count = _find_column_indices(header, location), len(header)
        elif any(cells):
            if len(cells) <= max(indices) or any(cells[column_count:]):
                raise InputError(location, f"needs M1 to M23 and a label, not {len(cells)} columns")
            columns = zip([*COLUMNS, "the label"], indices, max_values, strict=True)
            rows.append(
                [
                    _parse_count(cells[index], max_value, name, location)
                    for name, index, max_value in columns
                ]
            )
    if not rows:
        raise InputError(path, "holds no rows")
    return IndicatorTable(np.array(rows)[:, :-1], np.array(rows)[:, -1])


def _find_column_indices(header: list[str], location: str) -> list[int]:
    """Return the indices of M1 to M23, and then of the label, in the upper-case `header`."""
    label_names = [name for name in header if name and name not in COLUMNS]
    if len(label_names) != 1:
        label_names = [name for name in label_names if name in ("VIEW", "TYPE")]
    if len(label_names) != 1 or any(header.count(name) != 1 for name in COLUMNS):
        raise InputError(location, "needs the columns M1 to M23, and one of 'view' and 'type'")
    return [header.index(name) for name in (*COLUMNS, *label_names)]


def _parse_count(cell: str, max_value: int, column_name: str, location: str) -> int:
    with suppress(ValueError):
        if float(cell) in range(max_value + 1):  # NumPy saves 1 as 1.000000000000000000e+00
            return int(float(cell))
    raise InputError(location, f"{column_name} must be from 0 to {max_value}, not {cell!r}")
