import av
import numpy as np
import pytest

from masthead.sources.deinterlacing import deinterlace_frame
from masthead.sources.files import read_frames


def deinterlace_grey(samples):
    return deinterlace_frame(av.VideoFrame.from_ndarray(samples, "gray")).to_ndarray()


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p10le"])
def test_moving_light_keeps_the_top_fields_position_and_color(
    tmp_path, draw_lights, encode_interlaced, pixel_format
):
    fields = [draw_lights([("R", 30 + 20 * index, 30)], size=(128, 64)) for index in range(2)]
    (path := tmp_path / "a.ts").write_bytes(encode_interlaced(fields, None, pixel_format))
    image = next(read_frames(str(path))).load()
    assert np.abs(image[28:32, 28:32].astype(int) - (255, 30, 30)).max() < 25
    assert image[:, 42:].max() < 25


@pytest.mark.parametrize("row", [8, 9])
def test_stationary_light_of_one_row_survives_in_either_field(row):
    samples = np.full((16, 16), 10, np.uint8)
    samples[row, 8] = 200
    assert np.array_equal(deinterlace_grey(samples), samples)


@pytest.mark.parametrize("height", [4, 5, 6, 7, 33])
def test_combing_is_removed_from_every_row(height):
    samples = np.full((height, 9), 10, np.uint8)
    samples[1::2] = 200
    assert (deinterlace_grey(samples) == 10).all()
