"""A patch is read at the resolution that its file records."""

from pathlib import Path

import pytest
from PIL import Image

from senolab import InputError, cellularity
from senolab.phantoms.patches import draw_phantom

MODEL = Path(__file__).parents[1] / "formats/cellularity-1/nuclei.safetensors"
AT_1_UM = {"dpi": (25_400, 25_400)}


@pytest.fixture(scope="module")
def photo():
    return Image.fromarray(draw_phantom(50, 0, size_px=192).rgb).reduce(2)


def percent(path, **options):
    return cellularity.predict(path, MODEL, **options)[0].cellularity_percent


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "99788_1.tif"])
def test_a_photo_is_scored_at_its_own_resolution(photo, tmp_path, name):
    photo.save(path := tmp_path / name, **AT_1_UM)
    assert percent(path) == percent(path, mpp=1) != percent(path, mpp=0.5)


def test_only_breastpathqs_patches_need_no_resolution(photo, tmp_path):
    for name in ("a.png", "99788_1.tif"):
        photo.save(tmp_path / name, dpi=(72, 72))
    for image in (tmp_path / "a.png", photo):
        with pytest.raises(InputError, match=r"records no resolution.*--mpp"):
            percent(image)
    challenge, other = cellularity.predict(tmp_path, MODEL)
    assert challenge.cellularity_percent == percent(photo, mpp=0.5)
    assert (other.cellularity_percent, "--mpp" in other.error) == (None, True)


def test_labelled_patches_have_the_resolution_of_their_table_or_their_files(photo, tmp_path):
    images = [tmp_path / "a.png", tmp_path / "b.png"]
    for image in images:
        photo.save(image, **AT_1_UM)
    labels = {"image": images, "cellularity_percent": [5, 50], "patient": ["p", "q"]}
    assert cellularity.read_patches(labels).mpp == 1
    assert cellularity.read_patches(labels | {"mpp": [0.95, 0.95]}).mpp == 0.95
    photo.save(images[1], dpi=(101_600, 101_600))
    with pytest.raises(InputError, match=r"b\.png is read at 0\.25 µm/px"):
        cellularity.read_patches(labels)
    photo.save(images[1])
    with pytest.raises(InputError, match=r"b\.png records no resolution.*--mpp"):
        cellularity.read_patches(labels)
    assert cellularity.read_patches(labels, mpp=1).mpp == 1
