import io
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

from masthead import InputError
from masthead.sources.color_conversion import to_rgb_image
from masthead.sources.files import read_frames
from masthead.sources.images import read_image

pillow_heif.register_heif_opener()
# How a camera stores a scene under each EXIF orientation, by the standard's table.
STORED = {
    1: lambda a: a,
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: a.swapaxes(0, 1)[::-1],
    7: lambda a: a.swapaxes(0, 1)[::-1, ::-1],
    8: lambda a: a.swapaxes(0, 1)[:, ::-1],
}


@pytest.fixture
def scene(draw_lights):
    return draw_lights([("W", 20, 12), ("R", 70, 44)], size=(96, 64), radius=8)


def compute_difference(image, expected):
    assert (image.shape, image.dtype) == (expected.shape, np.uint8)
    return np.abs(image.astype(int) - expected)


def create_exif(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif.tobytes()


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.png", "RGBA"),
        ("a.png", "P"),
        ("a.gif", "P"),
        ("a.BMP", "RGB"),
        ("a.JPG", "CMYK"),
        ("a.tif", "CMYK"),
        ("a.tif", "LAB"),
        ("a.webp", "RGBA"),
        ("a.heic", "RGB"),
        ("a.avif", "RGB"),
        ("båt 船.tiff", "RGB"),
    ],
)
def test_formats_and_modes_decode_to_rgb(tmp_path, scene, name, mode):
    Image.fromarray(scene).convert(mode).save(tmp_path / name)
    assert compute_difference(read_image(tmp_path / name), scene)[[12, 44], [20, 70]].max() <= 30


@pytest.mark.parametrize("mode", ["1", "L", "LA"])
def test_grey_gives_three_equal_channels(tmp_path, scene, mode):
    Image.fromarray(scene).convert(mode).save(tmp_path / "a.png")
    image = read_image(tmp_path / "a.png")
    assert (image[12, 20].tolist(), np.ptp(image, 2).max()) == ([255] * 3, 0)


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "heic", "avif"])
def test_exif_orientation_is_applied(tmp_path, scene, suffix, orientation):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(STORED[orientation](scene)).save(path, exif=create_exif(orientation))
    assert compute_difference(read_image(path), scene).mean() < 3
    with Image.open(path) as image:
        assert np.array_equal(to_rgb_image(image), read_image(path))


@pytest.mark.parametrize("format_name", ["JPEG", "HEIF"])
def test_image_without_suffix_is_detected_by_content(tmp_path, scene, format_name):
    Image.fromarray(STORED[6](scene)).save(tmp_path / "download", format_name, exif=create_exif(6))
    (frame,) = read_frames(str(tmp_path / "download"))
    assert (frame.rate_hz, frame.load().shape) == (None, scene.shape)


@pytest.mark.parametrize(
    ("gain", "offset"),
    [
        (257, 0),
        (256, 0),
        (255, 77),
        (64, 0),
        (16, 0),
        (16, 9),
        (4, 0),
        (1, 0),
        (8, 7000),
        (40, 30001),
    ],
)
@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("color", [False, True])
def test_16_bit_samples_of_any_range_scale_to_8(tmp_path, scene, color, suffix, gain, offset):
    scene = scene if color else scene[..., [0, 0, 0]]
    samples = (scene if color else scene[..., 0]).astype(np.uint16) * gain + offset
    cv2.imwrite(tmp_path / f"a.{suffix}", samples[..., ::-1] if color else samples)
    image = read_image(tmp_path / f"a.{suffix}")
    assert compute_difference(image, scene).max() <= 2
    assert np.array_equal(to_rgb_image(samples), image)


def create_png_chunk(chunk_type, data):
    return (
        struct.pack(">I", len(data))
        + chunk_type
        + data
        + struct.pack(">I", zlib.crc32(chunk_type + data))
    )


def test_16_bit_color_is_rotated_once(tmp_path, scene):
    samples = STORED[6](scene).astype(np.uint16) * 16
    png = cv2.imencode(".png", samples[..., ::-1])[1].tobytes()
    (tmp_path / "a.png").write_bytes(
        png[:33] + create_png_chunk(b"eXIf", create_exif(6)[6:]) + png[33:]
    )
    height, width = samples.shape[:2]
    tags = {256: width, 257: height, 258: 16, 262: 2, 273: 8, 274: 6, 277: 3, 279: samples.nbytes}
    table = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    head = b"II*\0" + struct.pack("<I", 8 + samples.nbytes)
    (tmp_path / "a.tif").write_bytes(head + samples.tobytes() + b"\x08\0" + table + bytes(4))
    for path in tmp_path.iterdir():
        assert compute_difference(read_image(path), scene).max() <= 2


def test_stuck_pixels_do_not_set_thermal_range(scene):
    samples = scene[..., 0].astype(np.uint16) * 4 + 7000
    samples[60, 5], samples[60, 9] = 0, 65535
    assert compute_difference(to_rgb_image(samples), scene[..., [0, 0, 0]])[:58].max() <= 2


def test_display_referred_night_is_not_stretched(tmp_path):
    night = np.random.default_rng(0).integers(5, 20, (32, 32, 3), np.uint16)
    assert all(np.array_equal(to_rgb_image(night * gain), night) for gain in (1, 16, 257))
    png = cv2.imencode(".png", night[..., ::-1] * 256 + 99)[1].tobytes()
    (tmp_path / "a.png").write_bytes(png[:33] + create_png_chunk(b"sRGB", b"\0") + png[33:])
    assert np.array_equal(read_image(tmp_path / "a.png"), night)


