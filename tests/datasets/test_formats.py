import json
import subprocess
import sys
import unicodedata

import numpy as np
import pytest
from PIL import Image

from masthead import InputError
from masthead.datasets.formats import read_datasets
from masthead.sources.images import read_image

BOX = [0.1, 0.2, 0.5, 0.6]  # of every dataset here, in an image of 200 x 100 px
ROW = "0 .3 .4 .4 .4\n"
NAME = "Åland 货船"


def build_xml(label="tug", size=(200, 100), box=(20, 20.0, 100, 60), extra=""):
    corners = zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    return (
        "<annotation>\n<filename>stale.png</filename>\n"
        f"<size><width>{size[0]}</width><height>{size[1]}</height></size>\n"
        f"<object><name> {label}\xa0</name>{extra}\n<bndbox>\n"
        + "".join(f"<{tag}>{value}</{tag}>\n" for tag, value in corners)
        + "</bndbox></object></annotation>"
    )


def build_coco(*files, size=(200, 100), **overrides):
    images = [
        {"id": f"{n}", "file_name": file, "width": size[0], "height": size[1]}
        for n, file in enumerate(files)
    ]
    annotations = [
        {"id": 70 + n, "image_id": n, "category_id": 9, "bbox": [20, "20.0", 80, 40]} | overrides
        for n in range(len(files))
    ]
    categories = [
        {"id": 0, "name": "project", "supercategory": "none"},
        {"id": 9, "name": "tug", "supercategory": "project"},
    ]
    lists = {"images": images, "annotations": annotations, "categories": categories}
    return json.dumps(lists, indent=1, ensure_ascii=False)


