"""The console with several cameras."""

import json
from contextlib import closing
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect

from masthead.config.settings import Settings
from masthead.console.server import Console

SETTINGS = """
[camera]
fov_deg = 100

[own]
status = "power_driven"

[[cameras]]
name = "bow"
source = "rtsp://admin:s3cret@127.0.0.1/1"

[[cameras]]
name = "stern"
bow_offset_deg = 180
"""


@pytest.fixture
def console(lookout, tmp_path):
    (path := tmp_path / "boat.toml").write_text(SETTINGS)
    with closing(
        Console(lookout.with_settings(Settings.read(path)), settings_path=path)
    ) as console:
        yield console


@pytest.fixture
def publish_frames(console, factory):
    def publish_frames(stern_health="ok", **fields):
        """Publish a frame of each camera, with a contact that only the stern camera sees."""
        for name, box in (("stern", (300, 170, 340, 190)), ("bow", None)):
            contact = factory.create_contact(
                seen_by=["lights"], box=box, bearing_deg=180, camera="stern"
            )
            health = {"bow": "ok", "stern": stern_health}
            console.broadcaster.publish(
                factory.create_sighting(
                    contact, frame=1, camera=name, camera_health=health, **fields
                )
            )

    return publish_frames


def test_page_shows_contact_camera_largest_and_lost_sector_unwatched(
    page, console, publish_frames, factory
):
    publish_frames()
    page.goto(console.urls[0])
    shown = page.locator('#camera-tiles [aria-pressed="true"]')
    expect(shown).to_have_text("stern")
    expect(page.locator(".no-alarm")).to_contain_text("The cameras watch 200° of the horizon")
    expect(page.locator("#sectors .sea")).to_have_count(2)
    page.locator('#camera-tiles [value="bow"]').click()
    expect(shown).to_have_text("bow")
    publish_frames(alarms=[factory.create_alarm(camera="stern")])
    expect(shown).to_have_text("! stern")
    publish_frames("lost")
    expect(page.locator("#sectors .sea")).to_have_count(1)
    expect(page.locator("#sectors")).to_contain_text("stern: lost")
    expect(page.locator("#faults")).to_contain_text("The stern camera is lost")


def test_zone_is_saved_for_shown_camera_and_source_is_not_served(
    page, console, publish_frames, tmp_path
):
    publish_frames()
    page.goto(console.urls[0])
    expect(page.locator('#camera-tiles [aria-pressed="true"]')).to_have_text("stern")
    expect(page.locator("#view-watch canvas")).to_have_attribute("data-frame", "1")
    for name in ("Masks, zones and lines", "New guard zone"):
        page.get_by_role("button", name=name).click()
    for x, y in ((50, 50), (200, 50), (200, 150)):
        page.locator("#view-watch canvas").click(position={"x": x, "y": y})
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("button", name="Remove Zone 1")).to_be_visible()
    assert [len(camera.zones) for camera in Settings.read(tmp_path / "boat.toml").cameras] == [0, 1]
    with urlopen(f"{console.urls[0]}api/settings") as response:
        settings = json.load(response)
    assert settings["cameras"]["stern"]["zones"][0]["name"] == "Zone 1"
    assert "s3cret" not in str(settings)
