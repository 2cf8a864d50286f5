"""Samples vessels and aspects from the lights paper's 36 classes and four views."""

from numpy.random import Generator

from masthead.colregs import Vessel, View
from masthead.colregs.lamps import ABAFT_BEAM_DEG, BOW_OVERLAP_DEG, EDGE_FADE_DEG
from masthead.colregs.paper_classes import PaperVessel, get_paper_class
from masthead.simulation.fleet import sample_vessel

# These exclude the arc edges where lights fade, so each view shows the lights that define it.
_ASPECTS_DEG = {
    View.AHEAD: (0, BOW_OVERLAP_DEG / 10),
    View.PORT: (BOW_OVERLAP_DEG, ABAFT_BEAM_DEG - EDGE_FADE_DEG),
    View.STARBOARD: (BOW_OVERLAP_DEG, ABAFT_BEAM_DEG - EDGE_FADE_DEG),
    View.ASTERN: (ABAFT_BEAM_DEG + EDGE_FADE_DEG, 180),
}


def sample_paper_vessel(rng: Generator, paper_class: PaperVessel) -> Vessel:
    """Return a vessel of `paper_class`, with its length and optional lights from the prior."""
    while True:
        vessel = sample_vessel(rng, paper_class.status)
        if get_paper_class(vessel) is paper_class:
            return vessel


def sample_aspect_deg(rng: Generator, view: View) -> float:
    """Return a uniformly sampled aspect within `view`."""
    to_port = view is View.PORT or (view is not View.STARBOARD and rng.random() < 0.5)
    return float(rng.uniform(*_ASPECTS_DEG[view])) * (-1 if to_port else 1)
