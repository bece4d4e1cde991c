"""Teaching a pruned network to answer as the whole one does."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from senolab.models.fine_tuning import follow, set_rates
from senolab.models.tissue.shape import SPOTS, WINDOW_TOKENS
from senolab.models.tissue.torch_network import Network
from senolab.progress import track
from senolab.store.model_file import Arrays
from senolab.tissue.crops import Crops
from senolab.tissue.descent import has_bfloat16

_CHOSEN_A_STEP, _PLAIN_A_STEP = 6, 2
_MATCHED_BLOCKS = 5
_WHERE_WEIGHT, _WHICH_WEIGHT, _FEATURE_WEIGHT, _STATE_WEIGHT = 2.0, 1.0, 1.0, 5.0
_SPARSE_SHARE = 0.05


def batches(crops: Crops, count: int, seed: int) -> Iterator[Tensor]:
    for step in range(count):
        rng = np.random.default_rng([seed, step])
        chosen = [crops.draw(WINDOW_TOKENS, rng)[0] for _ in range(_CHOSEN_A_STEP)]
        plain = [crops.draw_plain(WINDOW_TOKENS, rng) for _ in range(_PLAIN_A_STEP)]
        yield torch.tensor(np.stack(chosen + plain))


def distil(
    pruned: Arrays, whole: Arrays, crops: Crops, steps: int, rate: float, seed: int
) -> Arrays:
    """With Muon, since DINOv2's early blocks fall apart under Adam at any useful rate."""
    pupil, teacher, average = (Network(x).requires_grad_(False) for x in (pruned, whole, pruned))
    parts = [*pupil.blocks.parameters(), *pupil.hidden.parameters()]
    matrices = [part.requires_grad_() for part in parts if part.ndim == 2]
    optimiser = torch.optim.Muon(
        [{"params": matrices, "peak": rate}],
        weight_decay=0,
        momentum=0.9,
        adjust_lr_fn="match_rms_adamw",
    )
    states, wanted_states = _watch_states(pupil), _watch_states(teacher)
    in_bfloat16 = has_bfloat16(torch.device("cpu"))
    for step, rgb in enumerate(track(batches(crops, steps, seed), "Distilling", steps)):
        set_rates(optimiser, step, steps)
        with torch.autocast("cpu", torch.bfloat16, enabled=in_bfloat16):
            (logits, features), (wanted, wanted_features) = pupil(rgb), teacher(rgb)
        loss = _answer_loss(logits.float(), wanted.float())
        loss += _FEATURE_WEIGHT * functional.mse_loss(features, wanted_features)
        loss += _STATE_WEIGHT * _state_loss(states, wanted_states)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(matrices, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        follow(average, pupil, step)
    return average.weights()


def _watch_states(network: Network) -> list[Tensor]:
    """A list that each pass fills with what the first blocks make of the image's tokens."""
    states: list[Tensor] = []
    network.register_forward_pre_hook(lambda *_: states.clear())
    for block in network.blocks[:_MATCHED_BLOCKS]:
        block.register_forward_hook(lambda _, __, tokens: states.append(tokens[:, 1:]))
    return states


def _state_loss(states: list[Tensor], wanted_states: list[Tensor]) -> Tensor:
    shares_missed = [
        functional.mse_loss(state, wanted) / wanted.var((0, 1)).mean()
        for state, wanted in zip(states, wanted_states, strict=True)
    ]
    return torch.stack(shares_missed).mean()


def _answer_loss(logits: Tensor, wanted: Tensor) -> Tensor:
    chances, shares = wanted[..., : SPOTS**2].sigmoid(), wanted[..., SPOTS**2 :].softmax(-1)
    where = functional.binary_cross_entropy_with_logits(logits[..., : SPOTS**2], chances)
    epithelium = chances.mean(-1)
    which = -(shares * logits[..., SPOTS**2 :].log_softmax(-1)).sum(-1) * epithelium
    # Each crop counts about alike, or sparse carcinoma would teach next to nothing.
    which = which.mean((1, 2)) / (epithelium.mean((1, 2)) + _SPARSE_SHARE)
    return _WHERE_WEIGHT * where + _WHICH_WEIGHT * which.mean()
