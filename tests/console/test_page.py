"""End-to-end tests of the page, in Chromium."""

import signal
import tomllib

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from masthead.report import NmeaStatus, OwnStatus, Risk

MARKUP = "<img src=x onerror=document.title='run'><b>A"


def wait_for_sound(page, sounding):
    """Poll the audio state. `wait_for_function` needs eval, which the page's CSP forbids."""
    for _ in range(100):
        if page.evaluate("isAudible()") == sounding:
            return
        page.wait_for_timeout(100)
    pytest.fail("there is no sound" if sounding else "the sound has not stopped")


def tap_at(locator, x, y):
    box = locator.bounding_box()
    locator.click(position={"x": x * box["width"], "y": y * box["height"]})


def test_demo_alarm_sounds_is_acknowledged_and_server_exit_is_a_fault(page, start_server):
    demo = start_server("demo", "--speed", 3)
    page.goto(demo.url)
    page.click("h1")
    alarm = page.locator(".alarm")
    expect(alarm).to_contain_text("Risk of collision", timeout=60_000)
    expect(alarm).to_contain_text("NORTHERN TRADER")
    expect(alarm).to_contain_text("Give way · Rule 15")
    expect(page.locator("#view-watch .contact").first).to_contain_text("crossing from starboard")
    expect(page.locator("#view-watch .inset")).to_contain_text("port sidelight")
    wait_for_sound(page, True)

    alarm.get_by_role("button", name="Acknowledge").click()
    expect(alarm).to_contain_text("Acknowledged")
    wait_for_sound(page, False)
    # The acknowledgement reaches the pipeline, so later reports have it too.
    frame = page.request.get(demo.url + "api/report").json()["frame"]
    while (report := page.request.get(demo.url + "api/report").json())["frame"] < frame + 3:
        page.wait_for_timeout(100)
    assert [entry["acknowledged"] for entry in report["alarms"]] == [True]

    demo.kill()
    expect(page.locator(".fault")).to_contain_text("This page has lost Masthead")
    expect(page.locator(".status-overlay")).to_have_text("Not live")
    wait_for_sound(page, True)
    page.locator(".fault button").click()
    wait_for_sound(page, False)
    expect(page.locator(".fault")).to_be_visible()


def test_hung_server_is_a_fault_until_it_resumes(page, start_server):
    server = start_server("watch", "--own", "sailing")
    page.goto(server.url)
    expect(page.locator("#upload [name=own]")).to_have_value("sailing")
    expect(page.locator("#view-picture")).to_be_visible()
    expect(page.locator("#tab-watch")).to_be_hidden()
    server.send_signal(signal.SIGSTOP)
    expect(page.locator(".fault")).to_contain_text("lost Masthead")
    server.send_signal(signal.SIGCONT)
    expect(page.locator(".fault")).to_have_count(0)


def test_upload_is_analyzed_and_its_name_is_not_parsed_as_html(page, console, tmp_path, port_side):
    Image.fromarray(port_side).save(path := tmp_path / f"{MARKUP}.png")
    page.goto(console.url + "#picture")
    expect(page.locator("#upload-limit")).to_have_text("Up to 64 MB")
    page.set_input_files("#file", path)
    contact = page.locator("#view-picture .contact")
    expect(contact).to_contain_text("Power-driven")
    expect(contact).to_contain_text("port side")
    expect(page.locator("#upload-state")).to_have_text(path.name)
    expect(page.locator("#view-picture .advice")).to_have_count(0)

    page.select_option("#upload [name=own]", "fishing")
    page.fill("#upload [name=fov]", "60")
    page.press("#upload [name=fov]", "Tab")
    expect(contact.locator("dl")).to_contain_text("ahead")
    expect(contact.locator(".advice")).to_contain_text("Assumes")

    page.set_input_files("#file", {"name": "a.png", "mimeType": "image/png", "buffer": b"words"})
    expect(page.locator("#upload-state")).to_contain_text("a.png: not a picture")
    expect(contact).to_be_hidden()

    with (oversized := tmp_path / "oversized.png").open("wb") as file:
        file.truncate(65 * 2**20)
    page.set_input_files("#file", oversized)
    expect(page.locator("#upload-state")).to_contain_text("over the limit of 64 MB")


