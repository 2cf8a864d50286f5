"""Measures the delay in reporting flashes and light changes, in rendered video with roll."""

import argparse
import math
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from masthead import Contact, Lookout, Report
from masthead.colregs import Color, Status, View
from masthead.colregs.lamps import BOW_OVERLAP_DEG
from masthead.config.settings import CameraSettings
from masthead.simulation.encounters import (
    CHANGE_TIME_S,
    sample_changing_voyage,
    sample_flashing_voyage,
)
from masthead.simulation.video_renderer import VideoRenderer
from masthead.simulation.voyage import Buoy, Voyage

SIZE_PX, FOV_DEG, CRF = (960, 270), 30, 28  # the middle of a 1080p, 60 degree camera


type Observations = list[tuple[float, list[Contact]]]  # as `select_contacts` yields them


def observe_voyage(lookout: Lookout, voyage: Voyage, directory: Path, rate_hz: int) -> Observations:
    """Return what `lookout` reports on the lights of `voyage`, whose video `directory` caches."""
    renderer = VideoRenderer(voyage, CameraSettings(fov_deg=FOV_DEG), SIZE_PX)
    if not (video := directory / f"flashes-{voyage.seed}-{rate_hz}.mp4").exists():
        renderer.write_video(draft := video.with_suffix(".part.mp4"), rate_hz, CRF)
        draft.rename(video)
    return list(select_contacts(renderer, lookout.watch(video)))


def select_contacts(
    renderer: VideoRenderer, reports: Iterable[Report]
) -> Iterator[tuple[float, list[Contact]]]:
    """For each frame with a true light, yield the time since the first and the lights' contacts."""
    first_s = None
    for report in reports:
        if lamps := renderer.get_ground_truth(report.time_s).lights:
            first_s = report.time_s if first_s is None else first_s
            ids = {
                light.contact
                for light in report.lights
                if any(math.hypot(light.x - lamp.x, light.y - lamp.y) < 5 for lamp in lamps)
            }
            yield (
                report.time_s - first_s,
                [contact for contact in report.contacts if contact.id in ids],
            )


def measure_flasher_delay_s(frames: Observations) -> float:
    """Return when a flashing contact is first classified as an air-cushion vessel, or inf."""
    times_s = (
        time_s
        for time_s, contacts in frames
        for contact in contacts
        if contact.flash
        and contact.candidates
        and contact.candidates[0].status is Status.AIR_CUSHION
    )
    return next(times_s, math.inf)


def assess_buoy(buoy: Buoy, frames: Observations) -> dict[str, bool]:
    """Return whether each outcome holds for `buoy`, from two flash periods onward."""
    late_contacts = [
        contact
        for time_s, contacts in frames
        if time_s >= 2 * buoy.period_s
        for contact in contacts
    ]
    flash = late_contacts[-1].flash if late_contacts else None
    return {
        "called a vessel after two periods": any(
            contact.kind == "vessel" for contact in late_contacts
        ),
        "ending as a mark": bool(late_contacts and late_contacts[-1].kind == "mark"),
        "with its period": bool(flash and abs(flash.period_s / buoy.period_s - 1) < 0.05),
        "with its colour": bool(flash and flash.color is buoy.color),
        "with another colour": bool(flash and flash.color not in (buoy.color, Color.UNKNOWN)),
    }


def measure_change_delay_s(voyage: Voyage, frames: Observations) -> float:
    """Return the delay from the change until every later report shows it, or inf."""
    if voyage.ships[0].changes:
        changed_s, field, value = CHANGE_TIME_S, "making_way", True
    else:
        green_times_s = (
            t for t, _ in frames if voyage.get_ships(t)[0].aspect_deg > BOW_OVERLAP_DEG
        )
        changed_s, field, value = next(green_times_s), "view", View.STARBOARD
    incorrect_times_s = [
        time_s
        for time_s, contacts in frames
        if not any(
            getattr(first, field) is value
            for contact in contacts
            for first in contact.candidates[:1]
        )
    ]
    last_s, step_s = max(incorrect_times_s, default=0), frames[1][0] - frames[0][0]
    return math.inf if last_s == frames[-1][0] else max(last_s + step_s - changed_s, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--count", type=int, default=20, help="of flashers, buoys and changes")
    parser.add_argument("--rate", type=int, default=10, help="frames a second")
    parser.add_argument("--search-interval", type=float)
    parser.add_argument("--videos", type=Path, help="a directory that caches them for the next run")
    options = parser.parse_args()
    lookout, buoys = Lookout(search_interval=options.search_interval), Counter[str]()
    scratch = tempfile.TemporaryDirectory()
    observe = partial(
        observe_voyage,
        lookout,
        directory=Path(options.videos or scratch.name),
        rate_hz=options.rate,
    )
    delays_s: dict[str, list[float]] = {"Flashing yellow": [], "Red to green": [], "Under way": []}
    for index in range(options.count):
        flasher_voyage, buoy_voyage = (
            sample_flashing_voyage(options.seed, 2 * index + n) for n in (0, 1)
        )
        delays_s["Flashing yellow"].append(measure_flasher_delay_s(observe(flasher_voyage)))
        buoys.update(assess_buoy(buoy_voyage.buoys[0], observe(buoy_voyage)))
        changing_voyage = sample_changing_voyage(options.seed, index)
        delay_s = measure_change_delay_s(changing_voyage, observe(changing_voyage))
        delays_s["Under way" if index % 2 else "Red to green"].append(delay_s)
    scratch.cleanup()
    for name, times_s in delays_s.items():
        print(
            f"{name}, known within 3 s: {sum(time_s <= 3 for time_s in times_s)} of {len(times_s)}"
            f" (median {median(times_s):.1f} s, longest {max(times_s):.1f} s)"
        )
    print(f"Of {options.count} buoys:", "; ".join(f"{name}: {n:d}" for name, n in buoys.items()))


if __name__ == "__main__":
    main()
