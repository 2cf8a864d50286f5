from pathlib import Path

import pytest

from masthead import InputError
from masthead.evaluation.csv_labels import StatusLabel, read_status_labels, score_status_labels


def test_alternatives_are_read_and_unknown_statuses_rejected(tmp_path):
    path = tmp_path / "answers.csv"
    path.write_text("\ufeffFile,Status\na.png,aground/not_under_command\n,\n", encoding="utf-8")
    (label,) = read_status_labels(path)
    assert label.statuses == {"aground", "not_under_command"}
    path.write_text("file,status\na.png,sunk\n")
    with pytest.raises(InputError, match=r"answers\.csv:2: .*sunk"):
        read_status_labels(path)


def test_only_the_top_contact_is_scored(build_lights_report):
    labels = [StatusLabel(Path(), frozenset({"towing"}))] * 4
    status_lists = [
        [["towing"]],
        [["pushing", "towing", "pilot"]],
        [["sailing", "towed"], ["towing"]],
        [],
    ]
    assert score_status_labels(labels, map(build_lights_report, status_lists)) == {
        "vessels": 4,
        "status listed": 50,
        "status first": 25,
        "statuses listed on average": 2,
    }
