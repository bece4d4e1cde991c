"""A small network scores each 16 µm cell, and a field's cellularity is their mean."""

from copy import copy
from typing import Self

import numpy as np
from scipy.special import expit

from senolab.cellularity.examples import NO_PATCH, Examples
from senolab.cellularity.heads.head import Head
from senolab.cellularity.scores import Answer
from senolab.learn.bag_network import BagNetwork, train_bag_network

_DRAWN_SHARE = 0.06
_SHARPENING = 1.5
"""Doubt spread thinly over many cells would add up to tumour, and hold dense tumour down."""
_MEMBERS = 2
_ADAPTING_STEPS, _ADAPTING_PACE = 60, 0.25


class MlpHead(Head):
    parts = (BagNetwork,)
    uses_masks = True

    def fit(self, examples: Examples, seed: int) -> Self:
        bags, rng = [row.bag for row in examples.rows], np.random.default_rng(seed)
        steps = int(np.clip(35 * len(examples.chosen) ** 0.5, 150, 3000))
        members = [train_bag_network(bags, _chances(examples), steps, rng) for _ in range(_MEMBERS)]
        self.network_, self.sharpening_ = BagNetwork.averaging(members), _SHARPENING
        return self

    def answer(self, features: np.ndarray, inside: np.ndarray | None = None) -> Answer:
        logits = self.network_.logits(features.reshape(-1, features.shape[2]))
        percent = 100 * expit(self.sharpening_ * logits).reshape(features.shape[:2])
        return Answer(float(np.average(percent, weights=inside)), percent)

    def adapted(self, examples: Examples, seed: int) -> Self:
        bags, rng, head = (
            [row.bag for row in examples.rows],
            np.random.default_rng(seed),
            copy(self),
        )
        steps = int(_ADAPTING_STEPS * max(1, len(examples.chosen) / 20) ** 0.5)
        head.network_ = train_bag_network(
            bags, _chances(examples), steps, rng, self.network_, _ADAPTING_PACE
        )
        return head


def _chances(examples: Examples) -> np.ndarray:
    drawn = examples.patch == NO_PATCH
    chances = np.where(drawn, _DRAWN_SHARE / max(1, drawn.sum()), 1 / (~drawn).sum())
    return chances / chances.sum()
