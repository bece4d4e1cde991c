"""Fine-tuning one network of the cascade."""

import copy
import math
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
import torch
from scipy.special import logit
from torch.nn import functional

from senolab.models.cascade.torch_network import Top, Trunk
from senolab.models.fine_tuning import follow, optimiser_of, set_rates
from senolab.progress import track
from senolab.store.model_file import Arrays
from senolab.threads import thread_count

_PASSES, _BATCH = 10, 8
_OUTPUT_RATE, _BLOCKS_RATE = 1e-3, 3e-5
_CENTRED_ON = 32

DrawMaps = Callable[[int, np.random.Generator], np.ndarray]
"""The trunk's maps of a patch, or of one of its altered copies."""


def fine_tune(
    trunk: Trunk, draw: DrawMaps, patches: np.ndarray, targets: np.ndarray, seed: int
) -> Arrays:
    """Train the top layers on these patches' targets, from 0 to 1; return averaged weights."""
    torch.set_num_threads(thread_count())
    rng, top = np.random.default_rng(seed), trunk.new_top()
    sample = [draw(patch, rng) for patch in rng.permutation(patches)[:_CENTRED_ON]]
    _start_at_mean(top, sample, float(targets.mean()))
    optimiser = optimiser_of([(top.blocks, _BLOCKS_RATE), (top.output, _OUTPUT_RATE)])
    average = copy.deepcopy(top)
    order = np.concatenate([rng.permutation(len(patches)) for _ in range(_PASSES)])
    batches = np.array_split(order, math.ceil(len(order) / _BATCH))
    for step, batch in enumerate(track(batches, "Fine-tuning")):
        set_rates(optimiser, step, len(batches))
        drawn = [draw(patch, rng) for patch in patches[batch]]
        for rows, maps in _by_size(drawn, trunk.device):
            wanted = torch.tensor(targets[batch[rows]], dtype=torch.float32, device=trunk.device)
            loss = functional.binary_cross_entropy_with_logits(top(maps), wanted, reduction="sum")
            (loss / len(batch)).backward()
        torch.nn.utils.clip_grad_norm_(top.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        follow(average, top, step)
    return average.weights()


@torch.no_grad()
def _start_at_mean(top: Top, sample: list[np.ndarray], mean_target: float) -> None:
    """Make the untrained layers answer the mean target, so that no step is spent on finding it."""
    pooled = [top.pooled(maps) for _, maps in _by_size(sample, top.centre.device)]
    top.centre.copy_(torch.cat(pooled).mean(0))
    top.output.weight.zero_()
    top.output.bias.fill_(logit(np.clip(mean_target, 0.01, 0.99)))


def _by_size(
    maps: list[np.ndarray], device: torch.device
) -> Iterator[tuple[list[int], torch.Tensor]]:
    """Stack the maps of each size, since cropping a patch would change its cellularity."""
    rows_of_size: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
    for row, one in enumerate(maps):
        rows_of_size[one.shape].append(row)
    for rows in rows_of_size.values():
        stacked = torch.tensor(np.stack([maps[row] for row in rows]), device=device)
        yield rows, stacked.contiguous(memory_format=torch.channels_last)
