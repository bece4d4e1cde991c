"""Scores a detector by FROC, alone or against another."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from senolab.cad.candidates import INPUT_SCORE, Candidates
from senolab.cad.evaluation.diagnosis import diagnostic_aucs
from senolab.cad.settings import Settings
from senolab.cad.targets import (
    TARGETS,
    check_list_is_not_lost,
    how_counted,
    note_unknown_targets,
    truths_of,
)
from senolab.errors import InputError, notify
from senolab.metrics.bootstrap import FEW_PATIENTS, RESAMPLES, Metric, two_sided_p
from senolab.metrics.froc import STANDARD_RATES, WINDOW, Truth, Window, area_under, sensitivity_at
from senolab.metrics.froc_resampling import resample_froc
from senolab.seeds import check_seed

MAX_RESAMPLES = 100_000
_BAND_POINTS = 200
DETECTOR_ALONE = "the detector alone"
MEAN_TITLE = "mean sensitivity over 1/8 to 8 FP/image"

Rate = float | str
"""False positives per image. Results are keyed by the rate as it was given."""


@dataclass(frozen=True, eq=False)
class Curve:
    """The curve's corners, and its pointwise 95% band on a grid of rates.

    Marks at or above a corner's threshold give its rate and sensitivity. It is NaN at the origin.
    """

    rates: np.ndarray
    sensitivities: np.ndarray
    band_rates: np.ndarray
    band_low: np.ndarray
    band_high: np.ndarray
    thresholds: np.ndarray

    def to_json(self) -> list[dict[str, float | None]]:
        corners = np.column_stack([self.thresholds, self.rates, self.sensitivities]).tolist()
        return [
            {"threshold": Metric.of(threshold).value, "fp_per_image": rate, "sensitivity": found}
            for threshold, rate, found in corners
            if found
        ]


@dataclass(frozen=True, eq=False, repr=False)
class FrocDifference:
    """This detector's figures minus the other's, over the same resamples of patients."""

    other: "Froc"
    area: Metric
    p_value: float | None
    sensitivity: dict[Rate, Metric]
    mean_sensitivity: Metric

    def to_json(self) -> dict[str, object]:
        return {
            "against": {"name": self.other.name, **self.other.to_json()},
            "difference": asdict(self.area),
            "p_value": self.p_value,
            "sensitivity_difference": _by_rate(self.sensitivity),
            "mean_sensitivity_difference": asdict(self.mean_sensitivity),
        }

    @property
    def verdict(self) -> str:
        """In words, where the other is the detector before rescoring."""
        if self.area.low is not None and self.area.low > 0:
            return f"Rescoring helped: the area changed by {self}."
        if self.area.high is not None and self.area.high < 0:
            return f"Rescoring did harm: the area changed by {self}."
        return f"Rescoring made no clear difference: the area changed by {self}."

    def __repr__(self) -> str:
        p_value = "undefined" if self.p_value is None else f"{self.p_value:.2g}"
        return f"{self.area:+.3f}, p = {p_value}"


@dataclass(frozen=True, eq=False, repr=False)
class Froc:
    """A detector's FROC. `positives` counts what there is to find at its `level`.

    `mean_sensitivity` is the mean of `standard_sensitivity`, at 1/8 to 8 false positives an image.
    `auc` is the area under the ROC curve of images, breasts and patients, by their highest marks.
    `difference` is the comparison with `against`, `others` those with further detectors, and
    `detector_alone` that with the scores that the candidates had before they were rescored.
    """

    name: str
    level: str
    window: Window
    area: Metric
    sensitivity: dict[Rate, Metric]
    positives: int
    images: int
    patients: int
    curve: Curve
    conventions: tuple[str, ...]
    mean_sensitivity: Metric
    standard_sensitivity: dict[Rate, Metric]
    scored: Candidates
    auc: dict[str, Metric] = field(default_factory=dict)
    difference: FrocDifference | None = None
    others: tuple[FrocDifference, ...] = ()
    detector_alone: FrocDifference | None = None

    @property
    def comparisons(self) -> list[FrocDifference]:
        return [one for one in (self.difference, *self.others, self.detector_alone) if one]

    @property
    def counted(self) -> str:
        targets = TARGETS[self.level]
        return f"{self.positives:,} {targets}; {self.images:,} images of {self.patients:,} patients"

    @property
    def area_title(self) -> str:
        return f"area over {self.window[0]:g} to {self.window[1]:g} FP/image"

    def to_json(self) -> dict[str, Any]:
        result: dict[str, object] = {
            "area": asdict(self.area),
            "sensitivity": _by_rate(self.sensitivity),
            "positives": self.positives,
            "images": self.images,
            "patients": self.patients,
            "level": self.level,
            "window": list(self.window),
            "mean_sensitivity": asdict(self.mean_sensitivity),
            "standard_sensitivity": _by_rate(self.standard_sensitivity),
            "auc": {unit: asdict(metric) for unit, metric in self.auc.items()},
            "curve": self.curve.to_json(),
        }
        if self.difference:
            result |= self.difference.to_json()
        if self.others:
            result["others"] = [comparison.to_json() for comparison in self.others]
        if self.detector_alone:
            result["detector_alone"] = self.detector_alone.to_json()
        return result

    def __repr__(self) -> str:
        lines = [self.counted, f"{self.area_title}: {self.area}"]
        lines += [f"sensitivity at {rate}: {metric}" for rate, metric in self.sensitivity.items()]
        lines.append(f"{MEAN_TITLE}: {self.mean_sensitivity}")
        lines += [f"ROC area by {unit}: {metric}" for unit, metric in self.auc.items()]
        for difference in self.comparisons:
            lines.append(f"area of {difference.other.name}: {difference.other.area}")
            lines.append(f"difference in area: {difference}")
            lines += [f"difference at {r}: {m:+.3f}" for r, m in difference.sensitivity.items()]
            lines.append(f"difference in mean sensitivity: {difference.mean_sensitivity:+.3f}")
        if self.detector_alone:
            lines.append(self.detector_alone.verdict)
        return "\n".join(lines)


def froc(
    scored: Candidates,
    *,
    level: str = "patient",
    window: Window = WINDOW,
    at: Iterable[Rate] = (),
    against: Candidates | None = None,
    others: Sequence[Candidates] = (),
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Froc:
    """The FROC curve, its area over `window`, and the sensitivity `at` these rates.

    Intervals resample patients. `against` is another detector's scored candidates for the same
    patients; it is judged over the images of `scored`, and the result gains a `difference`.
    `others` are further detectors, each compared likewise. `level` is what there is to find:
    "patient", "lesion", "image" or "breast".
    """
    settings, rates = Settings(level, window, check_seed(seed)), parse_rates(at)
    check_resamples(resamples)
    tables = [scored, *others] if against is None else [scored, against, *others]
    if not all(isinstance(table, Candidates) for table in tables):
        raise InputError("Give one detector's candidates from read_scored, and one `against` them.")
    if against is not None and not scored.image_list:
        tables[0] = replace(scored, image_list=against.image_list)
    check_list_is_not_lost(tables[0])
    truths = truths_of(tables, settings.level)
    cancers = len(np.unique(truths[0].patient_of_target))
    conventions = _conventions(tables[0], settings, resamples, cancers)
    note_unknown_targets(tables[0])
    if cancers < FEW_PATIENTS:
        notify(conventions[-1])
    listed, was_rescored = tables[0].image_list, INPUT_SCORE in scored.columns
    if was_rescored:
        before = scored.with_scores(scored.columns[INPUT_SCORE])
        tables.append(replace(before, source=DETECTOR_ALONE))
        truths.append(truths[0])
    first, *rivals = (
        _measure(replace(table, image_list=listed), truth, settings, rates, resamples, conventions)
        for table, truth in zip(tables, truths, strict=True)
    )
    comparisons = [_compare(*first, *rival) for rival in rivals]
    alone = comparisons.pop() if was_rescored else None
    difference = None if against is None else comparisons.pop(0)
    return replace(first[0], difference=difference, others=tuple(comparisons), detector_alone=alone)


def _compare(
    result: Froc, resampled: np.ndarray, other: Froc, theirs: np.ndarray
) -> FrocDifference:
    gaps = resampled - theirs
    area, mean, *at_rates = map(Metric.from_resamples, _values(result) - _values(other), gaps)
    sensitivity = dict(zip(result.sensitivity, at_rates, strict=True))
    return FrocDifference(other, area, two_sided_p(gaps[0]), sensitivity, mean)


def check_resamples(resamples: int) -> None:
    if not 0 <= resamples <= MAX_RESAMPLES:
        raise InputError(f"Ask for 0 to {MAX_RESAMPLES:,} resamples, not {resamples:,}.")


def parse_rates(rates: Iterable[Rate]) -> dict[Rate, float]:
    parsed = {}
    for rate in rates:
        try:
            parsed[rate] = float(rate)
        except ValueError:
            parsed[rate] = math.nan
        if not 0 <= parsed[rate] < math.inf:
            raise InputError(f"{rate!r} is not a rate. Give numbers, as in --at 0.2,0.5,1.")
    return parsed


def _measure(
    table: Candidates,
    truth: Truth,
    settings: Settings,
    rates: dict[Rate, float],
    resamples: int,
    conventions: tuple[str, ...],
) -> tuple[Froc, np.ndarray]:
    """Return the result, and the resamples of its `_values`: a row for each."""
    asked, window = np.array([*STANDARD_RATES, *rates.values()]), settings.window
    widest, standard = max(1, 3 * window[1], *rates.values()), len(STANDARD_RATES)
    grid = np.linspace(0, widest, _BAND_POINTS + 1)
    areas, found = resample_froc(
        truth, table.score, window, np.append(asked, grid), resamples, settings.seed
    )
    defined = found[~np.isnan(areas), len(asked) :]
    low, high = np.percentile(defined if len(defined) else [grid * np.nan], [2.5, 97.5], axis=0)
    # Resamples of a sample in which every cancer is found all find every cancer, which is no proof.
    provable = 0.025 ** (1 / len(np.unique(truth.patient_of_target)))
    band = np.minimum(low, provable), np.maximum(high, 1 - provable)
    costs = truth.costs(table.score)
    corners = np.unique(np.append(0, costs[np.isfinite(costs)]))
    thresholds, reached = np.full(len(corners), np.nan), np.isfinite(costs)
    best = truth.best_scores(table.score)
    np.fmin.at(thresholds, np.searchsorted(corners, costs[reached]), best[reached])
    resampled = np.vstack([areas, found[:, :standard].mean(axis=1), found[:, : len(asked)].T])
    at_asked = sensitivity_at(costs, asked)
    values = [area_under(costs, window), at_asked[:standard].mean(), *at_asked]
    area, mean, *at_rates = (
        _widened(Metric.from_resamples(*pair), provable)
        for pair in zip(values, resampled, strict=True)
    )
    return Froc(
        name=table.source,
        level=settings.level,
        window=window,
        area=area,
        sensitivity=dict(zip(rates, at_rates[standard:], strict=True)),
        positives=len(costs),
        images=truth.images,
        patients=len(truth.images_of_patient),
        curve=Curve(corners, sensitivity_at(costs, corners), grid, *band, thresholds),
        conventions=conventions,
        scored=table,
        mean_sensitivity=mean,
        standard_sensitivity=dict(zip(map("{:g}".format, STANDARD_RATES), at_rates, strict=False)),
        auc=diagnostic_aucs(table, resamples, settings.seed),
    ), np.delete(resampled, slice(2, 2 + standard), axis=0)


def _widened(metric: Metric, provable: float) -> Metric:
    if metric.low is None or metric.high is None:
        return metric
    return replace(metric, low=min(metric.low, provable), high=max(metric.high, 1 - provable))


def _conventions(
    table: Candidates, settings: Settings, resamples: int, cancers: int
) -> tuple[str, ...]:
    few = f"With only {cancers} patient(s) with cancer, the intervals are not to be trusted."
    return (
        f"Each {settings.level} is found when one of the {settings.level}'s positive candidates "
        "reaches the threshold. Every negative candidate that reaches it is a false positive, in "
        "any patient. Tied scores pass together.",
        "The sensitivity at a rate is the highest that any threshold reaches within that rate, "
        "without interpolation. The area is the exact integral of that step function over the "
        "window, divided by the window's width.",
        "The mean sensitivity is over 1/8, 1/4, 1/2, 1, 2, 4 and 8 false positives per image. For "
        "a ROC area, each image, breast or patient has the score of its highest mark, wherever it "
        "lies, and the lowest if it has none.",
        how_counted(table),
        f"Intervals hold the middle 95% of {resamples:,} resamples of the patients. Near 0 and 1 "
        "they are widened to the exact binomial bound for finding no cancer, or every one.",
        *([few] if cancers < FEW_PATIENTS else []),
    )


def _values(result: Froc) -> np.ndarray:
    metrics = (result.area, result.mean_sensitivity, *result.sensitivity.values())
    return np.array([metric.value for metric in metrics])


def _by_rate(metrics: dict[Rate, Metric]) -> dict[str, Any]:
    return {str(rate): asdict(metric) for rate, metric in metrics.items()}
