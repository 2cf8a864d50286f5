"""End-to-end classification of lights in images that are drawn without the simulator."""

import math
import random

import cv2
import numpy as np
import pytest
from lone_light import paint_scene


def list_statuses(contact):
    return [candidate.status for candidate in contact.candidates]


@pytest.mark.parametrize("position", [(700, 380), (300, 500), (1000, 200)])
@pytest.mark.parametrize("radius", [1, 2, 4, 5, 10])
def test_single_white_light_lists_all_plausible_statuses(lookout, draw_lights, radius, position):
    (contact,) = lookout.look(
        draw_lights([("W", *position)], (1280, 720), radius, glow=True)
    ).contacts
    assert {"power_driven", "sailing", "anchored"} <= set(list_statuses(contact))


def test_red_light_with_reflection_is_not_classified_not_under_command(lookout, draw_lights):
    image = draw_lights([("R", 240, 150)], radius=2, glow=True).astype(float)
    rows, columns = np.indices(image.shape[:2])
    rng = np.random.default_rng(1)
    offsets_px, glitter = rng.normal(0, 1.5, (320, 1)), rng.uniform(0.2, 1, (320, 1))
    reflection = (
        np.exp(-(((columns - 240 - offsets_px) / 3) ** 2) - ((rows - 185) / 14) ** 2) * glitter
    )
    image += reflection[..., None] * (170, 25, 25)
    (contact,) = lookout.look(image.clip(0, 255).astype(np.uint8)).contacts
    assert list_statuses(contact)[0] != "not_under_command"


@pytest.mark.parametrize("color", "RG")
def test_monochrome_sidelight_is_not_classified_as_sternlight(lookout, draw_lights, color):
    image = draw_lights([("W", 210, 110), (color, 270, 190)], radius=3, glow=True)
    report = lookout.look(np.dstack([cv2.transform(image, np.array([[0.45, 0.45, 0.1]]))] * 3))
    assert report.contacts
    assert {light.color for light in report.lights} == {"unknown"}
    assert not any(
        candidate.view == "astern"
        for contact in report.contacts
        for candidate in contact.candidates[:1]
    )


def test_lights_of_two_vessels_are_grouped_separately(lookout, draw_lights):
    trawler = [("G", 900, 300), ("W", 900, 318), ("R", 915, 352)]
    report = lookout.look(
        draw_lights([("W", 300, 310), ("G", 280, 350), *trawler], (1280, 720), 2, True)
    )
    left, right = sorted(report.contacts, key=lambda contact: contact.box[0])
    assert (list_statuses(left)[0], list_statuses(right)[0]) == ("power_driven", "trawling")


@pytest.mark.parametrize("distractor", ["a caption", "stars", "the moon"])
def test_lone_white_light_is_a_contact_beside_a_distractor(lookout, distractor):
    rng = random.Random(1)
    for radius_px in (2, 5, 8):
        image, centre = paint_scene(rng, distractor, radius_px)
        lights = [light for light in lookout.look(image).lights if light.contact]
        assert any(math.dist((light.x, light.y), centre) <= radius_px for light in lights)
