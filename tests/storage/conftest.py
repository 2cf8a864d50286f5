import numpy as np
import pytest
from support.rtsp_camera import encode_clip


@pytest.fixture(scope="package")
def clip():
    """Thirty seconds of encoded noise, at 5 frames a second."""
    return encode_clip(
        np.random.default_rng(0).integers(99, size=(150, 48, 64, 3), dtype=np.uint8), 5
    )
