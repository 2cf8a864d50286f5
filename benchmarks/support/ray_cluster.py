"""A Ray cluster that listens only on loopback, and calls no other host."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

# Declaring no TPU stops Ray from asking a cloud's metadata server about one.
NODE_OPTIONS = {"node_ip_address": "127.0.0.1", "resources": {"TPU": 0}}


@contextmanager
def start_cluster() -> Iterator[Any]:
    """Yield a `ray.cluster_utils.Cluster` whose head runs no task. Call it before importing Ray.

    Processes that start meanwhile inherit the environment that keeps them on loopback too.
    """
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as directory:
        # Without this file the head asks the metadata servers of three clouds which one it is in,
        # even with usage statistics off.
        Path(directory, "ray_bootstrap_config.yaml").write_text("max_workers: 2\n")
        environment = {
            "HOME": directory,
            "RAY_TMPDIR": directory,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",  # or it still posts that the statistics are off
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: use the loopback address
        }
        with patch.dict(os.environ, environment):
            from ray._private import ray_constants
            from ray.cluster_utils import Cluster

            if ray_constants.ENABLE_RAY_CLUSTER:
                raise RuntimeError("Ray is already imported, and would listen on every interface")
            head = {"num_cpus": 0, "include_dashboard": False, "no_monitor": True, **NODE_OPTIONS}
            cluster = Cluster(initialize_head=True, head_node_args=head)
            try:
                yield cluster
            finally:
                cluster.shutdown()
