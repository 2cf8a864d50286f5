from fractions import Fraction
from itertools import islice

import av
import numpy as np
import pytest
from av.video.reformatter import ColorRange, Colorspace, ColorTrc

from masthead import InputError
from masthead.sources.files import estimate_frame_count, read_frames

NOISE = list(np.random.default_rng(0).integers(0, 255, (30, 48, 64, 3), np.uint8))
CODECS = {
    "mp4": "libx264",
    "mkv": "libx264",
    "webm": "libvpx",
    "avi": "mpeg4",
    "flv": "libx264",
    "ts": "libx264",
}


@pytest.fixture
def scene(draw_lights):
    return draw_lights([("W", 20, 12), ("R", 70, 44), ("G", 20, 44)], size=(96, 64), radius=9)


def encode_video(
    path, images, codec="libx264", pixel_format="yuv420p", start_s=0, audio_s=0, prepare=None
):
    options = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", options=options) as container:
        codec_options = {"x265-params": "log-level=none:pools=none"} if codec == "libx265" else {}
        stream = container.add_stream(codec, 10, codec_options)
        stream.cctx.height, stream.cctx.width = images[0].shape[:2]
        stream.cctx.pix_fmt = pixel_format
        audio = audio_s and container.add_stream("mp2", 48_000, layout="mono")
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
            frame = (prepare and prepare(stream, frame)) or frame
            frame.pts, frame.time_base = 10 * start_s + index, Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if audio:
            silence = av.AudioFrame.from_ndarray(
                np.zeros((1, 48_000 * audio_s), "i2"), layout="mono"
            )
            silence.sample_rate, silence.pts = 48_000, 0
            container.mux(audio.encode(silence) + audio.encode())
    return str(path)


def measure_color_error(file, scene):
    image = next(read_frames(file)).load()
    assert image.shape == scene.shape
    return np.abs(image.astype(int) - scene)[[12, 44, 44, 12], [20, 70, 20, 70]].max()


def test_variable_frame_rate_timestamps_are_preserved(tmp_path, write_video, port_side):
    path = write_video(tmp_path / "a.mkv", [port_side] * 4, times_ms=[500, 540, 900, 2000])
    times = [(frame.index, frame.time_s) for frame in read_frames(str(path))]
    assert times == [(0, 0), (1, 0.04), (2, 0.4), (3, 1.5)]


def test_frames_report_their_pixel_count(tmp_path):
    (frame,) = read_frames(encode_video(tmp_path / "a.mkv", NOISE[:1]))
    assert frame.pixel_count == np.prod(frame.load_size_px())


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "flv"])
def test_time_starts_at_the_first_frame(tmp_path, suffix):
    file = encode_video(tmp_path / f"a.{suffix}", NOISE[:5], start_s=36_000)
    assert [frame.time_s for frame in read_frames(file)] == [0, 0.1, 0.2, 0.3, 0.4]


def test_time_continues_across_concatenated_clips(tmp_path):
    encode_video(tmp_path / "a.ts", NOISE[:16], start_s=5)
    (tmp_path / "b.ts").write_bytes((tmp_path / "a.ts").read_bytes() * 2)
    times = [frame.time_s for frame in islice(read_frames(str(tmp_path / "b.ts")), 32)]
    assert times == pytest.approx(np.arange(32) / 10)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("rotation_deg", [0, 90, 180, -90])
