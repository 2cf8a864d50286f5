"""How far off vessels pass when own ship follows the advice, and when it follows none."""

import argparse
from pathlib import Path
from statistics import median

from support.closed_loop import CPA_LIMIT_NM, Outcome, read_scenarios, run_scenario, sample_scenario

COLLISION_NM = 0.05


def format_outcomes(outcomes: list[Outcome]) -> str:
    distances_nm = [outcome.min_distance_nm for outcome in outcomes]
    return (
        f"{sum(nm >= CPA_LIMIT_NM / 2 for nm in distances_nm)} of {len(outcomes)} at half the limit"
        f", {sum(nm < COLLISION_NM for nm in distances_nm)} collisions,"
        f" {sum(outcome.rule_violation_count > 0 for outcome in outcomes)} with a forbidden turn;"
        f" least {min(distances_nm):.2f} nm, median {median(distances_nm):.2f} nm"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--encounters", type=Path, help="the directory of DNV's and Imazu's tables")
    options = parser.parse_args()
    datasets = {"Random": [sample_scenario(options.seed, index) for index in range(options.count)]}
    if options.encounters:
        datasets["DNV"] = [*read_scenarios(options.encounters / "dnv/expected.csv")]
        datasets["Imazu"] = [*read_scenarios(options.encounters / "imazu-22.csv")]
    for name, scenarios in datasets.items():
        print(f"{name}, no advice:", format_outcomes([run_scenario(s, None) for s in scenarios]))
        print(f"{name}, advised:", format_outcomes([*map(run_scenario, scenarios)]), flush=True)


if __name__ == "__main__":
    main()
