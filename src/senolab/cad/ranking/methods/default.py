"""`default`: a score for each candidate's appearance, revised by the patient's other candidates."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from senolab.cad.candidates import PLACE, Candidates
from senolab.cad.ranking import context
from senolab.cad.ranking.appearance import KERNEL_COSTS, LINEAR_COSTS, Appearance, fit_appearance
from senolab.cad.ranking.training import RankerFit, RankingMethod, Training
from senolab.learn.landmarks import KernelSum
from senolab.learn.newton import Line, fit_linear, logistic
from senolab.learn.ranks import NormalScores, ReferenceRanks

KERNEL_SHARES = (0.2, 0.5, 0.8)
DETECTOR_SHARES = (1.0, 0.9, 0.75, 0.5, 0.25, 0.0)


@dataclass(frozen=True, eq=False)
class InContext:
    """`blend` makes the first score from the appearance models; `revise` weighs its context."""

    appearance: Appearance
    blend: Line
    radius: float
    view_radius: float
    revise: Line

    def score(self, candidates: Candidates) -> np.ndarray:
        context.check_crowding(candidates)
        # Rounded, so that rows that are alike stay tied whichever way the sums were ordered.
        first = self.first_score(candidates).round(8)
        columns = (
            first,
            context.rank_in_patient(candidates, first),
            context.neighbours(candidates, first, np.array([self.radius]))[0],
            context.other_view(candidates, first, np.array([self.view_radius]))[0],
        )
        return self.revise(np.column_stack(columns))

    def first_score(self, candidates: Candidates) -> np.ndarray:
        image = candidates.group_numbers(*context.IMAGE)
        return self.blend(self.appearance(candidates.features, image))


@dataclass(frozen=True, eq=False)
class WithDetector(InContext):
    """Mixes the detector's score into the first score. As one feature of many, it would drown."""

    feature: int
    ranks: ReferenceRanks
    detector_share: float

    def first_score(self, candidates: Candidates) -> np.ndarray:
        detector = _standard(self.ranks, candidates.features[:, self.feature])
        return _mix(super().first_score(candidates), detector, self.detector_share)


def _standard(ranks: ReferenceRanks, scores: np.ndarray) -> np.ndarray:
    """Scores in the same order with a spread of 1, whether they were probabilities or logits."""
    return logit(ranks(scores).clip(1e-12, 1 - 1e-12)) * np.sqrt(3) / np.pi


def _mix(appearance: np.ndarray, detector: np.ndarray, share: float) -> np.ndarray:
    return (1 - share) * appearance + share * detector


def _fit(training: Training) -> RankerFit:
    context.check_crowding(training.candidates)
    X, target = training.candidates.features, training.truth.target_of_row
    image, seed = training.candidates.group_numbers(*context.IMAGE), training.settings.seed
    held_out = training.hold_out(
        "appearance",
        lambda rows, out: fit_appearance(X[rows], image[rows], target[rows], seed)(
            X[out], image[out]
        ),
    )
    linear, kernel, share = _best_blend(training, held_out)
    shares = np.array([1 - share, share])
    mixed = held_out[:, [linear, len(LINEAR_COSTS) + kernel]] @ shares
    spread = mixed.std() or 1
    blend = Line(shares / spread, -mixed.mean() / spread)
    first, detector = (mixed - mixed.mean()) / spread, None
    if "score" in training.candidates.feature_names:
        detector, first = _fit_detector(training, first)
    radius, view_radius, revise = _fit_revision(training, first)
    costs = (LINEAR_COSTS[linear],), (KERNEL_COSTS[kernel],)
    appearance = fit_appearance(X, image, target, seed, *costs)
    chose = {"linear C": costs[0][0], "kernel C": costs[1][0], "kernel share": share}
    chose |= {"radius": radius} if revise.weights[2:4].any() else {}
    chose |= {"radius across views": view_radius} if revise.weights[4] else {}
    parts = appearance, blend, radius, view_radius, revise
    if detector:
        return RankerFit(WithDetector(*parts, *detector), chose | {"detector share": detector[2]})
    return RankerFit(InContext(*parts), chose)


def _fit_detector(
    training: Training, first: np.ndarray
) -> tuple[tuple[int, ReferenceRanks, float], np.ndarray]:
    """The fields of `WithDetector`, and the mixed scores. A tie goes to the detector."""
    feature = training.candidates.feature_names.index("score")
    scores = training.candidates.features[:, feature]
    ranks, wide = ReferenceRanks.of(scores), (0, 4 * training.settings.window[1])
    detector = _standard(ranks, scores)
    share = max(DETECTOR_SHARES, key=lambda s: training.truth.merit(_mix(first, detector, s), wide))
    return (feature, ranks, share), _mix(first, detector, share)


def _best_blend(training: Training, held_out: np.ndarray) -> tuple[int, int, float]:
    """A narrow window's area rests on a few patients, so this choice looks at a wider one."""
    wide = (0, 4 * training.settings.window[1])
    lines, kernels = np.split(held_out.T, [len(LINEAR_COSTS)])

    def merit(choice: tuple[int, int, float]) -> float:
        linear, kernel, share = choice
        return training.truth.merit((1 - share) * lines[linear] + share * kernels[kernel], wide)

    return max(itertools.product(range(len(lines)), range(len(kernels)), KERNEL_SHARES), key=merit)


def _fit_revision(training: Training, first: np.ndarray) -> tuple[float, float, Line]:
    """Learn the odds that a candidate finds a new target, against its being a false positive.

    A target's lesser hits neither gain nor cost anything, so they are left out.
    """
    candidates, truth = training.candidates, training.truth
    rows = (truth.target_of_row < 0) | (first == truth.best_scores(first)[truth.target_of_row])
    hit, radii = candidates.label[rows], context.radii_to_try(candidates)
    columns = np.column_stack([first, context.rank_in_patient(candidates, first)])[rows]
    chosen = []
    for describe in (context.neighbours, context.other_view):
        options = [np.hstack([columns, more[rows]]) for more in describe(candidates, first, radii)]
        lines = [fit_linear(option, hit, np.ones(len(hit)), logistic) for option in options]
        margins = [np.where(hit, 1, -1) * line(x) for line, x in zip(lines, options, strict=True)]
        best = np.logaddexp(0, -np.array(margins)).sum(axis=1).argmin()
        columns = options[best]
        chosen.append(float(radii[best]))
    return chosen[0], chosen[1], lines[best]


_STORES = (InContext, WithDetector, Appearance, NormalScores, ReferenceRanks, Line, KernelSum)
DEFAULT = RankingMethod("default", _fit, _STORES, PLACE)
