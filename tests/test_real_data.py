"""Minimum accuracy of the shipped models, on real images that they were not trained on."""

import re

import av
import pytest


@pytest.mark.parametrize(
    ("name", "metric", "min_value"),
    [
        ("seaships", "mAP50", 72),
        ("assorted", "any-vessel AP50", 85),
        ("merchant", "any-vessel AP50", 85),
        ("salish", "any-vessel AP50", 70),
    ],
)
def test_hull_accuracy_reaches_minimum(run_command, data_directory, name, metric, min_value):
    assert (
        run_command("evaluate", data_directory / "ships" / name, "--json").rows[0][metric]
        >= min_value
    )


def test_status_is_listed_for_third_party_drawings(run_command, data_directory):
    (metrics,) = run_command("evaluate", data_directory / "night" / "drawings", "--json").rows
    assert metrics["status listed"] >= 90
    assert metrics["statuses listed on average"] <= 3


def test_daylight_images_rarely_yield_light_candidates(lookout, data_directory):
    reports = list(
        lookout.watch(
            *(data_directory / "ships" / name / "images/val" for name in ("seaships", "assorted"))
        )
    )
    # A seaships name holds the time of day. From 19:00, ships show real navigation lights.
    reports = [report for report in reports if not re.search(r"_\d{4}_19\d{4}_", report.source)]
    assert (
        sum(any(c.candidates for c in report.contacts) for report in reports) <= len(reports) / 50
    )


@pytest.mark.parametrize("name", ["onboard", "rolling", "swell"])
def test_every_video_frame_is_reported(lookout, data_directory, name):
    path = data_directory / "video" / f"{name}.mp4"
    reports = list(lookout.watch(path))
    with av.open(str(path)) as video:
        assert len(reports) == sum(1 for _ in video.decode(video=0))
    assert sum(bool(report.contacts) for report in reports) > len(reports) / 4
