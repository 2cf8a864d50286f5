"""The lights paper's Appendix A, derived from the catalogue: 36 classes by four views."""

import numpy as np

from masthead.classification.indicators import compute_indicators
from masthead.colregs import Vessel, View
from masthead.colregs.formations import list_formation_lamps
from masthead.colregs.paper_classes import CLASSES, TYPICAL_ASPECT_DEG, PaperVessel
from masthead.detection.light_detections import LightDetections, encode_colors
from masthead.geometry import to_observer_frame


def create_ideal_lights(vessel: Vessel, aspect_deg: float) -> LightDetections:
    """Return error-free detections of the lights that `vessel` and any tows show at `aspect_deg`.

    The scale is one pixel to the metre.
    """
    lamps = [
        lamp
        for lamp in list_formation_lamps(vessel)
        if lamp.compute_intensity_fraction(aspect_deg) > 0
    ]
    points_m = [np.array([lamp.forward_m, lamp.starboard_m, lamp.up_m]) for lamp in lamps]
    xy = [to_observer_frame(point_m, aspect_deg)[::2] * (1, -1) for point_m in points_m]
    return LightDetections.from_arrays(xy, encode_colors(lamp.color for lamp in lamps), radii_px=0)


def build_appendix() -> dict[PaperVessel, dict[View, list[int]]]:
    """Return the 23 indicators of each class, at the typical aspect of each view."""
    return {
        paper_class: {
            view: compute_indicators(
                create_ideal_lights(paper_class.create_vessel(), TYPICAL_ASPECT_DEG[view])
            )
            for view in View
        }
        for paper_class in CLASSES
    }
