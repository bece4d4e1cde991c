"""Small CART trees on features that are binned once, for boosting many rounds on the same rows."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

_BINS = 128
"""Bins of one feature. The last holds its missing values."""


@dataclass(eq=False)
class Node:
    """`sums` holds the negative and the positive weight in each bin of each feature."""

    rows: np.ndarray
    sums: np.ndarray
    gain: float = 0.0
    feature: int = -1
    last_left_bin: int = 0
    missing_goes_left: bool = False
    children: tuple["Node", "Node"] | None = None


class CartGrower:
    """Grows trees best split first, by the fall in weighted Gini impurity."""

    def __init__(self, X: np.ndarray, positive: np.ndarray) -> None:
        self.edges = [_bin_edges(column) for column in X.T]
        self._bins = np.empty(X.shape, np.uint8)
        for feature, (column, edges) in enumerate(zip(X.T, self.edges, strict=True)):
            self._bins[:, feature] = np.where(
                np.isnan(column), _BINS - 1, np.searchsorted(edges, column)
            )
        self._has_gaps = bool((self._bins == _BINS - 1).any())
        rows, features = X.shape
        cells = self._bins + np.arange(0, features * _BINS, _BINS, dtype=np.int32)
        cells[positive] += features * _BINS
        self._cells = sparse.csr_matrix(
            (np.ones(X.size), cells.ravel(), np.arange(0, X.size + 1, features)),
            shape=(rows, 2 * features * _BINS),
        )

    def grow(self, weights: np.ndarray, splits: int) -> list[Node]:
        """Return a tree's nodes, each parent before its children."""
        nodes = [Node(np.arange(len(weights)), self._shaped(self._cells.T @ weights))]
        unseen = nodes[:]
        for done in range(1, splits + 1):
            for node in unseen:
                self._find_split(node)
            node = max((node for node in nodes if not node.children), key=lambda node: node.gain)
            if node.gain <= 0:
                break
            bins = self._bins[node.rows, node.feature]
            left = np.where(bins == _BINS - 1, node.missing_goes_left, bins <= node.last_left_bin)
            node.children = Node(node.rows[left], node.sums), Node(node.rows[~left], node.sums)
            nodes += (unseen := list(node.children))
            if done < splits:
                small, large = sorted(unseen, key=lambda child: len(child.rows))
                small.sums = self._shaped(self._cells[small.rows].T @ weights[small.rows])
                large.sums = node.sums - small.sums
        return nodes

    def threshold(self, node: Node) -> float:
        edges = self.edges[node.feature]
        return edges[node.last_left_bin] if node.last_left_bin < len(edges) else np.inf

    def _find_split(self, node: Node) -> None:
        total = node.sums[:, 0].sum(axis=1)[:, None, None, None]
        below = np.cumsum(node.sums[:, None, :, :-1], axis=3)
        if self._has_gaps:
            below = np.concatenate([below, below + node.sums[:, None, :, -1:]], axis=1)
        gains = _impurity(total) - _impurity(below) - _impurity(total - below)
        best = np.unravel_index(gains.argmax(), gains.shape)
        gaps_left, node.feature, node.last_left_bin = (int(index) for index in best)
        # Anything smaller is the rounding error of a split that leaves one side empty.
        node.gain = gains[best] if gains[best] > 1e-12 * total.sum() else 0.0
        saw_gaps = node.sums[:, node.feature, -1].sum() > 1e-12 * total.sum()
        heavier_left = below[:, *best].sum() > total.sum() / 2
        node.missing_goes_left = bool(gaps_left if saw_gaps else heavier_left)

    @staticmethod
    def _shaped(sums: np.ndarray) -> np.ndarray:
        return sums.reshape(2, -1, _BINS)


def _impurity(weights: np.ndarray) -> np.ndarray:
    negative, positive = np.maximum(weights, 0)
    return negative * positive / (negative + positive + 1e-300)


def _bin_edges(column: np.ndarray) -> np.ndarray:
    known = np.sort(column[~np.isnan(column)])
    distinct = np.unique(known)
    if len(distinct) < _BINS:
        return (distinct[:-1] + distinct[1:]) / 2
    # Bins are finest in the tails, where rare positives lie.
    shares = (1 - np.cos(np.linspace(0, np.pi, _BINS)[1:-1])) / 2
    return np.unique(known[(shares * len(known)).astype(int)])
