"""What training and cross-validation ask of any kind of model that learns from patches."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from senolab.cellularity.patches.patch_set import PatchSet, read_patch
from senolab.features.quality import inspect
from senolab.learn.folds import Fold
from senolab.models.method import Method
from senolab.models.nuclei.accuracy import NucleiAccuracy
from senolab.models.recipe import Recipe
from senolab.models.scores import Answer, Score
from senolab.models.trained import Trained
from senolab.progress import track


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted method, and each patch's prediction from the fold that left it out."""

    method: Method
    held_out_percent: np.ndarray
    head: str
    uses_masks: bool


class Study(Protocol):
    """Patches, with all that can be computed of them before any fold is chosen."""

    patches: PatchSet
    recipe: Recipe

    def fit(self, chosen: np.ndarray, folds: list[Fold], show_progress: bool) -> Fit:
        """Learn from the `chosen` patches, which `folds` split."""
        ...

    def answer(self, method: Method, patch: int) -> Answer:
        """What a method from `fit` answers for a patch."""
        ...

    def nuclei_accuracy(self) -> NucleiAccuracy | None: ...


def score_patch(trained: Trained, answer: Answer, patches: PatchSet, patch: int) -> Score:
    """The score that prediction would give, from an answer that is already there."""
    mpp = trained.method.mpp
    return trained.score(answer, inspect(read_patch(patches.images[patch], patches.mpp, mpp), mpp))


def fit_fold_by_fold(
    study: Study,
    learn: Callable[[np.ndarray], Method],
    chosen: np.ndarray,
    folds: list[Fold],
    show_progress: bool,
) -> Fit:
    """`Study.fit`, for a method that has no heads to choose among and uses no masks."""
    guesses = np.zeros(len(study.patches))
    for train, test in track(folds, "Folds") if show_progress else folds:
        method = learn(train)
        guesses[test] = [study.answer(method, patch).percent for patch in test]
    return Fit(learn(chosen), guesses[chosen], study.recipe.head, uses_masks=False)
