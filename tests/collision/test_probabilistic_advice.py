import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.synthetic_watch import SyntheticWatch

from masthead import Lookout
from masthead.classification.results import ASPECT_BINS, STATUSES, to_aspect_bin
from masthead.collision.probabilistic_advice import evaluate_rules
from masthead.collision.risk import assess_risk
from masthead.colregs import Duty, Status
from masthead.colregs.steering import Situation
from masthead.config.settings import Limits
from masthead.detection.hulls import Hull
from masthead.report import Risk
from masthead.tracking.cpa_probability import CpaModel, RangePrior
from masthead.tracking.state import Approach, Estimate, Kinematics, TrackState

POWER = Situation(Status.POWER_DRIVEN)
RED, GREEN = (("white", 900, 320), ("red", 930, 350)), (("white", 400, 320), ("green", 370, 350))


def create_statuses(**weights):
    return np.array([weights.get(status, 0) for status in STATUSES], float)


def create_aspects(aspect_deg):
    return np.eye(ASPECT_BINS)[to_aspect_bin(aspect_deg)]


def test_agreeing_hypotheses_give_their_role():
    ruling, branches = evaluate_rules(
        POWER, create_statuses(power_driven=0.5, fishing=0.5), create_aspects(-50), 30
    )
    assert (ruling.role, branches) == ("give_way", ())
    assert "turn_port" not in ruling.manoeuvres


def test_conflicting_hypotheses_give_branches():
    ruling, branches = evaluate_rules(
        POWER, create_statuses(power_driven=0.9, fishing=0.1), create_aspects(50), -30
    )
    assert ruling.role == "avoid"
    assert [(b.role, b.rule, b.probability) for b in branches] == [
        ("stand_on", 15, 0.9),
        ("give_way", 18, 0.1),
    ]
    assert "turn_port" not in ruling.manoeuvres  # Rule 17(c)


def test_unlisted_hypothesis_still_bars_stand_on():
    assert (
        evaluate_rules(POWER, create_statuses(power_driven=1), create_aspects(50), -30).ruling.role
        == "stand_on"
    )
    assert (
        evaluate_rules(
            POWER, create_statuses(power_driven=0.975, fishing=0.025), create_aspects(50), -30
        ).ruling.role
        == "avoid"
    )


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    st.sampled_from([Status.POWER_DRIVEN, Status.SAILING, Status.FISHING, Status.RESTRICTED]),
    st.dictionaries(st.sampled_from(Status), st.floats(0.001, 1), min_size=1, max_size=3),
    st.integers(-180, 179),
    st.sampled_from([-150, -40, -7, 0, 7, 40, 112, 150]),
    st.sets(st.sampled_from(["status", "aspect", "bearing", "vague", "blur", "fog"]), min_size=1),
    st.floats(0, 1),
)
def test_more_uncertainty_never_gives_stand_on(
    own, weights, aspect_deg, bearing_deg, uncertainties, amount
):
    statuses, aspects = (
        create_statuses(**weights) / sum(weights.values()),
        create_aspects(aspect_deg),
    )
    before = evaluate_rules(Situation(own), statuses, aspects, bearing_deg).ruling.role
    if "vague" in uncertainties:
        statuses = (1 - amount) * statuses + amount / len(statuses)
    after = evaluate_rules(
        Situation(own, restricted_visibility="fog" in uncertainties),
        None if "status" in uncertainties else statuses,
        None if "aspect" in uncertainties else aspects,
        None if "bearing" in uncertainties else bearing_deg,
        4 * amount * ("blur" in uncertainties),
    ).ruling.role
    assert after is not Duty.MONITOR
    assert after is not Duty.STAND_ON or before is Duty.STAND_ON


def test_paper_example_gives_way_only_with_own_status_and_fov(draw_lights):
    image = draw_lights([("W", 330, 110), ("R", 390, 190)])
    lookout = Lookout(own="power_driven", fov=60)
    (contact,) = lookout.look(image).contacts
    assert (contact.advice.role, contact.advice.rule) == ("give_way", 15)
    assert "risk of collision" in contact.advice.assumes
    assert contact.bearing_deg == pytest.approx(16, abs=0.5)

    lookout.change(camera={"fov_deg": None})
    (contact,) = lookout.look(image).contacts
    assert (contact.advice.role, contact.bearing_deg) == ("avoid", None)
    assert len(contact.advice.branches) > 1

    lookout.change(own={"status": None}, camera={"fov_deg": 60})
    assert lookout.look(image).contacts[0].advice is None


