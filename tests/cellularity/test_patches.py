import numpy as np
import pytest
from PIL import Image

from senolab import InputError
from senolab.cellularity import read_patches
from senolab.cellularity.patches.patch_set import read_patch
from senolab.cellularity.training.comparison import with_test_set

HEADER = "image,cellularity_percent,patient\n"


def lay_out(folder, images, **tables):
    for name in images:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (40, 40), "pink").save(folder / name, dpi=(50_800, 50_800))
    for name, text in tables.items():
        (folder / f"{name}.csv").write_text(text, "utf-8")
    return folder / "labels.csv"


@pytest.mark.parametrize("name", ["img/a.png", "img\\a.png", "./img/A.PNG", "img/a"])
def test_an_image_is_found_as_people_name_it(tmp_path, name):
    patches = read_patches(lay_out(tmp_path, ["img/a.png"], labels=f"{HEADER}{name},5,007\n"))
    assert patches.images[0].samefile(tmp_path / "img/a.png")
    assert patches.patients.tolist() == ["007"]


def test_a_namesake_in_another_folder_is_not_taken(tmp_path):
    labels = lay_out(tmp_path, ["train/a.png", "test/b.png"], labels=f"{HEADER}test/a.png,5,p\n")
    with pytest.raises(InputError, match=r"row 2: no image was found for test/a\.png"):
        read_patches(labels)


def test_the_breastpathq_download_is_read_unchanged(tmp_path):
    images = ["datasets/train/99_1.tif", "datasets/train/98_2.tif"]
    labels = lay_out(tmp_path, images, labels="slide,rid,y\n99,1,0.01\n98,2,0.05\n")
    with pytest.raises(InputError, match="both sides"):
        read_patches(labels)
    assert read_patches(labels, columns={"patient": "slide"}).patients.tolist() == ["99", "98"]
    lay_out(tmp_path, [], patient_ids="patient_id,slide\n7,98\n7,99\n")
    patches = read_patches(labels)
    assert patches.cellularity_percent.tolist() == [1, 5]
    assert patches.patients.tolist() == ["7", "7"]
    lay_out(tmp_path, [], patient_ids="patient_id,slide\n7,98\n")
    with pytest.raises(InputError, match="no patient for 99"):
        read_patches(labels)


def test_repeated_rows_and_letter_case_do_not_make_new_patches_or_patients(tmp_path):
    rows = "a.png,5,P1\na.png,5,P1\nb.png,9,p1\n"
    patches = read_patches(lay_out(tmp_path, ["a.png", "b.png"], labels=HEADER + rows))
    assert patches.patients.tolist() == ["P1", "P1"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (HEADER + "a.png,101,p\n", "row 2: cellularity_percent '101' reads as 101%"),
        (HEADER + "a.png,-1,p\n", "outside 0 to 100"),
        pytest.param(HEADER + f"a.png,{'9' * 100_000}x,p\n", "not a number", id="long number"),
        pytest.param(HEADER + f"{'x' * 300}/b.png,5,p\n", "xxx", id="long folder"),
        (HEADER + "a.png,5,p\na.png,6,p\n", r"row 3: a\.png is also in row 2"),
        (HEADER + "a.png,5,p\na.png,5,q\n", "other values"),
        (HEADER + "a.png,5,p\nA,6,q\n", "same image"),
        (HEADER + "a.png,5,p\nb.png,5,\n", "row 3: patient is blank"),
        ("image,cellularity_percent\na.png,5\n", "no column 'patient'"),
        ("image,cellularity,patient\na.png,0.5,p\n", "--unit"),
    ],
)
def test_bad_labels_are_refused_by_row(tmp_path, table, message):
    with pytest.raises(InputError, match=message):
        read_patches(lay_out(tmp_path, ["a.png"], labels=table))


def test_a_missing_inverted_or_misshapen_mask_is_refused(tmp_path):
    labels = lay_out(tmp_path, ["a.png"], labels=HEADER + "a.png,5,p\n")
    (masks := tmp_path / "masks").mkdir()
    with pytest.raises(InputError, match="no mask"):
        read_patches(labels, masks=masks)
    for size, message in (((40, 40), "covers 100%"), ((40, 20), "whole image")):
        Image.new("1", size, 1).save(masks / "a_mask.png")
        with pytest.raises(InputError, match=message):
            read_patches(labels, masks=masks).mask(0)


def test_a_patch_is_read_at_the_models_resolution(tmp_path):
    lay_out(tmp_path, ["a.png"])
    assert np.shape(read_patch(tmp_path / "a.png", 1.0, 0.5)) == (80, 80, 3)
    with pytest.raises(InputError, match="only 10 µm across"):
        read_patch(tmp_path / "a.png", 0.25, 0.5)


def test_masks_of_several_classes_need_the_value_of_tumour(tmp_path):
    labels = lay_out(tmp_path, ["a.png", "b.png"], labels=HEADER + "a.png,0,p\nb.png,20,q\n")
    (masks := tmp_path / "masks").mkdir()
    mask = Image.new("RGB", (40, 40))
    mask.paste((0, 255, 0), (0, 8, 40, 24))
    mask.save(masks / "a.png")
    mask.paste((255, 0, 0), (0, 0, 40, 8))
    mask.save(masks / "b.png")

    def shares(*values):
        patches = read_patches(labels, masks=masks, tumour_values=values)
        return [patches.mask(patch).mean() for patch in (0, 1)]

    assert shares("255, 0, 0") == [0, 0.2]
    assert shares((255, 0, 0), "0/255/0") == [0.4, 0.6]
    for values, message in (([], "--tumour-value"), ([1], "No mask has"), (["red"], "a number")):
        with pytest.raises(InputError, match=message):
            shares(*values)


@pytest.mark.parametrize(
    ("row", "mpp", "message"),
    [
        ("b.png,9,p1", 0.5, "P1 are in both"),
        ("a.png,9,P2", 0.5, r"a\.png are in both"),
        ("b.png,9,P2", 0.25, "0.25 µm/px"),
    ],
)
def test_a_test_set_must_be_new_and_at_the_same_resolution(tmp_path, row, mpp, message):
    labels = lay_out(tmp_path, ["a.png", "b.png"], labels=f"{HEADER}a.png,5,P1", test=HEADER + row)
    with pytest.raises(InputError, match=message):
        with_test_set(read_patches(labels), read_patches(tmp_path / "test.csv", mpp=mpp))
