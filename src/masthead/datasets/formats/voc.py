"""Reads Pascal VOC datasets: an XML file for each image, in Annotations/ or beside the image."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from masthead.datasets.detection_dataset import LabelledImage
from masthead.datasets.formats.annotations import (
    Annotation,
    Size,
    compute_bounding_box,
    convert_pixel_annotations,
)
from masthead.datasets.formats.files import (
    find_subdirectories,
    iter_lines,
    normalize_name,
    parse_path,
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

_XML_DIRECTORIES = ("annotations", "annotation", "labels", "xml", "xmls")
_IMAGE_DIRECTORIES = ("jpegimages", "images")
_LOCATION = "location"  # the attribute in which `_parse_xml` stores each element's file and line


class _LabelFile(NamedTuple):
    annotations: Sequence[Annotation] = ()
    size_px: Size = (0, 0)
    size_location: str = ""


def contains_voc(root: Path) -> bool:
    """Return whether `root` holds a Pascal VOC XML file in any of the usual directories."""
    parents = [root, *find_split_directories(root)]
    paths = [path for parent in parents for path in list_children(parent)]
    for parent in parents:
        for directory in find_subdirectories(parent, *_XML_DIRECTORIES, *_IMAGE_DIRECTORIES):
            paths += list_files_recursively(directory)
    return any(_is_xml(path) and b"<annotation" in path.read_bytes() for path in paths)


def read_voc(root: Path, split: str) -> tuple[list[str], list[LabelledImage]]:
    """Return the class names, and the images of `split`, of the dataset in `root`."""
    image_paths = [*filter(is_image, _list_files(root, _IMAGE_DIRECTORIES))]
    images_by_stem = defaultdict(list)
    for path in image_paths:
        images_by_stem[normalize_name(path.stem)].append(path)
    label_files = _read_label_files(root, images_by_stem)

    def read_images(paths: list[Path]) -> list[LabelledImage]:
        unlabelled = [path for path in paths if path not in label_files]
        if len(unlabelled) == len(paths):
            raise InputError(paths[0].parent, f"no XML files for {paths[0].name} and the rest")
        warn_about_paths(root, unlabelled, "images with no XML file, assumed to show no objects")
        return [
            convert_pixel_annotations(path, *label_files.get(path, _LabelFile())) for path in paths
        ]

    if paths_by_split := _read_split_lists(root, images_by_stem):
        listed = {path for paths in paths_by_split.values() for path in paths}
        unlisted = [path for path in label_files if path not in listed]
        warn_about_paths(root, unlisted, "images in no list, skipped")
    else:
        # Other directories hold masks or previews.
        directories = {path.parent for path in label_files}
        paths_by_split = group_by_split(
            root,
            [p for p in image_paths if p.parent in directories or parse_split_name(p.parent.name)],
        )
    labels = {annotation.label for file in label_files.values() for annotation in file.annotations}
    return sorted(labels), select_split(root, paths_by_split, split, read_images)


def _list_files(root: Path, directory_names: Sequence[str]) -> list[Path]:
    """Return the files below `directory_names` in `root`, or below `root` if it has none."""
    directories = find_subdirectories(root, *directory_names) or [root]
    return [path for directory in directories for path in list_files_recursively(directory)]


def _is_xml(path: Path) -> bool:
    return path.suffix.lower() == ".xml"


def _read_label_files(
    root: Path, images_by_stem: Mapping[str, list[Path]]
) -> dict[Path, _LabelFile]:
    """Return the content of every XML file in `root`, by the path of the image that it labels."""
    xml_paths = [*filter(_is_xml, _list_files(root, _XML_DIRECTORIES))]
    label_files = {}
    for xml_path in xml_paths or filter(_is_xml, list_files_recursively(root)):
        tree = _parse_xml(xml_path)
        image_path = _find_image(xml_path, tree, images_by_stem, root)
        if image_path in label_files:
            raise InputError(tree.get(_LOCATION), f"{image_path.name} has another XML file too")
        size = next(tree.iterfind("size"), tree)
        size_px = _parse_number(size, "width", 0), _parse_number(size, "height", 0)
        annotations = [*map(_parse_object, tree.iterfind("object"))]
        label_files[image_path] = _LabelFile(annotations, size_px, size.attrib[_LOCATION])
    return label_files


def _parse_xml(path: Path) -> Element:
    """Return the root element, built with expat because ElementTree's parser drops line numbers."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler = lambda tag, _: builder.start(
        tag, {_LOCATION: f"{path}:{parser.CurrentLineNumber}"}
    )
    parser.EndElementHandler, parser.CharacterDataHandler = builder.end, builder.data
    try:
        parser.Parse(path.read_bytes(), True)
    except expat.ExpatError as error:
        cause = f"not XML in UTF-8: {expat.ErrorString(error.code)}"
        raise InputError(f"{path}:{error.lineno}", cause) from error
    except (ValueError, LookupError) as error:
        raise InputError(f"{path}:1", f"save it as UTF-8: {error}") from error
    tree = builder.close()
    if tree.tag != "annotation":
        cause = f"Pascal VOC starts with <annotation>, not <{tree.tag}>"
        raise InputError(tree.get(_LOCATION), cause)
    return tree


