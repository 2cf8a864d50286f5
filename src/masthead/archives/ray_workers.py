"""Scans videos on a Ray cluster, with one task for each video."""

import logging
import os
import pickle
from collections.abc import Generator, Sequence
from functools import lru_cache

from masthead.archives.video_task import VideoResult, VideoTask, scan_video
from masthead.errors import MastheadError
from masthead.lookout import Lookout

MAX_RETRY_COUNT = 3  # after the loss of a worker or its node


def scan_on_cluster(
    lookout: Lookout, tasks: Sequence[VideoTask], address: str
) -> Generator[VideoResult]:
    """Yield each task's result as it completes. Every node needs Masthead, and the same paths.

    Raise MastheadError if Ray is not installed, or no cluster is running at `address`.
    """
    if address in ("", "local"):  # Ray would start a cluster that listens on every interface
        raise MastheadError("--ray needs the HOST:PORT of a running cluster, or auto")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ModuleNotFoundError as error:
        raise MastheadError("--ray needs the extra 'ray': pip install 'masthead[ray]'") from error
    try:
        ray.init(address, include_dashboard=False, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise MastheadError(f"cannot join the Ray cluster at {address}: {error}") from error
    try:
        remote_scan = ray.remote(num_cpus=1, max_retries=MAX_RETRY_COUNT)(_scan_on_node)
        lookout_pickle = pickle.dumps(lookout)
        pending = {remote_scan.remote(lookout_pickle, task): task for task in tasks}
        while pending:
            [reference], _ = ray.wait(list(pending))
            task = pending.pop(reference)
            try:
                yield ray.get(reference)
            except ray.exceptions.RayError as error:
                cause = getattr(error, "cause", None) or type(error).__name__
                yield VideoResult(task, None, f"its Ray task failed: {cause}")
    finally:
        ray.shutdown()


def _scan_on_node(lookout_pickle: bytes, task: VideoTask) -> VideoResult:
    return scan_video(_load_lookout(lookout_pickle), task)


@lru_cache(maxsize=1)
def _load_lookout(lookout_pickle: bytes) -> Lookout:
    """Return the unpickled lookout, whose models each worker thus loads only once."""
    return pickle.loads(lookout_pickle)
