import numpy as np
import pytest

from senolab.tissue.classes import Classes
from senolab.tissue.pasting import paste_cells, paste_nests
from senolab.tissue.training_tiles import Plane


def tile(rgb, classes):
    return np.full((160, 160, 6), (*rgb, classes, 255, 255), np.uint8)


@pytest.mark.parametrize("paste", [paste_cells, paste_nests])
@pytest.mark.parametrize("seed", range(4))
def test_pasted_carcinoma_is_labelled_where_it_lies_and_spares_benign_glands(paste, seed):
    ground, donor = tile((230, 170, 200), Classes.NONE), tile((150, 90, 170), Classes.INVASIVE)
    ground[:40, :, Plane.CLASSES] = Classes.BENIGN
    donor[10::20, 10::20, :3] = 0
    pixels = ground.copy()
    paste(pixels, donor, np.random.default_rng(seed))
    is_labelled = pixels[..., Plane.CLASSES] == Classes.INVASIVE
    change = np.abs(pixels[..., 1].astype(int) - ground[..., 1])
    assert is_labelled.any()
    assert change[is_labelled].mean() > 20
    assert change[~is_labelled].max() <= 170 / 2  # at most half of the way to a black nucleus
    np.testing.assert_array_equal(pixels[:40], ground[:40])
