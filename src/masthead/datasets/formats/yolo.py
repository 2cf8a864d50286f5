"""Reads YOLO datasets: a text file of boxes for each image, with or without a data.yaml."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from masthead.datasets.detection_dataset import LabelledImage
from masthead.datasets.formats.annotations import (
    Annotation,
    compute_bounding_box,
    convert_fraction_annotations,
)
from masthead.datasets.formats.files import (
    find_subdirectories,
    iter_lines,
    locate_path,
    log_warning,
    normalize_name,
    parse_path,
    read_text,
    warn_about_paths,
)
from masthead.datasets.formats.splits import (
    find_split_directories,
    group_by_split,
    parse_split_name,
    select_split,
)
from masthead.errors import InputError
from masthead.sources.directories import list_children, list_files_recursively
from masthead.sources.images import is_image

YAML_SUFFIXES = (".yaml", ".yml")
_YAML_NULLS = ("", "~", "null")
_IMAGE_DIRECTORIES = ("images", "jpegimages")


def find_config(directory: Path) -> Path | None:
    """Return data.yaml in `directory`, or else its only YAML file with `names` or `nc`.

    Other YAML files, such as a training run's settings, are ignored.
    """
    if (directory / "data.yaml").is_file():
        return directory / "data.yaml"
    candidates = [
        path
        for path in list_children(directory)
        if path.suffix.lower() in YAML_SUFFIXES
        and re.search(r"""(^|[{,] *)["']?(names|nc)["']? *:""", read_text(path), re.MULTILINE)
    ]
    if len(candidates) > 1:
        raise InputError(directory, f"name one of {', '.join(path.name for path in candidates)}")
    return candidates[0] if candidates else None


def find_class_list(root: Path) -> Path | None:
    """Return the first file of class names in `root` or its label, image and split directories."""
    parents = [root, *find_subdirectories(root, "labels", *_IMAGE_DIRECTORIES)]
    parents += [directory for parent in parents for directory in find_split_directories(parent)]
    for split_directory in find_split_directories(root):
        parents += find_subdirectories(split_directory, "labels")
    paths = (path for parent in parents for path in list_children(parent))
    return next(filter(is_class_list, paths), None)


def is_class_list(path: Path) -> bool:
    return path.name.lower() in ("classes.txt", "_darknet.labels") or path.suffix == ".names"


def read_yolo_directory(root: Path, split: str) -> tuple[list[str], list[LabelledImage]]:
    """Return the class names and the images of `split`, for a dataset with no data.yaml.

    LabelImg, Label Studio and Darknet write such datasets.
    """
    class_list_path = find_class_list(root)
    if not class_list_path:
        raise InputError(root, "needs a data.yaml or a classes.txt to name its classes")
    class_names = _read_class_list(class_list_path)
    directories = find_subdirectories(root, *_IMAGE_DIRECTORIES) or [root]
    image_paths = [path for directory in directories for path in _list_images(directory)]
    return [*class_names.values()], select_split(
        root,
        group_by_split(root, image_paths),
        split,
        lambda paths: _read_images(root, paths, class_names),
    )


def read_yolo(config_path: Path, split: str) -> tuple[list[str], list[LabelledImage]]:
    """Return the class names and the images of `split`, for the YAML file at `config_path`."""
    config, locations = _read_config(config_path)
    class_names = _parse_class_names(config_path, config, locations)
    keys = {
        parse_split_name(key) or key: key for key in config if parse_split_name(key) or key == split
    }
    if not keys:
        raise InputError(config_path, "needs a directory of images as 'train' or 'val'")
    if {"train", "val"} <= set(keys) and config[keys["train"]] == config[keys["val"]]:
        log_warning(locations[keys["val"]], "val is the same images as train")
    parent = config_path.parent
    root = parse_path(str(config.get("path", ".")))
    # Ultralytics resolves a relative path in a directory of datasets, or the working directory.
    bases = [
        parent / root,
        parent,
        parent / "datasets" / root,
        parent.absolute().parent / "datasets" / root,
    ]
    bases += [Path(root)] if root.name else []

    def read_images(key: str) -> list[LabelledImage]:
        entries = config[key] if isinstance(config[key], list) else [config[key]]
        paths = [p for entry in entries for p in _resolve_entry(str(entry), bases, locations[key])]
        has_keypoints = "kpt_shape" in config
        return _read_images(config_path, [*dict.fromkeys(paths)], class_names, has_keypoints)

    return [*class_names.values()], select_split(config_path, keys, split, read_images)


def _read_config(path: Path) -> tuple[dict[str, Any], dict[str, str]]:
    """Return the non-empty values by key, and the location ("path:line") of each key.

    All values stay strings, so that a class may be called `no`.
    """
    text = read_text(path)
    try:
        config, tree = yaml.load(text, yaml.BaseLoader), yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line_number = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}:{line_number}", f"not YAML: {error.problem}") from error
    except yaml.YAMLError as error:
        raise InputError(path, " ".join(str(error).split())) from error
    if not tree or not isinstance(config, dict):
        cause = "needs 'names', and a directory of images as 'train' or 'val'"
        raise InputError(f"{path}:1", cause)
    locations = {key.value: f"{path}:{key.start_mark.line + 1}" for key, _ in tree.value}
    values = {key: value for key, value in config.items() if value and value not in _YAML_NULLS}
    return values, locations