@pytest.mark.parametrize(("gain", "offset"), [(1 / 255, 0), (1, 0), (0.1, -5)])
def test_float_tiff_scales_to_8_bits(tmp_path, scene, gain, offset):
    values = scene[..., 0].astype(np.float32) * gain + offset
    values[60, 5] = np.nan
    Image.fromarray(values).save(tmp_path / "a.tif")
    assert compute_difference(read_image(tmp_path / "a.tif"), scene[..., [0, 0, 0]]).max() <= 1


def create_prophoto_profile():
    """Return the sRGB profile with the much wider primaries of ProPhoto."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    primaries = {b"rXYZ": (0.7977, 0.288, 0), b"gXYZ": (0.1352, 0.7119, 0)}
    for tag, xyz in (primaries | {b"bXYZ": (0.0313, 0.0001, 0.8249)}).items():
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(65536 * value) for value in xyz))
    return ImageCms.ImageCmsProfile(io.BytesIO(profile))


@pytest.mark.parametrize("suffix", ["jpg", "png", "heic"])
def test_wide_gamut_converts_to_srgb(tmp_path, scene, suffix):
    wide = ImageCms.profileToProfile(
        Image.fromarray(scene), ImageCms.createProfile("sRGB"), create_prophoto_profile()
    )
    wide.save(tmp_path / f"a.{suffix}", quality=95, icc_profile=wide.info["icc_profile"])
    assert compute_difference(np.asarray(wide), scene)[44, 70].max() > 50
    assert compute_difference(read_image(tmp_path / f"a.{suffix}"), scene)[44, 70].max() < 15


def test_corrupt_icc_profile_is_ignored(tmp_path, scene):
    Image.fromarray(scene).save(tmp_path / "a.png", icc_profile=b"broken" * 50)
    assert np.array_equal(read_image(tmp_path / "a.png"), scene)


def test_transparent_pixels_decode_as_black(tmp_path):
    Image.new("RGBA", (4, 4), (255, 255, 255, 0)).save(tmp_path / "a.png")
    cv2.imwrite(tmp_path / "b.png", np.full((4, 4, 4), [65535, 65535, 65535, 0], np.uint16))
    assert not any(read_image(path).any() for path in tmp_path.iterdir())


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_array_converts_like_its_file(tmp_path, scene, mode):
    image = Image.fromarray(np.dstack([scene, scene[::-1, :, 0] | 64])).convert(mode)
    image.save(tmp_path / "a.png")
    array = np.asfortranarray(image)
    assert np.array_equal(to_rgb_image(array), read_image(tmp_path / "a.png"))


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "bmp", "heic", "avif"])
@pytest.mark.filterwarnings("ignore")
def test_truncated_image_raises(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 96, 3), np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match=path.name):
        read_image(path)


@pytest.mark.parametrize(("name", "format_name"), [("a.dng", "TIFF"), ("a.jpg", "EPS")])
def test_raw_files_and_postscript_are_refused(tmp_path, scene, name, format_name):
    Image.fromarray(scene).save(tmp_path / name, format_name)
    with pytest.raises(InputError, match=r"raw file|not a picture"):
        next(read_frames(str(tmp_path / name))).load()


def write_black_png(path, width, height):
    """Write a valid PNG of `width` by `height` pixels, at one bit per pixel."""
    rows = zlib.compress(bytes((1 + (width + 7) // 8) * height), 1)
    header = create_png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0))
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + header
        + create_png_chunk(b"IDAT", rows)
        + create_png_chunk(b"IEND", b"")
    )
    return path


MEMORY_LIMITED_SCRIPT = """
import resource, sys, psutil
import masthead.sources.color_conversion, masthead.sources.videos  # so the limit excludes the code
from masthead import InputError
from masthead.sources.files import read_frames
limit = psutil.Process().memory_info().vms + 150 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
for file in sys.argv[1:]:
    try:
        next(read_frames(file)).load()
    except InputError as error:
        print(error.cause)
"""


def test_oversized_image_is_rejected_before_decoding(tmp_path):
    sizes = {"a.png": 15_000, "b.png": 30_000, "c": 30_000, "d.mkv": 8_000, "e.png": 14_000}
    files = [write_black_png(tmp_path / name, side, side) for name, side in sizes.items()]
    process = subprocess.run(
        [sys.executable, "-c", MEMORY_LIMITED_SCRIPT, *files], capture_output=True
    )
    assert (process.returncode, process.stderr) == (0, b"")
    assert [line.partition(",")[0] for line in process.stdout.decode().splitlines()] == [
        *["over 210 megapixels"] * 3,
        "over 50 megapixels",
        "too large for this computer's memory",
    ]


@pytest.mark.filterwarnings("error")
def test_a_photograph_of_108_megapixels_is_read(tmp_path, lookout, draw_lights):
    image = draw_lights([("W", 5200, 3000), ("R", 6400, 4600)], size=(12_000, 9_000), radius=100)
    Image.fromarray(image).save(tmp_path / "a.jpg")
    report = lookout.look(tmp_path / "a.jpg")
    first = report.contacts[0].candidates[0]
    assert (report.width, first.status, first.view) == (12_000, "power_driven", "port")
