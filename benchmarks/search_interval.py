"""Compares the default search interval with a search of every frame, on the same videos."""

import argparse
import time
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np
from clips import LABELS, contains_point, score_clip
from voyages import CRF, create_renderer, create_settings, select_vessel_contacts

from masthead import Lookout, OwnShip, Report
from masthead.config.settings import SearchSettings
from masthead.evaluation.markdown import format_markdown_table
from masthead.outputs.video import VideoWriter
from masthead.simulation.video_renderer import VideoRenderer

INTERVALS_S = (0, SearchSettings().interval_s)
# The part of each voyage that is rendered: long enough for a collision alarm.
START_S, DURATION_S, RATE_HZ = 400, 60, 15
COLUMNS = ["", "Interval (s)", "Ids", "Found", "First reports (s)", "Alarms (s)", "CPU (ms)"]


def measure_reports(reports: Iterable[Report]) -> tuple[list[Report], float]:
    """Return `reports` as a list, and the CPU time in ms that each took."""
    start_s, collected = time.process_time(), list(reports)
    return collected, 1000 * (time.process_time() - start_s) / len(collected)


def format_row(
    reports: Sequence[Report], recall_text: str, vessel_ids: Iterable[set[int]], cpu_ms: float
) -> list[object]:
    """Return the cells from "Ids" on. `vessel_ids` has the contact ids of each true vessel."""

    def find_first_s(predicate: Callable[[Report], bool]) -> str:
        return next((f"{report.time_s:.2f}" for report in reports if predicate(report)), "never")

    first_s = [
        find_first_s(lambda report, ids=ids: any(item.id in ids for item in report.contacts))
        for ids in vessel_ids
    ]
    alarms_s = [f"{r.time_s:.1f}" for r in reports for alarm in r.alarms if alarm.raised]
    id_count = len({contact.id for report in reports for contact in report.contacts})
    return [id_count, recall_text, ", ".join(first_s), ", ".join(alarms_s), f"{cpu_ms:.1f}"]


def measure_clip(lookout: Lookout, video: Path) -> list[object]:
    reports, cpu_ms = measure_reports(lookout.watch(video))
    counts = score_clip(reports, LABELS[video.stem])
    vessel_ids = [
        {
            contact.id
            for frame, point_px in vessel.points_px.items()
            for contact in reports[frame].contacts
            if contains_point(contact, *point_px)
        }
        for vessel in LABELS[video.stem]
    ]
    recall_text = f"{counts['points_found']} of {counts['points']} points"
    return format_row(reports, recall_text, vessel_ids, cpu_ms)


def render_voyage(renderer: VideoRenderer, video: Path) -> None:
    draft = video.with_suffix(".part.mp4")
    writer = VideoWriter(draft, *renderer.size_px, Fraction(RATE_HZ), CRF)
    for time_s in np.arange(DURATION_S * RATE_HZ) / RATE_HZ:
        writer.write(renderer.render_frame(START_S + time_s), time_s)
    writer.close()
    draft.rename(video)


def measure_voyage(lookout: Lookout, renderer: VideoRenderer, video: Path) -> list[object]:
    settings = create_settings(renderer).model_copy(update={"search": lookout.settings.search})
    sample_compass_deg = renderer.voyage.sample_compass_deg
    reports, cpu_ms = measure_reports(
        lookout.with_settings(settings).watch(
            video,
            own_ship=lambda frame: OwnShip(heading_deg=sample_compass_deg(START_S + frame.time_s)),
        )
    )
    contacts = [
        select_vessel_contacts(report, renderer.get_ground_truth(START_S + report.time_s))
        for report in reports
    ]
    detected_count = sum(any(item.kind == "vessel" for item in row) for row in contacts)
    recall_text = f"{detected_count} of {len(reports)} frames"
    return format_row(reports, recall_text, [{item.id for row in contacts for item in row}], cpu_ms)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help=f"with {', '.join(LABELS)} as .mp4 files")
    parser.add_argument("--voyages", type=int, default=4)
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--work", type=Path, default="runs/interval", help="caches the voyages")
    options, rows = parser.parse_args(), []
    options.work.mkdir(parents=True, exist_ok=True)
    lookouts = {interval_s: Lookout(search_interval=interval_s) for interval_s in INTERVALS_S}
    for name in LABELS:
        for interval_s, lookout in lookouts.items():
            cells = measure_clip(lookout, options.directory / f"{name}.mp4")
            rows.append([name, interval_s, *cells])
    for number in range(options.voyages):
        renderer = create_renderer(options.seed, number)
        if not (video := options.work / f"{options.seed}-{number}.mp4").exists():
            render_voyage(renderer, video)
        for interval_s, lookout in lookouts.items():
            rows.append([f"voyage {number}", interval_s, *measure_voyage(lookout, renderer, video)])
    print(format_markdown_table(COLUMNS, rows))


if __name__ == "__main__":
    main()
