import dataclasses
import re
from pathlib import Path

import pytest

from masthead import report
from masthead.colregs import Advice, Alteration, Branch

MANUAL = (Path(__file__).parents[1] / "docs/watch.md").read_text()


def list_field_names(*types):
    return {field.name for item in types for field in dataclasses.fields(item)}


def find_table(marker):
    """Return the rows of the one table in the manual that contains `marker`."""
    (table,) = [block for block in MANUAL.split("\n\n") if marker in block]
    return table.splitlines()[2:]


def list_documented_names(*markers, column_count=1):
    cells = (row.split("|")[1 : 1 + column_count] for m in markers for row in find_table(m))
    return {name for row in cells for name in re.findall(r"`(\w+)`", " ".join(row))}


@pytest.mark.parametrize(
    ("result_type", "marker"),
    [
        (report.Report, "| `schema` |"),
        (report.Alarm, "| Field of an alarm |"),
        (report.AlarmEvent, "| Field of an event |"),
    ],
)
def test_manual_table_lists_exactly_the_fields(result_type, marker):
    assert list_documented_names(marker) == list_field_names(result_type)


def test_manual_lists_exactly_the_contact_and_advice_fields():
    names = list_documented_names("| What she is |")
    names |= list_documented_names("| Where she is |", column_count=2)
    assert names == list_field_names(report.Contact)
    assert list_documented_names("| Field of `advice` |") | {"role"} == list_field_names(Advice)


@pytest.mark.parametrize(
    ("result_type", "field"),
    [
        (report.Light, "lights"),
        (report.OwnShip, "own_ship"),
        (report.NmeaStatus, "nmea"),
        (report.Flash, "flash"),
        (report.PaperClass, "paper"),
        (Branch, "branches"),
        (Alteration, "alterations"),
    ],
)
def test_manual_row_names_every_nested_field(result_type, field):
    row = re.findall(rf"^\| `{field}` \|(.*)", MANUAL, re.MULTILINE)[-1]
    assert list_field_names(result_type) <= set(re.findall(r"`(\w+)`", row))


def test_manual_describes_every_candidate_field():
    section = MANUAL[MANUAL.index("A candidate has") :]
    assert list_field_names(report.Candidate) <= set(re.findall(r"`(\w+)`", section))
