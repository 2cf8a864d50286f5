"""Scores light classification against a CSV file of images and their correct statuses."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from masthead.colregs import Status
from masthead.datasets.formats.files import read_text
from masthead.errors import InputError
from masthead.evaluation.average_precision import to_percent
from masthead.report import Contact, Report

CSV_LABELS_FILE = "answers.csv"
# Some authors allow "any vessel, seen from astern" as one of several answers.
_NO_STATUS = "any_from_astern"


@dataclass(frozen=True)
class StatusLabel:
    """An image file, and the statuses of which any is correct for it."""

    path: Path
    statuses: frozenset[str]


def read_status_labels(path: Path) -> list[StatusLabel]:
    """Return the rows of a CSV file with the columns `file` and `status`.

    In `status`, a slash separates alternatives. Raise InputError for an unknown status.
    """
    text = read_text(path)
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    rows = csv.DictReader(io.StringIO(text), restval="", delimiter=delimiter)
    rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or ()]
    if not {"file", "status"} <= set(rows.fieldnames):
        raise InputError(f"{path}:1", "needs the columns 'file' and 'status'")
    labels = []
    for row in rows:
        file_name, status_text = row["file"].strip(), row["status"].strip().lower()
        if file_name or status_text:
            statuses = frozenset(name.strip() for name in status_text.split("/"))
            if not file_name or not statuses <= {*Status, _NO_STATUS}:
                raise InputError(
                    f"{path}:{rows.line_num}", f"needs a file and a status, not {status_text!r}"
                )
            labels.append(StatusLabel(path.parent / file_name, statuses))
    if not labels:
        raise InputError(path, "holds no labelled rows")
    return labels


def score_statuses(pairs: Iterable[tuple[Iterable[str], Contact | None]]) -> dict[str, float]:
    """Return how often a correct status is listed, how often first, and the mean list length.

    Each of `pairs` holds a vessel's correct statuses, and its contact or None if it was missed.
    """
    vessel_count = classified_count = candidate_count = listed_count = first_count = 0
    for expected, contact in pairs:
        predicted = [candidate.status for candidate in contact.candidates] if contact else []
        vessel_count += 1
        classified_count += bool(predicted)
        candidate_count += len(predicted)
        listed_count += any(status in expected for status in predicted)
        first_count += any(status in expected for status in predicted[:1])
    return {
        "vessels": vessel_count,
        "status listed": to_percent(listed_count, vessel_count),
        "status first": to_percent(first_count, vessel_count),
        "statuses listed on average": candidate_count / max(classified_count, 1),
    }


def score_status_labels(
    labels: Sequence[StatusLabel], reports: Iterable[Report]
) -> dict[str, float]:
    """Return `score_statuses` for the top-scoring contact with candidates in each of `reports`."""
    return score_statuses(
        (label.statuses, next((c for c in report.contacts if c.candidates), None))
        for label, report in zip(labels, reports, strict=True)
    )
