"""A small network that scores cells, trained from their own shares or from each bag's mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from senolab.learn.scaling import centre_and_spread

_OUTPUT_RATE, _DECAY = 4e-3, 0.1
_DOUBTFUL_SHARE = 1.6


@dataclass(frozen=True, eq=False)
class Bag:
    """Cells' features, their mean share from 0 to 1, and each one's own share where known."""

    cells: np.ndarray
    share: float
    cell_shares: np.ndarray | None = None


@dataclass(frozen=True)
class Schedule:
    """`rate` is the first layer's; `dropout` hides features from all cells of a bag at once."""

    steps: int
    bags: int
    cells_a_bag: int
    hidden_units: int
    rate: float
    dropout: float


@dataclass(frozen=True, eq=False)
class BagNetwork:
    """One hidden layer of ReLUs, with the features' standardisation folded in."""

    first: np.ndarray
    first_bias: np.ndarray
    second: np.ndarray
    second_bias: np.ndarray

    def logits(self, cells: np.ndarray) -> np.ndarray:
        hidden = cells.astype(np.float32, copy=False) @ self.first + self.first_bias
        return np.maximum(hidden, 0) @ self.second + self.second_bias

    def share_out(self, bag: Bag) -> Bag:
        """Give a bag's share to the cells that score highest, with a ramp at the border."""
        if bag.cell_shares is not None:
            return bag
        from_top = ((-self.logits(bag.cells)).argsort().argsort() + 0.5) / len(bag.cells)
        ramp = _DOUBTFUL_SHARE * bag.share * (1 - bag.share) + 1e-9
        return replace(bag, cell_shares=np.clip((bag.share - from_top) / ramp + 0.5, 0, 1))


def train_bag_network(
    bags: Sequence[Bag],
    chances: np.ndarray,
    schedule: Schedule,
    rng: np.random.Generator,
    start: BagNetwork | None = None,
) -> BagNetwork:
    """Train with AdamW on bags drawn by `chances`, afresh or onward from `start`."""
    sample = np.vstack([_draw(bags, chances, schedule, rng)[0] for _ in range(4)])
    mean, spread = centre_and_spread(sample.reshape(-1, sample.shape[2]))
    layers = _standardised(start, mean, spread) if start else _fresh(len(mean), schedule, rng)
    anchors = [layer.copy() if start else np.zeros_like(layer) for layer in layers]
    momenta, energies = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    gain = 1 / spread / (1 - schedule.dropout)
    for step in range(1, schedule.steps + 1):
        cells, shares, cell_shares = _draw(bags, chances, schedule, rng)
        cells -= mean
        cells *= gain * (rng.random((len(cells), 1, len(mean)), np.float32) >= schedule.dropout)
        gradients = loss_gradients(layers, cells.reshape(-1, len(mean)), shares, cell_shares)
        pace = min(1, step / 20) * (1 + np.cos(np.pi * step / schedule.steps)) / 2
        for index, (layer, gradient) in enumerate(zip(layers, gradients, strict=True)):
            momenta[index] += 0.1 * (gradient - momenta[index])
            energies[index] += 0.01 * (gradient**2 - energies[index])
            size = np.sqrt(energies[index] / (1 - 0.99**step)) + 1e-8
            move = momenta[index] / (1 - 0.9**step) / size + _DECAY * (layer - anchors[index])
            layer -= float(pace * (_OUTPUT_RATE if index else schedule.rate)) * move
    first = layers[0] / spread[:, None]
    return BagNetwork(first, layers[1] - mean @ first, layers[2], layers[3])


def loss_gradients(
    layers: Sequence[np.ndarray], cells: np.ndarray, shares: np.ndarray, cell_shares: np.ndarray
) -> list[np.ndarray]:
    """Gradients of the cross-entropy: by cell where `cell_shares` is known, else by bag."""
    first, first_bias, second, second_bias = layers
    hidden = np.maximum(cells @ first + first_bias, 0)
    guess = expit(hidden @ second + second_bias).reshape(cell_shares.shape)
    mean = guess.mean(axis=1, keepdims=True)
    by_bag = (mean - shares[:, None]) * guess * (1 - guess) / (mean * (1 - mean) + 1e-6)
    slope = np.where(np.isnan(cell_shares), by_bag, guess - cell_shares).ravel() / guess.size
    back = np.outer(slope, second) * (hidden > 0)
    return [cells.T @ back, back.sum(axis=0), slope @ hidden, slope.sum(keepdims=True)]


def _draw(
    bags: Sequence[Bag], chances: np.ndarray, schedule: Schedule, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    drawn = [bags[index] for index in rng.choice(len(bags), schedule.bags, p=chances)]
    cell_shares = np.full((schedule.bags, count := schedule.cells_a_bag), np.nan, np.float32)
    cells = np.empty((*cell_shares.shape, drawn[0].cells.shape[1]), np.float32)
    # One cell from each stretch of a bag, so that their mean is near the bag's.
    spots = (np.arange(count) + rng.random(cell_shares.shape)) / count
    indices = (spots * [[len(bag.cells)] for bag in drawn]).astype(int)
    for row, (bag, chosen) in enumerate(zip(drawn, indices, strict=True)):
        cells[row] = bag.cells[chosen]
        if bag.cell_shares is not None:
            cell_shares[row] = bag.cell_shares[chosen]
    return cells, np.array([bag.share for bag in drawn], np.float32), cell_shares


def _fresh(features: int, schedule: Schedule, rng: np.random.Generator) -> list[np.ndarray]:
    units = schedule.hidden_units
    first = rng.normal(0, 0.3 * features**-0.5, (features, units))
    second = rng.normal(0, units**-0.5, units)
    return [x.astype(np.float32) for x in (first, np.zeros(units), second, np.zeros(1))]


def _standardised(network: BagNetwork, mean: np.ndarray, spread: np.ndarray) -> list[np.ndarray]:
    first, bias = network.first * spread[:, None], network.first_bias + mean @ network.first
    return [first, bias, network.second.copy(), network.second_bias.copy()]