def test_light_board_classifies_lights_and_aspect_viewer_rotates(page, console):
    page.goto(console.url + "#board")
    expect(page.locator("#light-board .cursor")).to_be_attached()
    for color, x, y in [("Green", 0.5, 0.28), ("White", 0.51, 0.37), ("Red", 0.62, 0.7)]:
        page.locator("#board-colors").get_by_text(color).click()
        tap_at(page.locator("#light-board"), x, y)
    expect(page.locator("#board-result h3")).to_have_text("Trawling, port side")
    tap_at(page.locator("#light-board"), 0.62, 0.7)
    expect(page.locator("#board-result li").first).to_contain_text("not making way")

    page.select_option("#aspect-viewer [name=status]", "towing")
    page.fill("#aspect-viewer [name=aspect]", "180")
    image = page.locator("#aspect-viewer img")
    expect(image).to_have_attribute(
        "src", "/api/lights/towing.svg?length_m=30&variant=0&aspect_deg=180"
    )
    expect(image).to_have_js_property("naturalWidth", 320)


def test_light_board_moves_a_dragged_light_and_takes_keyboard_focus(page, console):
    page.goto(console.url + "#picture")
    page.locator("#tab-board").press("Enter")
    board, lights = page.locator("#light-board"), page.locator("#light-board g")
    expect(board.locator(".cursor")).to_be_attached()
    for _ in range(6):  # the header's controls come first
        page.keyboard.press("Tab")
        if board.evaluate("board => board === document.activeElement"):
            break
    expect(board).to_be_focused()
    page.keyboard.press("Enter")
    expect(lights).to_have_attribute("transform", "translate(240 120)")
    box = board.bounding_box()
    lights.drag_to(board, target_position={"x": box["width"] / 4, "y": box["height"] * 7 / 11})
    expect(lights).to_have_attribute("transform", "translate(120 210)")


def test_ais_and_zone_names_are_not_parsed_as_html(page, console, factory):
    contact = factory.create_contact(name=MARKUP, mmsi=1, risk=Risk.WARNING)
    alarms = [factory.create_alarm(), factory.create_alarm(id=2, cause="zone", zone=MARKUP)]
    console.broadcaster.publish(factory.create_sighting(contact, alarms=alarms))
    page.goto(console.url)
    expect(page.locator(".contact .name")).to_have_text(MARKUP)
    expect(page.locator(".alarm").first).to_contain_text(MARKUP)
    expect(page.locator(".alarm strong").last).to_have_text(f"In {MARKUP}")
    assert page.locator("b, img[src=x]").count() == 0


def test_plan_view_shows_unknown_range_and_camera_faults(page, console, factory, acknowledged_ids):
    ranged, unranged = (
        factory.create_contact(1, bearing_deg=90, range_nm=0.5),
        factory.create_contact(2, bearing_deg=0),
    )
    console.broadcaster.publish(factory.create_sighting(ranged, unranged, unread_lights=9))
    page.goto(console.url)
    expect(page.locator(".no-alarm")).to_contain_text("watches 60°")
    expect(page.locator(".plot[data-key='1']")).to_have_attribute("transform", "translate(81.3,0)")
    expect(page.locator(".plot[data-key='2'] line.bearing")).to_have_attribute("y2", "-122")
    expect(page.locator(".plot[data-key='2'] :is(circle, path)")).to_have_count(0)
    expect(page.get_by_text("Too many lights: 9 were not read")).to_be_visible()
    expect(page.locator("path.unwatched")).to_be_visible()

    page.click("h1")
    nmea = NmeaStatus(health="lost", lost=[], sentences=0, rejected=0)
    alarms = [factory.create_alarm(cause="camera", contact=None, title="The camera is lost")]
    blind = factory.create_sighting(
        health="lost", width=None, height=None, nmea=nmea, alarms=alarms
    )
    console.broadcaster.publish(blind)
    expect(page.locator(".fault strong")).to_have_text(
        ["The camera is lost", "The NMEA feed is lost"]
    )
    expect(page.locator("circle.unwatched")).to_be_visible()
    expect(page.locator(".no-alarm")).to_have_count(0)
    wait_for_sound(page, True)
    page.locator(".fault button").click()
    wait_for_sound(page, False)


