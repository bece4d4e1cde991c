"""Figures 2, 7, 8, 9 and 10 of Pei et al., drawn from a comparison on the user's data."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from senolab.cellularity.evaluation.result import Evaluation
from senolab.models.regression.heads.paper import LEVELS_PERCENT, nearest_level
from senolab.report import page
from senolab.report.agreement import roc_figure

_COLUMNS = 4


def comparison_figures(
    labels_percent: np.ndarray, rows: Sequence[Evaluation], curves: Mapping[str, dict[int, float]]
) -> dict[str, tuple[str, Figure]]:
    """Each figure's file name, with its caption."""
    figures = {"figure2.png": ("Figure 2. The labels", _histogram(labels_percent))}
    if any(curves.values()):
        figures["figure7.png"] = "Figure 7. GBDT with Huber loss, by folds", _by_features(curves)
    if gates := {row.title.rpartition(",")[0]: row.gate for row in rows if row.gate}:
        figures["figure8.png"] = "Figure 8. The cancer gate", roc_figure(gates)
    for nuclei in (row.nuclei for row in rows if row.nuclei):
        figures["figure10.png"] = "Figure 10. The nucleus classifiers", roc_figure(nuclei.curves)
    figures["figure9.png"] = "Figure 9. Predictions, with their regression line", _scatters(rows)
    return figures


def _histogram(percent: np.ndarray) -> Figure:
    axes = (figure := page.new_figure()).subplots()
    counts = np.bincount(nearest_level(percent), minlength=len(LEVELS_PERCENT))
    axes.bar(LEVELS_PERCENT, counts, width=0.9, color=page.BLUE)
    axes.set(xlabel="Cellularity at the nearest of 37 levels, %", ylabel="Patches")
    return figure


def _by_features(curves: Mapping[str, dict[int, float]]) -> Figure:
    axes = (figure := page.new_figure()).subplots()
    for encoder, curve in curves.items():
        axes.plot(*zip(*sorted(curve.items()), strict=True), "o-", label=page.plain(encoder))
    counts = sorted({count for curve in curves.values() for count in curve})
    axes.set(xlabel="Features chosen by mRMR", ylabel="PK", xscale="log")
    axes.set_xticks(counts, map(str, counts))
    axes.minorticks_off()
    axes.legend(fontsize=8)
    return figure


def _scatters(rows: Sequence[Evaluation]) -> Figure:
    columns, lines = min(_COLUMNS, len(rows)), math.ceil(len(rows) / _COLUMNS)
    figure = page.new_figure(2.7 * columns, 2.8 * lines)
    for index, row in enumerate(rows, 1):
        axes, ends = figure.add_subplot(lines, columns, index), np.array([0, 100])
        axes.plot(ends, ends, color=page.GREY, linewidth=0.6, linestyle="--")
        axes.scatter(row.truth_percent, row.predicted_percent, s=8, alpha=0.6, linewidths=0)
        if np.ptp(row.truth_percent):
            line = np.polyfit(row.truth_percent, row.predicted_percent, 1)
            axes.plot(ends, np.polyval(line, ends), color="black", linewidth=1)
        axes.set(xlim=(-3, 103), ylim=(-3, 103), aspect="equal")
        axes.set_title(page.plain(row.title), fontsize=8)
    figure.supxlabel("Label, %")
    figure.supylabel("Prediction, %")
    return figure
