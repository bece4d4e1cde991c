import shutil

from senolab.workflows import map_patches


def test_no_map_is_written_over_another(phantoms, phantom_model, tmp_path):
    image = min((phantoms.parent / "images").iterdir())
    copies = [tmp_path / name for name in ("one/a.png", "two/a.png", "two/a-2.png")]
    for copy in copies:
        copy.parent.mkdir(exist_ok=True)
        shutil.copy(image, copy)
    map_patches(copies, tmp_path / "maps", phantom_model)
    assert len(list((tmp_path / "maps").iterdir())) == 3
