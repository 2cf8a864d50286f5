"""The page's layout and legibility, in Chromium."""

import io
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from PIL import Image, ImageColor
from playwright.sync_api import expect

from masthead.colregs import Branch, Color, Duty, Role, advise
from masthead.report import Light

PORTRAIT, LANDSCAPE = {"width": 360, "height": 740}, {"width": 740, "height": 360}


def compute_luminance(rgb):
    """Return the WCAG relative luminance of the sRGB color `rgb`."""
    values = np.divide(rgb, 255)
    linear = np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)
    return linear @ (0.2126, 0.7152, 0.0722)


def compute_contrast(first_rgb, second_rgb):
    low, high = sorted(map(compute_luminance, (first_rgb, second_rgb)))
    return (high + 0.05) / (low + 0.05)


@pytest.mark.parametrize("palette", ["night", "day"])
def test_text_contrast_meets_wcag_aa(page, console, palette):
    page.add_init_script(f"sessionStorage.palette = '{palette}'")
    page.goto(console.url)

    def get_color(name):
        script = "name => getComputedStyle(document.body).getPropertyValue(name)"
        return ImageColor.getrgb(page.evaluate(script, f"--{name}"))

    for text in ("text", "text-secondary", "warning", "danger"):
        for background in ("background", "panel", "raised"):
            assert compute_contrast(get_color(text), get_color(background)) >= 4.5


def test_zone_outline_is_visible_against_a_day_sky(page, console, factory, ship_lookout):
    sky_rgb = 160, 210, 255
    ship_lookout.change(zones=[{"name": "a", "polygon": [[0.2, 0.3], [0.8, 0.3], [0.5, 0.9]]}])
    image = np.full((360, 640, 3), sky_rgb, np.uint8)
    console.broadcaster.publish(factory.create_sighting(image=image))
    page.goto(console.url)
    screenshot = Image.open(io.BytesIO(page.locator("canvas[data-frame]").screenshot()))
    row = round(0.3 * screenshot.height)
    edge = np.asarray(screenshot.convert("RGB"))[row - 3 : row + 4, screenshot.width // 2]
    assert max(compute_contrast(rgb, sky_rgb) for rgb in edge) >= 3


@pytest.mark.parametrize("width", [360, 1280])
def test_selects_are_not_truncated(page, console, ship_lookout, width):
    ship_lookout.change(own={"status": "constrained_by_draught", "waters": "narrow_channel"})
    page.set_viewport_size({"width": width, "height": 720})
    page.goto(console.url)
    expect(page.locator("#own [name=waters]")).to_have_value("narrow_channel")
    spare_widths_px = page.locator("#own select").evaluate_all("""selects => selects.map(select => {
      const context = new OffscreenCanvas(1, 1).getContext("2d");
      context.font = getComputedStyle(select).font;
      return select.clientWidth - context.measureText(select.selectedOptions[0].text).width;
    })""")
    assert min(spare_widths_px) > 20  # the arrow
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_entire_image_is_in_view_in_landscape(page, console, factory):
    sighting = factory.create_sighting(factory.create_contact(), alarms=[factory.create_alarm()])
    console.broadcaster.publish(sighting)
    page.set_viewport_size(LANDSCAPE)
    page.goto(console.url)
    expect(page.locator("canvas[data-frame]")).to_be_in_viewport(ratio=0.99)
    expect(page.locator("#view-watch .identity")).to_be_in_viewport()


def test_upload_result_is_in_view_on_a_phone(page, console, image_file):
    page.set_viewport_size(PORTRAIT)
    page.goto(console.url + "#picture")
    expect(page.locator("#upload-limit")).to_contain_text("MB")
    page.set_input_files("#file", image_file)
    expect(page.locator("#view-picture .contact")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("light_count", [7, 20])
def test_light_labels_do_not_overlap_on_a_phone(page, console, factory, light_count):
    fields = {"color": Color.GREEN, "score": 1, "contact": 1, "role": Role.STARBOARD_SIDELIGHT}
    lights = [Light(x=100, y=100 + index / 2, **fields) for index in range(light_count)]
    contact = factory.create_contact(box=(100, 100, 130, 110))
    console.broadcaster.publish(factory.create_sighting(contact, lights=lights))
    page.set_viewport_size(PORTRAIT)
    page.goto(console.url)
    expect(page.locator(".light")).to_have_count(light_count)
    boxes = page.locator(".light text").evaluate_all("""texts => texts.map(text => {
      const { x, y, height } = text.getBBox();
      return [x > 160, y, y + height];
    })""")
    for (side, top, bottom), (other_side, other_top, other_bottom) in combinations(boxes, 2):
        assert side != other_side or bottom <= other_top + 1 or other_bottom <= top + 1
    assert all(top >= 0 and bottom <= 220 for _, top, bottom in boxes)


def test_branches_are_collapsed_and_stay_open_across_updates(page, console, factory):
    branch = Branch(condition="if she is fishing", role=Duty.GIVE_WAY, rule=18, probability=None)
    advice = advise("sailing", "fishing", bearing_deg=10, aspect_deg=10)
    contact = factory.create_contact(advice=replace(advice, branches=(branch,)))
    console.broadcaster.publish(factory.create_sighting(contact))
    page.goto(console.url)
    expect(page.get_by_text("If she is fishing")).to_have_count(1)
    expect(page.get_by_text("If she is fishing")).to_be_hidden()
    page.get_by_text("It depends: Give way").click()
    console.broadcaster.publish(factory.create_sighting(replace(contact, name="ANNA")))
    expect(page.locator(".contact .name")).to_have_text("ANNA")
    expect(page.get_by_text("If she is fishing")).to_be_visible()
