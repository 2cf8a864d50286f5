"""Times a day's queries on an event log of a million synthetic rows."""

import argparse
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from itertools import batched
from pathlib import Path

import httpx2
from common import MASTHEAD

from masthead import Lookout
from masthead.console.server import Console
from masthead.report import format_utc
from masthead.storage.event_reader import EventFilter, EventReader
from masthead.storage.event_rows import EventBatch, EventRow
from masthead.storage.event_writer import EventWriter

START_UTC_S, DAY_S, DAY_COUNT = 1735689600, 86400, 365


def create_row(rng: random.Random, number: int, start_s: float) -> EventRow:
    """Return a random row. One passage in ten lasts hours or days, as a moored vessel's does."""
    kind = rng.choices(["track", "crossing", "alarm"], [6, 3, 1])[0]
    mean_s = 0.001 if kind == "crossing" else rng.choices([200, 30_000], [9, 1])[0]
    end_s = start_s + rng.expovariate(1 / mean_s)
    row = EventRow(number=number, kind=kind, start_s=start_s, end_s=end_s)
    row.start_utc, row.end_utc = START_UTC_S + start_s, START_UTC_S + end_s
    row.mmsi = 235_000_000 + rng.randrange(5000)
    row.name, row.type = f"VESSEL {row.mmsi % 5000}", rng.choice(["fishing boat", "ferry", None])
    if kind == "crossing":
        row.line, row.direction = "Mouth", rng.choice(["left_to_right", "right_to_left"])
    elif kind == "alarm":
        row.level, row.title = "warning", "Risk of collision"
        row.text = "Risk of collision with contact 3, 20 degrees to starboard."
    return row


def write_log(path: Path, row_count: int) -> None:
    rng, step_s = random.Random(0), DAY_COUNT * DAY_S / row_count
    with closing(EventWriter(path, budget_gb=10)) as writer:
        run_id = writer.create_run("rtsp://camera/stream")
        for numbers in batched(range(1, row_count + 1), 20_000, strict=False):
            rows = {number: create_row(rng, number, number * step_s) for number in numbers}
            writer.write_batch(run_id, EventBatch(rows=rows))


def read_cpu_time_s() -> float:
    """Return the CPU time of this process and of its children that have ended."""
    return time.process_time() + os.times().children_user + os.times().children_system


def print_timing(name: str, action: Callable[[], object]) -> None:
    """Print the median wall time of `action` and its median CPU time."""
    wall_ms, cpu_ms = [], []
    for _ in range(7):
        wall_s, cpu_s = time.perf_counter(), read_cpu_time_s()
        action()
        wall_ms.append(1000 * (time.perf_counter() - wall_s))
        cpu_ms.append(1000 * (read_cpu_time_s() - cpu_s))
    print(f"| {name} | {statistics.median(wall_ms):.0f} | {statistics.median(cpu_ms):.0f} |")


def measure_day(path: Path, client: httpx2.Client, day_index: int) -> None:
    since = START_UTC_S + day_index * DAY_S
    times = {"since": format_utc(since), "until": format_utc(since + DAY_S)}

    def read_rows() -> int:
        with closing(EventReader(path)) as reader:
            return len(list(reader.iter_rows(EventFilter(since=since, until=since + DAY_S))))

    def load_history() -> None:
        client.get("events/range").raise_for_status()
        client.get("events", params=times | {"limit": 50}).raise_for_status()
        client.get("events/counts", params=times | {"interval_s": 1800}).raise_for_status()
        client.get("events/counts", params=times | {"kind": "crossing"}).raise_for_status()

    command = MASTHEAD, "events", "--db", path, "--json", *(f"--{k}={v}" for k, v in times.items())
    print_timing(f"Day {day_index + 1}: all its {read_rows()} rows", read_rows)
    print_timing("The History view's four requests, in turn", load_history)
    print_timing(
        "`masthead events --json`, with start-up",
        lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--db", type=Path, help="keep the log here, and reuse it if it exists")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        path = arguments.db or Path(directory, "events.db")
        if not path.exists():
            write_log(path, arguments.rows)
        print(f"{path.stat().st_size / 1e6:.0f} MB\n\n| Query | ms | CPU ms |\n|---|---|---|")
        with (
            closing(Console(Lookout(), log_path=path, has_source=False)) as console,
            httpx2.Client(base_url=f"{console.urls[0]}api", trust_env=False) as client,
        ):
            for day_index in (0, DAY_COUNT - 1):
                measure_day(path, client, day_index)


if __name__ == "__main__":
    main()
