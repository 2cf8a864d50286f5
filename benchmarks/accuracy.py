"""Scores the default models, other hull models and DETR on the `val` splits of datasets."""

import argparse
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from common import PEERS

from masthead import Lookout
from masthead.datasets.detection_dataset import DetectionDataset
from masthead.datasets.formats import read_datasets
from masthead.evaluation.detection_metrics import ANY_VESSEL_AP50, score_hulls
from masthead.evaluation.markdown import format_markdown_table
from masthead.report import Contact, Report
from masthead.sources.images import read_image


def generate_detr_reports(
    dataset: DetectionDataset, python: Path, cache_path: Path
) -> Iterator[Report]:
    """Yield DETR's report for each image. It is slow, so `cache_path` stores its output."""
    if not cache_path.exists():
        paths = "\n".join(str(image.path) for image in dataset.images)
        command = [python, PEERS / "detr.py"]
        cache_path.write_text(subprocess.check_output(command, input=paths, text=True))
    for image, line in zip(dataset.images, cache_path.read_text().splitlines(), strict=True):
        height, width = read_image(image.path).shape[:2]
        contacts = [
            Contact(
                seen_by=["hull"],
                box=(x1 * width, y1 * height, x2 * width, y2 * height),
                score=score,
            )
            for x1, y1, x2, y2, score in json.loads(line)["boats"]
        ]
        size = {"width": width, "height": height}
        yield Report(source=None, frame=0, time_s=0, lights=[], contacts=contacts, **size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="datasets, or directories of them")
    parser.add_argument("--peers", type=Path, required=True, help="a Python with transformers")
    parser.add_argument("--work", type=Path, default="runs/accuracy", help="for DETR's cache")
    parser.add_argument("--model", action="append", default=[], help="another hull model")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    models = ["hull", *options.model]
    lookouts = [Lookout(hull_model=model, min_score=0) for model in models]
    rows = []
    for dataset in (dataset for path in options.data for dataset in read_datasets(path, "val")):
        paths = [image.path for image in dataset.images]
        results = [score_hulls(dataset, lookout.watch(*paths)) for lookout in lookouts]
        cache_path = options.work / f"{dataset.name}.jsonl"
        detr = score_hulls(dataset, generate_detr_reports(dataset, options.peers, cache_path))
        rows.append(
            [
                f"`{dataset.name}`",
                ANY_VESSEL_AP50,
                *(metrics[ANY_VESSEL_AP50] for metrics in [*results, detr]),
            ]
        )
        rows += [
            ["", key, *(metrics[key] for metrics in results), ""]
            for key in results[0]
            if key.startswith("mAP")
        ]
    print(format_markdown_table(["Set", "Measure", "Masthead", *models[1:], "DETR"], rows))


if __name__ == "__main__":
    main()
