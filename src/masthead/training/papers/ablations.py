"""Trains every row of a paper's table with the same settings, and scores the rows."""

import time
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from statistics import mean, median, stdev
from typing import Any, NamedTuple

import numpy as np

from masthead.evaluation.markdown import format_markdown_table
from masthead.inference import Job
from masthead.inference.backend import Network
from masthead.inference.metadata import ModelMetadata
from masthead.training.export.exporter import export_model
from masthead.training.registry import create_validation
from masthead.training.run_config import RunConfig


class Row(NamedTuple):
    name: str
    paper_metrics: str  # as published
    switches: dict[str, Any]
    network: str = "yolov8n"


class Table(NamedTuple):
    job: Job
    rows: list[Row]
    keep_colors: bool = False


_IAFF, _GHOST, _DCN = {"c2i": [1, 2, 3, 4]}, {"ghost": True}, {"dcn": True}
_SIOU = {"box_loss": "siou"}
_DWR, _BIFPN, _HAT = {"dwr": True}, {"bifpn": True}, {"hat": True}
PAPER_METRIC_HEADERS = {"hull": "Paper: mAP50, mAP50-95", "lights": "Paper: P, R, mAP50"}
TABLES = {
    "aff-1": Table(
        "hull",
        [Row("yolov8n", "98.4, 79.4", {}), Row("aff-lightnet", "98.8, 80.2", {}, "aff-lightnet")],
    ),
    "aff-2": Table(
        "hull",
        [
            Row("mobilenetv3", "98.5, 80.8", {"backbone": "mobilenetv3"}),
            Row("shufflenetv2", "98.2, 78.8", {"backbone": "shufflenetv2"}),
            Row("ghost", "98.3, 79.9", _GHOST),
        ],
    ),
    "aff-4": Table(
        "hull",
        [
            Row("yolov8n", "98.4, 79.9", {}),
            Row("iaff", "98.2, 80.1", _IAFF),
            Row("iaff-ghost", "98.8, 80.1", _IAFF | _GHOST),
            Row("iaff-dcn", "98.3, 79.6", _IAFF | _DCN),
            Row("iaff-ghost-dcn", "98.4, 80.2", _IAFF | _GHOST | _DCN),
            Row("aff-lightnet", "98.8, 80.2", {}, "aff-lightnet"),
        ],
    ),
    "aff-5": Table(
        "hull",
        [
            Row("yolov8n", "98.3, 79.7", {}),
            Row("iaff", "98.3, 80.1", _IAFF),
            Row("ghost", "98.4, 79.9", _GHOST),
            Row("dcn", "98.7, 80.3", _DCN),
            Row("siou", "98.3, 80.0", _SIOU),
        ],
    ),
    "aff-6": Table(
        "hull",
        [
            Row("yolov8n", "98.4, 79.9", {}),
            Row("weighted-concat", "98.5, 80.0", {"weighted_concat": True}),
            Row("slim-neck", "98.4, 80.0", {"slim_neck": True}),
            Row("iaff", "98.5, 80.1", _IAFF),
        ],
    ),
    "aff-7": Table(
        "hull",
        [
            Row("c2i-1", "98.3, 80.0", {"c2i": [1]}),
            Row("c2i-1-2", "98.2, 80.0", {"c2i": [1, 2]}),
            Row("c2i-1-2-3", "98.5, 79.9", {"c2i": [1, 2, 3]}),
            Row("iaff", "98.5, 80.1", _IAFF),
        ],
    ),
    "aff-8": Table(
        "hull",
        [
            Row("aff-ciou", "98.7, 83.8", {"box_loss": "ciou"}, "aff-lightnet"),
            Row("aff-wiou", "99.0, 83.8", {"box_loss": "wiou"}, "aff-lightnet"),
            Row("aff-eiou", "99.1, 83.9", {"box_loss": "eiou"}, "aff-lightnet"),
            Row("aff-lightnet", "99.1, 84.0", {}, "aff-lightnet"),
        ],
    ),
    "lights-10": Table(
        "lights",
        [
            Row("yolov8n", "89.3, 86.1, 83.3", {}),
            Row("dwr", "91.7, 88.9, 89.3", _DWR),
            Row("bifpn", "91.9, 89.0, 86.4", _BIFPN),
            Row("hat", "92.4, 89.1, 85.6", _HAT),
            Row("dwr-bifpn", "94.3, 91.8, 92.4", _DWR | _BIFPN),
            Row("dwr-hat", "94.8, 91.9, 91.6", _DWR | _HAT),
            Row("bifpn-hat", "95.0, 92.0, 88.7", _BIFPN | _HAT),
            Row("improved-yolov8", "97.4, 94.8, 94.7", {}, "improved-yolov8"),
        ],
    ),
}
TABLES["lights-11"] = Table("lights", TABLES["lights-10"].rows[::7])
TABLES["lights-12"] = Table("hull", [Row("direct", "", {})], keep_colors=True)
TABLES["lights-hat"] = Table(
    "lights",
    [
        *(row for row in TABLES["lights-10"].rows if row.name in ("yolov8n", "hat")),
        Row("hat-skip", "", _HAT | {"hat_skip": True}),
        TABLES["lights-10"].rows[-1],
        Row("improved-skip", "", {"hat_skip": True}, "improved-yolov8"),
    ],
)
_METRIC_NAMES = ("mean precision", "mean recall", "mean F1", "mAP50", "mAP50-95")