def _find_image(
    xml_path: Path, tree: Element, images_by_stem: Mapping[str, list[Path]], root: Path
) -> Path:
    """Return the image that `xml_path` labels.

    The XML file's own name has priority, since <filename> is stale once files are renamed. Among
    images of the same stem, the best has the most directory names in common with `xml_path`.
    """
    declared_path = parse_path(tree.findtext("filename", ""))
    inner_stem = Path(xml_path.stem).stem if is_image(Path(xml_path.stem)) else ""  # a.jpg.xml
    stems = map(normalize_name, (xml_path.stem, inner_stem, declared_path.stem))
    candidates = next((images_by_stem[stem] for stem in stems if stem in images_by_stem), None)
    if not candidates:
        raise InputError(tree.get(_LOCATION), f"there is no image named {xml_path.stem} in {root}")
    if len(candidates) == 1:
        return candidates[0]
    directory_names = set(xml_path.parent.parts)
    ranks = {
        path: (len(directory_names & set(path.parent.parts)), path.name == declared_path.name)
        for path in candidates
    }
    best, second, *_ = sorted(candidates, key=ranks.__getitem__, reverse=True)
    if ranks[best] == ranks[second]:
        raise InputError(tree.get(_LOCATION), f"may label either {best} or {second}")
    return best


def _parse_object(element: Element) -> Annotation:
    """Return the annotation in an <object>, from its <bndbox> or else its <polygon>."""
    location, label = element.get(_LOCATION), normalize_name(element.findtext("name", ""))
    if not label:
        raise InputError(location, "<object> needs a <name>")
    difficult = element.findtext("difficult", "").strip().lower() in ("1", "true")
    if (bndbox := element.find("bndbox")) is not None:
        box = [_parse_number(bndbox, tag) for tag in ("xmin", "ymin", "xmax", "ymax")]
        rotation_deg = _parse_rotation_deg(element)
        return Annotation(bndbox.get(_LOCATION), label, box, difficult, rotation_deg=rotation_deg)
    if (polygon := element.find("polygon")) is not None and len(polygon) >= 6:
        tags = (f"{axis}{index + 1}" for index in range(len(polygon) // 2) for axis in "xy")
        box = compute_bounding_box([_parse_number(polygon, tag) for tag in tags])
        return Annotation(location, label, box, difficult)
    raise InputError(location, "<object> needs a <bndbox>")


def _parse_rotation_deg(element: Element) -> float:
    """Return the `rotation` attribute that CVAT writes in an <object>, or 0 if it has none."""
    for attribute in element.iterfind("attributes/attribute"):
        if attribute.findtext("name", "").strip() == "rotation":
            return _parse_number(attribute, "value", 0)
    return 0


def _parse_number(parent: Element, tag: str, default: float | None = None) -> float:
    """Return the number in the child `tag` of `parent`, or `default` if it is empty or absent."""
    element = next(parent.iterfind(tag), parent)
    text = parent.findtext(tag, "").strip()
    try:
        return default if default is not None and not text else float(text)
    except ValueError:
        raise InputError(element.get(_LOCATION), f"<{tag}> needs a number, not {text!r}") from None


def _read_split_lists(
    root: Path, images_by_stem: Mapping[str, list[Path]]
) -> dict[str, list[Path]]:
    """Return the image paths by split from ImageSets/Main, ignoring lists like boat_train.txt."""
    parents = find_subdirectories(root, "imagesets")
    main_directories = [main for parent in parents for main in find_subdirectories(parent, "main")]
    paths_by_split: dict[str, dict[Path, None]] = defaultdict(dict)
    for list_path in list_children((main_directories or parents or [root])[0]):
        if list_path.suffix.lower() == ".txt" and (split := parse_split_name(list_path.stem)):
            for location, line in iter_lines(list_path):
                entry = Path(parse_path(normalize_name(line)))
                entry = entry.with_suffix("") if is_image(entry) else entry
                matches = images_by_stem.get(entry.name, [])
                if len(matches) > 1:
                    matches = [path for path in matches if path.parent.name == entry.parent.name]
                if len(matches) != 1:
                    raise InputError(location, f"{line} names no image, or more than one")
                paths_by_split[split][matches[0]] = None
    return {split: list(paths) for split, paths in paths_by_split.items()}
