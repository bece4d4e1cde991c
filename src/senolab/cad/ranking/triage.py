"""Triage: which patients must be read, and which may be cleared (the contest's second task)."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from senolab.cad.candidates import Candidates
from senolab.cad.image_status import IMAGE_STATUS, undescribed_patients
from senolab.cad.ranking.clearance import Clearance
from senolab.cad.ranking.layout import fingerprints
from senolab.cad.ranking.methods.vote import Vote
from senolab.cad.ranking.model import Model
from senolab.cad.targets import check_listed
from senolab.errors import InputError, name_some, notify
from senolab.store.files import PathLike
from senolab.tables.writer import write_table


@dataclass(frozen=True, eq=False, repr=False)
class Triage:
    """Each `patient`, her `votes`, and whether she must be `read`.

    `validated` is what the model's training reached on patients whom its tuning never saw. Where
    the table has labels, `observed` is what it reaches here, on those it was not trained on.
    `undescribed` names those with a mark that got no features. They are read, whatever their votes.
    """

    patient: np.ndarray
    votes: np.ndarray
    read: np.ndarray
    validated: Clearance
    observed: Clearance | None
    undescribed: list[str] = field(default_factory=list)

    @property
    def share_cleared(self) -> float:
        return float(np.mean(~self.read))

    def save(self, path: PathLike) -> None:
        decisions = np.where(self.read, "read", "clear")
        notes = np.where(np.isin(self.patient, self.undescribed), "a mark has no features", "")
        rows = zip(self.patient, decisions, self.votes, notes, strict=True)
        write_table(path, ["patient", "decision", "votes", "note"], rows)

    def to_json(self) -> dict[str, Any]:
        return {
            "patients": len(self.patient),
            "cleared": int((~self.read).sum()),
            "share_cleared": self.share_cleared,
            "validated": self.validated.to_json(),
            "observed": self.observed.to_json() if self.observed else None,
            "undescribed": self.undescribed,
        }

    def __repr__(self) -> str:
        cleared = f"{(~self.read).sum():,} of {len(self.read):,} patients"
        lines = [
            f"Cleared {cleared} ({self.share_cleared:.1%}). A cleared patient may have cancer."
        ]
        if self.observed:
            lines += ["", "In this table, by its labels:", str(self.observed)]
        lines += ["", "In training, on patients whom the tuning never saw:", str(self.validated)]
        return "\n".join(lines)


def triage(candidates: Candidates, model: Model) -> Triage:
    """Decide for each patient, with a model trained with `method="vote"`.

    A patient of the image list who has no candidate gets no vote, and is cleared. One with a
    mark whose `image_status` is not "ok" is always read.
    """
    if not isinstance(model.ranker, Vote) or model.clearance is None:
        raise InputError(
            f"Triage needs a vote model, and this is {model.method}. Train with --method vote."
        )
    arranged, listed = model.layout.arrange(candidates), candidates.image_list
    if listed:
        check_listed(candidates, listed)
    patients = np.unique(listed.patient if listed else candidates.patient)
    present = np.isin(patients, candidates.patient)
    votes, new = np.zeros(len(patients), int), np.ones(len(patients), bool)
    votes[present] = model.ranker.votes(arranged)
    new[present] = ~np.isin(fingerprints(arranged), model.training_patients)
    read, observed = votes >= model.ranker.votes_needed, None
    if undescribed := undescribed_patients(candidates):
        read |= np.isin(patients, undescribed)
        notify(
            f"{candidates.source}: {len(undescribed):,} patient(s) have marks without features, "
            f"and so must be read: {name_some(undescribed)}. {IMAGE_STATUS} has the reasons."
        )
    if not new.all():
        notify(
            f"The model was trained on {(~new).sum():,} patient(s) of {candidates.source}. They "
            "get a decision, but do not count toward its sensitivity."
        )
    if candidates.why_unlabelled:
        notify(f"The labels were not used. {candidates.why_unlabelled}")
    if "label" in candidates.columns and new.any():
        cancer = np.isin(patients, candidates.patient[candidates.label])
        if listed and listed.lesions is not None:
            cancer |= np.isin(patients, listed.patient[listed.lesions > 0])
        else:
            notify(
                "Without an image list that counts lesions, cancers without a mark are unknown, "
                "and the sensitivity in this table is an upper bound."
            )
        observed = Clearance.of(read[new], cancer[new])
    return Triage(patients, votes, read, model.clearance, observed, undescribed)