def iter_runs(
    table: Table, rows: Sequence[Row], seeds: range, **settings: Any
) -> Iterator[tuple[Row, str, RunConfig]]:
    """Yield each run's row, directory name and config. `settings` are `RunConfig` fields.

    All rows get one seed before any gets the next, so that an interrupted table is complete.
    """
    for seed, row in product(seeds, rows):
        name = row.name if seed == seeds[0] else f"{row.name}-seed-{seed}"
        config = RunConfig(
            table.job,
            row.network,
            row.switches,
            keep_colors=table.keep_colors,
            seed=seed,
            **settings,
        )
        yield row, name, config


def ensure_exported(weights_path: Path, data_path: Path) -> Path:
    """Return the path of the run's float32 model, exporting it unless it exists.

    The export scores it on the `val` split of `data_path`.
    """
    model_path = weights_path.with_name("model.onnx")
    if not model_path.exists():
        export_model(
            weights_path, model_path, create_validation(weights_path, [data_path]), int8=False
        )
    return model_path


def format_mean_and_spread(values: Sequence[float]) -> str:
    """Return the mean of `values`, with their sample standard deviation if there are several."""
    if len(values) > 1:
        return f"{mean(values):.1f} ± {stdev(values):.1f}"
    return f"{values[0]:.1f}" if values else ""


def format_results(table: Table, model_paths: dict[str, list[Path]], *, by_class: bool) -> str:
    """Return a Markdown table of the rows in `model_paths`, which has a model for each seed.

    `by_class` adds per-class AP50.
    """
    runs_by_row = {
        name: list(map(ModelMetadata.read_sidecar, paths)) for name, paths in model_paths.items()
    }
    first_run = next(iter(runs_by_row.values()))[0]
    class_metric_names = [key for key in first_run.scores if key.startswith("AP50 ")]
    metric_names = [*_METRIC_NAMES, *class_metric_names * by_class]
    first_paths = {name: paths[0] for name, paths in model_paths.items()}
    rates_hz = _measure_frame_rates_hz(first_paths, table.job)
    rows = [
        [
            row.name,
            f"{runs[0].parameters / 1e6:.2f}",
            *(
                format_mean_and_spread([run.scores[name] for run in runs if name in run.scores])
                for name in metric_names
            ),
            row.paper_metrics,
            round(rates_hz[row.name]),
            round(mean(run.training_s for run in runs)),
        ]
        for row in table.rows
        if (runs := runs_by_row.get(row.name))
    ]
    headers = (
        "Variant",
        "Parameters (M)",
        "P",
        "R",
        "F1",
        *metric_names[3:],
        PAPER_METRIC_HEADERS[table.job],
    )
    return format_markdown_table([*headers, "Frames/s", "Training (s)"], rows)


def _measure_frame_rates_hz(model_paths: dict[str, Path], job: Job) -> dict[str, float]:
    """Return the median inference rate of each model, on one stream.

    The models are interleaved, so that system load affects all equally.
    """
    networks = {name: Network(model_path, job) for name, model_path in model_paths.items()}
    times_s: dict[str, list[float]] = {name: [] for name in networks}
    for _ in range(21):
        for name, network in networks.items():
            frame = np.full([n or 1 for n in network.metadata.inputs["pictures"]], 100, np.uint8)
            started_s = time.perf_counter()
            network(frame)
            times_s[name].append(time.perf_counter() - started_s)
    return {name: 1 / median(times) for name, times in times_s.items()}
