"""`masthead demo`."""

from contextlib import ExitStack
from typing import Annotated

import typer

from masthead.cli.event_log_options import Database, open_log_sinks, select_log_path
from masthead.cli.serving import HOST, PORT, Host, Port, Serve, create_console_sinks, serve_console

_OPENING = """A rendered night passage, under power, with simulated {1}.
The alarm is set for a vessel that will pass within {0.cpa_nm:g} nm in {0.tcpa_min:g} minutes.
"""


def run_demo(
    serve: Serve = False,
    port: Port = PORT,
    host: Host = HOST,
    db: Database = None,
    speed: Annotated[
        int, typer.Option(min=1, help="With --serve, how many times faster than life.")
    ] = 1,
    all_round: Annotated[
        bool, typer.Option("--all-round", help="Four cameras, and a vessel that overtakes.")
    ] = False,
) -> None:
    """Play a rendered night passage through the whole lookout, with nothing to download."""
    import cv2

    from masthead.evaluation.voyage_summary import VoyageSummary
    from masthead.lookout import Lookout
    from masthead.simulation import all_round_scenario, demo_scenario

    cv2.setNumThreads(1)  # whole frames already run in parallel
    if all_round:
        settings, voyage = all_round_scenario.SETTINGS, all_round_scenario.create_voyage()
        frames, equipment = all_round_scenario.iter_frames(voyage), "compass, GPS and four cameras"
        nmea = all_round_scenario.generate_own_nmea(voyage)
    else:
        settings, renderer = demo_scenario.SETTINGS, demo_scenario.create_renderer()
        voyage, equipment = renderer.voyage, "compass, GPS, AIS and radar"
        frames = renderer.iter_frames(demo_scenario.RATE_HZ, "demo")
        nmea = demo_scenario.generate_demo_nmea(voyage)
    lookout, summary = Lookout(config=settings), VoyageSummary(voyage)
    with ExitStack() as stack:
        event_log = lookout.settings.event_log
        db = stack.enter_context(select_log_path(db, event_log, is_live=False, is_served=serve))
        sinks = []
        if serve:
            sinks = create_console_sinks(
                stack.enter_context(serve_console(lookout, host, port, log_path=db)), speed
            )
        sinks += stack.enter_context(open_log_sinks(db, event_log, is_live=False))
        print(_OPENING.format(settings.limits, equipment), flush=True)
        for report in lookout.watch(frames, nmea=nmea, sinks=sinks):
            for line in summary.record_report(report):
                print(line, flush=True)
        print("", *summary.format_summary(), sep="\n", flush=True)
    if not serve:
        print(f"\nTo see it in the console: masthead demo{' --all-round' * all_round} --serve")
