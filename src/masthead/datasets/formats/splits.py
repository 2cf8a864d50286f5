"""Selects the images of a split, in a dataset that defines its splits or in one that does not."""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from masthead.datasets.detection_dataset import LabelledImage
from masthead.datasets.formats.files import log_warning, normalize_name
from masthead.errors import InputError
from masthead.sources.directories import list_children

ALL = "all"
VAL_OR_ALL = "auto"  # for a model that was trained on none of the dataset
UNSPLIT = ""

_SPLIT_PATTERN = re.compile(
    r"(trainval|train|val|test)(?:ing|id|idation)?(?:[-_]?\d+)?", re.IGNORECASE
)


def parse_split_name(*names: str) -> str:
    """Return the split of the first of `names` that is one, such as `valid`, or else UNSPLIT."""
    matches = map(_SPLIT_PATTERN.fullmatch, names)
    return next((match[1].lower() for match in matches if match), UNSPLIT)


def infer_file_split(path: Path) -> str:
    """Return the split in a file's name (instances_val2017.json), or else its directory's."""
    tokens = re.split(r"[\W_]+", path.stem)
    return parse_split_name(*reversed(tokens)) or infer_directory_split(path.parent)


def infer_directory_split(directory: Path) -> str:
    """Return the split that `directory` is named for, if another split lies beside it.

    Otherwise return UNSPLIT, since a lone directory called `test` may be a complete dataset.
    """
    directory = directory.resolve()
    split = parse_split_name(directory.name)
    return split if split and len(find_split_directories(directory.parent)) > 1 else UNSPLIT


def find_split_directories(parent: Path) -> list[Path]:
    return [path for path in list_children(parent) if parse_split_name(path.name) and path.is_dir()]


def group_by_split(root: Path, paths: Sequence[Path]) -> dict[str, list[Path]]:
    """Return `paths` by the split that their directories below `root` are named for."""
    groups: dict[str, list[Path]] = {}
    for path in paths:
        groups.setdefault(parse_split_name(*path.parent.relative_to(root).parts), []).append(path)
    return groups


def select_split[Entry](
    source: Path,
    entries: Mapping[str, Entry],
    split: str,
    read_images: Callable[[Entry], list[LabelledImage]],
) -> list[LabelledImage]:
    """Return the images of `split`. Raise InputError if `source` cannot supply it.

    `entries` maps each split that the dataset defines to an argument for `read_images`, which is
    called only for the splits that are needed.
    """
    if split not in entries:
        split = parse_split_name(split) or split
    source_split = infer_file_split(source) if source.is_file() else infer_directory_split(source)
    if set(entries) == {UNSPLIT} and source_split:
        entries = {source_split: entries[UNSPLIT]}  # `source` is one split of a larger dataset
    elif set(entries) in ({UNSPLIT}, {"train"}, {"trainval"}):
        return _select_hashed_split(source, read_images(*entries.values()), split)

    if split == ALL or (split == VAL_OR_ALL and len(entries) == 1):
        images = (image for entry in entries.values() for image in read_images(entry))
        return list({image.path: image for image in images}.values())
    if UNSPLIT in entries:
        log_warning(source, "images that are in none of its splits are skipped")
    split = "val" if split == VAL_OR_ALL else split
    if split in entries:
        return read_images(entries[split])
    if split == "val" and "test" in entries:
        log_warning(source, "has no val split, so test is used")
        return read_images(entries["test"])
    if split == "train" and "trainval" in entries:
        val_images = read_images(entries["val"]) if "val" in entries else []
        val_paths = {image.path for image in val_images}
        return [image for image in read_images(entries["trainval"]) if image.path not in val_paths]
    raise InputError(source, f"has no split {split!r}, only {', '.join(filter(None, entries))}")


def _select_hashed_split(
    source: Path, images: list[LabelledImage], split: str
) -> list[LabelledImage]:
    """Return `split` of `images`, which are divided 3:1:1 in the order of their names' hashes."""
    if split == VAL_OR_ALL:
        log_warning(source, f"has no splits, so all {len(images)} images are used")
    if split in (ALL, VAL_OR_ALL):
        return images
    hashes = [_hash_image_name(image.path) for image in images]
    sorted_hashes = sorted(set(hashes))
    test_count = len(sorted_hashes) // 5
    val_count = max(test_count, len(sorted_hashes) > 1)
    # With test between them, adding a few images cannot move an image from train to val.
    hashes_by_split = {
        "val": sorted_hashes[:val_count],
        "test": sorted_hashes[val_count : val_count + test_count],
        "train": sorted_hashes[val_count + test_count :],
    }
    if split not in hashes_by_split:
        raise InputError(source, f"has no split {split!r}: choose train, val, test or {ALL}")
    split_hashes = set(hashes_by_split[split])
    selected = [image for image, key in zip(images, hashes, strict=True) if key in split_hashes]
    if not selected:
        raise InputError(source, f"has no splits, and too few images to assign any to {split}")
    log_warning(
        source,
        f"has no splits, so it is divided 3:1:1 by file name, and {split} is"
        f" {len(selected)} of its {len(images)} images",
    )
    return selected


def _hash_image_name(path: Path) -> bytes:
    """Return the SHA-256 of the stem. Roboflow's augmented copies, NAME.rf.HASH, hash as NAME."""
    name = normalize_name(path.stem).partition(".rf.")[0]
    return hashlib.sha256(name.encode(errors="surrogateescape")).digest()
