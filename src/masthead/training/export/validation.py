"""The int8 calibration data and the accuracy metrics of each exported network."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from masthead.arrays import Array
from masthead.classification.features import compute_features
from masthead.classification.identifier import MAX_LIGHTS, Identifier
from masthead.classification.results import STATUSES
from masthead.classification.two_stage import TwoStageIdentifier, compute_inputs
from masthead.colregs.paper_classes import get_paper_class
from masthead.datasets.detection_dataset import DetectionDataset, LabelledImage
from masthead.datasets.formats import read_datasets
from masthead.detection import verifier
from masthead.detection.boxes import detect_in_full_image, fit_to_frame, pad_to_frame
from masthead.detection.distant import DistantDetector, compute_band_tile_origins
from masthead.detection.horizon import find_horizon
from masthead.detection.hull_search import HullSearch
from masthead.detection.hulls import Hull, HullDetector, to_hulls
from masthead.detection.light_detections import LightDetections
from masthead.detection.light_proposals import ProposalDetector, select_bands
from masthead.detection.light_tiles import iter_tiles
from masthead.detection.lights import LightDetector
from masthead.detection.patches import extract_patches
from masthead.detection.pyramid import Pyramid
from masthead.evaluation.average_precision import PrecisionAccumulator, to_percent
from masthead.evaluation.detection_metrics import ANY_VESSEL_AP50, TYPED_MAP50, score_hulls
from masthead.evaluation.scenes import match_points, score_lights
from masthead.inference.backend import InferenceBackend, Network, count_workers
from masthead.inference.metadata import ModelMetadata
from masthead.pipeline.detection_session import create_image_report
from masthead.report import Light, Report
from masthead.simulation.detections import sample_detections
from masthead.simulation.scene import Scene
from masthead.simulation.styles import Style, render_scene
from masthead.sources.images import read_image
from masthead.training.papers.vaa_vtd.examples import iter_vessel_lights

CALIBRATION_COUNT = 150
_MIN_SCENE_COUNT = 12


@dataclass(frozen=True)
class ExportValidation:
    """The calibration inputs and the scoring function for one export."""

    samples: Sequence[tuple[Array, ...]]  # calibration inputs, disjoint from the scored data
    # Returns metrics by name. Those whose names end in AP or AP50 decide whether int8 is accepted.
    score_model: Callable[[Path], dict[str, float]]
    # By default int8 clips at the mean of the samples' ranges. That truncates sums over many
    # lights, and makes probabilities overconfident.
    use_minmax_range: bool = False


@dataclass(frozen=True)
class ValidationContext:
    """The model to validate, and the values of --data and --scenes."""

    metadata: ModelMetadata
    data_paths: Sequence[Path] = ()
    scene_count: int | None = None

    def get_scene_count(self, default: int) -> int:
        return max(self.scene_count or default, _MIN_SCENE_COUNT)


def score_box_model(
    metadata: ModelMetadata,
    datasets: Sequence[DetectionDataset],
    model_path: Path,
    backend: InferenceBackend | None = None,
) -> dict[str, float]:
    """Return the metrics of the box detector at `model_path` on `datasets`, by name."""
    detect_boxes = _load_box_detector(metadata, model_path, backend)

    def build_report(labelled_image: LabelledImage) -> Report:
        pyramid = Pyramid(read_image(labelled_image.path))
        hulls, size_px = detect_boxes(pyramid), (pyramid.width, pyramid.height)
        return create_image_report(hulls, LightDetections.create_empty(), [], 0, size_px)

    with ThreadPoolExecutor(count_workers()) as pool:
        metrics_by_dataset = {
            dataset.name: score_hulls(dataset, pool.map(build_report, dataset.images))
            for dataset in datasets
        }
    if len(metrics_by_dataset) == 1:
        return metrics_by_dataset[datasets[0].name]
    metrics: dict[str, float] = {}
    for name in (ANY_VESSEL_AP50, TYPED_MAP50):
        # A single small dataset varies by a point, so the mean over datasets decides.
        values = {
            f"{name} on {key}": dataset_metrics[name]
            for key, dataset_metrics in metrics_by_dataset.items()
            if name in dataset_metrics
        }
        metrics |= {name: float(np.mean(list(values.values()))), **values} if values else {}
    return metrics


def create_box_validation(context: ValidationContext) -> ExportValidation:
    """Return a validation that calibrates on the `train` splits and scores on the `val` splits."""
    metadata = context.metadata
    train_datasets, val_datasets = (
        [dataset for path in context.data_paths for dataset in read_datasets(path, split)]
        for split in ("train", "val")
    )
    score_model = partial(score_box_model, metadata, val_datasets)
    paths = [image.path for dataset in train_datasets for image in dataset.images]
    pyramids = (Pyramid(read_image(p)) for p in paths[:: max(1, len(paths) // CALIBRATION_COUNT)])
    if metadata.job == "verifier":
        return ExportValidation(
            _sample_verifier_inputs(pyramids), score_model, use_minmax_range=True
        )
    _, height, width, _ = metadata.inputs["pictures"]
    assert height
    assert width
    if metadata.job != "distant":
        return ExportValidation(
            [fit_to_frame(pyramid, height, width)[:1] for pyramid in pyramids], score_model
        )
    tiles = (
        pyramid[0][top : top + height, left : left + width]
        for pyramid in pyramids
        for left, top in compute_band_tile_origins(
            pyramid[0], find_horizon(pyramid), (height, width)
        )[:2]
    )
    return ExportValidation(
        [(pad_to_frame(tile, height, width),) for tile in tiles], score_model, use_minmax_range=True
    )


def _sample_verifier_inputs(pyramids: Iterable[Pyramid]) -> list[tuple[Array, ...]]:
    """Return the verifier's inputs for the shipped hull model's candidates in `pyramids`."""
    detect_hulls = HullDetector()
    samples: list[tuple[Array, ...]] = []
    for pyramid in pyramids:
        boxes = [hull.box for hull in detect_hulls(pyramid, 0)[:4]]
        # The image's own box stands in for none. Repeating rows keeps the batch axis dynamic.
        rows = np.resize(boxes or [np.r_[0, 0, pyramid.width, pyramid.height]], (4, 4))
        samples.append(verifier.compute_inputs(pyramid, rows))
    return samples


def _load_box_detector(
    metadata: ModelMetadata, model_path: Path, backend: InferenceBackend | None
) -> Callable[[Pyramid], list[Hull]]:
    """Return a function that runs only the model at `model_path`, without the pipeline.

    A verifier runs after the shipped detectors. Lights are returned as boxes, which is how the
    lights paper scores them.
    """
    if metadata.job == "hull":
        detector = HullDetector(model_path, backend=backend)
        return lambda pyramid: detector(pyramid, 0)
    if metadata.job == "distant":
        distant_detector = DistantDetector(model_path, backend=backend)
        return lambda pyramid: to_hulls(distant_detector(pyramid[0], find_horizon(pyramid), 0), ())
    if metadata.job == "verifier":
        search = HullSearch(HullDetector(), DistantDetector(), verifier.HullVerifier(model_path))
        return lambda pyramid: search(pyramid, find_horizon(pyramid), 0)
    network = Network(model_path, metadata.job, backend=backend)
    return lambda pyramid: to_hulls(detect_in_full_image(network, pyramid, 0)[0], metadata.classes)


def _render_night_scenes(scene_count: int) -> list[Scene]:
    """Return `scene_count` scenes for scoring, followed by a quarter as many for calibration."""
    styles = (Style.NIGHT, Style.NIGHT, Style.DRAWING)
    return [
        render_scene(styles[n % 3], (640, 400), 0, n)
        for n in range(scene_count + scene_count // 4 + 1)
    ]


def create_proposal_validation(context: ValidationContext) -> ExportValidation:
    """Return a validation that measures proposal recall on rendered scenes."""
    scene_count = context.get_scene_count(300)
    scenes = _render_night_scenes(scene_count)

    def score_model(model_path: Path) -> dict[str, float]:
        detect_proposals, accumulator = ProposalDetector(model_path), PrecisionAccumulator()
        for scene in scenes[:scene_count]:
            visible = [light for light in scene.lights if light.visible]
            xy = detect_proposals(Pyramid(scene.image)).xy
            ranks = -np.arange(len(xy))
            accumulator.add_predictions(ranks, match_points(xy, ranks, visible) >= 0, len(visible))
        return {
            "lights with a spot": to_percent(sum(accumulator.hits), accumulator.truth_count),
            "spots a picture": len(accumulator.hits) / scene_count,
        }

    tiles = [
        (np.ascontiguousarray(tile),)
        for pyramid in (Pyramid(scene.image) for scene in scenes[scene_count:])
        for tile in iter_tiles(pyramid, select_bands(pyramid))
    ]
    return ExportValidation(tiles, score_model, use_minmax_range=True)


def create_light_validation(context: ValidationContext) -> ExportValidation:
    """Return a validation that scores lights and colours on rendered scenes."""
    scene_count = context.get_scene_count(450)
    scenes = _render_night_scenes(scene_count)

    def score_model(model_path: Path) -> dict[str, float]:
        detector = LightDetector(model_path)

        def detect_lights(pyramid: Pyramid) -> list[Light]:
            lights, size_px = detector.detect_lights(pyramid)[0], (pyramid.width, pyramid.height)
            return create_image_report([], lights, [], 0, size_px).lights

        return score_lights(
            (scene.get_ground_truth(), detect_lights(Pyramid(scene.image)))
            for scene in scenes[:scene_count]
        )

    detect_proposals, pyramids = (
        ProposalDetector(),
        [Pyramid(scene.image) for scene in scenes[scene_count:]],
    )
    samples = [
        extract_patches(pyramid, proposals)
        for pyramid in pyramids
        if len((proposals := detect_proposals(pyramid)).xy)
    ]
    return ExportValidation(samples, score_model, use_minmax_range=True)


def create_identifier_validation(context: ValidationContext) -> ExportValidation:
    """Return a validation that scores statuses on simulated scenes."""
    scene_count = context.get_scene_count(6000)
    rng = np.random.default_rng([0, 0, 2])
    simulated = (sample_detections(rng) for _ in range(scene_count + CALIBRATION_COUNT))
    scenes = [scene for scene in simulated if 1 < len(scene.lights) <= MAX_LIGHTS]
    calibration_count = min(CALIBRATION_COUNT, len(scenes) // 2)

    def score_model(model_path: Path) -> dict[str, float]:
        identifier = Identifier(model_path)
        accumulators: dict[str, PrecisionAccumulator] = defaultdict(PrecisionAccumulator)
        listed = []
        for scene in scenes[calibration_count:]:
            for classification in identifier(scene.lights, scene.span_px):
                vessel_index = int(np.median(scene.vessel_indices[classification.lights]))
                if vessel_index >= 0:
                    true_status = scene.fleet[vessel_index].rig.vessel.status
                    probabilities = {
                        candidate.status: candidate.probability
                        for candidate in classification.candidates
                    }
                    listed.append((true_status in probabilities, len(probabilities)))
                    for status in STATUSES:
                        status_scores = np.array(
                            [probabilities[status]] if status in probabilities else []
                        )
                        accumulators[status].add_predictions(
                            status_scores,
                            np.full(len(status_scores), status is true_status),
                            status is true_status,
                        )
        average_precisions = [
            accumulator.compute_average_precision()
            for accumulator in accumulators.values()
            if accumulator.truth_count
        ]
        return {
            "status mAP": sum(average_precisions) / max(len(average_precisions), 1),
            "status listed": to_percent(sum(is_listed for is_listed, _ in listed), len(listed)),
            "statuses listed on average": sum(size for _, size in listed) / max(len(listed), 1),
        }

    samples = [
        compute_features(scene.lights[None], np.array([scene.span_px]))
        for scene in scenes[:calibration_count]
    ]
    return ExportValidation(samples, score_model, use_minmax_range=True)


def create_two_stage_validation(context: ValidationContext) -> ExportValidation:
    """Return a validation that scores the paper's classes on simulated scenes."""
    scene_count = context.get_scene_count(6000)
    rng = np.random.default_rng([0, 0, 2])
    calibration_vessels, test_vessels = (
        list(iter_vessel_lights(rng, n)) for n in (CALIBRATION_COUNT, scene_count)
    )

    def score_model(model_path: Path) -> dict[str, float]:
        identifier = TwoStageIdentifier(model_path)
        listed, list_lengths, class_hits = [], [], []
        for lights, placed_vessel in test_vessels:
            classification, vessel = identifier.classify_vessel(lights), placed_vessel.rig.vessel
            statuses = [candidate.status for candidate in classification.candidates]
            listed.append(vessel.status in statuses)
            list_lengths.append(len(statuses))
            if classification.paper and (paper_class := get_paper_class(vessel)):
                class_hits.append(paper_class.number in classification.paper.classes)
        return {
            "class named": to_percent(sum(class_hits), len(class_hits)),
            "status listed": to_percent(sum(listed), len(listed)),
            "statuses listed on average": sum(list_lengths) / max(len(list_lengths), 1),
        }

    samples = [
        (np.array([compute_inputs(lights)], np.float32),) for lights, _ in calibration_vessels
    ]
    return ExportValidation(samples, score_model, use_minmax_range=True)
