"""Training a tissue model, from DINOv2 or from an earlier one."""

from dataclasses import astuple

import numpy as np

from senolab.errors import InputError, notify
from senolab.extras import missing_extra
from senolab.features.encoder import check_device
from senolab.models.loading import as_model, load_model
from senolab.models.model import Model
from senolab.models.tissue.method import TissueNetwork
from senolab.models.tissue.quantised import dequantise, quantise
from senolab.seeds import check_seed
from senolab.store.checkpoints import resumable
from senolab.store.files import PathLike
from senolab.store.model_file import Arrays
from senolab.threads import in_threads
from senolab.tissue.classes import CARCINOMA, Classes
from senolab.tissue.crops import Crops
from senolab.tissue.finishing import finish
from senolab.tissue.guide import GUIDE
from senolab.tissue.holding_out import held_out_rows
from senolab.tissue.lessons import write_lessons
from senolab.tissue.samples import of_seen_patients, stamps_of
from senolab.tissue.table import TissueSet

STEPS, FINE_TUNING_STEPS, MAX_STEPS = 2000, 200, 1_000_000


def train(
    images: TissueSet,
    *,
    start: Model | PathLike | None = None,
    steps: int | None = None,
    seed: int = 0,
    weights: PathLike | None = None,
    device: str = "cpu",
) -> Model:
    """Train on all but a seventh of the patients, and measure the errors on those.

    `start` is a tissue model to fine-tune, such as "tissue". Without it training starts from
    DINOv2-small, which is downloaded unless `weights` is its folder. `steps` is 2,000 by default,
    or 200 with `start`. A run that was stopped goes on when it is called again.
    """
    check_seed(seed)
    try:
        from senolab.models.tissue.torch_network import pretrained_weights, torch_device
        from senolab.tissue.descent import descend
    except ImportError as error:
        raise missing_extra("torch", "Training") from error
    if steps is None:
        steps = STEPS if start is None else FINE_TUNING_STEPS
    if not 1 <= steps <= MAX_STEPS:
        raise InputError(f"{steps} is not a number of steps from 1 to {MAX_STEPS:,}.")
    torch_device(device := check_device(device))
    earlier = None if start is None else as_model(start, device=device)
    first_weights = weights_of(earlier) if earlier else pretrained_weights(weights)
    stamps = stamps_of(images)
    is_held_out = np.array(held_out_rows(images.images))
    learned = images.subset(~is_held_out)
    _check_classes(learned)
    guide = load_model(GUIDE, weights=weights, device=device)
    origin = earlier and earlier.fingerprint
    with resumable(stamps, _meanings(images), origin, steps, seed) as checkpoints:
        assert checkpoints.folder is not None
        crops = Crops(write_lessons(learned, guide, checkpoints.folder))
        found = descend(first_weights, crops, steps, seed, device, checkpoints.folder / "state")
        unseen = images.subset(is_held_out & ~of_seen_patients(images, earlier))
        return finish(quantise(found), learned, unseen, earlier, seed)


def weights_of(model: Model) -> Arrays:
    if not isinstance(method := model.trained.method, TissueNetwork):
        raise InputError("--start needs a tissue model: `tissue`, or a file from `tissue train`.")
    return dequantise(method.weights)


def _meanings(images: TissueSet) -> list[object]:
    """All that the lessons depend on, besides the images' bytes."""
    masks = [one.mask.stat().st_mtime_ns for one in images.images if one.mask]
    key = images.mask_key and images.mask_key.classes
    return [key, masks, *(astuple(one)[1:-1] for one in images.images)]


def _check_classes(images: TissueSet) -> None:
    present = {one.label for one in images.images}
    if images.mask_key:
        masks = [one.mask for one in images.images if one.mask]
        for mask in in_threads(images.mask_key.read, masks):
            present.update(map(Classes, np.unique(mask).tolist()))
    present.discard(Classes.UNKNOWN)
    if not any(classes in CARCINOMA for classes in present):
        raise InputError(
            "No image shows carcinoma, so the model would learn to see none. Add some that do."
        )
    if all(classes & CARCINOMA or classes == Classes.NONE for classes in present):
        notify("No image shows benign epithelium, so the model will learn to call it carcinoma.")
