"""`masthead evaluate`."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from masthead.cli.options import DistantModel, Json, Model, VerifierModel, print_metrics
from masthead.errors import print_error


def run_evaluation(
    data: Annotated[
        list[Path],
        typer.Argument(
            help="Each a YOLO, Pascal VOC or COCO dataset, a directory of such datasets, an"
            " answers.csv or a truth.jsonl."
        ),
    ],
    split: Annotated[
        str | None,
        typer.Option(
            help="train, val, test or all.",
            show_default="val; with shipped models, all of a dataset that has no splits",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Save PR and F1 curves and a confusion matrix here."),
    ] = None,
    as_json: Json = False,
    hull_model: Model = "hull",
    distant_model: DistantModel = None,
    verifier_model: VerifierModel = None,
    spot_model: Model = "spots",
    light_model: Model = "lights",
    identifier: Model = "identifier",
) -> None:
    """Score what `watch` reports against labelled boxes, statuses or rendered ground truth."""
    from masthead.datasets.formats.splits import VAL_OR_ALL
    from masthead.evaluation.detection_metrics import DetectionMetrics
    from masthead.evaluation.formatting import format_metrics, round_metrics, to_metrics_dict
    from masthead.evaluation.runner import evaluate_path
    from masthead.inference.registry import list_shipped_models
    from masthead.lookout import Lookout

    lookout = Lookout(
        hull_model=hull_model,
        distant_model=distant_model,
        verifier_model=verifier_model,
        spot_model=spot_model,
        light_model=light_model,
        identifier=identifier,
    )
    # A user's model may have been trained on the other splits.
    models = {hull_model, distant_model, verifier_model, spot_model, light_model} - {None}
    split = split or (VAL_OR_ALL if models <= set(list_shipped_models()) else "val")
    if out:
        out.mkdir(parents=True, exist_ok=True)  # fails before the evaluation, which may be long
    plot_counts: Counter[str] = Counter()
    results = (result for path in data for result in evaluate_path(lookout, path, split))
    for name, metrics in results:
        if as_json:
            fields = (
                to_metrics_dict(metrics)
                if isinstance(metrics, DetectionMetrics)
                else round_metrics(metrics)
            )
            print(json.dumps({"set": name, **fields}))
        elif isinstance(metrics, DetectionMetrics):
            print(format_metrics(name, metrics))
        else:
            print_metrics(name, metrics)
        if out and isinstance(metrics, DetectionMetrics):
            from masthead.evaluation.plots import save_plots

            plot_counts[name] += 1
            suffix = f"-{plot_counts[name]}" if plot_counts[name] > 1 else ""
            save_plots(name, metrics, out / f"{name}{suffix}")
        elif out:
            print_error(f"{name}: only labelled boxes have curves to save")
