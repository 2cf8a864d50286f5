import re
from itertools import islice

from masthead.simulation import all_round_scenario


def test_demo_raises_and_clears_one_alarm(run_command):
    result = run_command("demo")
    assert result.exit_code == 0
    log, summary = result.stdout.split("\nSummary")
    (ship,) = re.findall(r"ALARM\. Risk of collision: contact (\d+).*Give way \(Rule 15\)", log)
    assert log.count("ALARM") == 1
    assert log.index("ALARM") < log.index("turns us") < log.index(f"{ship} now passes clear")
    assert f"The alarm for contact {ship} has ended" in log

    rows = [re.split(r"\s{2,}", line) for line in summary.splitlines()[2:7]]
    expected = ["power-driven", "trawling", "towing", "towed", "mark"]
    assert [row[1].removeprefix("probably ").split(" or ")[0] for row in rows] == expected
    assert [row[2] for row in rows] == ["NORTHERN TRADER", "radar", "STALWART", "radar", "neither"]
    assert [row[3] != "none" for row in rows] == [True, False, False, False, False]


def test_all_round_demo_keeps_contact_and_alarm_in_next_camera(run_command, monkeypatch):
    iter_frames = all_round_scenario.iter_frames
    monkeypatch.setattr(  # the first 70 s, at half the rate
        all_round_scenario, "iter_frames", lambda voyage: islice(iter_frames(voyage, 0.5), 140)
    )
    log = run_command("demo", "--all-round").stdout
    assert log.index("of collision: contact 1") < log.index("1 passes to the starboard camera")
    assert set(re.findall(r"[Cc]ontact (\d+)", log)) == {"1"}
    assert "has ended" not in log
