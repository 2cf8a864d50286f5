from importlib.util import find_spec

import psutil
import pytest
from support.ray_cluster import NODE_OPTIONS, start_cluster

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="needs the extra 'ray'")


def list_node_processes(node):
    [raylet] = node.all_processes["raylet"]
    return psutil.Process(raylet.process.pid).children(recursive=True)


def list_local_hosts():
    """Return the local address of each IP socket that this process's descendants have open."""
    pids = {child.pid for child in psutil.Process().children(recursive=True)}
    return {item.laddr.ip for item in psutil.net_connections() if item.pid in pids}


def test_two_nodes_give_the_local_rows_though_one_is_killed(
    run_command, create_archive, start_scan, wait_for_reader, tmp_path
):
    archive = create_archive(3)
    with start_cluster() as cluster:
        nodes = [cluster.add_node(num_cpus=1, **NODE_OPTIONS) for _ in range(2)]
        process = start_scan(archive, "--db", tmp_path / "ray.db", "--ray", cluster.address)
        worker = wait_for_reader(lambda: list_node_processes(nodes[1]), archive)
        worker.kill()
        hosts = list_local_hosts()
        cluster.remove_node(nodes[1], allow_graceful=False)
        assert process.wait(180) == 0, process.stderr.read()
    assert set() < hosts <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert run_command("scan", archive, "--db", tmp_path / "local.db").exit_code == 0
    rows = run_command("events", "--db", tmp_path / "ray.db", "--json").rows
    assert len(rows) == 3
    assert rows == run_command("events", "--db", tmp_path / "local.db", "--json").rows
