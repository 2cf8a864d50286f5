import pytest

from masthead.colregs import Status, View
from masthead.outputs.formatting import describe_contact, format_identity, get_visible_side
from masthead.report import Candidate, Contact


@pytest.mark.parametrize(
    ("views", "aspect_deg", "expected"),
    [
        ({View.PORT: 0.99}, None, "port side"),
        ({View.STARBOARD: 0.96, None: 0.01}, (0, 105), "starboard side"),
        ({View.ASTERN: 0.96, None: 0.02}, None, "stern on"),
        ({None: 0.99}, (-102.5, 2.5), "port side"),
        ({View.ASTERN: 0.6, None: 0.37}, None, None),
        ({View.PORT: 0.95, None: 0.03}, (-110, 22.5), None),
        ({None: 0.99}, (0, -177.5), None),
        ({None: 0.99}, (-2.5, 2.5), None),
        ({}, (10, 50), None),
    ],
)
def test_visible_side_is_given_only_where_nearly_certain(views, aspect_deg, expected):
    fields = {"status": Status.TRAWLING, "length": None, "making_way": None}
    candidates = [Candidate(view=view, probability=p, **fields) for view, p in views.items()]
    contact = Contact(seen_by=[], box=None, score=1, candidates=candidates, aspect_deg=aspect_deg)
    assert get_visible_side(contact) == expected


@pytest.mark.parametrize(
    ("probabilities", "expected"),
    [
        ((0.92, 0.04, 0.02), "towing"),
        ((0.8, 0.18), "towing or pushing"),
        ((0.8, 0.1, 0.05, 0.03), "probably towing"),
        ((0.5, 0.3, 0.1, 0.08), "probably towing or pushing"),
        ((0.4, 0.3, 0.28), "towing, pushing or pilot"),
    ],
)
def test_identity_names_the_likeliest_statuses(probabilities, expected):
    statuses = Status.TOWING, Status.PUSHING, Status.PILOT, Status.FISHING
    candidates = [
        Candidate(status=status, probability=p, view=None, length=None, making_way=None)
        for status, p in zip(statuses, probabilities, strict=False)
    ]
    contact = Contact(seen_by=[], box=None, score=1, candidates=candidates, reading="legible")
    assert format_identity(contact) == expected


@pytest.mark.parametrize(
    ("reading", "expected"),
    [
        ("legible", ["towing 60%", "pushing 34%", "less likely: pilot, fishing"]),
        ("unreadable", ["lights cannot be read", "not ruled out: towing, pushing, pilot, fishing"]),
    ],
)
def test_only_likely_statuses_of_legible_lights_get_probabilities(reading, expected):
    probabilities = {"towing": 0.6, "pushing": 0.34, "pilot": 0.02, "fishing": 0.01}
    candidates = [
        Candidate(status=Status(name), probability=p, view=None, length=None, making_way=None)
        for name, p in probabilities.items()
    ]
    contact = Contact(seen_by=[], box=None, score=1, candidates=candidates, reading=reading)
    assert describe_contact(contact) == expected
