"""What a method is, and what it is given: one set of patients, with their validation folds."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

import numpy as np
from threadpoolctl import threadpool_limits

from senolab import __version__
from senolab.cad.candidates import Candidates
from senolab.cad.image_status import note_undescribed, undescribed_patients
from senolab.cad.settings import Settings
from senolab.cad.targets import truths_of
from senolab.errors import InputError, notify
from senolab.learn.folds import Fold, patient_folds
from senolab.learn.ranks import ReferenceRanks
from senolab.learn.two_classes import TwoClassScorer
from senolab.metrics.froc import Truth
from senolab.store.checkpoints import Checkpoints, resumable

TUNING_FOLDS = 5
MAX_FEATURES = 2048
_ROWS_FOR_THREADS = 5000

Tuning = dict[str, dict[str, np.ndarray]]
"""For each tuned method, a table of the settings tried, with the validation `area` of each."""


class Ranker(Protocol):
    """Gives each candidate a score; higher is more suspicious. It is a dataclass, to be stored."""

    def score(self, candidates: Candidates) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Classifier:
    """A ranker that looks at each candidate's features alone."""

    estimator: TwoClassScorer

    def score(self, candidates: Candidates) -> np.ndarray:
        return self.estimator.decision_function(candidates.features)


@dataclass(frozen=True, eq=False)
class RankerFit:
    """A trained ranker, with the settings that it `chose` and a table of those that it `tried`.

    `held_out` holds each training row's score from the validation fold that left it out. Only
    methods that others build on, or whose scale depends on what they chose, need to give it.
    """

    ranker: Ranker
    chose: dict[str, float] = field(default_factory=dict)
    tried: dict[str, np.ndarray] = field(default_factory=dict)
    held_out: np.ndarray = field(default_factory=lambda: np.empty(0))

    def poolable_scores(self, candidates: Candidates) -> np.ndarray:
        """Scores in the same order, on a scale that fits of other folds share."""
        scores = self.ranker.score(candidates)
        return ReferenceRanks.of(self.held_out)(scores) if len(self.held_out) else scores


@dataclass(frozen=True)
class RankingMethod:
    """A way to train a ranker.

    `stores` lists the classes that its ranker is made of, which a model file may name. It `uses`
    those columns of `PLACE` where a table has them, and cannot do without those that it `needs`.
    """

    name: str
    fit: Callable[["Training"], RankerFit]
    stores: tuple[type, ...] = ()
    uses: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Training:
    """Everything that a method may learn from. Each method is fitted once, and then shared."""

    candidates: Candidates
    truth: Truth
    settings: Settings
    checkpoints: Checkpoints = field(default_factory=Checkpoints)
    fits: dict[str, RankerFit] = field(default_factory=dict)

    @classmethod
    def of(
        cls, candidates: Candidates, settings: Settings, methods: list[RankingMethod]
    ) -> "Training":
        """Refuse, before any work, a table that these methods cannot learn from."""
        truth = truths_of([candidates], settings.level)[0]
        if "score" in candidates.columns and "score" not in candidates.feature_names:
            notify(
                f"{candidates.source}: the detector's score is not used, so the ranking may be "
                "worse than the detector's own. To learn from it, give --use-score."
            )
        if not candidates.feature_names:
            raise InputError(f"{candidates.source} has no features. Add numeric columns.")
        if len(candidates.feature_names) > MAX_FEATURES:
            raise InputError(
                f"{candidates.source} has {len(candidates.feature_names):,} features; the limit is "
                f"{MAX_FEATURES:,}. Select some, or reduce them by PCA."
            )
        for method in methods:
            if missing := [name for name in method.needs if name not in candidates.columns]:
                raise InputError(
                    f"{method.name} needs the column {' and '.join(map(repr, missing))}, which "
                    f"{candidates.source} lacks. Add it, or choose another method."
                )
        note_undescribed(undescribed_patients(candidates), candidates.source)
        return cls(candidates, truth, settings)

    def fit(self, method: RankingMethod) -> RankerFit:
        if method.name not in self.fits:
            self.fits[method.name] = method.fit(self)
        return self.fits[method.name]

    def part(self, rows: np.ndarray, name: str) -> "Training":
        """A training that knows nothing of the other rows."""
        truth, checkpoints = self.truth.part(rows), self.checkpoints.within(name)
        return Training(self.candidates.take(rows), truth, self.settings, checkpoints)

    def variant(self, candidates: Candidates, name: str) -> "Training":
        """A fresh training on the same rows, which may have other features."""
        return Training(candidates, self.truth, self.settings, self.checkpoints.within(name))

    @property
    def tuning(self) -> Tuning:
        return {name: fit.tried for name, fit in self.fits.items() if fit.tried}

    @cached_property
    def folds(self) -> list[Fold]:
        label, patient = self.candidates.label, self.truth.patient_of_row
        count = min(TUNING_FOLDS, len(np.unique(patient[label])))
        folds = patient_folds(patient, label, max(2, count), self.settings.seed)
        if any(len(np.unique(label[rows])) < 2 for rows, _ in folds):
            raise InputError(
                f"{self.candidates.source} has too few patients with positive candidates, or with "
                "negative ones, to keep some of each out for validation. Add patients."
            )
        return folds

    def hold_out(
        self, name: str, score: Callable[[np.ndarray, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Pool `score(training rows, validation rows)` over the folds, in the order of the rows."""

        def pooled() -> np.ndarray:
            order = np.argsort(np.concatenate([rows for _, rows in self.folds]))
            return np.concatenate([score(*fold) for fold in self.folds])[order]

        return self.checkpoints.step(name, pooled)

    def merit(self, scores: np.ndarray) -> float:
        return self.truth.merit(scores, self.settings.window)

    @contextmanager
    def running(self, run: str) -> Iterator["Training"]:
        """Yield this training, with the steps kept from the same run if that was cut short."""
        inputs = {**self.candidates.columns, "features": self.candidates.features}
        inputs |= {name: getattr(self.truth, name) for name in self.truth.__dataclass_fields__}
        # On small matrices BLAS's threads only wait for each other, and on a busy machine for long.
        threads = 1 if len(self.candidates) < _ROWS_FOR_THREADS else None
        with (
            resumable(__version__, run, self.settings, *inputs, *inputs.values()) as checkpoints,
            threadpool_limits(threads, user_api="blas"),
        ):
            yield replace(self, checkpoints=checkpoints)
