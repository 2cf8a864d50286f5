"""Type aliases for the arrays that pass between modules."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
type ImageArray = NDArray[Any]  # height, width, RGB; uint8
