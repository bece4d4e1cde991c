"""A small network that scores cells, trained from the mean score of each bag of cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from senolab.learn.scaling import centre_and_spread

HIDDEN_UNITS = 32
_BAGS_A_STEP, _CELLS_A_BAG = 32, 16
_RATE, _FIRST_LAYER_RATE, _DECAY = 4e-3, 4e-4, 0.1


@dataclass(frozen=True, eq=False)
class Bag:
    """Cells' features, their mean share from 0 to 1, and each one's own share where known."""

    cells: np.ndarray
    share: float
    cell_shares: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class BagNetwork:
    """One hidden layer of ReLUs, with the features' standardisation folded in."""

    first: np.ndarray
    first_bias: np.ndarray
    second: np.ndarray
    second_bias: np.ndarray

    def logits(self, cells: np.ndarray) -> np.ndarray:
        hidden = cells.astype(np.float32) @ self.first + self.first_bias
        return np.maximum(hidden, 0) @ self.second + self.second_bias

    @classmethod
    def averaging(cls, networks: Sequence["BagNetwork"]) -> Self:
        """One wider network, whose logit is the mean of theirs."""
        return cls(
            np.hstack([network.first for network in networks]),
            np.hstack([network.first_bias for network in networks]),
            np.hstack([network.second for network in networks]) / len(networks),
            np.mean([network.second_bias for network in networks], axis=0),
        )


def train_bag_network(
    bags: Sequence[Bag],
    chances: np.ndarray,
    steps: int,
    rng: np.random.Generator,
    start: BagNetwork | None = None,
    pace: float = 1,
) -> BagNetwork:
    """Train with AdamW on bags drawn by `chances`, afresh or onward from `start`."""
    mean, spread = centre_and_spread(np.vstack([_draw(bags, chances, rng)[0] for _ in range(4)]))
    layers = _standardised(start, mean, spread) if start else _fresh(len(mean), rng)
    anchors = [layer * bool(start) for layer in layers]
    momenta, energies = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    for step in range(1, steps + 1):
        cells, shares, cell_shares = _draw(bags, chances, rng)
        cells -= mean
        cells /= spread
        gradients = loss_gradients(layers, cells, shares, cell_shares)
        schedule = pace * min(1, step / 20) * (1 + np.cos(np.pi * step / steps)) / 2
        for place, (layer, gradient) in enumerate(zip(layers, gradients, strict=True)):
            momenta[place] += 0.1 * (gradient - momenta[place])
            energies[place] += 0.01 * (gradient**2 - energies[place])
            size = np.sqrt(energies[place] / (1 - 0.99**step)) + 1e-8
            move = momenta[place] / (1 - 0.9**step) / size + _DECAY * (layer - anchors[place])
            layer -= float(schedule * (_RATE if place else _FIRST_LAYER_RATE)) * move
    first = layers[0] / spread[:, None]
    return BagNetwork(first, layers[1] - mean @ first, layers[2], layers[3])


def loss_gradients(
    layers: Sequence[np.ndarray], cells: np.ndarray, shares: np.ndarray, cell_shares: np.ndarray
) -> list[np.ndarray]:
    """Of cross-entropy: cell by cell where `cell_shares` is not NaN, else on the bag's mean."""
    first, first_bias, second, second_bias = layers
    hidden = np.maximum(cells @ first + first_bias, 0)
    guess = expit(hidden @ second + second_bias).reshape(cell_shares.shape)
    mean = guess.mean(axis=1, keepdims=True)
    by_bag = (mean - shares[:, None]) * guess * (1 - guess) / (mean * (1 - mean) + 1e-6)
    slope = np.where(np.isnan(cell_shares), by_bag, guess - cell_shares).ravel() / guess.size
    back = np.outer(slope, second) * (hidden > 0)
    return [cells.T @ back, back.sum(axis=0), slope @ hidden, slope.sum(keepdims=True)]


def _draw(
    bags: Sequence[Bag], chances: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    drawn = [bags[place] for place in rng.choice(len(bags), _BAGS_A_STEP, p=chances)]
    cells = np.empty((_BAGS_A_STEP, _CELLS_A_BAG, drawn[0].cells.shape[1]), np.float32)
    cell_shares = np.full(cells.shape[:2], np.nan, np.float32)
    # One cell from each stretch of a bag, so that their mean is near the bag's.
    spots = (np.arange(_CELLS_A_BAG) + rng.random(cell_shares.shape)) / _CELLS_A_BAG
    for row, bag in enumerate(drawn):
        chosen = (spots[row] * len(bag.cells)).astype(int)
        cells[row] = bag.cells[chosen]
        if bag.cell_shares is not None:
            cell_shares[row] = bag.cell_shares[chosen]
    shares = np.array([bag.share for bag in drawn], np.float32)
    return cells.reshape(-1, cells.shape[2]), shares, cell_shares


def _fresh(features: int, rng: np.random.Generator) -> list[np.ndarray]:
    first = rng.normal(0, 0.3 * features**-0.5, (features, HIDDEN_UNITS))
    second = rng.normal(0, HIDDEN_UNITS**-0.5, HIDDEN_UNITS)
    return [x.astype(np.float32) for x in (first, np.zeros(HIDDEN_UNITS), second, np.zeros(1))]


def _standardised(network: BagNetwork, mean: np.ndarray, spread: np.ndarray) -> list[np.ndarray]:
    first, bias = network.first * spread[:, None], network.first_bias + mean @ network.first
    return [first, bias, network.second.copy(), network.second_bias.copy()]