@pytest.mark.parametrize("own", ["power_driven", "sailing", "not_under_command"])
@pytest.mark.parametrize("offset_deg", [0, -60, 180])
def test_single_white_light_or_hull_never_gives_stand_on(own, offset_deg):
    camera = {"bow_offset_deg": offset_deg}
    white = [([("white", 300, 350)], Status.POWER_DRIVEN, 30)]
    hull = Hull(np.array([200.0, 330, 300, 365]), 0.9, {"container ship": 0.99})
    for frame in ({"groups": white}, {"hulls": [hull]}):
        (contact,) = SyntheticWatch(own, camera=camera).add_frame(0, **frame).contacts
        assert contact.advice.role == "avoid"


@pytest.mark.parametrize(
    ("own", "role", "expected_text"),
    [
        ({}, "stand_on", "only if you can see her by eye"),
        ({"visibility": "clear"}, "stand_on", "Stand on (Rule 15)"),
        ({"visibility": "restricted"}, "avoid", "Rule 19"),
        ({"waters": "narrow_channel"}, "avoid", "Rule 9"),
    ],
)
def test_visibility_and_waters_change_stand_on(own, role, expected_text):
    watch = SyntheticWatch()
    watch.settings = watch.settings.with_changes(own=own)
    advice = watch.add_frame(0, [(GREEN, Status.POWER_DRIVEN, 50)]).contacts[0].advice
    assert advice.role == role
    assert expected_text in advice.text


def test_no_advice_at_anchor_or_ashore():
    for watch in (SyntheticWatch("anchored"), SyntheticWatch(shore={"heading_deg": 90})):
        assert watch.add_frame(0, [(RED, Status.POWER_DRIVEN, -50)]).contacts[0].advice is None


def test_no_turn_is_advised_toward_another_contact():
    sailing, green = ([("green", 500, 350)], Status.SAILING, 50), [("green", 900, 350)]
    assert (
        "turn_starboard" in SyntheticWatch().add_frame(0, [sailing]).contacts[0].advice.manoeuvres
    )
    both = SyntheticWatch().add_frame(
        0, [sailing, ([*green, ("white", 920, 320)], Status.POWER_DRIVEN, 50)]
    )
    assert both.contacts[0].advice.manoeuvres == ("slow",)
    assert both.contacts[1].advice.manoeuvres == ("turn_port", "slow")
    assert "Do not turn to starboard, because of contact 1." in both.contacts[1].advice.text


def test_give_way_takes_priority_over_stand_on():
    report = SyntheticWatch().add_frame(
        0, [(GREEN, Status.POWER_DRIVEN, 50), (RED, Status.PILOT, -50)]
    )
    standing, giving = (contact.advice for contact in report.contacts)
    assert giving.role == "give_way"
    assert "hold" not in standing.manoeuvres
    assert "keep clear of contact 2" in standing.text


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(
    st.none() | st.floats(0, 2),
    st.none() | st.floats(-5, 20),
    st.floats(0, 0.6),
    st.floats(0, 8),
    st.floats(0, 1),
    st.sets(st.sampled_from(["plot", "drift", "compass", "tow", "glint"]), min_size=1),
)
def test_more_uncertainty_never_clears_track(
    cpa_nm, tcpa_min, error_nm, drift_deg_min, amount, uncertainties
):
    def is_clear(uncertainties):
        times_s, more_nm = np.arange(0, 120, 3), amount * ("plot" in uncertainties)
        bins = np.column_stack([times_s, drift_deg_min * times_s / 60])
        kinematics = Kinematics(
            compass_bearing_deg=None if "compass" in uncertainties else 0,
            drift_deg_min=Estimate(drift_deg_min, 0),
            min_drift_deg_min=drift_deg_min * (1 - amount * ("drift" in uncertainties)),
            cpa_model=CpaModel(120, bins, None, RangePrior(2.5)),
        )
        if cpa_nm is not None:
            kinematics = kinematics._replace(
                range_nm=Estimate(cpa_nm + 0.5, error_nm + more_nm),
                approach=Approach(cpa_nm, error_nm + more_nm, tcpa_min),
            )
        state = TrackState(kinematics, is_confirmed="glint" not in uncertainties)
        return (
            assess_risk(state, Limits(), is_alarmed=False, is_tow="tow" in uncertainties)
            is Risk.CLEAR
        )

    assert is_clear(()) or not is_clear(uncertainties)
