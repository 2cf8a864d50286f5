"""The event log's routes, and the history view in Chromium."""

import csv
from contextlib import closing

import httpx2
import pytest
from playwright.sync_api import expect
from support.harbour_traffic import HarbourWatch, create_ais_track

from masthead.config.settings import Settings
from masthead.console.server import Console
from masthead.outputs.event_log import EventLogSink
from masthead.storage.event_rows import EventBatch, EventRow
from masthead.storage.event_writer import EventWriter

AIS_NAME = "=<IMG SRC=X>"
ZONE = {"name": "Berth", "polygon": [[0.4, 0.3], [0.6, 0.3], [0.6, 0.9], [0.4, 0.9]]}


@pytest.fixture(scope="module")
def log_path(tmp_path_factory):
    """A log of two passages, a zone alarm and a crossing, and one passage that has no date."""
    path, watch = tmp_path_factory.mktemp("log") / "events.db", HarbourWatch(zones=[ZONE])
    ais = create_ais_track(235000001, 2, 120, name=AIS_NAME)
    with closing(EventLogSink(path)) as sink:
        for time_s in range(90):
            sink.write(watch.add_sighting(time_s, [100 + 10 * time_s], [ais]))
    with closing(EventWriter(path, 1)) as writer:
        row = EventRow(number=1, kind="track", start_s=75, end_s=80)
        writer.write_batch(writer.create_run("old.avi"), EventBatch(rows={1: row}))
    return path


@pytest.fixture
def history_url(ship_lookout, log_path, factory):
    with closing(Console(ship_lookout, log_path=log_path)) as console:
        console.broadcaster.publish(factory.create_sighting())
        console.broadcaster.mark_ended()
        yield console.urls[0]


def test_api_serves_rows_counts_images_and_csv(history_url):
    with httpx2.Client(base_url=f"{history_url}api", trust_env=False, timeout=30) as api:
        crossing, alarm = api.get("events?limit=2").json()
        assert (crossing["direction"], alarm["zone"]) == ("left_to_right", "Berth")
        assert api.get("events?limit=1&offset=1").json() == [alarm]
        assert api.get("events/counts?kind=crossing").json()[0]["count"] == 1
        frame = api.get(f"events/1/{alarm['number']}/clip").json()[0]
        thumbnail = f"events/1/{crossing['passage']}/thumbnail.jpg"
        for path in (f"events/frames/{frame['id']}.jpg", thumbnail):
            assert api.get(path).content.startswith(b"\xff\xd8")
        [row] = csv.DictReader(api.get("events.csv?mmsi=235000001").iter_lines())
        assert row["name"] == f"'{AIS_NAME}"
        assert api.get("events/9/9/thumbnail.jpg").status_code == 404
        for path in ("events?since=soon", "events?kind=x", f"events/{2**70}/1/clip"):
            assert api.get(path).status_code == 422
        assert "/api/events/counts" in api.get("openapi.json").json()["paths"]


def test_api_names_an_unreadable_log(ship_lookout, settings_file):
    with closing(Console(ship_lookout, log_path=settings_file)) as console:
        response = httpx2.get(f"{console.urls[0]}api/events", trust_env=False)
    assert (response.status_code, "not a database" in response.text) == (503, True)


def test_history_lists_filters_and_exports(page, history_url):
    page.goto(f"{history_url}#history")
    rows = page.locator(".event")
    expect(rows).to_have_count(4)
    expect(page.locator("#timeline .total")).to_have_text(["1", "2", "1"])
    expect(page.locator("#crossings tr").first).to_contain_text("Mouth →")
    page.get_by_label("MMSI").fill("235000001")
    expect(rows.locator("strong")).to_have_text([AIS_NAME])
    with page.expect_download() as download:
        page.get_by_text("CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 2
    page.get_by_label("MMSI").fill("")
    page.get_by_label("Period").select_option("1 hour")
    page.get_by_label("Earlier").click()
    expect(page.locator("#events")).to_contain_text("Nothing was logged")
    page.get_by_label("Period").select_option("undated")
    expect(rows).to_contain_text(["old.avi at 1:15"])
    page.click("#tab-watch")
    expect(page.locator("#view-watch canvas")).to_have_attribute("data-frame", "0")


def test_replay_plays_pauses_and_seeks_in_silence(page, history_url):
    page.clock.install()
    page.goto(f"{history_url}#history")
    page.get_by_text("Turn sound on").click()
    page.locator(".event.warning").click()
    canvas, seek = page.locator("#replay canvas"), page.get_by_label("Seconds from the alarm")
    expect(page.locator(".replay-badge")).to_contain_text("A recording")
    page.wait_for_selector("#replay canvas[data-offset]:not([data-offset='-30'])")
    seek.fill("2")
    expect(page.locator("#replay output")).to_contain_text("after")
    assert not page.evaluate("isAudible()")
    expect(page.locator(".alarm")).to_have_count(0)
    page.get_by_role("button", name="Pause").click()
    seek.fill("-12")
    expect(canvas).to_have_attribute("data-offset", "-12")
    page.clock.run_for(1500)
    expect(seek).to_have_value("-12")
    page.get_by_role("button", name="Play", exact=True).click()
    expect(canvas).not_to_have_attribute("data-offset", "-12")


def test_line_is_drawn_with_two_taps_and_saved(page, console, factory, settings_file):
    console.broadcaster.publish(factory.create_sighting())
    page.goto(console.url)
    page.get_by_text("Masks, zones and lines").click()
    page.get_by_text("New counting line").click()
    # Until the first image arrives, the canvas has its default size.
    expect(page.locator("#view-watch canvas")).not_to_have_js_property("clientWidth", 300)
    for x, y in [(200, 50), (50, 50), (200, 150)]:
        page.click("#view-watch canvas", position={"x": x, "y": y})
    page.get_by_label("The line's name").fill("Mouth")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_label("Remove Mouth")).to_be_visible()
    [line] = Settings.read(settings_file).lines
    (start_x, start_y), (end_x, end_y) = line.points
    assert (line.name, start_x, start_y < end_y) == ("Mouth", end_x, True)
    duplicate = {"lines": [line.model_dump()] * 2}
    response = httpx2.patch(f"{console.url}api/settings", json=duplicate, trust_env=False)
    assert response.json()["detail"] == "Another line is already called “Mouth”."
