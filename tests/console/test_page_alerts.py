"""The page's alarm bars, in Chromium."""

import pytest
from playwright.sync_api import expect

from masthead.report import Risk


@pytest.fixture
def publish_alarms(acknowledged_ids, console, factory):
    """A function that publishes six contacts, with an alarm for each of the given ids."""

    def publish_alarms(zone_ids=(), collision_ids=()):
        contacts = [factory.create_contact(id, risk=Risk.POSSIBLE) for id in range(1, 7)]
        alarms = [
            factory.create_alarm(id=id, contact=id, cause="zone", zone="Quay") for id in zone_ids
        ]
        alarms += [factory.create_alarm(id=id, contact=id) for id in collision_ids]
        console.broadcaster.publish(factory.create_sighting(*contacts, alarms=alarms))

    return publish_alarms


def expect_selected(page, contact_id):
    selected = page.locator("#view-watch .contact:has(.details)")
    expect(selected).to_have_attribute("data-key", str(contact_id))
    expect(selected.locator(".identity")).to_be_in_viewport()


@pytest.mark.parametrize("size", [(1200, 750), (360, 740)])
def test_zone_alarms_do_not_hide_a_collision_alarm(page, console, publish_alarms, size):
    publish_alarms(zone_ids=[1, 2, 3, 4], collision_ids=[5])
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.goto(console.url)
    collision = page.locator(".alarm", has_text="Risk of collision")
    expect(collision).to_be_in_viewport(ratio=1)
    collision.get_by_role("button", name="Acknowledge").click()
    expect(collision).to_contain_text("Acknowledged")
    expect(page.locator(".alarm.sounding")).to_contain_text("In Quay")

    page.get_by_role("button", name="3 more alarms, 3 not acknowledged").click()
    expect(page.locator(".alarm")).to_have_count(5)


def test_double_tap_acknowledges_a_single_alarm(
    page, console, publish_alarms, acknowledged_ids, double_tap
):
    publish_alarms(collision_ids=[1, 2, 3])
    page.goto(console.url)
    double_tap(page.locator(".acknowledge").first, replaced=".alarm[data-key='1']")
    expect(page.locator(".alarm.sounding")).to_have_count(2)
    page.locator(".acknowledge").last.click()
    expect(page.locator(".alarm.sounding")).to_have_count(1)
    assert acknowledged_ids == [1, 3]


def test_focus_stays_on_an_acknowledged_alarm(page, console, publish_alarms):
    publish_alarms(collision_ids=[1])
    page.goto(console.url)
    page.locator(".acknowledge").press("Enter")
    expect(page.locator(".alarm.acknowledged .summary")).to_be_focused()


def test_new_or_tapped_alarm_selects_its_contact(page, console, publish_alarms):
    publish_alarms()
    page.goto(console.url)
    page.click(".contact[data-key='6'] button")
    expect_selected(page, 6)
    publish_alarms(collision_ids=[2])
    expect_selected(page, 2)
    publish_alarms(zone_ids=[4], collision_ids=[2])
    expect(page.locator(".alarm")).to_have_count(2)
    expect_selected(page, 2)

    page.click("#tab-board")
    page.get_by_text("In Quay").click()
    expect_selected(page, 4)


def test_coverage_warning_is_shown_beside_an_alarm(page, console, publish_alarms, ship_lookout):
    ship_lookout.change(own={"status": None})
    publish_alarms(zone_ids=[1])
    page.goto(console.url)
    expect(page.locator(".alarm")).to_be_visible()
    expect(page.get_by_text("Collision alarms and advice are off")).to_be_visible()


def test_alarms_of_any_cause_are_shown_and_acknowledged_singly(
    page, acknowledged_ids, console, factory
):
    alarms = [
        factory.create_alarm(id=1, cause="new", contact=9, title="Lost: a. b", detail="Look."),
        factory.create_alarm(id=2, cause="other", contact=None, title="No horn", detail="it: b."),
        factory.create_alarm(id=3, cause="other", contact=None, title="No plotter"),
    ]
    console.broadcaster.publish(factory.create_sighting(alarms=alarms))
    page.goto(console.url)
    expect(page.locator(".alarm strong")).to_have_text("Lost: a. b")
    expect(page.locator(".alarm .action")).to_have_text("Look.")
    expect(page.locator(".fault .message")).to_have_text(["No hornIt: b.", "No plotter"])
    page.locator(".fault .acknowledge").first.click()
    expect(page.locator(".fault .acknowledge")).to_have_count(1)
    assert acknowledged_ids == [2]
