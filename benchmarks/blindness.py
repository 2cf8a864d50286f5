"""Measures how often real images, degraded and intact, are reported `blind`.

Each image is watched intact, and then with one simulated fault for 5 s. The faulty image is also
watched alone, as if the fault had been there from the start.
"""

import argparse
from collections import defaultdict
from itertools import chain
from pathlib import Path

import numpy as np
from support.degradations import DEGRADATIONS, degrade_image, render_calm_sea
from support.painted_degradations import PAINTED_DEGRADATIONS, paint_degradation

from masthead import Lookout
from masthead.arrays import ImageArray
from masthead.sources.images import is_image, read_image

TIMES_S = 0, 1, 6
CALM_SEA_COUNT = 50


def list_blind_states(lookout: Lookout, *images: ImageArray) -> list[bool]:
    """Return whether each of `images` is reported blind, as consecutive frames of one camera."""
    session = lookout.create_session()
    frames = zip(images, TIMES_S, strict=False)
    return [session.process_frame(image, time_s).health == "blind" for image, time_s in frames]


def format_rate(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)} ({np.mean(outcomes):.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", type=Path, nargs="+", help="directories of real images")
    parser.add_argument("--step", type=int, default=1, help="use every STEPth image")
    parser.add_argument("--painted", action="store_true", help="use the second set of faults")
    options, lookout, rng = parser.parse_args(), Lookout(), np.random.default_rng(1)
    paths = [path for root in options.directories for path in sorted(root.iterdir())]
    kinds = PAINTED_DEGRADATIONS if options.painted else DEGRADATIONS
    cases = [(kind, caption) for kind in kinds for caption in (False, True)]
    intact, during_watch, from_start = [], defaultdict(list), defaultdict(list)
    for index, path in enumerate(list(filter(is_image, paths))[:: options.step]):
        image = read_image(path)
        kind, caption = case = cases[index % len(cases)]
        if options.painted:
            degraded = paint_degradation(image, kind, index, caption=caption)
        else:
            degraded = degrade_image(image, kind, rng, caption=caption)
        before, _, after = list_blind_states(lookout, image, degraded, degraded)
        intact.append(before)
        during_watch[case].append(after)
        from_start[case] += list_blind_states(lookout, degraded)
        if before:
            print("Intact but blind:", path)
    print("| Fault | Caption | Blind, if it begins during the watch | If there from the start |")
    print("|---|---|---|---|")
    for case in during_watch:
        rates = format_rate(during_watch[case]), format_rate(from_start[case])
        print("|", " | ".join([case[0], "yes" if case[1] else "no", *rates]), "|")
    for label, outcomes in (("during the watch", during_watch), ("from the start", from_start)):
        print(f"All faults, {label}:", format_rate([*chain.from_iterable(outcomes.values())]))
    calm = [list_blind_states(lookout, render_calm_sea(rng))[0] for _ in range(CALM_SEA_COUNT)]
    print("Intact real images reported blind:", format_rate(intact))
    print("Rendered calm seas reported blind:", format_rate(calm))


if __name__ == "__main__":
    main()
