"""Minimum redundancy, maximum relevance selection (Peng, Long and Ding 2005)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

REDUNDANCY_FLOOR = 1e-4
"""Added to the mean redundancy, so that an independent feature's quotient stays finite."""
_BLOCK_WORDS = 32_768


class MRMR(SelectorMixin, BaseEstimator):
    """Choose features greedily by the mutual information quotient.

    Each feature is cut into three states at its mean ± one standard deviation, and `y` holds
    classes. `ranking_` lists the chosen columns in the order of choice.

    >>> MRMR(1).fit([[0, 5], [1, 0], [0, 1], [1, 1]], [1, 0, 0, 0]).ranking_.tolist()
    [1]
    """

    def __init__(self, n_features_to_select: int = 10) -> None:
        self.n_features_to_select = n_features_to_select

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, classes = validate_data(self, X, y, dtype=[np.float64, np.float32])
        if self.n_features_to_select < 1:
            raise ValueError("n_features_to_select must be 1 or more")
        mean, spread = values.mean(axis=0), values.std(axis=0)
        low, high = values < mean - spread, values > mean + spread
        self.relevance_ = _relevance(low, high, np.unique(classes, return_inverse=True)[1])
        count = min(self.n_features_to_select, values.shape[1])
        self.ranking_ = _rank(_packed(low), _packed(high), self.relevance_, len(values), count)
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.ranking_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _relevance(low: np.ndarray, high: np.ndarray, classes: np.ndarray) -> np.ndarray:
    sizes = np.bincount(classes)
    lows, highs = (
        np.array([state[classes == k].sum(axis=0) for k in range(len(sizes))])
        for state in (low, high)
    )
    joint = np.array([lows, highs, sizes[:, None] - lows - highs])
    states, rows = joint.sum(axis=1), len(classes)
    total = xlogy(joint, joint).sum(axis=(0, 1)) - xlogy(states, states).sum(axis=0)
    information = (total - xlogy(sizes, sizes).sum() + xlogy(rows, rows)) / rows
    return np.where(information > 1e-12, information, 0)


def _packed(state: np.ndarray) -> np.ndarray:
    """64 rows to a word, as (words, features): a joint count is then an AND and a bit count."""
    octets = np.packbits(np.ascontiguousarray(state.T), axis=1)
    octets = np.pad(octets, [(0, 0), (0, -octets.shape[1] % 8)])
    return np.ascontiguousarray(octets.view(np.uint64).T)


def _common(bits: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    step = max(1, _BLOCK_WORDS // bits.shape[1])  # blocks that stay in the processor's cache
    total = np.zeros(bits.shape[1], np.int32)
    for start in range(0, len(bits), step):
        for counts in np.bitwise_count(bits[start : start + step] & chosen[start : start + step]):
            total += counts
    return total


def _rank(
    low: np.ndarray, high: np.ndarray, relevance: np.ndarray, rows: int, count: int
) -> np.ndarray:
    n_log_n = xlogy(np.arange(rows + 1), np.arange(rows + 1))
    columns, redundancy = np.arange(len(relevance)), np.zeros(len(relevance))
    sizes = np.array([np.bitwise_count(bits).sum(axis=0) for bits in (low, high)], np.int32)
    sizes = np.vstack([sizes, rows - sizes.sum(axis=0, dtype=np.int32)])
    own, relevance, ranking = n_log_n[sizes].sum(axis=0), relevance.copy(), list[int]()
    for step in range(count):
        if step % 256 == 255:  # stop counting for the columns that are taken
            left = relevance >= 0
            low, high, sizes = (np.compress(left, x, axis=1) for x in (low, high, sizes))
            columns, redundancy = columns[left], redundancy[left]
            relevance, own = relevance[left], own[left]
        best = int(np.argmax(relevance / (redundancy / max(step, 1) + REDUNDANCY_FLOOR)))
        ranking.append(columns[best])
        relevance[best] = -1
        total, rest = n_log_n[rows] - own - own[best], sizes.copy()
        for state, bits in enumerate((low, high)):
            with_low, with_high = (_common(other, bits[:, [best]]) for other in (low, high))
            joint = np.array([with_low, with_high, sizes[state, best] - with_low - with_high])
            total += n_log_n.take(joint).sum(axis=0)
            rest -= joint
        redundancy += np.maximum(total + n_log_n.take(rest).sum(axis=0), 0) / rows
    return np.array(ranking)
