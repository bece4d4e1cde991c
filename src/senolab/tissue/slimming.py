"""From a trained tissue model to a quicker one that answers alike. The shipped one is made so."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch

from senolab.models.loading import load_model
from senolab.models.model import Model
from senolab.models.tissue.quantised import quantise
from senolab.store.files import write_bytes
from senolab.store.model_file import Arrays
from senolab.tissue.crops import Crops
from senolab.tissue.distilling import batches, distil
from senolab.tissue.finishing import finish
from senolab.tissue.guide import GUIDE
from senolab.tissue.holding_out import held_out_rows
from senolab.tissue.lessons import write_lessons
from senolab.tissue.pruning import prune
from senolab.tissue.screening import teach_screen
from senolab.tissue.table import TissueSet
from senolab.tissue.training import weights_of

_TIME_SHARE, _PRUNING_BATCHES = 0.63, 30
_SCREEN_WINDOWS, _SCREEN_STEPS = 10_000, 12_000


def slim(model: Model, images: TissueSet, folder: Path) -> Model:
    """`images` are those that it was trained on. Each finished stage is kept in `folder`."""
    is_held_out = np.array(held_out_rows(images.images))
    learned, whole = images.subset(~is_held_out), weights_of(model)
    crops = Crops(write_lessons(learned, load_model(GUIDE), folder))
    torch.manual_seed(10)
    stages: list[Callable[[Arrays], Arrays]] = [
        partial(prune, batches=batches(crops, _PRUNING_BATCHES, 110), time_share=_TIME_SHARE),
        partial(distil, whole=whole, crops=crops, steps=700, rate=4e-5, seed=10),
        partial(teach_screen, crops=crops, windows=_SCREEN_WINDOWS, steps=_SCREEN_STEPS, seed=3),
        partial(distil, whole=whole, crops=crops, steps=900, rate=2e-5, seed=11),
    ]
    weights = whole
    for number, stage in enumerate(stages):
        path = folder / f"stage-{number}.safetensors"
        if not path.exists():
            found = {name: np.ascontiguousarray(array) for name, array in stage(weights).items()}
            write_bytes(path, safetensors.numpy.save(found))
        weights = safetensors.numpy.load_file(path)
    return finish(quantise(weights), learned, images.subset(is_held_out), model, seed=1)