def _parse_class_names(
    path: Path, config: Mapping[str, Any], locations: Mapping[str, str]
) -> dict[int, str]:
    """Return the class names by id: from `names`, a class list file, or else numbered by `nc`."""
    names = config.get("names")
    try:
        if isinstance(names, dict | list):
            items = names.items() if isinstance(names, dict) else enumerate(names)
            return {
                int(class_id): normalize_name(name)
                for class_id, name in items
                if name not in _YAML_NULLS
            }
        list_path = locate_path(names, [path.parent], 1) if names else find_class_list(path.parent)
        if list_path:
            return _read_class_list(list_path)
        if not names and "nc" in config:
            return {class_id: f"class {class_id}" for class_id in range(int(config["nc"]))}
    except ValueError, TypeError, AttributeError:
        pass
    location = locations.get("names") or locations.get("nc") or path
    raise InputError(location, "needs 'names' as a list, or as a name for each class number")


def _read_class_list(path: Path) -> dict[int, str]:
    return dict(enumerate(normalize_name(line) for _, line in iter_lines(path)))


def _resolve_entry(entry: str, bases: Sequence[Path], location: str) -> list[Path]:
    """Return the image paths for a split's `entry`: a directory, an image or a list file."""
    entry_path = parse_path(entry)
    # Roboflow writes ../train/images for a directory that lies beside the data.yaml.
    resolved = locate_path(str(entry_path).removeprefix("../"), bases, len(entry_path.parts))
    resolved = resolved or locate_path(entry, bases, len(entry_path.parts))
    if not resolved and (resolved := locate_path(entry, bases)):
        log_warning(location, f"there is no {entry}, so {resolved} is used")
    if not resolved:
        raise InputError(location, f"there is no {entry}")
    if resolved.is_dir():
        return _list_images(resolved)
    if is_image(resolved):
        return [resolved]
    paths = []
    for line_location, line in iter_lines(resolved):
        path = locate_path(line, [resolved.parent, *bases])
        if not path or not is_image(path):
            raise InputError(line_location, f"there is no image {line}")
        paths.append(path)
    if not paths:
        raise InputError(resolved, "lists no images")
    return paths


def _list_images(directory: Path) -> list[Path]:
    paths = [path for path in list_files_recursively(directory) if is_image(path)]
    if not paths:
        raise InputError(directory, "no images in this directory")
    return paths


def _find_label_directory(image_directory: Path) -> Path:
    """Return `image_directory` with labels/ substituted for images/, if that holds text files.

    Otherwise return `image_directory` itself.
    """
    image_directory = Path(os.path.abspath(image_directory))  # noqa: PTH100, to keep symlinks
    for ancestor in (image_directory, *image_directory.parents):
        if ancestor.name.lower() in _IMAGE_DIRECTORIES:
            for labels_root in find_subdirectories(ancestor.parent, "labels"):
                candidate = labels_root / image_directory.relative_to(ancestor)
                if any(candidate.glob("*.[tT][xX][tT]")):
                    return candidate
    return image_directory


def _find_label_files(image_directory: Path) -> dict[str, Path]:
    """Return the label files for the images in `image_directory`, by normalized stem."""
    return {
        normalize_name(path.stem): path
        for path in list_children(_find_label_directory(image_directory))
        if path.suffix.lower() == ".txt" and not is_class_list(path)
    }


def _read_images(
    source: Path, paths: Sequence[Path], class_names: Mapping[int, str], has_keypoints: bool = False
) -> list[LabelledImage]:
    """Return the images at `paths` with their labels. `source` names the dataset in warnings."""
    get_label_files = cache(_find_label_files)
    label_paths = {
        path: get_label_files(path.parent).get(normalize_name(path.stem)) for path in paths
    }
    if not any(label_paths.values()):
        raise InputError(paths[0].parent, "no label files for these images, here or in labels/")
    unlabelled = [path for path in paths if not label_paths[path]]
    warn_about_paths(source, unlabelled, "images with no label file, assumed to show no objects")
    for directory in dict.fromkeys(path.parent for path in paths):
        stems = {normalize_name(path.stem) for path in list_children(directory) if is_image(path)}
        unmatched = [path for stem, path in get_label_files(directory).items() if stem not in stems]
        warn_about_paths(directory, unmatched, "label files with no image, skipped")
    images = []
    for path, label_path in label_paths.items():
        lines = iter_lines(label_path) if label_path else ()
        annotations = [_parse_row(*line, class_names, has_keypoints) for line in lines]
        images.append(convert_fraction_annotations(path, annotations))
    return images


def _parse_row(
    location: str, line: str, class_names: Mapping[int, str], has_keypoints: bool
) -> Annotation:
    """Return the annotation in `line`: a class, a box or a polygon, and an optional score.

    The score, which a model's saved predictions have, is ignored.
    """
    fields = line.split()[: 5 if has_keypoints else None]
    try:
        class_id, *values = map(float, fields)
    except ValueError:
        values = []
    if len(values) < 4:
        raise InputError(location, "expected 'class x y width height', or a class and a polygon")
    if len(values) % 2:
        score = values.pop()
        if not 0 <= score <= 1:  # it may be a rotation, which must not be ignored
            cause = f"a value after the coordinates must be a score from 0 to 1, not {fields[-1]}"
            raise InputError(location, cause)
    if class_id not in class_names:
        cause = f"class {fields[0]!r} is not among the dataset's {len(class_names)} classes"
        raise InputError(location, cause)
    label = class_names[int(class_id)]
    if len(values) > 4:
        return Annotation(location, label, compute_bounding_box(values))
    x, y, width, height = values
    box = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    return Annotation(location, label, box)
