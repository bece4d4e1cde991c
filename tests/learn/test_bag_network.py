import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit

from senolab.learn.bag_network import Bag, BagNetwork, loss_gradients


def test_the_gradients_are_those_of_the_loss():
    rng = np.random.default_rng(0)
    layers = [rng.normal(size=shape) for shape in ((3, 4), 4, 4, 1)]
    cells, shares = rng.normal(size=(10, 3)), np.array([0.3, 0.6])
    cell_shares = np.array([[np.nan] * 5, [0, 1, 1, 0.5, 0.5]])

    def entropy(truth, guess):
        return -np.mean(truth * np.log(guess) + (1 - truth) * np.log(1 - guess))

    def loss(values, place):
        changed = [*layers[:place], values.reshape(layers[place].shape), *layers[place + 1 :]]
        hidden = np.maximum(cells @ changed[0] + changed[1], 0)
        guess = expit(hidden @ changed[2] + changed[3])
        return (entropy(shares[0], guess[:5].mean()) + entropy(cell_shares[1], guess[5:])) / 2

    for place, gradient in enumerate(loss_gradients(layers, cells, shares, cell_shares)):
        expected = approx_fprime(layers[place].ravel(), loss, 1e-7, place)
        assert gradient.ravel() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("share", [0.01, 0.2, 0.5, 0.97, 1])
def test_a_share_goes_to_the_highest_cells_and_keeps_its_size(share):
    network = BagNetwork(np.ones((1, 1)), np.zeros(1), np.ones(1), np.zeros(1))
    shares = network.share_out(Bag(np.arange(1.0, 257)[:, None], share)).cell_shares
    assert shares.mean() == pytest.approx(share, abs=0.002)
    assert (np.diff(shares) >= 0).all()
