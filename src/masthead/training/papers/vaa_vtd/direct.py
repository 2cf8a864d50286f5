"""The lights paper's Table 12: direct class detection, against light detection and VAA-VTD."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from masthead.classification.results import STATUSES, LightClassification
from masthead.classification.two_stage import TwoStageIdentifier
from masthead.colregs.paper_classes import CLASSES
from masthead.datasets.formats import read_datasets
from masthead.detection.hulls import HullDetector
from masthead.detection.lights import LightDetector
from masthead.detection.pyramid import Pyramid
from masthead.errors import InputError
from masthead.evaluation.markdown import format_markdown_table
from masthead.sources.images import read_image
from masthead.training.papers.vaa_vtd import published
from masthead.training.papers.vaa_vtd.study import compute_metrics

_LABELS = [f"N{paper_class.number}" for paper_class in CLASSES]
_NO_PREDICTION = -1
_STATUS_BY_CLASS = np.array(
    [*(STATUSES.index(paper_class.status) for paper_class in CLASSES), _NO_PREDICTION]
)
_MIN_SCORE = 0.001  # a low-scoring box is better than no prediction
_DIRECT, _GROUPED, _ALL = "Direct", "Lights, grouped, then VAA-VTD", "All lights, then VAA-VTD"


def format_direct_comparison(
    data_path: Path, direct_model: str, light_model: str, two_stage_model: str
) -> str:
    """Return Table 12 in Markdown, scored on the `val` split of `data_path`."""
    images = [image for dataset in read_datasets(data_path, "val") for image in dataset.images]
    for image in images:
        if len(image.labels) != 1 or image.labels[0] not in _LABELS:
            raise InputError(image.path, "needs exactly one box, of a class from N1 to N36")
    detect_vessels, light_detector = HullDetector(direct_model), LightDetector(light_model)
    if not set(detect_vessels.types) <= set(_LABELS):
        raise InputError(direct_model, "its classes must be from N1 to N36")
    identifier = TwoStageIdentifier(two_stage_model)

    predictions: dict[str, list[int]] = defaultdict(list)
    for image in images:
        pyramid = Pyramid(read_image(image.path))
        best = max(detect_vessels(pyramid, _MIN_SCORE), key=lambda box: box.score, default=None)
        predictions[_DIRECT].append(
            _LABELS.index(next(iter(best.types))) if best else _NO_PREDICTION
        )
        lights, _ = light_detector.detect_lights(pyramid)
        classifications = identifier(lights, max(pyramid.width, pyramid.height))
        # A tug has more lights than its tow, and the image is labelled with the class of the tug.
        primary = max(
            classifications, key=lambda result: result.score * len(result.lights), default=None
        )
        predictions[_GROUPED].append(_get_class_index(primary))
        confident_lights = lights[lights.scores >= 0.5]
        predictions[_ALL].append(
            _get_class_index(
                identifier.classify_vessel(confident_lights) if len(confident_lights) else None
            )
        )

    true_labels = np.array([_LABELS.index(image.labels[0]) for image in images])
    rows = [
        [
            name,
            *compute_metrics(true_labels, np.array(predicted_labels))[:3],
            compute_metrics(
                _STATUS_BY_CLASS[true_labels], _STATUS_BY_CLASS[predicted_labels]
            ).micro,
            100 * predicted_labels.count(_NO_PREDICTION) / len(predicted_labels),
            published.format_metrics(published.DIRECT if name == _DIRECT else published.VAA_VTD),
        ]
        for name, predicted_labels in predictions.items()
    ]
    header = ["Method", "Macro P", "Macro R", "Micro P = R", "Status right", "No answer", "Paper"]
    table = format_markdown_table(header, rows)
    return f"{table}\n\n{len(images)} pictures. No answer counts as wrong."


def _get_class_index(classification: LightClassification | None) -> int:
    """Return the zero-based index of the most probable class, or `_NO_PREDICTION`."""
    return (
        classification.paper.classes[0] - 1
        if classification and classification.paper
        else _NO_PREDICTION
    )
