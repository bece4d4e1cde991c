"""All that a model file holds, and how that turns a method's answer into a score."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from senolab.errors import InputError
from senolab.features.quality import Quality
from senolab.models.method import Method
from senolab.models.recipe import Recipe
from senolab.models.scores import Answer, Score
from senolab.models.tissue.judge import Judge
from senolab.models.uncertainty import Uncertainty


class TrainedOn(TypedDict):
    data: str
    patches: int
    patients: int
    masks: bool
    head: str
    seed: int
    findings: list[str]
    version: NotRequired[str]
    architecture: NotRequired[str]
    nuclei: NotRequired[dict[str, object]]


@dataclass(frozen=True, eq=False)
class Trained:
    """`curve` is the scale and power of a laboratory's correction.

    `seen` has a stamp of each image that it learned from, or is None where that is not known.
    A `judge` decides the class of the epithelium that the method has mapped.
    """

    name: str
    method: Method
    uncertainty: Uncertainty
    trained_on: TrainedOn
    recipe: Recipe | None = None
    caveat: str = ""
    curve: tuple[float, float] = (1.0, 1.0)
    seen: np.ndarray | None = None
    judge: Judge | None = None

    def score(self, answer: Answer, quality: Quality) -> Score:
        if quality.empty:
            return Score(0.0, 0.0, 0.0, 0.0, quality.flags, Answer(0.0, features=answer.features))
        if not np.isfinite(answer.percent):
            raise InputError("The network gave no finite answer. Check its weights and --device.")
        raw = float(bend(answer.percent, self.curve))
        percent = float(self.uncertainty.detected(raw))
        uncertain_percent = answer.classes.uncertain_percent if answer.classes else 0
        low = self.uncertainty.patch(percent * (1 - uncertain_percent / 100))[0]
        high = self.uncertainty.patch(raw)[1]
        flags = (*quality.flags, "unfamiliar") if answer.is_unfamiliar else quality.flags
        return Score(percent, raw, float(low), float(high), flags, answer)


def image_stamps(paths: Iterable[Path]) -> np.ndarray:
    """Eight bytes of each file's hash, by which a model knows what it was trained on."""
    digests = (hashlib.sha256(path.read_bytes()).digest()[:8] for path in paths)
    return np.frombuffer(b"".join(digests), "<i8")


def bend(percent: ArrayLike, curve: tuple[float, float]) -> np.ndarray:
    scale, power = curve
    return np.minimum(100 * scale * (np.clip(percent, 0, 100) / 100) ** power, 100)
