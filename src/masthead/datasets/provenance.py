"""The authors and terms of known datasets, for the metadata of any weights trained on them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from masthead.datasets.detection_dataset import DetectionDataset
from masthead.inference.metadata import DataSource


class _Provenance(NamedTuple):
    credit: str
    terms: str
    train_image_count: int | None = None  # distinguishes it from a user's dataset of the same name


_UNKNOWN = _Provenance("not recorded", "not recorded")
_UPLOADER_TERMS = "CC BY 4.0, says the uploader"
_ATLANTIS_CREDIT = "Erfani et al. 2022, ATLANTIS; Flickr photographers"
_ATLANTIS_TERMS = "many photographs are non-commercial or no-derivatives"
_PROVENANCE_BY_NAME = {
    "seaships": _Provenance(
        "Shao et al. 2018, Wuhan University; masks from GrimreaperZ-creator/SeaShipsSeg",
        "none stated",
        728,
    ),
    "salish": _Provenance("Marques et al., WACV 2021", "none stated", 203),
    "livecams": _Provenance("Ahlers et al., SITIS 2023", "none stated", 179),
    "exdark": _Provenance("Loh and Chan, CVIU 2019", "BSD-3; commercial use by request", 480),
    "merchant": _Provenance("Roboflow convert-g59qi/yolov5-1kjvs", _UPLOADER_TERMS, 1089),
    "craft": _Provenance("Roboflow some1/typesofships", _UPLOADER_TERMS, 633),
    "assorted": _Provenance(
        "Roboflow personsthermaldrone/ship2-sxpwi, valenspace/boatdetectionyolov8"
        " and gun-ukhnc/ship-f5j8l",
        "CC BY 4.0 (the first two) and public domain, say the uploaders",
        930,
    ),
    "voc": _Provenance(
        "Everingham et al., PASCAL VOC 2007 and 2012; Flickr photographers",
        "none stated in the copies",
        643,
    ),
    "coco": _Provenance("Lin et al. 2014, COCO val2017; Flickr photographers", "not checked", 84),
    "atlantis": _Provenance(_ATLANTIS_CREDIT, _ATLANTIS_TERMS, 485),
    "hydrocontest": _Provenance("rdfong/HydroContestDetection, EPFL", "none stated", 131),
    "empty-water": _Provenance(_ATLANTIS_CREDIT, _ATLANTIS_TERMS, 590),
    "anchorages": _Provenance(
        f"{_ATLANTIS_CREDIT}; the log of the yacht Lille Ø (meri-imperiumi/log)."
        " Any boxes are model-labelled",
        f"ATLANTIS: {_ATLANTIS_TERMS}. The log: none stated",
        278,
    ),
    "shore": _Provenance(
        "AMOS, through udacity/CVND_Exercises; pietrop/sailing-blog-2011-2012", "none stated"
    ),
    "imagenet": _Provenance(
        "Starting weights: timm/mobilenetv4_conv_small.e2400_r224_in1k, by Ross Wightman",
        "Apache-2.0; trained on ImageNet-1k, which has its own terms",
    ),
    **dict.fromkeys(
        ["rendered", "rendered-lights", "rendered-classes"],
        _Provenance("Masthead's simulator", "Apache-2.0"),
    ),
}


def get_data_source(name: str, *, known: bool = True) -> DataSource:
    """Return the credit and terms of the dataset `name`.

    Both are "not recorded" if `name` is not in the table, or `known` is false.
    """
    provenance = _PROVENANCE_BY_NAME.get(name, _UNKNOWN) if known else _UNKNOWN
    return DataSource(name=name, credit=provenance.credit, terms=provenance.terms)


def list_data_sources(
    datasets: Sequence[DetectionDataset], shore_paths: Sequence[Path]
) -> list[DataSource]:
    """Return one source for each distinct name in `datasets`, and one for all `shore_paths`.

    A user's dataset may have a known dataset's name, so the size of its `train` split must match
    too. Shore images are recognised by their file names.
    """
    sources = {
        dataset.name: get_data_source(dataset.name, known=_has_known_size(dataset))
        for dataset in datasets
    }
    if shore_paths:
        known = any(re.fullmatch(r"town\d\d_\d|harbour\d\d", path.stem) for path in shore_paths)
        sources["shore"] = get_data_source("shore", known=known)
    return list(sources.values())


def _has_known_size(dataset: DetectionDataset) -> bool:
    expected_count = _PROVENANCE_BY_NAME.get(dataset.name, _UNKNOWN).train_image_count
    return expected_count in (None, len(dataset.images))
