"""The page on how well predictions agree with their labels."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from senolab.cellularity.evaluation.result import Evaluation
from senolab.errors import InputError
from senolab.images.pictures import read_image
from senolab.metrics.roc import Roc
from senolab.report import page
from senolab.report.field_map import explained
from senolab.store.files import PathLike

_WORST_SHOWN = 8
_MOST_SITES_COLOURED = 10


def write_agreement_report(path: PathLike, evaluation: Evaluation) -> None:
    """Write the result of `cross_validate` or `evaluate` as one self-contained HTML page."""
    figures = {"Predictions against labels": _scatter(evaluation)}
    figures["Bland-Altman plot"] = _bland_altman(evaluation)
    if evaluation.gate:
        figures["The cancer gate"] = roc_figure({"Cancer gate": evaluation.gate})
    if evaluation.nuclei:
        figures["The nucleus classifiers"] = roc_figure(evaluation.nuclei.curves)
    errors = np.abs(evaluation.predicted_percent - evaluation.truth_percent)
    worst = np.argsort(-errors, kind="stable")[:_WORST_SHOWN]
    page.write_page(
        path,
        "agreement.html",
        evaluation=evaluation,
        figures={caption: page.figure_uri(figure) for caption, figure in figures.items()},
        worst=[_patch(evaluation, index) for index in worst],
    )


def _patch(evaluation: Evaluation, index: int) -> dict[str, Any]:
    score, pictures = evaluation.scores[index], []
    if image := evaluation.images[index]:
        with suppress(InputError):  # the numbers stand without the picture
            rgb = read_image(image)
            pictures = [
                page.picture_uri(x) for x in (rgb, explained(rgb, score.answer)) if x is not None
            ]
    truth = evaluation.truth_percent[index]
    return {"name": evaluation.names[index], "truth": truth, "score": score, "pictures": pictures}


def _dots(axes: Any, x: np.ndarray, y: np.ndarray, sites: np.ndarray | None) -> None:
    style = {"s": 18 if len(x) < 500 else 6, "alpha": 0.7, "linewidths": 0}
    if sites is None or not 1 < len(names := np.unique(sites)) <= _MOST_SITES_COLOURED:
        axes.scatter(x, y, color=page.BLUE, **style)
        return
    dots = [axes.scatter(x[sites == site], y[sites == site], **style) for site in names]
    axes.legend(dots, [page.plain(site[:20]) for site in names], fontsize=8, title="Site")


def _scatter(evaluation: Evaluation) -> Figure:
    axes = (figure := page.new_figure()).subplots()
    axes.plot([0, 100], [0, 100], color=page.GREY, linewidth=0.8)
    _dots(axes, evaluation.truth_percent, evaluation.predicted_percent, evaluation.sites)
    axes.set(xlabel="Label, %", ylabel="Prediction, %", aspect="equal")
    return figure


def _bland_altman(evaluation: Evaluation) -> Figure:
    axes = (figure := page.new_figure()).subplots()
    errors = evaluation.predicted_percent - evaluation.truth_percent
    _dots(axes, evaluation.truth_percent + errors / 2, errors, evaluation.sites)
    reach = 1.96 * errors.std(ddof=1) if len(errors) > 1 else 0
    for name, shift in (("+1.96 SD", reach), ("bias", 0), ("−1.96 SD", -reach)):
        level = errors.mean() + shift
        axes.axhline(level, color=page.GREY, linewidth=0.8, linestyle="--" if shift else "-")
        axes.text(104, level, f" {name}\n {level:+.1f}", va="center", fontsize=8)
    axes.set(xlabel="Mean of the two, %", ylabel="Prediction − label, points", xlim=(-4, 104))
    return figure


def roc_figure(curves: Mapping[str, Roc]) -> Figure:
    axes = (figure := page.new_figure()).subplots()
    axes.plot([0, 1], [0, 1], color=page.GREY, linewidth=0.8)
    for name, curve in curves.items():
        label = f"{page.plain(name)}, AUC {curve.auc:.3f}"
        (line,) = axes.plot(curve.false_positive_rates, curve.sensitivities, label=label)
        axes.plot(1 - curve.specificity, curve.sensitivity, "o", color=line.get_color())
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity", aspect="equal")
    if curves:
        axes.legend(
            loc="lower right", fontsize=8, title="Dots mark the threshold", title_fontsize=8
        )
    return figure
