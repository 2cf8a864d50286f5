"""Generates training examples on all cores before training starts."""

from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import cv2
import numpy as np
from numpy.random import Generator
from rich.console import Console
from rich.progress import track

from masthead.inference.backend import count_cores


def generate_in_parallel[T](
    generate_item: Callable[[Generator], T], item_count: int, seed: int
) -> Iterator[T]:
    """Yield `item_count` results of `generate_item`, in an order that depends only on `seed`.

    Each call gets its own random generator. `generate_item` must be picklable.
    """
    # The spawn key makes these streams independent of the trainer's batch generators.
    rngs = np.random.default_rng(seed).spawn(item_count)
    if item_count == 1:
        yield generate_item(rngs[0])
        return
    with ProcessPoolExecutor(count_cores(), get_context("spawn"), cv2.setNumThreads, (1,)) as pool:
        yield from track(
            pool.map(generate_item, rngs, chunksize=1 + item_count // 1000),
            "Rendering",
            item_count,
            console=Console(stderr=True),
        )
