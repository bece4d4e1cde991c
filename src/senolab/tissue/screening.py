"""Teaching the screen at length, once the network that it serves is finished."""

import numpy as np
import torch

from senolab.features.augment import turn
from senolab.models.fine_tuning import optimiser_of, set_rates
from senolab.models.tissue.graph import OnnxRunner
from senolab.models.tissue.quantised import quantise
from senolab.models.tissue.shape import TOKEN_PX, WINDOW_TOKENS
from senolab.models.tissue.torch_network import Network
from senolab.progress import track
from senolab.store.model_file import Arrays
from senolab.threads import in_threads
from senolab.tissue.crops import Crops
from senolab.tissue.descent import SCREEN_RATE, has_bfloat16
from senolab.tissue.loss import screen_loss

_BATCH, _CUT_TOKENS = 16, 10

Example = tuple[np.ndarray, np.ndarray]
"""Pixels, and the network's logits for them."""


def teach_screen(weights: Arrays, crops: Crops, windows: int, steps: int, seed: int) -> Arrays:
    """The network answers for `windows` crops, half of them plain, which are then gone over."""
    runner = OnnxRunner(quantise(weights))

    def answered(number: int) -> Example:
        rng = np.random.default_rng([seed, number])
        is_plain = number % 2
        rgb = (
            crops.draw_plain(WINDOW_TOKENS, rng) if is_plain else crops.draw(WINDOW_TOKENS, rng)[0]
        )
        return rgb, runner.run(rgb[None])[0][0]

    examples = list(track(in_threads(answered, range(windows)), "Answering", windows))
    network, rng = Network(weights), np.random.default_rng(seed)
    optimiser = optimiser_of([(network.screen, SCREEN_RATE)])
    in_bfloat16 = has_bfloat16(torch.device("cpu"))
    for step in track(range(steps), "Teaching the screen"):
        set_rates(optimiser, step, steps)
        cuts = [_cut(examples[number], rng) for number in rng.integers(windows, size=_BATCH)]
        rgb, logits = (torch.tensor(np.stack(part)) for part in zip(*cuts, strict=True))
        with torch.autocast("cpu", torch.bfloat16, enabled=in_bfloat16):
            guesses = network.screen(rgb)
        screen_loss(guesses.float(), logits).backward()
        torch.nn.utils.clip_grad_norm_(network.screen.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
    return network.weights()


def _cut(example: Example, rng: np.random.Generator) -> Example:
    """A square of whole tokens in any view. The order of a token's spots does not matter here."""
    top, left = rng.integers(WINDOW_TOKENS - _CUT_TOKENS + 1, size=2)
    view = int(rng.integers(8))

    def square(grid: np.ndarray, step: int) -> np.ndarray:
        side = _CUT_TOKENS * step
        return turn(grid[top * step :, left * step :][:side, :side], view)

    return square(example[0], TOKEN_PX), square(example[1], 1)
