from pathlib import Path

import numpy as np
import pytest

from masthead.datasets.detection_dataset import DetectionDataset, LabelledImage
from masthead.datasets.provenance import list_data_sources

IMAGE = LabelledImage(Path("a.jpg"), np.zeros((0, 4)), ())


@pytest.mark.parametrize(
    ("name", "image_count", "author", "terms"),
    [
        ("voc", 643, "Everingham", "none stated"),
        ("coco", 84, "Lin et al.", "not checked"),
        ("atlantis", 485, "Erfani", "non-commercial"),
        ("hydrocontest", 131, "EPFL", "none stated"),
        ("empty-water", 590, "Erfani", "non-commercial"),
        ("anchorages", 278, "Lille Ø", "non-commercial"),
    ],
)
def test_dataset_is_credited_only_if_name_and_size_match(name, image_count, author, terms):
    (source,) = list_data_sources([DetectionDataset(name, (), (IMAGE,) * image_count)] * 2, [])
    assert author in source.credit
    assert terms in source.terms
    (source,) = list_data_sources([DetectionDataset(name, (), (IMAGE,))], [])
    assert (source.credit, source.terms) == ("not recorded", "not recorded")
