"""Runs a Lookout over any supported kind of labelled data, and scores its reports."""

from collections.abc import Iterator
from pathlib import Path

from masthead.datasets.formats import read_datasets
from masthead.datasets.formats.files import log_warning
from masthead.errors import InputError
from masthead.evaluation.csv_labels import CSV_LABELS_FILE, read_status_labels, score_status_labels
from masthead.evaluation.detection_metrics import DetectionMetrics, score_dataset
from masthead.evaluation.scenes import score_scenes
from masthead.lookout import Lookout
from masthead.simulation.ground_truth import TRUTH_FILE, read_ground_truth


def evaluate_path(
    lookout: Lookout, path: Path, split: str
) -> Iterator[tuple[str, DetectionMetrics | dict[str, float]]]:
    """Yield the name and the metrics of each dataset at `path`.

    `path` is a CSV file of statuses, a JSON Lines file of rendered ground truth, the directory of
    either, or anything that `read_datasets` accepts. `split` applies only to the last.
    """
    if not path.exists():
        raise InputError(path, "No such file or directory")
    path = next(filter(Path.is_file, (path / CSV_LABELS_FILE, path / TRUTH_FILE)), path)
    name = path.resolve().parent.name
    if path.suffix.lower() == ".csv":
        labels = read_status_labels(path)
        yield name, score_status_labels(labels, lookout.watch(*(label.path for label in labels)))
    elif path.suffix.lower() == ".jsonl":
        ground_truth = read_ground_truth(path)
        reports = lookout.watch(*(path.parent / truth.file for truth in ground_truth))
        yield name, score_scenes(ground_truth, reports)
    else:
        # Average precision needs the low-scoring contacts too.
        unfiltered_lookout = lookout.with_settings(lookout.settings, min_score=0)
        for dataset in read_datasets(path, split):
            reports = unfiltered_lookout.watch(*(image.path for image in dataset.images))
            metrics = score_dataset(dataset, reports)
            if names := ", ".join(metrics.unpredicted_labels):
                message = f"these score 0, as the model never reported them: {names}"
                log_warning(dataset.name, message)
            yield dataset.name, metrics
