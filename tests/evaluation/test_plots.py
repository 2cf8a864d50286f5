from pathlib import Path

import numpy as np
import pytest

from masthead.datasets.detection_dataset import DetectionDataset, LabelledImage
from masthead.evaluation.detection_metrics import score_dataset
from masthead.evaluation.plots import save_plots


@pytest.mark.filterwarnings("error")  # matplotlib warns of a character that it cannot draw
@pytest.mark.parametrize(
    "labels", [(), ("vessel",), ("tug",), (r"$\nonsense{$", "_färja", "货船")], ids=len
)
def test_plots_are_saved_for_any_class_names_and_no_predictions(
    labels, build_lights_report, tmp_path
):
    image = LabelledImage(Path(), np.tile([0, 0, 0.4, 0.4], (len(labels), 1)), labels)
    metrics = score_dataset(DetectionDataset("a", labels, (image,)), [build_lights_report([])])
    save_plots("$^$", metrics, tmp_path)
    assert len([*tmp_path.glob("*.png")]) == 3