def test_display_matrix_is_applied(tmp_path, scene, rotation_deg, mirror):
    def set_rotation(stream, frame):
        stream.set_display_rotation(rotation_deg, hflip=mirror)

    # A player rotates it anticlockwise, and then mirrors it.
    stored = np.rot90(scene[:, ::-1] if mirror else scene, -rotation_deg // 90)
    file = encode_video(tmp_path / "a.MOV", [stored], prepare=set_rotation)
    assert measure_color_error(file, scene) < 20
    assert estimate_frame_count(file) == 1


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format", "trim_px"),
    [
        ("a.mp4", "libx265", "yuv420p", 0),
        ("a.mp4", "libx265", "yuv420p10le", 0),
        ("a.mkv", "libx264", "yuv422p10le", 0),
        ("a.mp4", "libx264", "yuv444p", 1),
        ("a.webm", "libvpx-vp9", "yuv420p", 1),
        ("båt 船 100%d.avi", "mjpeg", "yuvj420p", 1),
        ("a.h264", "libx264", "yuv420p", 0),
    ],
)
def test_codecs_bit_depths_and_odd_sizes_decode(
    tmp_path, scene, name, codec, pixel_format, trim_px
):
    scene = scene[: 64 - trim_px, : 96 - trim_px]
    file = encode_video(tmp_path / name, [scene] * 3, codec, pixel_format)
    assert (measure_color_error(file, scene) < 20, len([*read_frames(file)])) == (True, 3)


def create_tagger(**tags):
    def convert_frame(stream, frame):
        frame = frame.reformat(
            format=stream.cctx.pix_fmt,
            dst_colorspace=tags["colorspace"],
            dst_color_range=tags["color_range"],
        )
        for tag, value in tags.items():
            setattr(stream.cctx, tag, value)
        return frame

    return convert_frame


@pytest.mark.parametrize("matrix", [Colorspace.ITU601, Colorspace.ITU709])
@pytest.mark.parametrize("levels", [ColorRange.MPEG, ColorRange.JPEG])
def test_color_matrix_and_range_tags_are_applied(tmp_path, scene, matrix, levels):
    convert_frame = create_tagger(colorspace=matrix, color_range=levels)
    file = encode_video(
        tmp_path / "a.mp4", [scene], "libx265", "yuv420p10le", prepare=convert_frame
    )
    assert measure_color_error(file, scene) < 12


# The codes that FFmpeg's own colour management gives to white and to red (255, 30, 30).
@pytest.mark.parametrize(
    ("transfer", "white", "red"),
    [(ColorTrc.ARIB_STD_B67, 190, (179, 72, 42)), (ColorTrc.SMPTE2084, 145, (133, 84, 66))],
)
def test_hdr_tone_mapping_preserves_light_colors(tmp_path, transfer, white, red):
    codes, scene = np.zeros((2, 64, 96, 3), np.uint8)
    codes[:32], codes[32:, 48:], scene[:32], scene[32:, 48:] = white, red, 255, (255, 30, 30)
    convert_frame = create_tagger(
        colorspace=9, color_range=1, color_primaries=9, color_trc=transfer
    )
    file = encode_video(
        tmp_path / "a.mov", [codes], "libx265", "yuv420p10le", prepare=convert_frame
    )
    assert measure_color_error(file, scene) < 25


@pytest.mark.parametrize("suffix", CODECS)
def test_truncated_video_yields_its_frames_then_raises(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    assert len([*read_frames(encode_video(path, NOISE, CODECS[suffix]))]) == 30
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3 + 1])
    frames = []
    with pytest.raises(InputError, match="cut short") as caught:
        frames.extend(read_frames(str(path)))
    assert 5 < len(frames) < 26
    assert f"{len(frames)} frames" in caught.value.cause


def test_audio_longer_than_video_is_not_truncation(tmp_path):
    assert len([*read_frames(encode_video(tmp_path / "a.mkv", NOISE[:5], audio_s=2))]) == 5


def test_mp4_without_index_raises(tmp_path, write_video):
    path = write_video(tmp_path / "a.mp4", NOISE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="cut short"):
        next(read_frames(str(path)))


def test_decoding_continues_past_corruption_then_raises(tmp_path):
    encode_video(path := tmp_path / "a.mp4", NOISE)
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 2000] = bytes(2000)
    path.write_bytes(data)
    frames = []
    with pytest.raises(InputError, match="damaged"):
        frames.extend(read_frames(str(path)))
    assert frames[-1].time_s == 2.9


