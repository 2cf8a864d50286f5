import shutil
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from masthead.config.settings import Settings
from masthead.console.server import Console
from masthead.lookout import Sighting
from masthead.report import Alarm, Contact, Report, Risk

SETTINGS = """# Our boat
[camera]
fov_deg = 60  # measured

[own]
status = "power_driven"

[alarms]
command = ["horn", "--key", "s3cret"]
"""
# Defines isAudible(), which returns whether a looping sound is playing.
AUDIO_SPY_SCRIPT = """
window.loopingSources = new Set();
const { start, stop } = AudioBufferSourceNode.prototype;
AudioBufferSourceNode.prototype.start = function () {
  this.loop && loopingSources.add(this);
  start.call(this);
};
AudioBufferSourceNode.prototype.stop = function () {
  loopingSources.delete(this);
  stop.call(this);
};
window.isAudible = () => [...loopingSources].some((source) => source.context.state === "running");
"""


@pytest.fixture
def settings_file(tmp_path):
    path = tmp_path / "boat.toml"
    path.write_text(SETTINGS)
    return path


@pytest.fixture
def ship_lookout(lookout, settings_file):
    return lookout.with_settings(Settings.read(settings_file))


@pytest.fixture
def console(ship_lookout, settings_file, tmp_path):
    with closing(
        Console(ship_lookout, settings_path=settings_file, log_path=tmp_path / "events.db")
    ) as console:
        console.url = console.urls[0]
        yield console


@pytest.fixture(scope="session")
def factory():
    """Functions that build contacts, alarms and sightings from defaults and overrides."""

    def create_contact(id=1, **fields):
        return Contact(**{"id": id, "seen_by": ["ais"], "box": None, "score": 1} | fields)

    def create_alarm(**fields):
        defaults = {"id": 1, "cause": "collision", "contact": 1, "level": Risk.WARNING}
        return Alarm(
            **defaults
            | {"title": "Risk of collision", "text": "", "since_s": 0, "raised": False}
            | fields
        )

    def create_sighting(*contacts, image=None, **fields):
        image = np.zeros((360, 640, 3), np.uint8) if image is None else image
        defaults = {"source": "camera", "frame": 0, "time_s": 0, "lights": []}
        defaults |= {"height": image.shape[0], "width": image.shape[1]}
        return Sighting(None, image, Report(contacts=list(contacts), **defaults | fields))

    return SimpleNamespace(
        create_contact=create_contact, create_alarm=create_alarm, create_sighting=create_sighting
    )


@pytest.fixture
def acknowledged_ids(ship_lookout, monkeypatch):
    """The alarm ids that the API has acknowledged, in a fake of the lookout's alarm manager."""
    alarm_ids = []

    def acknowledge(contact=None, *, alarm=None):
        alarm_ids.append(alarm)
        return 1

    def apply_acknowledgements(report):
        alarms = [replace(alarm, acknowledged=alarm.id in alarm_ids) for alarm in report.alarms]
        return replace(report, alarms=alarms)

    monkeypatch.setattr(ship_lookout, "acknowledge", acknowledge)
    monkeypatch.setattr(ship_lookout, "apply_acknowledgements", apply_acknowledgements)
    return alarm_ids


@pytest.fixture
def start_server():
    """A function that runs `masthead ... --serve`, and returns the process with a `url`."""
    processes = []

    def start_server(*arguments):
        command = [sys.executable, "-c", "from masthead.cli.main import app; app()"]
        process = subprocess.Popen(
            [*command, *map(str, arguments), "--serve", "--port", "0"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        processes.append(process)
        process.url = next(line for line in process.stderr if "http://" in line).split()[-1]
        return process

    yield start_server
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    expect.set_options(timeout=20_000)
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[offline])
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A browser page. The test fails on an uncaught exception or a request to another host."""
    with closing(browser.new_context(viewport={"width": 1200, "height": 750})) as context:
        page, errors = context.new_page(), []
        page.add_init_script(AUDIO_SPY_SCRIPT)
        page.on("pageerror", lambda error: errors.append(error))
        allowed_prefixes = "http://127.0.0.1:", "data:"
        page.on(
            "request",
            lambda request: request.url.startswith(allowed_prefixes) or errors.append(request.url),
        )
        yield page
    assert not errors


@pytest.fixture
def double_tap(page):
    """A function that taps `button`, and taps the same point once `replaced` has left the page.

    The page's timers are paused meanwhile, so that the taps count as a double tap under any load.
    """
    page.clock.install()

    def double_tap(button, replaced):
        button.click(trial=True)
        box = button.bounding_box()
        point = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)
        page.mouse.click(*point)
        page.locator(replaced).wait_for(state="detached")
        page.clock.run_for(400)
        page.mouse.click(*point)
        page.clock.resume()

    return double_tap
