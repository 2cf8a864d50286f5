"""Detects the format of labelled datasets, and reads them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from masthead.datasets.detection_dataset import DetectionDataset, LabelledImage
from masthead.datasets.formats import coco, voc, yolo
from masthead.datasets.formats.files import find_subdirectories, log_warning, warn_about_paths
from masthead.datasets.formats.splits import find_split_directories, infer_directory_split
from masthead.errors import InputError
from masthead.sources.directories import list_children

# Takes a source path and a split name. Returns the class names and that split's images.
type Reader = Callable[[Path, str], tuple[list[str], list[LabelledImage]]]


def read_datasets(path: Path, split: str) -> list[DetectionDataset]:
    """Return `split` of the YOLO, Pascal VOC or COCO dataset at `path`.

    If `path` is a directory of datasets, return `split` of each. Raise InputError if it holds
    none, or a label file is invalid.
    """
    if not path.exists():
        raise InputError(path, "No such file or directory")
    if detected := _detect_format(path):
        return [_read_dataset(*detected, split)]
    formats = {child: _detect_format(child) for child in list_children(path) if child.is_dir()}
    if not any(formats.values()):
        scope = " here or one directory down" if path.is_dir() else ""
        raise InputError(path, f"no data.yaml, classes.txt, Pascal VOC XML or COCO JSON{scope}")
    skipped = [directory for directory, detected in formats.items() if not detected]
    warn_about_paths(path, skipped, "directories that hold no labelled dataset, skipped")
    return [_read_dataset(*detected, split) for detected in formats.values() if detected]


def _detect_format(path: Path) -> tuple[Reader, Path] | None:
    """Return the reader for `path` and the source path to pass to it, or None if there is none."""
    if path.is_file():
        if path.suffix.lower() in yolo.YAML_SUFFIXES:
            return yolo.read_yolo, path
        if path.suffix.lower() == ".json":
            return coco.read_coco, path
        if yolo.is_class_list(path):
            return yolo.read_yolo_directory, _get_dataset_root(path)
        return None
    if config_path := yolo.find_config(path):
        return yolo.read_yolo, config_path
    if coco.find_coco_files(path):
        return coco.read_coco, path
    if voc.contains_voc(path):
        return voc.read_voc, path
    parents = [path, *find_split_directories(path)]
    if yolo.find_class_list(path) or any(find_subdirectories(p, "labels") for p in parents):
        return yolo.read_yolo_directory, path
    return None


def _get_dataset_root(source: Path) -> Path:
    """Return the directory of `source`, or its parent if that is annotations/ or labels/."""
    root = source if source.is_dir() else source.parent
    return (
        root.resolve().parent if root.resolve().name.lower() in ("annotations", "labels") else root
    )


def _read_dataset(reader: Reader, source: Path, split: str) -> DetectionDataset:
    labels, images = reader(source, split)
    if not images:
        raise InputError(source, "holds no images")
    if not any(image.labels for image in images):
        log_warning(source, f"none of the {len(images)} images read has a labelled object")
    root = _get_dataset_root(source).resolve()
    name = root.parent.name if infer_directory_split(root) else root.name
    dataset = DetectionDataset(name, tuple(dict.fromkeys(labels)), tuple(images))
    if dataset.is_light_dataset:  # a light may be labelled with a point
        return dataset
    filtered = tuple(map(_drop_empty_boxes, images))
    changed = [old.path for old, new in zip(images, filtered, strict=True) if new is not old]
    warn_about_paths(source, changed, "images from which a box with no area is dropped")
    return replace(dataset, images=filtered)


def _drop_empty_boxes(image: LabelledImage) -> LabelledImage:
    """Return `image` without its boxes of zero area: the same object if it has none."""
    indices = np.flatnonzero((image.boxes[:, 2:] > image.boxes[:, :2]).all(1))
    if len(indices) == len(image.labels):
        return image
    return replace(
        image,
        boxes=image.boxes[indices],
        labels=tuple(image.labels[index] for index in indices),
        difficult=tuple(new for new, old in enumerate(indices) if old in image.difficult),
    )
