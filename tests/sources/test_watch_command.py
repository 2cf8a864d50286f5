"""Video as recorders and cameras really produce it, through `masthead watch`."""

import io
from contextlib import closing
from fractions import Fraction
from itertools import batched, islice

import av
import cv2
import numpy as np
import pytest
from PIL import Image
from support.degradations import draw_caption

from masthead.config.settings import Settings
from masthead.simulation.instruments import Craft, generate_nmea


def encode_raw_hevc(images, *, declare_rate):
    parameters = f"log-level=none:pools=none:vui-timing-info={int(declare_rate)}"
    with av.open(buffer := io.BytesIO(), "w", "hevc") as container:
        stream = container.add_stream("libx265", 10, {"x265-params": parameters})
        stream.cctx.height, stream.cctx.width = images[0].shape[:2]
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())
    return buffer.getvalue()


@pytest.fixture
def turn_log(tmp_path):
    """An NMEA log whose heading starts at 0 and increases by 3 degrees a second."""

    def get_scene(time_s):
        return Craft(north_nm=0, east_nm=0, course_deg=3 * time_s, speed_kn=0), []

    lines = [f"{line}\n" for _, line in generate_nmea(get_scene, 15)]
    (path := tmp_path / "turn.nmea").write_text("".join(lines))
    return path


@pytest.mark.parametrize("step_px", [3, 5])
def test_interlaced_video_keeps_moving_lights(
    run_command, draw_lights, encode_interlaced, tmp_path, step_px
):
    fields = [
        draw_lights([("W", 330 + shift, 262), ("R", 344 + shift, 284)], size=(720, 576), radius=2)
        for shift in range(0, 12 * step_px, step_px)
    ]
    (path := tmp_path / "a.ts").write_bytes(encode_interlaced(fields))
    rows = run_command("watch", path, "--json").rows
    colors = [sorted(light["color"] for light in row["lights"]) for row in rows]
    assert colors == [["red", "white"]] * 6


