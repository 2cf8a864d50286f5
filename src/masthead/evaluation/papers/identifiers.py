"""Scores the default identifier and VAA-VTD on the same lights, detected from pixels."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from operator import itemgetter
from pathlib import Path

import numpy as np

from masthead.arrays import ImageArray
from masthead.classification.identifier import Identifier
from masthead.classification.results import LightClassification
from masthead.classification.two_stage import TwoStageIdentifier
from masthead.colregs.paper_classes import get_paper_class
from masthead.detection.light_detections import LightDetections
from masthead.detection.lights import LightDetector
from masthead.detection.pyramid import Pyramid
from masthead.evaluation.csv_labels import read_status_labels, score_status_labels
from masthead.evaluation.scenes import VesselMatch, match_points, match_vessels, score_vessels
from masthead.pipeline.detection_session import create_image_report
from masthead.report import DEFAULT_MIN_SCORE, Report
from masthead.simulation.ground_truth import GroundTruth
from masthead.simulation.scene import Scene
from masthead.sources.images import read_image

type Metrics = dict[tuple[str, str], dict[str, float]]  # by dataset name and identifier name


class IdentifierComparison:
    """Runs both identifiers. No hulls are detected, so each contact depends only on its lights."""

    def __init__(self, light_model: str, default_model: str, two_stage_model: str) -> None:
        self._detector = LightDetector(light_model)
        self._default = Identifier(default_model)
        self._two_stage = TwoStageIdentifier(two_stage_model)

    def evaluate_csv_labels(self, path: Path) -> Metrics:
        """Return each identifier's metrics on the images that the CSV file at `path` labels."""
        labels = read_status_labels(path)
        results = [self._build_reports(read_image(label.path)) for label in labels]
        dataset_name = path.resolve().parent.name
        return {
            (dataset_name, name): score_status_labels(labels, [result[name] for result in results])
            for name in results[0]
        }

    def evaluate_scenes(self, scenes: Iterable[Scene]) -> Metrics:
        """Return each identifier's metrics on the vessels of `scenes` whose lights are resolved."""
        matches: dict[tuple[str, str], list[VesselMatch]] = defaultdict(list)
        for scene in scenes:
            truth = scene.get_ground_truth()
            paper_vessels = [
                vessel
                for vessel, member in zip(truth.vessels, scene.fleet, strict=True)
                if get_paper_class(member.rig.vessel)
            ]
            for name, report in self._build_reports(scene.image, truth).items():
                resolved = [match for match in match_vessels(truth, report) if match.is_resolved]
                matches["rendered, any vessel", name] += resolved
                matches["rendered, 36 classes", name] += [
                    match for match in resolved if match.vessel in paper_vessels
                ]
        metrics = {key: score_vessels(matches[key]) for key in sorted(matches, key=itemgetter(0))}
        for row in metrics.values():
            row["first answer wrong"] = 100 - row["first shows the same lights"]
        return metrics

    def _build_reports(
        self, image: ImageArray, truth: GroundTruth | None = None
    ) -> dict[str, Report]:
        """Return a report by identifier name. `truth` adds VAA-VTD with the true grouping."""
        lights, (height, width) = self._detector.detect_lights(Pyramid(image))[0], image.shape[:2]
        classifications = {
            "default": self._default(lights, max(width, height)),
            "VAA-VTD": self._two_stage(lights, max(width, height)),
        }
        if truth:
            classifications["VAA-VTD, true grouping"] = self._classify_true_groups(lights, truth)
        return {
            name: create_image_report([], lights, groups, DEFAULT_MIN_SCORE, (width, height))
            for name, groups in classifications.items()
        }

    def _classify_true_groups(
        self, lights: LightDetections, truth: GroundTruth
    ) -> list[LightClassification]:
        """Return VAA-VTD's result for each vessel, given exactly the `lights` that belong to it."""
        rows_by_vessel = defaultdict(list)
        for row_index, true_index in enumerate(
            match_points(lights.xy, lights.scores, truth.lights)
        ):
            if true_index >= 0 and truth.lights[true_index].vessel is not None:
                rows_by_vessel[truth.lights[true_index].vessel].append(row_index)
        return [
            replace(self._two_stage.classify_vessel(lights[rows]), lights=np.array(rows), score=1.0)
            for rows in rows_by_vessel.values()
        ]
