"""Reads COCO datasets: one JSON file for each split, or one for the entire dataset."""

import json
import re
from codecs import BOM_UTF8
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import (
    AliasPath,
    BaseModel,
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationError,
)

from masthead.datasets.detection_dataset import LabelledImage
from masthead.datasets.formats.annotations import (
    Annotation,
    compute_bounding_box,
    convert_pixel_annotations,
)
from masthead.datasets.formats.files import (
    find_subdirectories,
    locate_path,
    normalize_name,
    read_text,
)
from masthead.datasets.formats.splits import (
    UNSPLIT,
    find_split_directories,
    infer_directory_split,
    infer_file_split,
    parse_split_name,
    select_split,
)
from masthead.errors import InputError, format_validation_error
from masthead.sources.directories import list_children

_OTHER_TASKS = ("captions", "person_keypoints", "stuff", "panoptic", "image_info")
_IMAGE_DIRECTORIES = ("images", "jpegimages", "data")
_JSON_SEPARATORS = re.compile(r"[\s,:]*")


def _normalize_id(value: object) -> object:
    """Return a number as text, so that 7, 7.0 and "7" are equal."""
    return str(value).removesuffix(".0") if isinstance(value, int | float) else value


Id = Annotated[str, BeforeValidator(_normalize_id)]


class _CocoItem(BaseModel):
    id: Id


class _CocoImage(_CocoItem):
    file_name: str
    width: float | None = None
    height: float | None = None


class _CocoCategory(_CocoItem):
    name: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1), BeforeValidator(_normalize_id)
    ]
    supercategory: Id | None = None


class _CocoAnnotation(BaseModel):
    image_id: Id
    category_id: Id
    bbox: list[float] | None = None
    segmentation: Any = None
    iscrowd: bool | None = None
    ignore: bool | None = None
    # CVAT writes a rotated rectangle as its unrotated `bbox` and this attribute.
    rotation_deg: float | None = Field(None, validation_alias=AliasPath("attributes", "rotation"))


class _CocoDocument(NamedTuple):
    images: list[_CocoImage]
    annotations: list[_CocoAnnotation]
    categories: list[_CocoCategory]


@dataclass(frozen=True)
class _ItemLocation:
    """Item `index` of the top-level list `key`. Its line number is computed only for an error."""

    path: Path
    key: str
    index: int

    def __str__(self) -> str:
        text, decoder = read_text(self.path), json.JSONDecoder()

        def skip_separators(start: int) -> int:
            return _JSON_SEPARATORS.match(text, start).end()  # type: ignore[union-attr]

        def decode_value(start: int) -> tuple[Any, int]:
            value, end = decoder.raw_decode(text, start)
            return value, skip_separators(end)

        key, offset = decode_value(text.index('"'))
        while key != self.key:
            key, offset = decode_value(decode_value(offset)[1])
        offset = skip_separators(offset + 1)
        for _ in range(self.index):
            offset = decode_value(offset)[1]
        item, line_number = decode_value(offset)[0], text.count("\n", 0, offset) + 1
        id_text = f" (id {item['id']})" if isinstance(item, dict) and "id" in item else ""
        return f"{self.path}:{line_number}: {self.key}[{self.index}]{id_text}"


def find_coco_files(root: Path) -> list[Path]:
    """Return the COCO detection files in `root`, its split directories and their annotations/."""
    parents = [root, *find_split_directories(root)]
    parents += [path for parent in parents for path in find_subdirectories(parent, "annotations")]
    return [path for parent in parents for path in list_children(parent) if _is_coco_file(path)]


def _is_coco_file(path: Path) -> bool:
    if path.suffix.lower() != ".json" or path.name.startswith(_OTHER_TASKS):
        return False
    with path.open("rb") as file:
        head = file.read(1 << 20)
    has_lists = re.search(rb'"(images|annotations)"\s*:\s*\[', head)
    # An empty or truncated export must raise an error, and not be taken for a missing split.
    return (
        bool(has_lists)
        or not head.strip(BOM_UTF8)
        or path.name.startswith(("instances", "_annotations.coco"))
    )


def read_coco(source: Path, split: str) -> tuple[list[str], list[LabelledImage]]:
    """Return the class names and the images of `split` in `source`, a JSON file or a directory."""
    paths_by_split: dict[str, list[Path]] = {}
    for path in find_coco_files(source) if source.is_dir() else [source]:
        name = infer_file_split(path) or parse_split_name(*path.parts[len(source.parts) : -1])
        paths_by_split.setdefault(name, []).append(path)
    if source.is_file() or set(paths_by_split) == {infer_directory_split(source)}:
        paths_by_split = {UNSPLIT: next(iter(paths_by_split.values()))}
    labels: list[str] = []

    def read_images(paths: list[Path]) -> list[LabelledImage]:
        if len(paths) > 1:
            raise InputError(source, f"name one of {', '.join(map(str, paths))}")
        document = _parse_document(paths[0])
        labels.extend(_list_labels(document))
        return _build_images(paths[0], document)

    return labels, select_split(source, paths_by_split, split, read_images)


