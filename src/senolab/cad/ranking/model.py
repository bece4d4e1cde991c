"""A trained ranker of candidates: training it, scoring with it, and its file."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from senolab.cad.candidates import Candidates
from senolab.cad.image_status import note_undescribed, undescribed_patients, undescribed_rows
from senolab.cad.ranking.clearance import Clearance
from senolab.cad.ranking.layout import Layout, fingerprints
from senolab.cad.ranking.leaks import warn_of_leaks
from senolab.cad.ranking.methods import METHODS
from senolab.cad.ranking.methods.vote import VOTE
from senolab.cad.ranking.out_of_fold import folds_by_patient, score_out_of_fold
from senolab.cad.ranking.training import TUNING_FOLDS, Ranker, Training, Tuning
from senolab.cad.settings import Settings
from senolab.cad.targets import note_unknown_targets
from senolab.errors import InputError, choose, notify
from senolab.learn.stored import pack, unpack
from senolab.metrics.froc import WINDOW, Window
from senolab.seeds import check_seed
from senolab.store.files import PathLike
from senolab.store.model_file import Arrays, read_model, write_model

KIND = "candidates"


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A ranker from `train` or `load_model`.

    `chose` holds the settings that validation chose, for the method and those that it builds on,
    and `tuning` those that it tried. A `vote` model has the `clearance` that its training reached
    on patients whom no fit or tuning had seen.
    """

    method: str
    settings: Settings
    layout: Layout
    ranker: Ranker
    trained_on: str
    training_patients: np.ndarray
    chose: dict[str, dict[str, float]]
    tuning: Tuning
    clearance: Clearance | None

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.layout.features

    def score(self, candidates: Candidates) -> Candidates:
        """The same candidates, each with a score; higher is more suspicious.

        A mark whose image could not be described scores infinity, so that someone looks at it.
        """
        arranged = self.layout.arrange(candidates)
        note_training_patients(self.count_seen(arranged), candidates.source)
        note_undescribed(undescribed_patients(candidates), candidates.source)
        scores = np.where(undescribed_rows(candidates), np.inf, self.ranker.score(arranged))
        scored = candidates.rescored(scores)
        return replace(scored, as_read=[*scored.other_columns, *self.layout.unused(candidates)])

    def count_seen(self, arranged: Candidates) -> int:
        """How many of these patients the model was trained on."""
        return int(np.isin(fingerprints(arranged), self.training_patients).sum())

    def save(self, path: PathLike) -> None:
        arrays: Arrays = {}
        write_model(path, KIND, {"model": pack(self, arrays)}, arrays)

    def to_json(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "features": list(self.feature_names),
            "patients": len(self.training_patients),
            "level": self.settings.level,
            "window": list(self.settings.window),
            "chose": self.chose,
        } | ({"triage": self.clearance.to_json()} if self.clearance else {})

    def __repr__(self) -> str:
        lines = [f"{self.method}, trained on {self.trained_on}"]
        for name, chosen in self.chose.items():
            lines.append(f"{name} chose: {', '.join(f'{k} {v:.4g}' for k, v in chosen.items())}")
        if self.clearance:
            lines += ["Triage of patients whom the tuning never saw:", str(self.clearance)]
        return "\n".join(lines)


def note_training_patients(seen: int, source: str) -> None:
    if seen:
        notify(
            f"The model was trained on {seen:,} patient(s) of {source}, so their scores flatter "
            "it. Judge it on new patients, or by cross-validation."
        )


def train(
    candidates: Candidates,
    method: str = "default",
    *,
    level: str = "patient",
    window: Window = WINDOW,
    exact: bool = False,
    use_score: bool = False,
    seed: int = 0,
) -> Model:
    """Train a ranker for the FROC area over `window`, at a `level` of `froc`.

    Settings are chosen in folds by patient. `exact` keeps the exact SVM on a large table.
    `use_score` learns from the detector's own score too.
    """
    candidates = candidates.with_score_as_feature() if use_score else candidates
    chosen = METHODS[choose(method, METHODS, "method")]
    training = Training.of(candidates, Settings(level, window, check_seed(seed), exact), [chosen])
    note_unknown_targets(candidates)
    warn_of_leaks(candidates)
    with training.running(f"train {chosen.name}") as training:
        clearance = None
        if chosen is VOTE:
            folds = folds_by_patient(training, TUNING_FOLDS, fixed=True)
            clearance = score_out_of_fold(training, [VOTE], folds).clearance
        ranker = training.fit(chosen).ranker
    return Model(
        method=chosen.name,
        settings=training.settings,
        layout=Layout.of(candidates, chosen.uses),
        ranker=ranker,
        trained_on=repr(candidates),
        training_patients=np.sort(fingerprints(candidates)),
        chose={name: fit.chose for name, fit in training.fits.items() if fit.chose},
        tuning=training.tuning,
        clearance=clearance,
    )


def load_model(path: PathLike) -> Model:
    """Read a model file. Nothing in it is run as code."""
    content, arrays, _ = read_model(path, KIND)
    stored = [cls for method in METHODS.values() for cls in method.stores]
    try:
        model = unpack(content["model"], arrays, [Model, Settings, Layout, Clearance, *stored])
        if not isinstance(model, Model):
            raise TypeError("the file holds something else")
        _score_a_blank(model)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged, or holds a method that this senolab lacks. Upgrade senolab, or "
            "train the model again."
        ) from error
    return model


def _score_a_blank(model: Model) -> None:
    """Parts that do not fit together fail here, and not on the user's table."""
    columns = {name: np.zeros(1) for name in model.layout.places}
    columns |= {name: np.array([""]) for name in ("patient", "side", "view") if name in columns}
    blank = np.full((1, len(model.feature_names)), np.nan)
    model.ranker.score(Candidates("", {"patient": np.array([""]), **columns}, blank, ()))
