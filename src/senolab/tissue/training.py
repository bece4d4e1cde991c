"""Training a tissue model, from DINOv2 or from an earlier one."""

from dataclasses import astuple, replace

import numpy as np

from senolab.errors import InputError, notify
from senolab.extras import missing_extra
from senolab.features.encoder import check_device
from senolab.models.format_2 import TissueNetwork
from senolab.models.loading import as_model, load_model
from senolab.models.method import Runtime
from senolab.models.model import Model
from senolab.models.tissue.graph import encoder_graph
from senolab.models.tissue.judge import WindowEncoder
from senolab.models.tissue.mapper import Mapper
from senolab.models.tissue.quantised import quantise
from senolab.models.tissue.shape import JUDGED_BLOCKS
from senolab.models.tissue.verdict import FOR_A_JUDGE
from senolab.seeds import check_seed
from senolab.store.checkpoints import resumable
from senolab.store.files import PathLike
from senolab.threads import in_threads
from senolab.tissue.classes import CARCINOMA, Classes
from senolab.tissue.crops import Crops
from senolab.tissue.examples import gather_examples
from senolab.tissue.finishing import finish, unfinished
from senolab.tissue.guide import GUIDE
from senolab.tissue.holding_out import held_out_rows
from senolab.tissue.judge_fitting import teach_judge, untaught_judge
from senolab.tissue.samples import of_seen_patients, stamps_of
from senolab.tissue.table import TissueSet
from senolab.tissue.training_tiles import write_tiles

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
    DINOv2-small, which is downloaded unless `weights` is its folder. The mapper is trained for
    `steps`: 2,000 by default, or 200 with `start`. Then the judge is fitted. With `start` and 0
    steps only the judge is, which needs no torch. A stopped run goes on when it is called again.
    """
    check_seed(seed)
    if steps is None:
        steps = STEPS if start is None else FINE_TUNING_STEPS
    if not (fewest := 1 if start is None else 0) <= steps <= MAX_STEPS:
        raise InputError(f"{steps} is not a number of steps from {fewest} to {MAX_STEPS:,}.")
    device = check_device(device)
    earlier = None if start is None else as_model(start, device=device)
    mapper, judge = (mapper_of(earlier), earlier.trained.judge) if earlier else (None, None)
    is_held_out = np.array(held_out_rows(images.images))
    learned = images.subset(~is_held_out)
    _check_classes(learned)
    encoder = judge.encoder if judge else pretrained_encoder(weights)
    origin = earlier and earlier.fingerprint
    with resumable(stamps_of(images), _meanings(images), origin, steps, seed) as checkpoints:
        assert checkpoints.folder is not None
        if steps or mapper is None:
            try:
                from senolab.models.tissue.torch_network import pretrained_weights, torch_device
                from senolab.tissue.training_loop import train_mapper
            except ImportError as error:
                raise missing_extra("torch", "Training") from error
            torch_device(device)
            first_weights = mapper.weights() if mapper else pretrained_weights(weights)
            guide = load_model(GUIDE, weights=weights, device=device)
            crops = Crops(write_tiles(learned, guide, checkpoints.folder))
            found = train_mapper(
                first_weights, crops, steps, seed, device, checkpoints.folder / "state"
            )
            mapper = Mapper.of(quantise(found), FOR_A_JUDGE)
        trained = unfinished(replace(mapper, verdict=FOR_A_JUDGE), learned, earlier, seed)
        every_step = replace(checkpoints, shortest_s=0)
        examples = gather_examples(learned, Model(trained, Runtime()), encoder, seed, every_step)
        if not len(examples):
            raise InputError(
                "The mapper finds no epithelium in these images, so the judge has nothing to learn "
                "from. Check their mpp, or give more --steps."
            )
        sources = np.array([one.source for one in learned.images])[examples["row"]]
        judge = teach_judge(judge or untaught_judge(encoder, examples, seed), examples, sources)
        unseen = images.subset(is_held_out & ~of_seen_patients(images, earlier))
        return finish(replace(trained, judge=judge), unseen, is_fine_tuned=earlier is not None)


def mapper_of(model: Model) -> Mapper:
    if isinstance(method := model.trained.method, TissueNetwork):
        return method.as_mapper()
    if not isinstance(method, Mapper):
        raise InputError("--start needs a tissue model: `tissue`, or a file from `tissue train`.")
    return method


def pretrained_encoder(weights: PathLike | None) -> WindowEncoder:
    try:
        from senolab.models.tissue.torch_network import pretrained_weights
    except ImportError as error:
        raise missing_extra("torch", "A new judge") from error
    blocks = quantise(pretrained_weights(weights, max(JUDGED_BLOCKS) + 1))
    return WindowEncoder(np.frombuffer(encoder_graph(blocks, JUDGED_BLOCKS), np.uint8))


def _meanings(images: TissueSet) -> list[object]:
    """All that training depends on, besides the images' bytes."""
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
