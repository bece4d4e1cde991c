import numpy as np
import pytest

from senolab.features.augment import blur
from senolab.features.quality import inspect
from senolab.images.pictures import read_image, rescale
from senolab.phantoms.patches import draw_phantom

TISSUE = draw_phantom(40, 0, size_px=256).rgb


def inked(rgb, colour):
    marked = rgb.copy()
    marked[60:120] = marked[60:120] * (np.array(colour) / 255)
    return marked


def as_brown_immunostain(rgb):
    darkness = 1 - rgb[..., 1:2] / 255
    return (255 * np.exp(-2 * darkness * [0.27, 0.57, 0.78])).astype(np.uint8)


SPOILT = {
    "blurred": [lambda rgb: blur(rgb, 4)],
    "pen": [lambda rgb, c=c: inked(rgb, c) for c in ([30, 90, 220], [30, 170, 90], [25, 25, 25])],
    "not-he": [
        as_brown_immunostain,
        lambda rgb: rgb[..., [1, 1, 1]],
        lambda rgb: rgb[..., [1, 0, 2]],
        lambda rgb: np.random.default_rng(0).integers(256, size=rgb.shape, dtype=np.uint8),
    ],
}


@pytest.mark.parametrize("mpp", [0.5, 1.0])
def test_spoilt_fields_are_flagged_and_a_clean_one_is_not(mpp):
    assert inspect(rescale(TISSUE, 0.5 / mpp), mpp).flags == ()
    for flag, spoilers in SPOILT.items():
        for spoil in spoilers:
            assert flag in inspect(rescale(spoil(TISSUE), 0.5 / mpp), mpp).flags


def test_one_small_nest_on_glass_is_not_empty():
    glass = np.full((512, 512, 3), 244, np.uint8)
    assert inspect(glass, 0.5).empty
    glass[100:130, 100:130] = TISSUE[:30, :30]
    assert not inspect(glass, 0.5).empty


def test_real_patches_are_seldom_flagged_until_they_are_spoilt(data):
    images = [read_image(path) for path in sorted((data / "m2c/images").glob("*.png"))[::3]]
    assert sum(bool(inspect(rgb, 0.5).flags) for rgb in images) <= 1
    for flag, spoilers in SPOILT.items():
        for spoil in spoilers:
            assert np.mean([flag in inspect(spoil(rgb), 0.5).flags for rgb in images]) > 0.9
