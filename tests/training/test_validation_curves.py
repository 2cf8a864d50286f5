import numpy as np
import pytest
from PIL import Image

from masthead.datasets.detection_dataset import DetectionDataset, LabelledImage
from masthead.inference.metadata import ModelMetadata
from masthead.inference.registry import list_shipped_models
from masthead.training.export.validation import score_box_model
from masthead.training.registry import load_graph
from masthead.training.validation_curves import read_curve, record_scores


def test_curve_has_the_scores_of_the_exported_model(tmp_path):
    image = np.full((720, 1280, 3), (190, 205, 225), np.uint8)
    image[360:] = (50, 80, 110)
    image[366:371, 630:652] = image[361:366, 636:644] = 245
    Image.fromarray(image).save(path := tmp_path / "sea.png")
    boxes = np.array([[630, 361, 652, 371]]) / [1280, 720, 1280, 720]
    datasets = [DetectionDataset("sea", ("vessel",), (LabelledImage(path, boxes, ("vessel",)),))]
    model = list_shipped_models()["distant"]
    metadata = ModelMetadata.read_sidecar(model)
    network = load_graph(model.with_suffix(".safetensors")).network.train()
    for epoch in (10, 2):
        record_scores(tmp_path, metadata, datasets, network, epoch)
    curve, expected = read_curve(tmp_path), score_box_model(metadata, datasets, model)
    assert list(curve) == [2, 10]
    assert curve[2]["any-vessel AP50"] == expected["any-vessel AP50"] == pytest.approx(100)
    assert network.training
