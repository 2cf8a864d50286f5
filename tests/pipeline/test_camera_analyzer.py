import json
from fractions import Fraction
from itertools import pairwise

import cv2
import numpy as np
import pytest

from masthead import Lookout
from masthead.config.settings import Settings
from masthead.detection.hulls import Hull
from masthead.pipeline import execution
from masthead.pipeline.camera_analyzer import CameraAnalyzer
from masthead.pipeline.frame_analyzer import FrameAnalyzer
from masthead.pipeline.search_schedule import SearchSchedule
from masthead.sources import videos
from masthead.sources.frame import Frame
from masthead.storage.events import SettingsEvent

RATE_HZ = 25
EVERY_FRAME = Settings().with_changes(search={"interval_s": 0})


@pytest.fixture
def searches(monkeypatch):
    """The image of each full search."""
    images, search_image = [], FrameAnalyzer.search_image

    def record_search(self, image, *arguments):
        images.append(image)
        return search_image(self, image, *arguments)

    monkeypatch.setattr(FrameAnalyzer, "search_image", record_search)
    return images


@pytest.fixture(scope="module")
def rolling_video(draw_lights, write_video, tmp_path_factory):
    """Two seconds of a vessel and a flashing buoy, which move by up to 5 px a frame."""
    images = []
    for index in range(2 * RATE_HZ):
        dx, dy = round(30 * np.sin(index / 6)), round(20 * np.cos(index / 7))
        lights = [("W", 150, 110), ("R", 210, 190), *[("G", 400, 200)] * (3 <= index % 13 < 9)]
        images.append(draw_lights([(color, x + dx, y + dy) for color, x, y in lights]))
    return write_video(tmp_path_factory.mktemp("video") / "a.mp4", images, range(0, 2000, 40))


def analyze_images(analyzer, images, settings=None):
    camera = CameraAnalyzer(analyzer)
    return [
        camera.analyze_frame(create_frame(index, image), settings or Settings(), 0.3)
        for index, image in enumerate(images)
    ]


def create_frame(index, image=None, rate_hz=RATE_HZ):
    return Frame("a.mp4", lambda: image, index, round(index / rate_hz, 3), Fraction(rate_hz))


def list_lights(report):
    return sorted((light.color, light.x, light.y) for light in report.lights)


@pytest.mark.parametrize(
    ("rate_hz", "interval_s", "expected_step"),
    [
        (25, 0.2, 5),
        (30, 0.2, 6),
        (29.97, 0.2, 6),
        (12, 0.2, 2),
        (8, 0.2, 1),
        (25, 1, 25),
        (5, 1, 1),
    ],
)
def test_searches_are_at_most_the_interval_apart(rate_hz, interval_s, expected_step):
    schedule, frames = SearchSchedule(), [create_frame(i, rate_hz=rate_hz) for i in range(100)]
    searched = [frame.index for frame in frames if not schedule.add_frame(frame, interval_s)]
    assert {second - first for first, second in pairwise(searched)} == {expected_step}


def test_frames_with_equal_timestamps_are_all_searched(lookout, port_side, searches):
    session = lookout.create_session()
    for _ in range(3):
        session.process_frame(port_side, 0)
    assert len(searches) == 3


def test_following_gives_the_lights_of_a_full_search(lookout, rolling_video, searches):
    reports = list(lookout.watch(rolling_video))
    assert 10 <= len(searches) <= 12
    searches.clear()
    expected_reports = list(lookout.with_settings(EVERY_FRAME).watch(rolling_video))
    assert len(searches) == 50
    assert {len(report.lights) for report in reports} == {2, 3}
    for report, expected in zip(reports, expected_reports, strict=True):
        assert list_lights(report) == [pytest.approx(row, abs=1) for row in list_lights(expected)]
    assert reports[-1].contacts[-1].flash == expected_reports[-1].contacts[-1].flash


def test_only_searched_frames_are_converted_to_rgb(
    lookout, port_side, write_video, tmp_path, monkeypatch
):
    converted, convert = [], videos.to_display_image
    monkeypatch.setattr(
        videos, "to_display_image", lambda *a, **k: converted.append(1) or convert(*a, **k)
    )
    video = write_video(tmp_path / "a.mp4", [port_side] * 10, range(0, 400, 40))
    sightings = list(lookout.sightings(video))
    assert len(converted) == 2
    assert [sighting.picture.shape for sighting in sightings] == [port_side.shape] * 10
    assert len(converted) == 10


