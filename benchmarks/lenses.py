"""Plots detection and classification rates by range and field of view, on rendered nights."""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from masthead import Lookout
from masthead.evaluation.average_precision import to_percent
from masthead.evaluation.markdown import format_markdown_table
from masthead.evaluation.scenes import match_vessels
from masthead.simulation.ground_truth import TRUTH_FILE, read_ground_truth

RANGE_BINS_NM, FOV_BINS_DEG = (0.2, 0.4, 0.8, 1.6, 3.2), (20, 33, 46, 60)
METRICS = {
    "Found": lambda match: bool(match.candidates),
    "First answer shows her lights": lambda match: match.is_first_status_consistent,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("scenes", type=Path, help="a directory from 'masthead simulate --trial'")
parser.add_argument("chart", type=Path, help="the image to write")
options = parser.parse_args()
ground_truth = read_ground_truth(options.scenes / TRUTH_FILE)
reports = Lookout().watch(*(options.scenes / truth.file for truth in ground_truth))
matches = [
    match for scene in zip(ground_truth, reports, strict=True) for match in match_vessels(*scene)
]

figure, rows = Figure((8, 3.2), layout="constrained"), []
bin_centers_nm = np.sqrt(np.multiply(RANGE_BINS_NM[:-1], RANGE_BINS_NM[1:]))
for axes, (title, metric) in zip(figure.subplots(1, 2), METRICS.items(), strict=True):
    for (min_fov_deg, max_fov_deg), marker in zip(pairwise(FOV_BINS_DEG), "os^", strict=True):
        selected = [match for match in matches if min_fov_deg <= match.fov_deg < max_fov_deg]
        bands = [
            [metric(match) for match in selected if min_nm <= match.vessel.range_nm < max_nm]
            for min_nm, max_nm in pairwise(RANGE_BINS_NM)
        ]
        percentages = [to_percent(sum(band), len(band)) for band in bands]
        axes.semilogx(
            bin_centers_nm, percentages, marker=marker, label=f"{min_fov_deg}° to {max_fov_deg}°"
        )
        rows.append(
            [title, f"{min_fov_deg}° to {max_fov_deg}°", *percentages, min(map(len, bands))]
        )
    axes.set(title=title, xlabel="Range (nm)", ylabel="% of vessels", ylim=(0, 102))
    axes.set_xticks(RANGE_BINS_NM, map(str, RANGE_BINS_NM))
    axes.minorticks_off()
    axes.grid(alpha=0.3)
axes.legend(title="Field of view at 1080p")
figure.savefig(options.chart, metadata={"Date": None})
range_labels = (f"{min_nm} to {max_nm} nm" for min_nm, max_nm in pairwise(RANGE_BINS_NM))
print(format_markdown_table(["Measure", "Lens", *range_labels, "Fewest vessels"], rows))
