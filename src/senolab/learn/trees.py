"""A sum of decision trees held as checked arrays, so that predicting needs no tree library."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Trees:
    """The nodes of all trees in one list. A leaf has feature −1; `<=` goes left."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    missing_goes_left: np.ndarray
    left: np.ndarray
    right: np.ndarray
    value: np.ndarray

    def __post_init__(self) -> None:
        count = len(self.feature)
        columns = (self.threshold, self.missing_goes_left, self.left, self.right, self.value)
        if any(column.shape != (count,) for column in columns):
            raise ValueError("the trees' arrays differ in length")
        # Children come after their parents, so every walk ends.
        splits = np.flatnonzero(self.feature >= 0)
        for children in (self.left[splits], self.right[splits]):
            if (children <= splits).any() or (children >= count).any():
                raise ValueError("a tree's branch leads nowhere")
        if ((self.roots < 0) | (self.roots >= count)).any():
            raise ValueError("a tree has no root")

    @classmethod
    def from_lightgbm(cls, booster: Any) -> Self:
        """Take over a LightGBM booster's trees; `predict` then gives its raw score."""
        nodes: list[tuple[int, float, bool, int, int, float]] = []

        def add(node: dict[str, Any]) -> int:
            index = len(nodes)
            nodes.append((-1, 0.0, False, -1, -1, node.get("leaf_value", 0.0)))
            if "split_feature" in node:
                threshold = node["threshold"]
                # A feature that was never missing in training has its gaps read as zero.
                gap_left = node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0
                children = add(node["left_child"]), add(node["right_child"])
                nodes[index] = (node["split_feature"], threshold, gap_left, *children, 0.0)
            return index

        roots = [add(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]]
        types = (np.int32, float, bool, np.int32, np.int32, float)
        columns = (np.array([node[i] for node in nodes], kind) for i, kind in enumerate(types))
        return cls(np.array(roots, np.int32), *columns)

    def predict(self, X: np.ndarray) -> np.ndarray:
        step = max(1, 200_000 // max(1, len(self.roots)))
        blocks = (X[start : start + step] for start in range(0, max(1, len(X)), step))
        return np.concatenate([self.leaf_values(block).sum(axis=1) for block in blocks])

    def leaf_values(self, X: np.ndarray) -> np.ndarray:
        """Each tree's answer for each row."""
        nodes = np.tile(self.roots, len(X))
        walking = np.flatnonzero(self.feature[nodes] >= 0)
        while len(walking):
            at = nodes[walking]
            x = X[walking // len(self.roots), self.feature[at]]
            goes_left = np.where(np.isnan(x), self.missing_goes_left[at], x <= self.threshold[at])
            nodes[walking] = np.where(goes_left, self.left[at], self.right[at])
            walking = walking[self.feature[nodes[walking]] >= 0]
        return self.value[nodes].reshape(len(X), len(self.roots))
