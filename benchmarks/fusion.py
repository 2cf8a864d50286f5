"""How often a contact gets its true MMSI: on FVessel's clip, and among ten simulated vessels."""

import argparse
from collections import Counter
from pathlib import Path

from support.fusion_scenarios import SETTINGS, score_crowd_boxes, score_crowd_pixels, score_fvessel

from masthead import Lookout


def format_counts(counts: Counter[str]) -> str:
    ratios = [(name, "rows") for name in ("right", "wrong", "unnamed")]
    ratios += [("flagged", "without AIS"), ("falsely flagged", "with AIS"), ("found", "in view")]
    parts = [
        f"{name} {counts[name] / counts[total]:.1%}" for name, total in ratios if counts[total]
    ]
    return f"{counts['rows']} rows: {', '.join(parts)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fvessel", type=Path, help="the directory of its clip 01")
    parser.add_argument("--pixels", action="store_true", help="render the crowd, and detect it")
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--count", type=int, default=10)
    options = parser.parse_args()
    if options.fvessel:
        print(format_counts(score_fvessel(options.fvessel)))
        return
    lookout, total = Lookout(config=SETTINGS) if options.pixels else None, Counter[str]()
    for seed in range(options.seed, options.seed + options.count):
        counts = score_crowd_pixels(seed, lookout) if lookout else score_crowd_boxes(seed)
        print(seed, format_counts(counts), flush=True)
        total += counts
    print("All", format_counts(total))


if __name__ == "__main__":
    main()