def test_replay_decodes_the_same_pixels_as_the_live_watch(
    lookout, draw_lights, encode_interlaced, serve_camera, tmp_path
):
    fields = [
        draw_lights([("R", 40 + 5 * (index % 20), 60)], size=(208, 128)) for index in range(80)
    ]
    clip = encode_interlaced(fields, Fraction(16, 11))
    server = serve_camera([bytes(chunk) for chunk in batched(clip, len(clip) // 40, strict=False)])
    recorder = lookout.with_settings(Settings().with_changes(recorder={"folder": str(tmp_path)}))
    with closing(recorder.sightings(f"http://127.0.0.1:{server.server_port}/")) as sightings:
        live = [sighting.picture for sighting in islice(sightings, 6)]
    replayed = [sighting.picture for sighting in lookout.sightings(tmp_path)]
    assert [np.array_equal(*pair) for pair in zip(replayed, live, strict=True)] == [True] * 6
    assert live[-1].shape == (128, 303, 3)
    # With combing, the light would be wider by the 5 stored pixels that it moves in a field.
    assert np.ptp(np.flatnonzero((live[-1][..., 0] > 100).any(0))) <= 14 * 16 / 11


def test_raw_stream_without_a_rate_is_not_timed_against_a_log(
    run_command, port_side, turn_log, tmp_path
):
    (path := tmp_path / "a.hevc").write_bytes(encode_raw_hevc([port_side] * 11, declare_rate=False))
    for command in ("watch", "calibrate"):
        refused = run_command(command, path, "--nmea", turn_log, "--json")
        assert (refused.exit_code, refused.rows) == (1, [])
        assert "--frame-rate" in refused.stderr

    (config := tmp_path / "boat.toml").write_text("[camera]\nrate_hz = 2\n")
    for options in (("--frame-rate", 2), ("--config", config)):
        last = run_command("watch", path, "--nmea", turn_log, "--json", *options).rows[-1]
        assert (last["time_s"], last["own_ship"]["heading_deg"]) == (5, pytest.approx(15, abs=1))


def test_directory_includes_265_files(run_command, port_side, tmp_path):
    for name in ("a.265", "b.h265"):
        (tmp_path / name).write_bytes(encode_raw_hevc([port_side], declare_rate=True))
    sources = [row["source"] for row in run_command("watch", tmp_path, "--json").rows]
    assert sources == [str(tmp_path / "a.265"), str(tmp_path / "b.h265")]


@pytest.mark.parametrize(
    ("fov_deg", "setting"), [(150, 'projection = "equidistant"'), (180, ""), (200, "")]
)
def test_fisheye_gives_true_bearing(run_command, draw_lights, tmp_path, fov_deg, setting):
    image = draw_lights([("W", round(640 + 45 * 1280 / fov_deg), 176)], size=(1280, 360), radius=3)
    Image.fromarray(image).save(path := tmp_path / "a.jpg")
    (config := tmp_path / "boat.toml").write_text(f"[camera]\n{setting}\n")
    (row,) = run_command("watch", path, "--fov", fov_deg, "--config", config, "--json").rows
    assert [contact["bearing_deg"] for contact in row["contacts"]] == [pytest.approx(45, abs=0.2)]


def test_timestamp_leap_keeps_id_and_health(run_command, write_video, port_side, tmp_path):
    times_ms = [100 * index + 18_000_000 * (index >= 15) for index in range(30)]
    rows = run_command(
        "watch", write_video(tmp_path / "a.mkv", [port_side] * 30, times_ms), "--json"
    ).rows
    assert len({contact["id"] for row in rows for contact in row["contacts"]}) == 1
    assert ({row["health"] for row in rows}, rows[-1]["time_s"]) == ({"ok"}, 18_002.9)


def write_tagged_video(path, image, pixel_aspect=1, **metadata):
    with av.open(str(path), "w") as container:
        container.metadata.update(metadata)
        stream = container.add_stream("libx264", 2)
        stream.cctx.height, stream.cctx.width = image.shape[:2]
        stream.cctx.sample_aspect_ratio = Fraction(pixel_aspect)
        for _ in range(2):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())
    return path


def test_anamorphic_video_is_reported_and_saved_with_square_pixels(
    run_command, port_side, tmp_path
):
    path = write_tagged_video(tmp_path / "a.mp4", cv2.resize(port_side, (240, 320)), 2)
    row = run_command("watch", path, "--json", "--out", tmp_path / "out").rows[0]
    assert (row["width"], row["height"]) == (480, 320)
    assert sorted(light["x"] for light in row["lights"]) == pytest.approx([210, 270], abs=2)
    with av.open(str(tmp_path / "out/a.annotated.mp4")) as video:
        stream = video.streams.video[0]
        assert (stream.cctx.width, stream.sample_aspect_ratio or 1) == (480, 1)


def test_creation_time_gives_utc_but_never_the_suns_elevation(run_command, turn_log, tmp_path):
    """An edited video's creation time is that of the edit, which may be by day."""
    night = np.full((180, 320, 3), 20, np.uint8)
    path = write_tagged_video(tmp_path / "a.mp4", night, creation_time="2026-06-21T12:00:00Z")
    (config := tmp_path / "shore.toml").write_text("[shore]\nposition = [51.5, 0]\n")
    rows = run_command("watch", path, "--json", "--config", config).rows
    assert [row["utc"] for row in rows] == ["2026-06-21T12:00:00.000Z", "2026-06-21T12:00:00.500Z"]
    assert {row["health"] for row in rows} == {"ok"}
    assert (
        not run_command("watch", path, "--json", "--nmea", turn_log)
        .rows[-1]["utc"]
        .startswith("2026-06")
    )


def test_covered_lens_with_a_caption_is_blind(run_command, write_video, tmp_path):
    rng = np.random.default_rng(0)
    covers = rng.normal(128, 3, (4, 360, 640, 1)).repeat(3, 3).astype(np.uint8)
    path = write_video(tmp_path / "a.mp4", [draw_caption(cover, rng) for cover in covers])
    assert {row["health"] for row in run_command("watch", path, "--json").rows} == {"blind"}
