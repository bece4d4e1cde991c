import numpy as np
import pytest

from senolab import cellularity, tissue
from senolab.models.tissue.shape import BLOCKS
from senolab.tissue.crops import Crops
from senolab.tissue.lessons import write_lessons
from senolab.tissue.training import weights_of

torch = pytest.importorskip("torch")

from senolab.models.tissue.torch_network import Network  # noqa: E402
from senolab.tissue import pruning  # noqa: E402
from senolab.tissue.loss import screen_loss  # noqa: E402
from senolab.tissue.screening import teach_screen  # noqa: E402
from senolab.tissue.slimming import batches  # noqa: E402


@pytest.fixture
def crops(table_of, tmp_path):
    images = tissue.read_tissue(*table_of(*(f"{n}.png,0.5,,{n}_mask.png,P{n}," for n in range(6))))
    return Crops(write_lessons(images, None, tmp_path / "lessons"))


def cuts_of(inputs, by_head):
    layer = torch.nn.Linear(inputs.shape[2], 384)
    watch = pruning._Watch(layer)
    outputs = layer(inputs)
    (outputs * torch.randn_like(outputs)).sum().backward()
    layer.requires_grad_(False)
    return outputs.detach()[0].double(), list(pruning._cuts(watch, by_head))


@pytest.mark.parametrize("by_head", [True, False])
def test_each_cut_is_the_least_squares_fit_from_what_it_keeps(by_head):
    torch.manual_seed(0)
    inputs = 1 + torch.randn(1, 2000, 192) + torch.randn(1, 2000, 8) @ torch.randn(8, 192) / 3
    outputs, cuts = cuts_of(inputs, by_head)
    assert [len(cut.kept) for cut in cuts] == [192, 128, 64]
    for cut in cuts:
        kept = inputs[0, :, cut.kept].double()
        design = np.column_stack([kept, np.ones(len(kept))])
        fitted = design @ np.linalg.lstsq(design, outputs.numpy())[0]
        np.testing.assert_allclose(kept @ cut.weight.T + cut.bias, fitted, atol=0.02)


@pytest.mark.parametrize("by_head", [True, False])
def test_the_units_that_say_least_go_first(by_head):
    torch.manual_seed(0)
    inputs = torch.randn(1, 2000, 192)
    inputs[..., 64:128] /= 10
    assert cuts_of(inputs, by_head)[1][1].kept.tolist() == [*range(64), *range(128, 192)]


@pytest.mark.slow
@pytest.mark.usefixtures("one_torch_thread")
def test_a_pruned_network_is_smaller_and_answers_alike(crops):
    torch.manual_seed(0)
    whole = weights_of(cellularity.load_model("tissue"))
    pruned = pruning.prune(whole, batches(crops, 2, 0), 0.5)
    sizes = [
        sum(weights[f"blocks.{number}.widen.bias"].size for number in range(BLOCKS))
        for weights in (pruned, whole)
    ]
    assert sizes[0] < 0.8 * sizes[1]
    rgb = next(batches(crops, 1, 2))
    with torch.no_grad():
        wanted, found = (Network(weights)(rgb)[0] for weights in (whole, pruned))
    assert (found - wanted).square().mean() < wanted.var() / 10


@pytest.mark.slow
@pytest.mark.usefixtures("one_torch_thread")
def test_a_new_screen_learns_where_the_network_marks(crops):
    torch.manual_seed(0)
    shipped = weights_of(cellularity.load_model("tissue"))
    blank = Network({name: x for name, x in shipped.items() if "screen" not in name}).weights()
    taught = teach_screen(blank, crops, windows=24, steps=120, seed=0)
    rgb = next(batches(crops, 1, 2))
    with torch.no_grad():
        logits = Network(shipped)(rgb)[0]
        before, after = (screen_loss(Network(x).screen(rgb), logits) for x in (blank, taught))
    assert after < 0.7 * before
