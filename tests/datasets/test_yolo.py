import pytest

from masthead import InputError
from masthead.datasets.formats import read_datasets


def test_dataset_is_located_from_its_file_directory_or_parent(yolo_directory):
    for path in (yolo_directory / "data.yaml", yolo_directory, yolo_directory.parent):
        (dataset,) = read_datasets(path, "val")
        assert [image.labels for image in dataset.images] == [("barge",), ("tug",), ("barge",)]
        assert dataset.images[0].boxes[0] == pytest.approx([0.3, 0.4, 0.7, 0.6])


def test_windows_and_missing_label_files_are_accepted(yolo_directory):
    (yolo_directory / "labels/val/0.txt").write_bytes(b"\xef\xbb\xbf1 .5 .5 .4 .2\r\n\r\n")
    (yolo_directory / "labels/val/1.txt").unlink()
    (dataset,) = read_datasets(yolo_directory, "val")
    assert [image.labels for image in dataset.images] == [("tug",), (), ("barge",)]


@pytest.mark.parametrize(
    "row", ["1 .5 .5 .4 .2 0.87", "1 .5 .5 .4 .2 1", "1 .3 .4 .7 .4 .7 .6 .3 .6 0.05"]
)
def test_trailing_score_is_ignored(yolo_directory, row):
    (yolo_directory / "labels/val/0.txt").write_text(row)
    image = read_datasets(yolo_directory, "val")[0].images[0]
    assert image.labels == ("tug",)
    assert image.boxes.tolist() == [pytest.approx([0.3, 0.4, 0.7, 0.6])]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("7 .5 .5 .4 .2", "class '7'"),
        ("0 .5 .5", "expected"),
        ("0 .5 .5 .4", "expected"),
        ("0 50 50 40 20", "fractions"),
        ("0 nan .5 .4 .2", "fractions"),
        ("0 .5 .5 .4 .2 45", "a score from 0 to 1, not 45"),
    ],
)
def test_invalid_row_error_names_file_and_line(yolo_directory, row, cause):
    (yolo_directory / "labels/val/1.txt").write_text(f"0 .5 .5 .4 .2\n{row}\n")
    with pytest.raises(InputError, match=rf"1\.txt:2: .*{cause}"):
        read_datasets(yolo_directory, "val")
