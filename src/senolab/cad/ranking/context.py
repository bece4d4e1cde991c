"""What a patient's other candidates say about a candidate, given a first score for each."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from senolab.cad.candidates import NIPPLE, POSITION, Candidates
from senolab.errors import InputError

IMAGE = ("patient", "image", "side", "view")
MOST_NEIGHBOURS = 200
"""Only this many of the best candidates of an image or breast bear on the others."""

MAX_CANDIDATES_OF_PATIENT = 20_000

_RADII = 6


def check_crowding(candidates: Candidates) -> None:
    patients, counts = np.unique(candidates.patient, return_counts=True)
    if counts.max() > MAX_CANDIDATES_OF_PATIENT:
        raise InputError(
            f"Patient {str(patients[counts.argmax()])!r} has {counts.max():,} candidates in "
            f"{candidates.source}; the default method's limit is {MAX_CANDIDATES_OF_PATIENT:,}. "
            "Check the patient column, or choose another method."
        )


def radii_to_try(candidates: Candidates) -> np.ndarray:
    """Distances that span the gaps between neighbouring candidates, whatever their unit."""
    positions, gaps = candidates.stacked(POSITION), [np.empty(0)]
    for rows in _groups(candidates.group_numbers(*IMAGE)) if positions.size else ():
        distances = cdist(positions[rows], positions[rows[:MOST_NEIGHBOURS]])
        gaps.append(np.where(distances > 0, distances, np.inf).min(axis=1))
    known = np.concatenate(gaps)
    if not len(known := known[np.isfinite(known)]):
        return np.ones(1)
    return np.geomspace(np.quantile(known, 0.05), 2 * np.quantile(known, 0.9), _RADII)


def rank_in_patient(candidates: Candidates, scores: np.ndarray) -> np.ndarray:
    """log(1 + the number of her candidates with a higher score)."""
    higher = np.empty(len(scores))
    for rows in _groups(candidates.group_numbers("patient"), scores):
        higher[rows] = np.searchsorted(-scores[rows], -scores[rows])
    return np.log1p(higher)


def neighbours(candidates: Candidates, scores: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """For each radius and row: how near a better candidate is, and how good those near are."""
    positions, found = candidates.stacked(POSITION), np.zeros((len(radii), len(scores), 2))
    for rows in _groups(candidates.group_numbers(*IMAGE), scores) if positions.size else ():
        best = rows[:MOST_NEIGHBOURS]
        nearness = _nearness(cdist(positions[rows], positions[best]), radii)
        nearness *= rows[:, None] != best
        found[:, rows, 0] = (nearness * (scores[best] > scores[rows, None])).max(axis=2)
        found[:, rows, 1] = _support(nearness, scores[best])
    return found


def other_view(candidates: Candidates, scores: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """For each radius and row: how good the breast's candidates in other views are.

    A lesion lies about as far from the nipple in every view, so where the nipple is known, only
    candidates at that distance count.
    """
    found = np.zeros((len(radii), len(scores), 1))
    if "view" not in candidates.columns:
        return found
    view, depth = candidates.group_numbers("view"), np.zeros(len(scores))
    if {"x", "y", *NIPPLE} <= set(candidates.columns):
        depth = np.hypot(*(candidates.stacked(("x", "y")) - candidates.stacked(NIPPLE)).T)
    for rows in _groups(candidates.group_numbers("patient", "side"), scores):
        best = rows[:MOST_NEIGHBOURS]
        nearness = _nearness(depth[rows, None] - depth[best], radii)
        found[:, rows, 0] = _support(nearness * (view[rows, None] != view[best]), scores[best])
    return found


def _nearness(distances: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """1 on the same spot, falling to 0 with distance. An unknown position is near nothing."""
    distances = np.where(np.isnan(distances), np.inf, distances)
    return np.exp(-0.5 * np.square(np.minimum(np.abs(distances) / radii[:, None, None], 30)))


def _support(nearness: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.log1p(nearness @ np.exp(np.clip(scores, -30, 30)))


def _groups(numbers: np.ndarray, scores: np.ndarray | None = None) -> Iterator[np.ndarray]:
    """The rows of each group, the highest score first."""
    order = np.lexsort((numbers,) if scores is None else (-scores, numbers))
    yield from np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)