def test_contact_without_a_box_is_labelled_at_its_bearing(page, console, factory):
    unseen = [
        factory.create_contact(contact_id, bearing_deg=deg)
        for contact_id, deg in enumerate((100, 15), 1)
    ]
    console.broadcaster.publish(factory.create_sighting(*unseen))
    page.goto(console.url)
    expect(page.locator(".inset")).to_contain_text("Contact 1 is not in the picture")
    canvas = page.locator("#view-watch canvas")
    expect(canvas).to_have_attribute("data-frame", "0")
    tap_at(canvas, 0.732, 0.1)  # (1 + tan 15° / tan 30°) / 2
    expect(page.locator(".inset")).to_contain_text("Contact 2 is not in the picture")


def test_own_ship_masks_and_zones_are_changed_and_saved(
    page, console, factory, ship_lookout, settings_file
):
    console.broadcaster.publish(factory.create_sighting())
    page.goto(console.url)
    canvas = page.locator("#view-watch canvas")
    expect(canvas).to_have_attribute("data-frame", "0")
    page.select_option("#own [name=status]", "")
    expect(page.locator(".caution")).to_contain_text("Collision alarms and advice are off")
    page.select_option("#own [name=status]", "sailing")
    page.select_option("#own [name=visibility]", "restricted")
    page.get_by_text("Masks, zones and lines").click()
    corners = [(0.2, 0.3), (0.8, 0.3), (0.5, 0.7)]
    for kind, name in [("New mask", "Mask 1"), ("New guard zone", "Zone 1")]:
        page.get_by_text(kind).click()
        for corner in corners:
            tap_at(canvas, *corner)
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_label(f"Remove {name}")).to_be_visible()
    saved = tomllib.loads(settings_file.read_text())
    assert saved["own"] == {"status": "sailing", "visibility": "restricted"}
    for polygon in (saved["camera"]["masks"][0], saved["zones"][0]["polygon"]):
        np.testing.assert_allclose(polygon, corners, atol=0.01)

    page.get_by_label("Remove Mask 1").click()
    expect(page.get_by_label("Remove Mask 1")).to_have_count(0)
    assert (ship_lookout.settings.camera.masks, len(ship_lookout.settings.zones)) == ((), 1)


def test_palette_switches_to_night_and_not_back(page, console, factory, tmp_path):
    day = factory.create_sighting(image=np.full((360, 640, 3), 230, np.uint8))
    console.broadcaster.publish(day)
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(console.url)
    expect(page.locator("html")).to_have_attribute("data-palette", "day")
    console.broadcaster.publish(
        factory.create_sighting(
            factory.create_contact(name="W" * 20), alarms=[factory.create_alarm()]
        )
    )
    expect(page.locator("html")).to_have_attribute("data-palette", "night")
    day.report.frame = 7
    console.broadcaster.publish(day)
    expect(page.locator("#view-watch canvas")).to_have_attribute("data-frame", "7")
    page.screenshot(path=tmp_path / "night.png")
    _, _, blue = np.asarray(Image.open(tmp_path / "night.png").convert("RGB")).T
    assert np.percentile(blue, 99.5) < 100
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_own_status_from_signalk_is_shown_with_its_source(page, console, factory, ship_lookout):
    ship_lookout.change(own={"status": None})
    own_status = OwnStatus(status="sailing", source="signalk")
    console.broadcaster.publish(factory.create_sighting(own_status=own_status))
    page.goto(console.url)
    expect(page.locator("#own-source")).to_contain_text("From Signal KSailing")
    expect(page.get_by_text("Collision alarms and advice are off")).to_have_count(0)
    own_status = OwnStatus(status="power_driven", source="assumed", note="Signal K is lost")
    console.broadcaster.publish(factory.create_sighting(own_status=own_status))
    expect(page.locator("#own-source")).to_contain_text("Assumed. Signal K is lostPower-driven")
