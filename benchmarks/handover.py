"""A rendered voyage with four cameras: does an overtaking vessel keep one id and one alarm?"""

import argparse

import cv2

from masthead import Lookout
from masthead.simulation import all_round_scenario


def run_voyage(lookout: Lookout, seed: int, rate_hz: float) -> bool:
    """Print the voyage's result, and return whether one id and one alarm lasted past the bow."""
    voyage = all_round_scenario.create_voyage(seed)
    frames = all_round_scenario.iter_frames(voyage, rate_hz)
    reports = list(lookout.watch(frames, nmea=all_round_scenario.generate_own_nmea(voyage)))
    contacts = [contact for report in reports for contact in report.contacts]
    contact_ids = sorted({contact.id for contact in contacts})
    alarm_ids = sorted({alarm.id for report in reports for alarm in report.alarms})
    alarmed = [report for report in reports if report.alarms]
    cameras = list(dict.fromkeys(contact.camera for contact in contacts))
    span = f"from {alarmed[0].time_s:.0f} to {alarmed[-1].time_s:.0f} s" if alarmed else "never"
    print(f"seed {seed}: ids {contact_ids}, alarms {alarm_ids} {span}, by {cameras}", flush=True)
    if not len(contact_ids) == len(alarm_ids) == 1:
        return False
    first_deg, last_deg = (voyage.get_ships(alarmed[i].time_s)[0].bearing_deg for i in (0, -1))
    return first_deg > 90 and last_deg < 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--rate-hz", type=float, default=0.5)
    options, lookout = parser.parse_args(), Lookout(config=all_round_scenario.SETTINGS)
    cv2.setNumThreads(1)
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    pass_count = sum(run_voyage(lookout, seed, options.rate_hz) for seed in seeds)
    print(
        f"One id, and one alarm from abaft the beam to past the bow: {pass_count} of {len(seeds)}"
    )


if __name__ == "__main__":
    main()
