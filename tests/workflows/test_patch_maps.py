import shutil

import numpy as np
import pytest
import tifffile

from senolab import Notice, cellularity
from senolab.workflows import map_patches


def test_no_map_is_written_over_another(phantoms, phantom_model, tmp_path):
    image = min((phantoms.parent / "images").glob("*.png"))
    copies = [tmp_path / name for name in ("one/a.png", "two/a.png", "two/a-2.png")]
    for copy in copies:
        copy.parent.mkdir(exist_ok=True)
        shutil.copy(image, copy)
    map_patches(copies, tmp_path / "maps", phantom_model)
    assert len(list((tmp_path / "maps").glob("*.png"))) == 3


def test_a_second_run_does_not_score_the_maps_of_the_first(phantoms, tmp_path):
    shutil.copy(min((phantoms.parent / "images").glob("*.png")), tmp_path / "a.png")
    for _ in range(2):
        assert [one.image.name for one in map_patches(tmp_path, tmp_path / "maps")] == ["a.png"]
    assert (tmp_path / "maps/a.map.png").exists()


def test_one_note_names_the_tiffs_that_record_another_resolution(tmp_path):
    glass = np.full((128, 128, 3), 255, np.uint8)
    for name, mpp in {"a": 0.25, "b": 0.25, "near": 0.46, "screen": 353}.items():
        per_cm = (1e4 / mpp, 1e4 / mpp)
        tifffile.imwrite(tmp_path / f"{name}.tif", glass, resolution=per_cm, resolutionunit=3)
    with pytest.warns(Notice, match=r"2 record another resolution: a.tif \(0.25"):
        cellularity.predict(tmp_path, mpp=0.5)
