"""Figures of FROC curves, and of the settings that a ranking method tried."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from senolab.cad.evaluation.froc_analysis import Froc
from senolab.cad.targets import TARGETS
from senolab.metrics.froc import STANDARD_RATES
from senolab.report.page import BLUE, GREEN, GREY, ORANGE, new_figure, plain

_COLOURS = (BLUE, ORANGE, GREEN, *colormaps["tab20b"](np.arange(2, 20, 2)), "black", GREY)
_MOST_BANDS = 2
_LONGEST_LABEL = 40


def curve_figure(results: Sequence[Froc]) -> Figure:
    """The curves over the shaded window. Bands are drawn while they can be told apart."""
    figure, first = new_figure(7.2, 4.4), results[0]
    axes, widest = figure.subplots(), first.curve.band_rates[-1]
    handles: list[Artist] = [axes.axvspan(*first.window, color=GREY, alpha=0.13, linewidth=0)]
    for number, result in enumerate(results):
        curve, colour = result.curve, _COLOURS[number % len(_COLOURS)]
        rates = np.append(curve.rates, max(widest, curve.rates[-1]))
        found = np.append(curve.sensitivities, curve.sensitivities[-1])
        handles += axes.step(rates, found, where="post", color=colour, zorder=3 - number / 100)
        if len(results) <= _MOST_BANDS:
            band = curve.band_rates, curve.band_low, curve.band_high
            axes.fill_between(*band, step="mid", color=colour, alpha=0.18, linewidth=0)
    labels = ["window", *(plain(_shortened(result.name)) for result in results)]
    figure.legend(handles, labels, loc="outside right upper", frameon=False, fontsize=9)
    axes.set_xlim(0, widest)
    _label_axes(axes, first.level)
    return figure


def wide_figure(results: Sequence[Froc]) -> Figure:
    """The curves from 1/8 to 8 false positives per image, on the log scale that papers use."""
    figure, (low, *_, high) = new_figure(7.2, 4.4), STANDARD_RATES
    axes, handles = figure.subplots(), list[Artist]()
    for number, result in enumerate(results):
        curve, colour = result.curve, _COLOURS[number % len(_COLOURS)]
        rates = np.append(curve.rates, np.inf).clip(low, high)
        found = np.append(curve.sensitivities, curve.sensitivities[-1])
        shown = slice(max(0, (curve.rates <= low).sum() - 1), (curve.rates <= high).sum() + 1)
        rates, found = rates[shown], np.append(found[shown][:-1], found[shown][-2])
        handles += axes.step(rates, found, where="post", color=colour, zorder=3 - number / 100)
        dots = np.array([metric.value for metric in result.standard_sensitivity.values()])
        axes.plot(STANDARD_RATES, dots, "o", color=colour, ms=4, zorder=3 - number / 100)
    labels = [plain(_shortened(result.name)) for result in results]
    figure.legend(handles, labels, loc="outside right upper", frameon=False, fontsize=9)
    axes.set_xscale("log", base=2)
    axes.set_xticks(STANDARD_RATES, ["1/8", "1/4", "1/2", "1", "2", "4", "8"])
    _label_axes(axes, results[0].level)
    return figure


def _label_axes(axes: Axes, level: str) -> None:
    axes.set(xlabel="False positives per image", ylabel=f"{TARGETS[level].capitalize()} found")
    axes.set_ylim(0, 1.02)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.25)


def tuning_figure(method: str, tried: Mapping[str, np.ndarray]) -> Figure:
    """The area against the second setting, a line for each value of the first, as in Figure 2 of
    Lo et al.; or, where the settings form no grid, a map of them."""
    figure = new_figure(4.8, 3.6)
    axes, area = figure.subplots(), tried["area"]
    *others, last = (name for name in tried if name != "area")
    groups = tried[others[0]] if others else np.zeros(len(area))
    if len(np.unique(groups)) * len(np.unique(tried[last])) == len(area):
        for value, colour in zip(np.unique(groups), _COLOURS, strict=False):
            chosen, label = groups == value, f"{others[0]}: {value:g}" if others else method
            axes.plot(tried[last][chosen], area[chosen], "o-", color=colour, label=label, ms=3)
        axes.set(xlabel=last, ylabel="Validation area")
        axes.legend(frameon=False, fontsize=9)
        best = tried[last][area.argmax()], area.max()
    else:
        points = axes.scatter(groups, tried[last], c=area, s=60)
        figure.colorbar(points, label="Validation area")
        axes.set(xlabel=others[0], ylabel=last, xscale="log", yscale="log")
        best = groups[area.argmax()], tried[last][area.argmax()]
    axes.scatter(*best, s=170, facecolors="none", edgecolors="black")
    axes.set_title(method)
    return figure


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_LABEL else f"…{name[-_LONGEST_LABEL:]}"
