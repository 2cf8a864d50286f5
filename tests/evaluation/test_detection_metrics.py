from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from faster_coco_eval import COCO, COCOeval_faster

from masthead import Contact, Light, Report
from masthead.datasets.detection_dataset import DetectionDataset, LabelledImage
from masthead.evaluation.detection_metrics import score_dataset, score_hulls

SIDE_PX = 400
TYPED_KEYS = [
    "mAP50",
    "mAP50-95",
    "mean precision",
    "mean recall",
    "mean F1",
    "type named",
    "named type right",
]
A, B, C, FAR = (0, 0, 40, 40), (100, 0, 140, 40), (200, 0, 240, 40), (300, 300, 340, 340)


def build_report(contacts=(), lights=()):
    return Report(
        source=None,
        frame=0,
        time_s=0,
        width=SIDE_PX,
        height=SIDE_PX,
        lights=lights,
        contacts=contacts,
    )


def build_image(boxes=(), labels=(), **fields):
    return LabelledImage(Path(), np.reshape(boxes, (-1, 4)) / SIDE_PX, tuple(labels), **fields)


def build_hull(box, score, name):
    return Contact(seen_by=["hull"], box=box, score=score, type=name, types={name: 1.0})


@pytest.mark.parametrize("seed", range(3))
def test_class_size_and_crowd_curves_match_coco_evaluator(seed):
    rng, names = np.random.default_rng(seed), ("tug", "yacht", "dhow")
    images, reports, annotations, results = [], [], [], []
    for image_id in range(60):
        count = rng.integers(9)
        sides = 2 ** rng.uniform(3.5, 7.5, (count, 1)) * rng.uniform(0.8, 1.2, (count, 2))
        corners = rng.uniform(0, 40, (count, 2))  # so close that they compete for contacts
        boxes, labels = np.hstack([corners, corners + sides]), rng.integers(3, size=count)
        crowd, contacts = rng.random(count) < 0.1, []
        crowds = tuple((names[labels[n]], boxes[n] / SIDE_PX) for n in np.flatnonzero(crowd))
        images.append(build_image(boxes[~crowd], [names[n] for n in labels[~crowd]], crowds=crowds))
        for n in range(count):
            geometry = {
                "image_id": image_id,
                "bbox": [*corners[n], *sides[n]],
                "area": sides[n].prod(),
            }
            category = {"category_id": int(labels[n]), "iscrowd": int(crowd[n])}
            annotations.append({"id": len(annotations) + 1, **geometry, **category})
            for _ in range(rng.integers(4)):
                predicted_box, score = boxes[n] + rng.normal(0, 0.08 * sides[n, 0], 4), rng.random()
                probabilities = rng.dirichlet(1 + 2 * (np.arange(3) == labels[n]))
                types = dict(zip(names, probabilities, strict=True))
                contacts.append(
                    Contact(seen_by=["hull"], box=tuple(predicted_box), score=score, types=types)
                )
                geometry = {
                    "image_id": image_id,
                    "bbox": [*predicted_box[:2], *(predicted_box[2:] - predicted_box[:2])],
                }
                results += [
                    {"category_id": k, "score": score * probabilities[k], **geometry}
                    for k in range(3)
                ]
        reports.append(build_report(contacts))
    id_counts = {"images": 60, "categories": 3}
    coco = COCO(
        {k: [{"id": n} for n in range(v)] for k, v in id_counts.items()}
        | {"annotations": annotations}
    )
    evaluator = COCOeval_faster(coco, coco.loadRes(results), "bbox")
    evaluator.run()
    dataset = DetectionDataset("a", names, tuple(images))
    metrics = score_dataset(dataset, reports)
    for size_index, size in enumerate(("all", "small", "medium", "large")):
        precision = evaluator.eval["precision"][:, :, :, size_index, -1]
        for label_index, name in enumerate(names):
            curve = metrics.class_curves[name][size]
            assert curve.precision_by_recall == pytest.approx(precision[..., label_index])
            assert curve.recall[0] == pytest.approx(
                evaluator.eval["recall"][0, label_index, size_index, -1]
            )
        row = metrics.compute_size_rows()[size]
        assert [row["mAP50"], row["mAP50-95"]] == pytest.approx(
            [100 * precision[0].mean(), 100 * precision.mean()]
        )
    summary = score_hulls(dataset, reports)
    assert 20 < summary["mAP50"] < 80
    assert [summary["mAP50-95"], summary["mAP50"]] == pytest.approx(
        100 * np.array(evaluator.stats[:2])
    )