@pytest.fixture
def write_dataset(tmp_path):
    """A function that writes `files`, a text for each name, under `root`. None is an image."""

    def write_dataset(files, root=tmp_path / "fleet"):
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            if text is None:
                Image.new("RGB", (200, 100)).save(root / name)
            else:
                (root / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
        return root

    return write_dataset


def build_layout(train, val, get_label_path=None, text=ROW):
    """Return the images `a` in `train` and NAME in `val`, each with `text` at `get_label_path`."""
    files = {f"{train}/a.jpg": None, f"{val}/{NAME}.JPG": None}
    if get_label_path:
        files |= {get_label_path(name[:-4]): text for name in files}
    return files


def get_yolo_label_path(stem):
    return stem.replace("images", "labels") + ".txt"


ULTRALYTICS = build_layout("images/train", "images/val", get_yolo_label_path)
ROBOFLOW = build_layout("train/images", "valid/images", get_yolo_label_path)
DEVKIT = build_layout(
    "JPEGImages", "JPEGImages", lambda s: f"Annotations/{s[11:]}.xml", build_xml()
)
LAYOUTS = {
    "yolo, stale path": ULTRALYTICS
    | {"ships.yml": "path: ../x\ntrain: images/train\nval: images/val\ntest:\nnames: {0: tug}"},
    "yolo, path": build_layout("sub/images/train", "sub/images/val", get_yolo_label_path)
    | {"data.yaml": "path: sub\ntrain: [images/train]\nval: [images/val]\nnames: [tug]"},
    "yolo, roboflow": ROBOFLOW
    | {"data.yaml": "train: ../train/images\nvalid: ../valid/images\nnames: ['tug']"},
    "yolo, windows": ROBOFLOW
    | {"data.yaml": "train: C:\\x\\train\\images\nval: valid\\images\nnames: [tug]"},
    "yolo, lists": build_layout("images", "images", get_yolo_label_path, "0.0 .1 .2 .5 .3 .4 .6\n")
    | {"t.txt": "./images/a.jpg\n", "v.txt": f"/gone/images/{NAME}.JPG\n\n", "classes.txt": "tug"}
    | {"data.yaml": "train: t.txt\nval: v.txt\nnc: 1"},
    "yolo, no yaml": ULTRALYTICS | {"labels/train/classes.txt": "tug\n"},
    "yolo, beside": build_layout("train", "val", lambda s: s + ".txt") | {"classes.txt": "tug\n"},
    "voc, lists": DEVKIT
    | {"ImageSets/Main/train.txt": "a\n", "ImageSets/Main/val.txt": f"{NAME} \n"}
    | {"ImageSets/Main/tug_val.txt": "a -1\n", "SegmentationClass/a.png": None},
    "voc, trainval": DEVKIT
    | {"ImageSets/Main/trainval.txt": "a\n", "ImageSets/Main/test.txt": f"{NAME}.JPG"},
    "voc, roboflow": build_layout("train", "valid", lambda s: s + ".xml", build_xml(size=(0, 0))),
    "voc, shrunk": build_layout(
        "train", "val", lambda s: s + ".xml", build_xml("tug", (400, 200), (40, 40, 200, 120))
    ),
    "coco, 2017": build_layout("train2017", "val2017")
    | {"annotations/instances_train2017.json": build_coco("a.jpg")}
    | {"annotations/instances_val2017.json": build_coco(f"{NAME}.JPG")}
    | {"annotations/captions_val2017.json": '{"images": []}'},
    "coco, images": build_layout("images", "images")
    | {"train.json": build_coco("images\\a.jpg", bbox=[], segmentation=[[20, 20, 100, 30, 50, 60]])}
    | {"val.json": build_coco(unicodedata.normalize("NFD", f"{NAME}.JPG"))},
    "coco, roboflow": build_layout("train", "valid")
    | {"train/_annotations.coco.json": build_coco("a.jpg")}
    | {"valid/_annotations.coco.json": build_coco(f"{NAME}.JPG")},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_yields_the_same_dataset(write_dataset, layout):
    root = write_dataset(LAYOUTS[layout])
    for path in (root, root.parent):
        for split, stems in {"train": ["a"], "val": [NAME], "all": ["a", NAME]}.items():
            (dataset,) = read_datasets(path, split)
            assert (dataset.name, dataset.labels) == ("fleet", ("tug",))
            assert sorted(image.path.stem for image in dataset.images) == stems
            for image in dataset.images:
                assert image.boxes.tolist() == [pytest.approx(BOX)]


def read_stems(path, split):
    return {image.path.stem for image in read_datasets(path, split)[0].images}


def test_unsplit_dataset_is_split_identically_in_every_format(write_dataset, tmp_path, caplog):
    images = {f"{n}.jpg": None for n in range(10)}
    roots = [
        write_dataset(images | {f"{n}.xml": build_xml() for n in range(10)}, tmp_path / "test"),
        write_dataset(
            images | {f"{n}.txt": ROW for n in range(10)} | {"classes.txt": "tug"}, tmp_path / "b"
        ),
        write_dataset(images | {"result.json": build_coco(*reversed(images))}, tmp_path / "c")
        / "result.json",
    ]
    for root in roots:
        train, val, test = (read_stems(root, split) for split in ("train", "val", "test"))
        assert (val, test, len(train - val - test)) == ({"9", "8"}, {"4", "3"}, 6)
        assert "val is 2 of its 10 images" in caplog.text
        caplog.clear()
        assert read_stems(root, "auto") == train | val | test


def test_path_to_a_split_reads_only_that_split(write_dataset):
    root = write_dataset(LAYOUTS["coco, roboflow"])
    assert read_stems(root / "train/_annotations.coco.json", "train") == {"a"}
    for path in (root / "valid", root / "valid/_annotations.coco.json"):
        assert read_stems(path, "val") == {NAME}
        with pytest.raises(InputError, match="no split 'train', only val"):
            read_datasets(path, "train")


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_follow_exif_orientation_if_labelled_as_stored(write_dataset, orientation, suffix):
    root = write_dataset({"a.xml": build_xml()})
    stored, exif = Image.new("RGB", (200, 100)), Image.Exif()
    stored.paste("white", (20, 20, 100, 60))
    exif[0x0112] = orientation
    stored.save(root / f"a.{suffix}", exif=exif)
    ys, xs = np.nonzero(read_image(root / f"a.{suffix}")[..., 0] > 128)
    upright = [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]
    for text in (
        build_xml(),
        build_xml(size=(100, 200), box=upright),
        build_xml(size=(0, 0), box=upright),
    ):
        (image,) = read_datasets(write_dataset({"a.xml": text}), "all")[0].images
        assert image.boxes[0] * [100, 200, 100, 200] == pytest.approx(upright)


def test_assumed_and_skipped_input_is_logged(write_dataset, caplog):
    files = {"images/val/b.jpg": None, "labels/val/gone.txt": ROW}
    files |= {f"labels/val/{NAME}.txt": "1 .95 .5 .2 .2\n0 .5 .5 0 .1"}
    root = write_dataset(ULTRALYTICS | files | {"data.yaml": "val: images/val\nnc: 2"})
    empty, overhanging = read_datasets(root, "val")[0].images
    assert (empty.boxes.shape, overhanging.labels) == ((0, 4), ("class 1",))
    assert overhanging.boxes[0] == pytest.approx([0.85, 0.4, 1, 0.6])
    assert all(text in caplog.text for text in ("b.jpg", "gone.txt", "no area"))


def test_boxes_include_difficult_objects_and_exclude_crowds(write_dataset, tmp_path):
    voc = write_dataset({"a.jpg": None, "a.xml": build_xml(extra="<difficult>1</difficult>")})
    (image,) = read_datasets(voc, "all")[0].images
    assert (image.labels, image.difficult) == (("tug",), (0,))
    crowded = write_dataset(
        {"a.jpg": None, "a.json": build_coco("a.jpg", iscrowd=1)}, tmp_path / "crowded"
    )
    (image,) = read_datasets(crowded, "all")[0].images
    assert (image.labels, image.crowds[0][0]) == ((), "tug")


def build_rotated_labels(label_format, box, rotation_deg):
    """Return a label file as CVAT exports a rectangle, `box`, rotated about its centre."""
    if label_format == "coco":
        bbox = [*box[:2], box[2] - box[0], box[3] - box[1]]
        attributes = {"occluded": False, "rotation": rotation_deg}
        return {"a.json": build_coco("a.jpg", bbox=bbox, segmentation=[], attributes=attributes)}
    attributes = "".join(
        f"<attribute><name>{name}</name><value>{value}</value></attribute>"
        for name, value in (("track_id", 45), ("rotation", rotation_deg))
    )
    return {"a.xml": build_xml(box=box, extra=f"<attributes>{attributes}</attributes>")}


@pytest.mark.parametrize("label_format", ["coco", "voc"])
@pytest.mark.parametrize(
    ("box", "rotation_deg", "expected_px"),
    [
        ((60, 40, 140, 60), 0.0, (60, 40, 140, 60)),
        ((60, 40, 140, 60), 90.0, (90, 10, 110, 90)),
        ((60, 40, 140, 60), 180, (60, 40, 140, 60)),
        ((60, 40, 140, 60), 30, (60.359, 21.340, 139.641, 78.660)),
        ((60, 40, 140, 60), 330, (60.359, 21.340, 139.641, 78.660)),
        ((60, 10, 140, 30), -90, (90, 0, 110, 60)),  # clipped after the rotation
        ((90, -30, 110, 130), 90, (20, 40, 180, 60)),  # and not before it
    ],
)
def test_cvat_rotation_yields_the_enclosing_box(
    write_dataset, label_format, box, rotation_deg, expected_px
):
    root = write_dataset({"a.jpg": None} | build_rotated_labels(label_format, box, rotation_deg))
    (image,) = read_datasets(root, "all")[0].images
    assert image.boxes[0] * [200, 100, 200, 100] == pytest.approx(expected_px, abs=1e-3)


@pytest.mark.parametrize("attributes", [None, [], [3, 7], {"rotation": None}, {"colour": "red"}])
def test_coco_attributes_without_rotation_are_ignored(write_dataset, attributes):
    root = write_dataset({"a.jpg": None, "a.json": build_coco("a.jpg", attributes=attributes)})
    assert read_datasets(root, "all")[0].images[0].boxes.tolist() == [pytest.approx(BOX)]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.xml": build_xml().replace("</bndbox>", "")}, r"a\.xml:10: not XML"),
        ({"a.xml": build_xml(box=(20, "2,5", 100, 60))}, r"a\.xml:7: <ymin> needs a number"),
        ({"a.xml": build_xml(box=(220, 20, 300, 60))}, r"a\.xml:5: .*outside"),
        ({"a.xml": build_xml(box=(100, 20, 20, 60))}, r"a\.xml:5: .*negative"),
        ({"a.xml": build_xml(box=(20, "nan", 100, 60))}, r"a\.xml:5: "),
        ({"a.xml": build_xml(label="")}, r"a\.xml:4: .*<name>"),
        ({"a.xml": build_xml(size=(100, 200))}, r"a\.xml:3: .*a\.jpg is 200 x 100"),
        ({"a.xml": build_xml(), "b.xml": build_xml()}, r"b\.xml:1: there is no image"),
        ({"a.xml": build_xml(), "ImageSets/Main/val.txt": "a\nb"}, r"val\.txt:2: b names no image"),
        ({"a.json": build_coco("a.jpg")[:150]}, r"a\.json:1\d: not JSON"),
        ({"a.json": build_coco("a.jpg", "b.jpg")}, r"a\.json:9: images\[1\] .*no image b\.jpg"),
        ({"a.json": build_coco("a.jpg", category_id=3)}, r"a\.json:11: .*\(id 70\): .*no category"),
        ({"a.json": build_coco("a.jpg", image_id=3)}, r"a\.json:11: .*no image"),
        ({"a.json": build_coco("a.jpg", bbox=[1, 2, 3])}, r"a\.json:11: .*needs a bbox"),
        ({"a.json": build_coco("a.jpg", bbox=[1, 2, 3, "x"])}, r"a\.json:11: .*bbox\.3: .*number"),
        (
            {"a.json": build_coco("a.jpg", bbox=[0.1, 0.2, 0.3, 0.4])},
            r"a\.json:11: .*not fractions",
        ),
        ({"a.json": build_coco("a.jpg", "x/a.jpg")}, r"a\.json:9: .*earlier image"),
        (
            {"a.json": build_coco("a.jpg").replace('"tug"', '" "')},
            r"categories\[1\] \(id 9\): name",
        ),
        ({"train.json": build_coco("a.jpg"), "val.json": ""}, r"val\.json:1: not JSON"),
        (build_rotated_labels("coco", (1, 2, 3, 4), "left"), r"a\.json:11: .*attributes\.rotation"),
        (build_rotated_labels("voc", (1, 2, 3, 4), "left"), r"a\.xml:4: <value> needs a number"),
        (build_rotated_labels("voc", (1, 2, 3, 4), "inf"), r"a\.xml:5: rotation must be a finite"),
        (build_rotated_labels("coco", (9, 2, 3, 40), 90), r"a\.json:11: .*negative"),
        ({"a.json": '{"images": [7], "annotations": [], "categories": []}'}, "expected an object"),
        ({"a.json": '{"images": []}'}, r"a\.json:1: COCO needs"),
        ({"a.json": build_coco("a.jpg"), "b.json": build_coco("a.jpg")}, "name one of"),
        ({"data.yaml": "names: [tug]\nval: gone"}, r"data\.yaml:2: there is no gone"),
        ({"data.yaml": "names: [tug]\n\tval: ."}, r"data\.yaml:2: not YAML"),
        ({"data.yaml": "val: .\nnames: {a: b}"}, r"data\.yaml:2: needs 'names'"),
        ({"data.yaml": "val: .\nnames: [tug]"}, "no label files"),
        ({"data.yaml": "val: v.txt\nnc: 1", "v.txt": "a.jpg\nb.jpg"}, r"v\.txt:2: .*b\.jpg"),
        ({"labels/a.txt": ROW}, "to name its classes"),
        ({}, "no data.yaml"),
    ],
)
def test_error_names_file_and_line(write_dataset, files, message):
    with pytest.raises(InputError, match=message):
        read_datasets(write_dataset({"a.jpg": None} | files), "all")


def test_formats_package_imports_no_heavy_library():
    heavy_modules = {"av", "cv2", "matplotlib", "openvino", "rich", "scipy", "torch"}
    code = "import sys, masthead.datasets.formats; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "yaml" in loaded.split()
    assert not heavy_modules & set(loaded.split())
