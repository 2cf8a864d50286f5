from pathlib import Path

import numpy as np
import pytest

from masthead.datasets.detection_dataset import DetectionDataset, LabelledImage
from masthead.datasets.provenance import list_data_sources

pytestmark = pytest.mark.filterwarnings("ignore")


def test_dataset_credit_requires_more_than_a_matching_name():
    user_dataset = DetectionDataset(
        "craft", (), (LabelledImage(Path("a.jpg"), np.zeros((0, 4)), ()),)
    )
    assert {source.credit for source in list_data_sources([user_dataset], [Path("quay.jpg")])} == {
        "not recorded"
    }
    public_dataset = DetectionDataset("craft", (), user_dataset.images * 633)
    assert "typesofships" in list_data_sources([public_dataset], [])[0].credit