@pytest.fixture
def worked_example():
    """A detected tug, a tug misclassified as a barge, a detected barge, and an empty image."""
    images = build_image([A, B, C], ["Tug", "Tug", "ore_barge"]), build_image()
    contacts = [
        build_hull(A, 0.9, "tug"),
        build_hull(B, 0.8, "ore barge"),
        build_hull(C, 0.7, "ore barge"),
    ]
    false_contacts = [build_hull(FAR, 0.4, "tug"), build_hull(A, 0.1, "tug")]
    return DetectionDataset("a", ("Tug", "ore_barge", "unseen"), images), [
        build_report(contacts),
        build_report(false_contacts),
    ]


def test_metrics_of_worked_example(worked_example):
    summary = score_hulls(*worked_example)
    assert summary == pytest.approx(
        {
            "any-vessel AP50": 100,
            "precision": 75,
            "recall": 100,
            "mAP50": 50.25,
            "mAP50-95": 50.25,
            "mean precision": 75,
            "mean recall": 75,
            "mean F1": 66.67,
            "AP50 Tug": 50.5,
            "AP50 ore_barge": 50,
            "type named": 100,
            "named type right": 66.67,
            "false contacts a frame without vessels": 1,
        },
        abs=0.01,
    )
    assert score_dataset(*worked_example).confusion_matrix.tolist() == [
        [1, 1, 0, 0, 0],
        [0, 1, 0, 0, 0],
        [0, 0, 0, 0, 0],
        [1, 0, 0, 0, 0],
    ]


def test_difficult_object_is_ignored():
    dataset = DetectionDataset(
        "a", ("tug",), (build_image([A, B, C], ["tug"] * 3, difficult=(1, 2)),)
    )
    summary = score_hulls(
        dataset, [build_report([build_hull(B, 0.9, "tug"), build_hull(A, 0.8, "tug")])]
    )
    assert [summary[key] for key in ("precision", "recall", "mAP50")] == [100, 100, 100]
    assert not any(key.startswith("false") for key in summary)


@pytest.mark.parametrize(
    ("labels", "extra_keys"),
    [
        ((), ["false contacts a frame without vessels"]),
        (("vessel",), []),
        (("tug",), ["AP50 tug", *TYPED_KEYS]),
    ],
)
def test_no_predictions_score_zero(labels, extra_keys):
    dataset = DetectionDataset("a", labels, (build_image([A] * len(labels), labels),))
    metrics = score_dataset(dataset, [build_report()])
    expected_keys = ["any-vessel AP50", "precision", "recall", *extra_keys]
    assert metrics.summarize_metrics() == dict.fromkeys(expected_keys, 0)
    missed_row = {"objects": 1, "precision": 0, "recall": 0, "F1": 0, "AP50": 0, "AP50-95": 0}
    expected_rows = {"all": missed_row, "medium": missed_row} if labels else {}
    assert metrics.compute_agnostic_rows() == expected_rows
    assert metrics.confusion_matrix.tolist() == ([[0, 0, 1], [0, 0, 0]] if labels else [[0, 0]])
    assert metrics.unpredicted_labels == (("tug",) if "tug" in labels else ())


def test_image_with_no_predictions_lowers_recall_and_not_precision():
    dataset = DetectionDataset("a", ("tug",), (build_image([A], ["tug"]),) * 2)
    summary = score_hulls(dataset, [build_report(), build_report([build_hull(A, 0.9, "tug")])])
    assert [summary[key] for key in ("precision", "recall", "mAP50")] == pytest.approx(
        [100, 50, 100 * 51 / 101]
    )


def test_light_matches_inside_box_or_near_its_centre():
    boxes = [A, (100, 100, 101, 101), (200, 200, 201, 201), B]
    dataset = DetectionDataset(
        "a", ("Red", "WHITE"), (build_image(boxes, ["Red", "Red", "WHITE", "WHITE"]),)
    )
    points = [(38, 2, "red"), (103, 100, "red"), (120, 20, "unknown"), (204, 200, "white")]
    lights = [Light(x=x, y=y, color=color, score=0.9) for x, y, color in points]
    metrics = score_dataset(dataset, [build_report([build_hull(A, 1, "red")], lights)])
    summary = metrics.summarize_metrics()
    assert [summary[key] for key in ("precision", "recall", "AP Red", "AP WHITE")] == [
        75,
        75,
        100,
        0,
    ]
    assert metrics.confusion_matrix.tolist() == [[2, 0, 0, 0], [0, 0, 1, 1], [0, 1, 0, 0]]
    assert not replace(dataset, labels=("red", "tug")).is_light_dataset