def test_reports_do_not_depend_on_the_worker_count(lookout, rolling_video, monkeypatch):
    results = []
    for worker_count in (0, 4):
        monkeypatch.setattr(execution, "count_workers", lambda count=worker_count: count)
        results.append([report.to_json() for report in lookout.watch(rolling_video)])
    session = lookout.create_session()
    frames = videos.read_video(rolling_video, str(rolling_video))
    serial = [session.create_report(f, session.analyze_frame(f)).to_json() for f in frames]
    assert results == [serial, serial]


def test_light_beside_a_known_light_is_found_between_searches(lookout, draw_lights, searches):
    steady = [("W", 200, 100), ("R", 240, 190)]
    images = [
        draw_lights(steady + [("Y", 200, 108)] * (index == 2), radius=2) for index in range(4)
    ]
    assert [len(item.lights) for item in analyze_images(lookout.analyzer, images)] == [2, 2, 3, 2]
    assert len(searches) == 1


def test_light_that_one_search_misses_is_dark_for_one_frame(lookout, draw_lights, monkeypatch):
    images, search_image = (
        [draw_lights([("W", 200, 100)]) for _ in range(8)],
        FrameAnalyzer.search_image,
    )

    def search_with_miss(self, image, *arguments):
        return search_image(self, draw_lights([]) if image is images[5] else image, *arguments)

    monkeypatch.setattr(FrameAnalyzer, "search_image", search_with_miss)
    counts = [len(item.lights) for item in analyze_images(lookout.analyzer, images)]
    assert counts == [1, 1, 1, 1, 1, 0, 1, 1]


@pytest.mark.parametrize("rotation_deg", [0, 90])
def test_green_that_becomes_an_equally_bright_red_is_found_between_searches(
    lookout, write_video, tmp_path, rotation_deg
):
    images = np.zeros((3, 320, 480, 3), np.uint8)
    for image, color in zip(images, [(0, 160, 30), (255, 30, 30), (0, 160, 30)], strict=True):
        cv2.circle(image, (100, 200), 6, color, cv2.FILLED, cv2.LINE_AA)
    video = write_video(tmp_path / "a.mp4", images, [0, 40, 80], rotation_deg)
    session = lookout.create_session()
    from_arrays = [
        session.process_frame(image, index / RATE_HZ)
        for index, image in enumerate([images[0], *images])
    ][1:]
    for reports in (lookout.watch(video), from_arrays):
        assert [report.lights[0].color for report in reports] == ["green", "red", "green"]


@pytest.mark.parametrize(("rejection_count", "expected_calls"), [(1, 2), (99, 5)])
def test_new_light_that_the_identifier_rejects_is_retried(
    lookout, draw_lights, monkeypatch, rejection_count, expected_calls
):
    calls, classify = [], lookout.analyzer._classify_lights

    def classify_or_reject(lights, span_px):
        calls.extend([1] * len(lights))
        return classify(lights, span_px) if len(calls) > rejection_count else []

    monkeypatch.setattr(lookout.analyzer, "_classify_lights", classify_or_reject)
    images = [draw_lights([("G", 200, 100)] * bool(index)) for index in range(9)]
    results = analyze_images(
        lookout.analyzer, images, Settings().with_changes(search={"interval_s": 1})
    )
    assert len(calls) == expected_calls
    assert [len(item.detections) for item in results[1:4]] == [0, *[rejection_count == 1] * 2]


def test_masked_light_starts_no_search(lookout, draw_lights, monkeypatch):
    monkeypatch.delattr(FrameAnalyzer, "search_circles")
    settings = Settings().with_changes(camera={"masks": [[(0, 0), (0.5, 0), (0.5, 1), (0, 1)]]})
    results = analyze_images(
        lookout.analyzer, [draw_lights([]), draw_lights([("W", 100, 100)])], settings
    )
    assert not len(results[1].lights)


def draw_sea(dx, dy, has_hull=True):
    """Return a daylight image of a horizon and a textured block, displaced by `dx` and `dy`."""
    image = np.full((360, 640, 3), 225, np.uint8)
    image[150:] = 160
    image[:, ::3] += 4  # uniform rows would be taken for letterboxing
    if has_hull:
        texture = np.random.default_rng(0).integers(90, 250, (4, 10, 3), np.uint8)
        image[200:230, 300:380] = cv2.resize(texture, (80, 30))
    shift = np.array([[1, 0, dx], [0, 1, dy]], float)
    return cv2.warpAffine(image, shift, (640, 360), borderMode=cv2.BORDER_REPLICATE)