def _parse_document(path: Path) -> _CocoDocument:
    try:
        content = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        cause = f"not JSON at column {error.colno}: {error.msg}"
        raise InputError(f"{path}:{error.lineno}", cause) from error
    match content:
        case {"images": [*images], "annotations": [*annotations], "categories": [*categories]}:
            return _CocoDocument(
                _validate_items(path, "images", images, _CocoImage),
                _validate_items(path, "annotations", annotations, _CocoAnnotation),
                _validate_items(path, "categories", categories, _CocoCategory),
            )
    raise InputError(f"{path}:1", "COCO needs the lists 'images', 'annotations' and 'categories'")


def _validate_items[Model: BaseModel](
    path: Path, key: str, items: list[object], model: type[Model]
) -> list[Model]:
    """Return `items`, the list `key` of the file at `path`, as instances of `model`."""
    validated = []
    for index, item in enumerate(items):
        try:
            validated.append(model.model_validate(item))
        except ValidationError as error:
            is_object = isinstance(item, dict)
            cause = format_validation_error(error) if is_object else "expected an object"
            raise InputError(_ItemLocation(path, key, index), cause) from error
    return validated


def _list_labels(document: _CocoDocument) -> list[str]:
    """Return the category names, except unused parents: Roboflow adds its project name as one."""
    categories = document.categories
    used_ids = {annotation.category_id for annotation in document.annotations}
    parents = {c.supercategory for c in categories if c.supercategory != c.name}
    return [normalize_name(c.name) for c in categories if c.id in used_ids or c.name not in parents]


def _build_images(path: Path, document: _CocoDocument) -> list[LabelledImage]:
    for key, items in (("images", document.images), ("categories", document.categories)):
        index_by_id: dict[str, int] = {}
        for index, item in enumerate(items):
            if index_by_id.setdefault(item.id, index) != index:
                raise InputError(_ItemLocation(path, key, index), "this id is used twice")
    annotations_by_image = _group_annotations(path, document)
    directories = _list_image_directories(path)
    images: dict[Path, LabelledImage] = {}
    for index, image in enumerate(document.images):
        location = _ItemLocation(path, "images", index)
        image_path = locate_path(image.file_name, directories, 1)
        if not image_path or not image_path.is_file():
            raise InputError(location, f"there is no image {image.file_name}")
        if image_path in images:
            raise InputError(location, f"an earlier image is also {image_path}")
        size_px = image.width or 0, image.height or 0
        images[image_path] = convert_pixel_annotations(
            image_path, annotations_by_image[image.id], size_px, location
        )
    return list(images.values())


def _group_annotations(path: Path, document: _CocoDocument) -> dict[str, list[Annotation]]:
    """Return the annotations of `document` by image id."""
    labels = {category.id: normalize_name(category.name) for category in document.categories}
    groups: dict[str, list[Annotation]] = {image.id: [] for image in document.images}
    for index, item in enumerate(document.annotations):
        location = _ItemLocation(path, "annotations", index)
        if item.image_id not in groups:
            raise InputError(location, f"there is no image with the id {item.image_id}")
        if item.category_id not in labels:
            raise InputError(location, f"there is no category with the id {item.category_id}")
        groups[item.image_id].append(_convert_annotation(item, labels[item.category_id], location))
    return groups


def _convert_annotation(item: _CocoAnnotation, label: str, location: _ItemLocation) -> Annotation:
    """Return `item` with its `bbox`, or with the box around its polygons if it has none."""
    try:
        if item.bbox:
            x, y, width, height = item.bbox
            box, rotation_deg = [x, y, x + width, y + height], item.rotation_deg or 0
        else:
            coordinates = [float(value) for polygon in item.segmentation for value in polygon]
            box, rotation_deg = compute_bounding_box(coordinates), 0
    except TypeError, ValueError:
        raise InputError(location, "needs a bbox of x, y, width and height") from None
    return Annotation(location, label, box, bool(item.ignore), bool(item.iscrowd), rotation_deg)


def _list_image_directories(path: Path) -> list[Path]:
    """Return the directories to search for the images of the JSON file at `path`.

    Those of the file's own split come first, since splits may use the same file names.
    """
    parent, split = path.parent, infer_file_split(path)
    roots = [parent]
    if parent.resolve().name.lower() == "annotations":
        roots.append(parent.absolute().parent)
    shared = roots + [d for root in roots for d in find_subdirectories(root, *_IMAGE_DIRECTORIES)]
    specific = [base / path.stem.removeprefix("instances_") for base in shared]
    specific += [
        directory
        for base in shared
        for directory in find_split_directories(base)
        if parse_split_name(directory.name) == split
    ]
    specific += [d for base in specific for d in find_subdirectories(base, *_IMAGE_DIRECTORIES)]
    return [directory for directory in dict.fromkeys(specific + shared) if directory.is_dir()]
