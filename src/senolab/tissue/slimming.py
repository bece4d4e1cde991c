"""From a trained tissue model to a quicker one that answers alike. The shipped one is made so."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from senolab.models.loading import load_model
from senolab.models.model import Model
from senolab.models.tissue.quantised import quantise
from senolab.models.tissue.shape import WINDOW_TOKENS
from senolab.tissue.crops import Crops
from senolab.tissue.finishing import finish
from senolab.tissue.guide import GUIDE
from senolab.tissue.holding_out import held_out_rows
from senolab.tissue.lessons import write_lessons
from senolab.tissue.pruning import prune
from senolab.tissue.screening import teach_screen
from senolab.tissue.table import TissueSet
from senolab.tissue.training import weights_of

_TIME_SHARE = 0.7
"""Any less, and more carcinoma is called benign. Distilling does not win that back."""
_PRUNING_BATCHES, _CHOSEN_A_BATCH, _PLAIN_A_BATCH = 40, 6, 2
_SCREEN_WINDOWS, _SCREEN_STEPS = 10_000, 12_000


def slim(model: Model, images: TissueSet, folder: Path) -> Model:
    """`images` are those that it was trained on. Its lessons are written into `folder`."""
    is_held_out = np.array(held_out_rows(images.images))
    learned = images.subset(~is_held_out)
    crops = Crops(write_lessons(learned, load_model(GUIDE), folder))
    torch.manual_seed(10)
    pruned = prune(weights_of(model), batches(crops, _PRUNING_BATCHES, seed=110), _TIME_SHARE)
    taught = teach_screen(pruned, crops, _SCREEN_WINDOWS, _SCREEN_STEPS, seed=3)
    return finish(quantise(taught), learned, images.subset(is_held_out), model, seed=1)


def batches(crops: Crops, count: int, seed: int) -> Iterator[Tensor]:
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        chosen = [crops.draw(WINDOW_TOKENS, rng)[0] for _ in range(_CHOSEN_A_BATCH)]
        plain = [crops.draw_plain(WINDOW_TOKENS, rng) for _ in range(_PLAIN_A_BATCH)]
        yield torch.tensor(np.stack(chosen + plain))
