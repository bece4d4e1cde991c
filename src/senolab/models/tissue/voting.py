"""Windows that have been embedded, how they vote, and the foci that they make."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import coo_array, csgraph, csr_array
from scipy.spatial import KDTree
from scipy.special import softmax

from senolab.models.tissue.windows import Epithelium

_VOTE_UM, _MOST_VOTES, _MOST_OUTVOTED = 250, 2.0, 2.0
_BLEND_UM, _BLENDED = 50, 3


def window_type(embedding_size: int) -> np.dtype:
    """`own_um2`, `kinds` and `peak_percent` are the mapper's, of what the window judges."""
    mapped = [
        ("centre_um", "<f8", 2),
        ("own_um2", "<f4"),
        ("around_um2", "<f4"),
        ("kinds", "<f4", 3),
    ]
    mapped.append(("peak_percent", "<f4"))
    return np.dtype([*mapped, ("left_over", "<f4"), ("embedding", "<f4", embedding_size)])


def focus_type(embedding_size: int) -> np.dtype:
    """`chances` are of invasive, in situ, benign, and not epithelium."""
    place = [("id", "<i4"), ("centre_px", "<i4", 2), ("box_px", "<i4", 4), ("area_mm2", "<f4")]
    return np.dtype([*place, ("chances", "<f4", 4), ("embedding", "<f2", embedding_size)])


def voted(windows: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    """Windows that lie close and look alike show one structure, and vote together.

    Neighbours can raise a window's odds freely, but lower them only so far.
    """
    centres_um, embeddings = windows["centre_um"], windows["embedding"]
    one, other = KDTree(centres_um).query_pairs(2 * _VOTE_UM, output_type="ndarray").T
    units = embeddings / (np.linalg.norm(embeddings, axis=1, keepdims=True) + 1e-9)
    likeness = np.array([units[a] @ units[b] for a, b in zip(one, other, strict=True)]).clip(0)
    apart_um = np.linalg.norm(centres_um[one] - centres_um[other], axis=1)
    ties = 2 * likeness**2 * np.exp(-0.5 * (apart_um / _VOTE_UM) ** 2)
    votes = coo_array((ties, (one, other)), shape=(len(windows), len(windows))).tocsr()
    votes, say = votes + votes.T, np.sqrt(windows["own_um2"])
    total = votes @ say + 1e-9
    theirs, weight = votes @ (say * log_odds) / total, np.minimum(total / say, _MOST_VOTES)
    return np.maximum((log_odds + weight * theirs) / (1 + weight), log_odds - _MOST_OUTVOTED)


@dataclass(frozen=True, eq=False)
class Blend:
    """For each of some places, its `nearest` few windows, and how far the first of them is."""

    nearest: np.ndarray
    weights: np.ndarray
    apart_um: np.ndarray

    @classmethod
    def of(cls, windows: np.ndarray, xy_um: np.ndarray) -> Self:
        ranks = list(range(1, 1 + min(_BLENDED, len(windows))))
        apart_um, nearest = KDTree(windows["centre_um"]).query(xy_um, ranks)
        weights = softmax(-0.5 * (apart_um / _BLEND_UM) ** 2, axis=1)
        return cls(nearest.astype(np.int32), weights.astype(np.float32), apart_um[:, 0].copy())

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """The windows' values, each fading into the next."""
        return (self.weights * values.astype(np.float32)[self.nearest]).sum(axis=1)


def foci_of(
    windows: np.ndarray, cells: Epithelium, window_of: np.ndarray, chances: np.ndarray, mpp: float
) -> np.ndarray:
    """Windows of one class are one focus where their cells touch. The largest has the id 1."""
    kind_of = (_by_area(window_of, cells) @ chances).argmax(axis=1)
    one, other = window_of[cells.touching()]
    is_tie = (one != other) & (kind_of[one] == kind_of[other])
    ties = coo_array((np.ones(is_tie.sum()), (one[is_tie], other[is_tie])), (len(windows),) * 2)
    group_of = csgraph.connected_components(ties, directed=False)[1][window_of]
    focus_of = np.unique(group_of, return_inverse=True)[1]
    members = _by_area(focus_of, cells)
    areas_um2 = members.sum(axis=1)[:, None]
    foci = np.zeros(len(areas_um2), focus_type(windows["embedding"].shape[1]))
    by_window = coo_array((cells.area_um2, (focus_of, window_of)), (len(foci), len(windows)))
    foci["area_mm2"], foci["chances"] = areas_um2[:, 0] / 1e6, members @ chances / areas_um2
    foci["embedding"] = by_window.tocsr() @ windows["embedding"] / areas_um2
    foci["centre_px"] = windows["centre_um"][by_window.argmax(axis=1)] / mpp
    low, high = np.full((len(foci), 2), np.inf), np.zeros((len(foci), 2))
    np.minimum.at(low, focus_of, cells.xy_um)
    np.maximum.at(high, focus_of, cells.xy_um)
    half_um = cells.cell_um2**0.5 / 2
    foci["box_px"] = np.hstack([low - half_um, high + half_um]) / mpp
    foci = foci[np.argsort(-foci["area_mm2"], kind="stable")]
    foci["id"] = 1 + np.arange(len(foci))
    return foci


def _by_area(group_of: np.ndarray, cells: Epithelium) -> csr_array:
    """Sums a value of each cell, weighted by its epithelium, into its group."""
    return csr_array((cells.area_um2, (group_of, np.arange(len(group_of)))))
