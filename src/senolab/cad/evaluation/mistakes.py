"""The lesions that a detector misses, and its worst false marks."""

from dataclasses import dataclass

import numpy as np

from senolab.cad.candidates import Candidates
from senolab.cad.column_values import split_ids
from senolab.cad.matching.inputs import read_regions
from senolab.cad.matching.regions import Regions
from senolab.errors import InputError
from senolab.tables.reader import TableSource


@dataclass(frozen=True)
class Mistake:
    """A place in an image. A lesion has an id and half its width and height; a mark has neither.

    `score` is the false mark's, or that of the lesion's best mark if it has any.
    """

    patient: str
    image: str
    xy: tuple[float, float]
    score: float | None
    lesion: str = ""
    half: tuple[float, float] = (0, 0)
    round: bool = False


def worst_false_marks(scored: Candidates, count: int) -> list[Mistake]:
    """The highest false mark of each image, since one artefact often draws a cluster of marks."""
    if missing := [name for name in ("image", "x", "y") if name not in scored.columns]:
        raise InputError(
            f"Pictures need each mark's {' and '.join(missing)}, which {scored.source} lacks. Add "
            "that, or leave out --images."
        )
    false = np.flatnonzero(~scored.label)
    ranked = false[np.argsort(-scored.score[false], kind="stable")]
    firsts = np.unique(scored.group_numbers("patient", "image")[ranked], return_index=True)[1]
    worst = scored.take(ranked[np.sort(firsts)[:count]])
    columns = (worst.columns[name].tolist() for name in ("patient", "image", "x", "y", "score"))
    return [
        Mistake(p, image, (x, y), score) for p, image, x, y, score in zip(*columns, strict=True)
    ]


def read_matched_lesions(source: TableSource) -> Regions:
    lesions, _ = read_regions(source, None, "the lesions")
    if not {"patient", "lesion"} <= lesions.columns.keys():
        raise InputError(
            f"{lesions.source} lacks each lesion's 'patient' or 'lesion'. Give the lesions.csv "
            "that `cad match` wrote."
        )
    return lesions


def missed_lesions(scored: Candidates, lesions: TableSource, false_marks: int) -> list[Mistake]:
    """The lesions that are not found within so many false marks, the lowest score first."""
    found = read_matched_lesions(lesions)
    if "lesion" not in scored.columns:
        raise InputError(
            f"Pictures of missed lesions need each mark's lesion, which {scored.source} lacks. "
            "Label the marks with `cad match`."
        )
    negatives = np.sort(scored.score[~scored.label])[::-1]
    too_low = negatives[false_marks] if false_marks < len(negatives) else None
    best, missed = _best_scores(scored), []
    judged = set((scored.image_list or scored).patient.tolist())
    names = zip(*(found.columns[n].tolist() for n in ("patient", "image", "lesion")), strict=True)
    for (patient, image, lesion), centre, half in zip(names, found.centre, found.half, strict=True):
        score = best.get((patient, lesion))
        if patient in judged and (score is None or (too_low is not None and score <= too_low)):
            xy, size = (centre[0], centre[1]), (half[0], half[1])
            missed.append(Mistake(patient, image, xy, score, lesion, size, found.round))
    return sorted(missed, key=lambda one: -np.inf if one.score is None else one.score)


def _best_scores(scored: Candidates) -> dict[tuple[str, str], float]:
    hits, best = scored.take(scored.label), dict[tuple[str, str], float]()
    also = hits.columns.get("also_hits", np.full(len(hits), ""))
    for row in np.argsort(hits.score):
        for lesion in (str(hits.columns["lesion"][row]), *split_ids(also[row])):
            best[str(hits.patient[row]), lesion] = float(hits.score[row])
    return best
