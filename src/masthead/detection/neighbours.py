"""Radius search among points, by a sweep along x that avoids comparing all pairs."""

import numpy as np

from masthead.arrays import Array


def find_neighbour_pairs(xy: Array, radii_px: Array) -> tuple[Array, Array, Array]:
    """Return indices `i` and `j`, and distances, where point `j` is within `radii_px[i]` of `i`."""
    # SciPy's KDTree gives the same pairs, but importing it adds 0.2 s to start-up.
    order = np.argsort(xy[:, 0])
    starts, ends = xy[order, 0].searchsorted([xy[:, 0] - radii_px, xy[:, 0] + radii_px])
    counts = ends - starts
    first = np.arange(len(xy)).repeat(counts)
    second = order[np.arange(len(first)) + (ends - counts.cumsum()).repeat(counts)]
    distances_px = np.hypot(*(xy[first] - xy[second]).T)
    is_neighbour = (distances_px < radii_px[first]) & (first != second)
    return first[is_neighbour], second[is_neighbour], distances_px[is_neighbour]
