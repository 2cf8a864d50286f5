import re
from dataclasses import replace

import pytest

from masthead.colregs import Branch, Status, View
from masthead.colregs.advice import build_advice
from masthead.colregs.steering import Duty, Ruling
from masthead.console.cards import build_cards
from masthead.report import Candidate, Risk


def test_cards_are_sorted_by_danger(factory):
    contacts = [
        factory.create_contact(1, risk=Risk.CLEAR, cpa_nm=2, tcpa_min=1),
        factory.create_contact(2, risk=Risk.POSSIBLE, kind="mark"),
        factory.create_contact(3, risk=Risk.POSSIBLE),
        factory.create_contact(4, risk=Risk.WARNING, cpa_nm=0, tcpa_min=9),
        factory.create_contact(5, risk=Risk.WARNING, cpa_nm=0, tcpa_min=4),
        factory.create_contact(6, risk=Risk.DANGER),
    ]
    assert [card.id for card in build_cards(factory.create_sighting(*contacts).report)] == [
        6,
        5,
        4,
        3,
        2,
        1,
    ]


@pytest.mark.parametrize(
    ("drift", "error", "expected"),
    [(-1.5, 0.2, "left 1.5°/min"), (0.02, 0.05, "steady"), (0.02, 3, None), (None, None, None)],
)
def test_uncertain_drift_is_not_labelled_steady(factory, drift, error, expected):
    contact = factory.create_contact(drift_deg_min=drift, drift_error_deg_min=error)
    assert build_cards(factory.create_sighting(contact).report)[0].drift == expected


@pytest.mark.parametrize(
    ("options", "duty", "action"),
    [
        ({}, "Stand on · Rule 15", "Hold your course and speed."),
        ({"requires_sight": True}, "Stand on only if you can see her by eye · Rule 15", "Hold"),
        ({"priority_id": 4}, "Stand on · Rule 15", "But you must keep clear of contact 4."),
        ({"stage": 3}, "Act now · Rule 17", "Sound five short blasts."),
    ],
)
def test_card_duty_keeps_the_conditions_on_standing_on(factory, options, duty, action):
    advice = build_advice(Ruling(Duty.STAND_ON, 15, "she crosses from port", ()), (), **options)
    (card,) = build_cards(factory.create_sighting(factory.create_contact(advice=advice)).report)
    assert card.duty == duty
    assert card.action.startswith(action)


@pytest.mark.parametrize("stage", [1, 2, 3])
@pytest.mark.parametrize("role", Duty)
def test_card_contains_every_word_of_the_advice(factory, role, stage):
    advice = build_advice(Ruling(role, 18, "she is fishing", ()), (), is_tow=True, stage=stage)
    (card,) = build_cards(factory.create_sighting(factory.create_contact(advice=advice)).report)
    assert re.fullmatch(r"[A-Za-z ]+ · Rule 1[78]", card.duty)
    assert card.reason.startswith("She ")
    card_text = f"{card.duty} {card.reason} {card.action or ''}"
    assert re.findall(r"\w+", card_text.lower()) == re.findall(r"\w+", advice.text.lower())


def test_zone_alarm_does_not_rank_a_clear_contact_above_a_risk(factory):
    contacts = (
        factory.create_contact(1, risk=Risk.CLEAR),
        factory.create_contact(2, risk=Risk.DANGER),
    )
    alarms = [factory.create_alarm(cause="zone", zone="a")]
    report = factory.create_sighting(*contacts, alarms=alarms).report
    assert [card.id for card in build_cards(report)] == [2, 1]


def test_branches_are_grouped_by_order_with_the_likeliest_first(factory):
    rows = [("a", Duty.STAND_ON, 0.4), ("b", Duty.GIVE_WAY, 0.25), ("c", Duty.GIVE_WAY, 0.35)]
    branches = tuple(
        Branch(condition=f"if {name}", role=role, rule=18, probability=probability)
        for name, role, probability in rows
    )
    advice = replace(build_advice(Ruling(Duty.AVOID, 2, "unsure", ()), ()), branches=branches)
    (card,) = build_cards(factory.create_sighting(factory.create_contact(advice=advice)).report)
    assert [(group.order, group.probability, group.conditions) for group in card.branch_groups] == [
        ("Give way", 0.6, ["If c · Rule 18", "If b · Rule 18"]),
        ("Stand on", 0.4, ["If a · Rule 18"]),
    ]


@pytest.mark.parametrize(
    ("view", "aspect_deg", "expected"),
    [
        (None, None, "&hull=false"),
        (None, (0, -177.5), "&hull=false"),
        (None, (0, 110), "&aspect_deg=60"),
        (View.STARBOARD, None, "&aspect_deg=60"),
        (View.PORT, None, "&aspect_deg=-60"),
    ],
)
def test_diagram_shows_a_hull_only_from_a_known_aspect(factory, view, aspect_deg, expected):
    fields = {"probability": 1, "length": None, "making_way": None}
    candidates = [Candidate(status=Status.FISHING, view=view, **fields)]
    contact = factory.create_contact(candidates=candidates, aspect_deg=aspect_deg)
    ((diagram,),) = (card.diagrams for card in build_cards(factory.create_sighting(contact).report))
    assert diagram.url.endswith(expected)
    assert ("side not known" in diagram.name) == ("hull" in expected)