@pytest.mark.parametrize(
    ("size", "matrix"), [((1280, 720), Colorspace.ITU709), ((720, 576), Colorspace.ITU601)]
)
def test_untagged_video_uses_the_color_matrix_of_its_size(tmp_path, draw_lights, size, matrix):
    def convert_untagged(stream, frame):
        frame = frame.reformat(format="yuv420p", dst_colorspace=matrix)
        frame.colorspace = 2
        return frame

    scene = draw_lights([("W", 20, 12), ("R", 70, 44), ("G", 20, 44)], size=size, radius=9)
    file = encode_video(tmp_path / "a.mp4", [scene], prepare=convert_untagged)
    assert measure_color_error(file, scene) < 12


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "h264"])
@pytest.mark.parametrize("aspect", [Fraction(2), Fraction(1, 2)])
def test_non_square_pixels_are_stretched(tmp_path, scene, suffix, aspect):
    def set_aspect(stream, frame):
        stream.cctx.sample_aspect_ratio = aspect

    stored = scene[:, ::2] if aspect > 1 else scene[::2]
    file = encode_video(
        tmp_path / f"a.{suffix}", [stored], pixel_format="yuv444p", prepare=set_aspect
    )
    assert measure_color_error(file, scene) < 30


def test_pixel_aspect_in_the_container_overrides_the_bitstream(tmp_path):
    def set_aspect(stream, frame):
        stream.cctx.sample_aspect_ratio = Fraction(3, 2)

    encode_video(path := tmp_path / "a.mp4", NOISE[:1], prepare=set_aspect)
    path.write_bytes(path.read_bytes().replace(b"pasp\0\0\0\3", b"pasp\0\0\0\4"))
    assert next(read_frames(str(path))).load().shape == (48, 128, 3)


@pytest.mark.parametrize(("rate_hz", "expected"), [(None, [0, 0.1, 0.2]), (4, [0, 0.25, 0.5])])
def test_raw_stream_is_timed_by_the_given_rate_or_else_its_own(tmp_path, rate_hz, expected):
    file = encode_video(tmp_path / "a.h264", NOISE[:3])
    assert [frame.time_s for frame in read_frames(file, rate_hz, require_timing=True)] == expected


def test_raw_stream_without_a_rate_has_no_times_and_warns(tmp_path, caplog):
    file = encode_video(tmp_path / "a.mjpeg", NOISE[:3], "mjpeg", "yuvj420p")
    assert [frame.time_s for frame in read_frames(file)] == [None] * 3
    assert "--frame-rate" in caplog.text
    with pytest.raises(InputError, match="--frame-rate"):
        next(read_frames(file, require_timing=True))


def test_given_rate_does_not_override_timestamps(tmp_path):
    file = encode_video(tmp_path / "a.mp4", NOISE[:2])
    assert [frame.time_s for frame in read_frames(file, 4)] == [0, 0.1]


@pytest.mark.parametrize(
    ("times_s", "expected"),
    [
        ([0, 0.1, 18_000, 18_000.1], [False, False, True, False]),
        ([0, 0.1, 30, 30.1], [False] * 4),  # an outage
        ([0, 10, 130, 250], [False] * 4),  # a time lapse
    ],
)
def test_only_an_isolated_long_step_is_a_leap(tmp_path, write_video, times_s, expected):
    path = write_video(tmp_path / "a.mkv", NOISE[:4], [round(1000 * time_s) for time_s in times_s])
    frames = list(read_frames(str(path)))
    assert [frame.follows_leap for frame in frames] == expected
    assert [frame.time_s for frame in frames] == times_s


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize(
    ("creation_time", "expected"),
    [
        ("2026-03-14T22:00:00Z", [1773525600, 1773525600.1]),
        ("2026-03-14T23:00:00+01:00", [1773525600, 1773525600.1]),
        ("2000-01-01T00:12:00Z", [None, None]),  # a clock that was never set
        (None, [None, None]),
    ],
)
def test_utc_counts_from_the_creation_time(tmp_path, suffix, creation_time, expected):
    def set_creation_time(stream, frame):
        stream.container.metadata.update({"creation_time": creation_time} if creation_time else {})

    file = encode_video(tmp_path / f"a.{suffix}", NOISE[:2], prepare=set_creation_time)
    assert [frame.utc_s for frame in read_frames(file)] == expected
