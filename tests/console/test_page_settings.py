"""The page's own-ship form and region editor, in Chromium."""

from contextlib import closing

from playwright.sync_api import expect

from masthead.config.settings import Settings
from masthead.console.server import Console

MASKS = tuple(((x, 0.1), (x + 0.1, 0.1), (x, 0.3)) for x in (0.1, 0.3, 0.5))


def test_double_tap_removes_a_single_mask_and_undo_restores_it(
    page, console, factory, ship_lookout, double_tap
):
    ship_lookout.change(camera={"masks": MASKS})
    console.broadcaster.publish(factory.create_sighting())
    page.goto(console.url)
    page.get_by_text("Masks, zones and lines").click()
    double_tap(page.get_by_label("Remove Mask 1"), replaced="[aria-label='Remove Mask 3']")
    undo = page.get_by_role("button", name="Undo: bring back Mask 1")
    expect(undo).to_be_enabled()
    assert ship_lookout.settings.camera.masks == MASKS[1:]
    undo.click()
    expect(page.get_by_label("Remove Mask 3")).to_be_visible()
    assert ship_lookout.settings.camera.masks == MASKS


def test_rejected_zone_gets_a_user_message_and_keeps_its_corners(
    page, console, factory, ship_lookout
):
    ship_lookout.change(zones=[{"name": "Zone 2", "polygon": MASKS[0]}])
    console.broadcaster.publish(factory.create_sighting())
    page.goto(console.url)
    page.get_by_text("Masks, zones and lines").click()
    page.get_by_text("New guard zone").click()
    expect(page.locator("#view-watch canvas")).not_to_have_js_property("clientWidth", 300)
    for x, y in [(50, 50), (200, 50), (100, 150)]:
        page.click("#view-watch canvas", position={"x": x, "y": y})
    name, save = page.get_by_label("The zone's name"), page.get_by_role("button", name="Save")
    expect(name).to_have_value("Zone 1")
    name.fill("")
    save.click()
    expect(page.locator("#notice")).to_have_text("Not changed. Give the zone a name.")
    name.fill("Quay")
    save.click()
    expect(page.get_by_label("Remove Quay")).to_be_visible()


def test_status_overridden_at_startup_is_shown_until_answered(page, ship_lookout, settings_file):
    ship_lookout.change(own={"status": "sailing"})  # as --own does; the file says power_driven
    with closing(Console(ship_lookout, settings_path=settings_file)) as console:
        page.goto(console.urls[0])
        conflict = page.locator(".conflict")
        expect(conflict).to_contain_text("Power-driven is saved in boat.toml")
        page.reload()
        conflict.get_by_role("button", name="Power-driven").click()
        expect(conflict).to_have_count(0)
    assert ship_lookout.settings.own.status == "power_driven"
    assert Settings.read(settings_file).own.status == "power_driven"


def test_status_lost_in_a_restart_without_a_settings_file_is_shown(page, lookout):
    settings = Settings().with_changes(own={"status": "power_driven"})
    with closing(Console(lookout.with_settings(settings))) as console:
        page.goto(console.urls[0])
        with page.expect_response("**/api/settings"):
            page.select_option("#own [name=status]", "sailing")
        expect(page.locator(".conflict")).to_have_count(0)
    port = int(console.urls[0].strip("/").rpartition(":")[2])
    with closing(Console(lookout.with_settings(settings), port=port)):
        expect(page.locator(".conflict")).to_contain_text("Sailing was chosen here last")
        page.locator(".conflict").get_by_role("button", name="Power-driven").click()
        expect(page.locator(".conflict")).to_have_count(0)