@pytest.fixture
def block_analyzer(lookout, monkeypatch):
    """An analyzer whose hull detector gives the box of the block in `draw_sea`."""

    def detect_block(pyramid, *_):
        rows, columns = np.nonzero(np.ptp(pyramid[0], axis=2) > 5)
        if not len(rows):
            return []
        return [
            Hull(np.array([columns.min(), rows.min(), columns.max(), rows.max()], float), 0.9, {})
        ]

    monkeypatch.setattr(lookout.analyzer, "_search_hulls", detect_block)
    return lookout.analyzer


def test_hull_and_horizon_are_measured_in_every_frame(block_analyzer, searches):
    shifts = [(0, 0), (3.5, -2.5), (9, -6), (12.3, -7.2), (10, -3)]
    results = analyze_images(block_analyzer, [draw_sea(*shift) for shift in shifts])
    assert len(searches) == 1
    for shift, result in zip(shifts, results, strict=True):
        expected_box = np.add(results[0].detections[0].box, shift * 2)
        assert result.detections[0].box == pytest.approx(expected_box, abs=0.5)
        assert result.horizon.y_px == pytest.approx(results[0].horizon.y_px + shift[1], abs=0.3)


def test_lost_horizon_alone_starts_a_full_search(block_analyzer, searches):
    images = [draw_sea(0, dy, has_hull=False) for dy in (0, 60, 62)]
    horizons = [result.horizon for result in analyze_images(block_analyzer, images)]
    assert len(searches) == 2
    assert [horizon.y_px for horizon in horizons] == pytest.approx([150, 210, 212], abs=1)


@pytest.mark.parametrize(
    "image",
    [draw_sea(0, 0, has_hull=False), draw_sea(150, 0), draw_sea(0, 60), draw_sea(0, 0)[:300]],
    ids=["hull disappears", "hull jumps", "horizon jumps", "size changes"],
)
def test_frame_is_searched_if_following_fails(block_analyzer, image):
    result, expected = (
        analyze_images(block_analyzer, [draw_sea(0, 0), image])[1],
        block_analyzer.analyze_image(image),
    )
    assert (result.detections, result.horizon) == (expected.detections, expected.horizon)


def test_frame_after_an_exception_is_searched(lookout, port_side, searches):
    camera = CameraAnalyzer(lookout.analyzer)
    camera.analyze_frame(create_frame(0, port_side), Settings(), 0.3)
    with pytest.raises(cv2.error):
        camera.analyze_frame(create_frame(1, None), Settings(), 0.3)
    camera.analyze_frame(create_frame(2, port_side), Settings(), 0.3)
    assert len(searches) == 2


@pytest.mark.parametrize("shape", [(1, 1), (3, 50), (50, 3), (17, 17)])
def test_tiny_frames_are_followed(lookout, shape):
    images = np.random.default_rng(0).integers(0, 90, (3, *shape, 3), np.uint8)
    assert {item.size_px for item in analyze_images(lookout.analyzer, images)} == {shape[::-1]}


@pytest.mark.parametrize(("noise_std", "expected"), [(0, "frozen"), (2, "ok")])
def test_freeze_is_judged_between_searches(block_analyzer, noise_std, expected):
    session = Lookout.from_analyzer(block_analyzer, Settings(), 0.3).create_session()
    rng, image = np.random.default_rng(0), draw_sea(0, 0)
    for index in range(RATE_HZ * 9):
        noise = rng.integers(-noise_std, noise_std + 1, (*image.shape[:2], 1), np.int8)
        report = session.process_frame(image + noise.view(np.uint8), index / RATE_HZ)
    assert report.health == expected


def test_no_signal_screen_is_blind_between_searches(lookout):
    session, image = lookout.create_session(), np.full((90, 160, 3), (0, 0, 200), np.uint8)
    assert {session.process_frame(image, index / RATE_HZ).health for index in range(8)} == {"blind"}


def test_recording_without_an_interval_is_searched_in_every_frame():
    values = json.loads(SettingsEvent(settings=Settings(), min_score=0.3, start_utc_s=0).to_json())
    assert SettingsEvent.model_validate(values).settings.search.interval_s == 0.2
    del values["settings"]["search"]
    assert SettingsEvent.model_validate(values).settings.search.interval_s == 0


def test_option_sets_the_interval(run_command, rolling_video, searches):
    assert len(run_command("watch", rolling_video, "--json", "--search-interval", 1).rows) == 50
    assert len(searches) == 2


@pytest.mark.parametrize("value", ["-1", "nan", "6"])
def test_invalid_interval_is_a_usage_error(run_command, image_file, value):
    result = run_command("watch", image_file, "--search-interval", value)
    assert (result.exit_code, "search.interval_s" in result.stderr) == (2, True)
