"""Renders a substitute for the lights paper's photographs, labelled by light and by vessel."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml
from numpy.random import Generator
from PIL import Image

from masthead.arrays import Array
from masthead.colregs import Color, View
from masthead.colregs.paper_classes import CLASSES
from masthead.detection.light_boxes import BOX_MARGIN_PX
from masthead.errors import InputError
from masthead.simulation.drawing import render_drawing
from masthead.simulation.fleet import SceneSpec, choose_option
from masthead.simulation.night import render_night
from masthead.simulation.paper_fleet import sample_aspect_deg, sample_paper_vessel
from masthead.training.data.night_scenes import read_image_cached
from masthead.training.data.pool import generate_in_parallel

SIZE_PX = (640, 384)
DRAWING_PROBABILITY = 0.25  # the fraction of web images among the paper's 4500
LIGHT_DATASET, VESSEL_DATASET = "rendered-lights", "rendered-classes"
CLASS_NAMES = {
    LIGHT_DATASET: [color.value for color in Color if color is not Color.UNKNOWN],
    VESSEL_DATASET: [f"N{paper_class.number}" for paper_class in CLASSES],
}


@dataclass(frozen=True)
class _ExampleRenderer:
    shore_paths: Sequence[Path]

    def __call__(self, rng: Generator) -> tuple[bytes, dict[str, str]]:
        """Return a JPEG of one vessel with its tow, if any, and its label text by dataset."""
        paper_class, view = choose_option(rng, CLASSES), choose_option(rng, list(View))
        while True:
            vessel = sample_paper_vessel(rng, paper_class)
            spec = SceneSpec(aspect_deg=sample_aspect_deg(rng, view), vessel_count=1, vessel=vessel)
            if rng.random() < DRAWING_PROBABILITY:
                scene = render_drawing(rng, *SIZE_PX, spec)
            else:
                backgrounds = (
                    [read_image_cached(choose_option(rng, self.shore_paths))]
                    if self.shore_paths
                    else []
                )
                scene = render_night(rng, *SIZE_PX, spec, backgrounds)
            lights = [light for light in scene.lights if light.visible]
            if not scene.monochrome and any(light.vessel == 0 for light in lights):
                break
        circles = np.array(
            [(light.x, light.y, light.radius_px + BOX_MARGIN_PX) for light in lights]
        )
        boxes = np.hstack([circles[:, :2] - circles[:, 2:], circles[:, :2] + circles[:, 2:]])
        vessel_light_boxes = boxes[[light.vessel == 0 for light in lights]]
        vessel_box = np.concatenate(
            [vessel_light_boxes[:, :2].min(0) - 4, vessel_light_boxes[:, 2:].max(0) + 4]
        )
        colors = (CLASS_NAMES[LIGHT_DATASET].index(light.color) for light in lights)
        jpeg = io.BytesIO()
        Image.fromarray(scene.image).save(jpeg, "JPEG", quality=95, subsampling=0)
        return jpeg.getvalue(), {
            LIGHT_DATASET: "".join(map(_format_yolo_label, colors, boxes, strict=True)),
            VESSEL_DATASET: _format_yolo_label(paper_class.number - 1, vessel_box),
        }


def _format_yolo_label(label: int, box_px: Array) -> str:
    low, high = (box_px.reshape(2, 2) / SIZE_PX).clip(0, 1)
    return f"{label} " + " ".join(f"{v:.6f}" for v in (*(low + high) / 2, *(high - low))) + "\n"


def write_light_datasets(
    output_directory: Path, image_counts: dict[str, int], shore_paths: Sequence[Path], seed: int
) -> None:
    """Write two YOLO datasets of the same images under `output_directory`.

    `image_counts` maps each split to its size. Raise `InputError` if either dataset exists.
    """
    if any((output_directory / name).exists() for name in CLASS_NAMES):
        raise InputError(output_directory, "already holds rendered sets; choose another --out")
    for name, labels in CLASS_NAMES.items():
        for split in image_counts:
            for kind in ("images", "labels"):
                (output_directory / name / kind / split).mkdir(parents=True)
        dataset_config = {split: f"images/{split}" for split in image_counts} | {"names": labels}
        (output_directory / name / "data.yaml").write_text(yaml.safe_dump(dataset_config), "utf-8")
    for stream, (split, count) in enumerate(image_counts.items()):
        examples = generate_in_parallel(
            _ExampleRenderer(shore_paths), count, len(image_counts) * seed + stream
        )
        for index, (jpeg, label_texts) in enumerate(examples):
            for name in CLASS_NAMES:
                (output_directory / name / "images" / split / f"{index:05}.jpg").write_bytes(jpeg)
                (output_directory / name / "labels" / split / f"{index:05}.txt").write_text(
                    label_texts[name]
                )
