"""Slides generated with known cellularity, scored by a model trained on other phantoms."""

import json

import numpy as np
import pytest
import shapely
from PIL import Image
from shapely.affinity import scale

from senolab import cellularity
from senolab.errors import Notice
from senolab.maps import mapping
from senolab.phantoms.drawing import draw_tumour_free
from senolab.phantoms.patches import draw_phantom, write_phantoms
from senolab.phantoms.pyramid import write_pyramid
from senolab.phantoms.slides import write_phantom_slide
from senolab.slides.slide import Slide
from senolab.store.checkpoints import Checkpoints

PERCENT = [
    [0, 10, 30, 90, 90],
    [0, 30, 60, 90, 90],
    [0, np.nan, 60, 30, 10],
    [90, 0, 10, 0, 0],
]
BED = shapely.Point(1250, 1000).buffer(900) - shapely.box(1100, 600, 1500, 900)


@pytest.fixture(scope="module")
def model(phantom_model):
    return cellularity.load_model(phantom_model)


def outlined(area, folder):
    (folder / "bed.geojson").write_text(json.dumps(area.__geo_interface__))
    return folder / "bed.geojson"


@pytest.mark.parametrize(("mpp", "offset_px"), [(0.5, None), (0.25, None), (0.5, (3000, 1700))])
def test_area_and_cellularity_are_right(model, tmp_path, mpp, offset_px):
    slide = write_phantom_slide(tmp_path / "a.tif", PERCENT, mpp=mpp, offset_px=offset_px)
    bed = scale(BED, 0.5 / mpp, 0.5 / mpp, origin=(0, 0))
    result = cellularity.map_slide(slide.path, model, outlined(bed, tmp_path))
    truth = slide.cellularity_percent(bed)
    assert result.bed_area_mm2 == pytest.approx(np.pi * 0.45**2 - 0.2 * 0.15, rel=0.005)
    assert result.cellularity_percent == pytest.approx(truth, abs=3)
    assert result.low_percent < truth < result.high_percent
    assert (result.tumour_detected, result.slide.mpp) == (True, mpp)


def test_a_field_on_the_edge_counts_only_for_its_part_inside(model, tmp_path):
    dense, empty = (draw_phantom(p, 5, patient=100).rgb for p in (95, 0))
    field = np.hstack([dense[:, :256], empty[:, 256:]])
    path = write_pyramid(tmp_path / "a.tif", lambda *_: field, 1, 1)
    left, right = (
        cellularity.map_slide(path, model, outlined(shapely.box(x, 0, x + 200, 512), tmp_path))
        for x in (0, 312)
    )
    assert left.cellularity_percent > 80
    assert right.cellularity_percent < 5


def bed_with(model, folder, fields, percent):
    """A bed of 50 fields, of which some hold tumour."""
    grid = np.where(np.arange(50) < fields, percent, 0).reshape(5, 10)
    slide = write_phantom_slide(folder / "a.tif", grid, variants=6)
    return cellularity.map_slide(slide.path, model, outlined(shapely.box(0, 0, 5120, 2560), folder))


def test_a_tumour_free_bed_has_no_tumour_detected(model, tmp_path):
    result = bed_with(model, tmp_path, 0, 0)
    assert not result.tumour_detected
    assert "no tumour detected" in str(result)


def test_one_percent_in_one_focus_is_detected(model, tmp_path):
    assert bed_with(model, tmp_path, 1, 50).tumour_detected


@pytest.mark.slow
def test_one_percent_is_detected_however_it_is_spread(tmp_path):
    """The small shared model counts a field only from 3%, so this trains a better one."""
    labels = write_phantoms(tmp_path / "patches", range(12), 4, size_px=256)
    patches = cellularity.read_patches(labels, masks=labels.parent / "masks")
    model = cellularity.train(patches, cellularity.make_recipe("fast"))
    beds = [bed_with(model, tmp_path, *spread) for spread in ((0, 0), (5, 10), (10, 5), (50, 1))]
    assert [bed.tumour_detected for bed in beds] == [False, True, True, True]
    assert all(bed.low_percent < 1 < bed.high_percent for bed in beds[1:])


def test_glass_fat_and_scar_are_zero_and_stay_in_the_bed(model, tmp_path):
    fields = [None, *(draw_tumour_free(kind, 900, 512) for kind in ("fat", "eosin", "scar"))]
    fields.append(draw_phantom(80, 5, patient=100).rgb)
    path = write_pyramid(tmp_path / "a.tif", lambda column, _: fields[column], 5, 1)
    result = cellularity.map_slide(path, model, outlined(shapely.box(0, 0, 2560, 512), tmp_path))
    assert result.fields["percent"][:4].tolist() == [0, 0, 0, 0]
    assert result.cellularity_percent == pytest.approx(80 / 5, abs=3)


def test_without_an_outline_it_says_that_tissue_is_no_bed(model, tmp_path):
    slide = write_phantom_slide(tmp_path / "a.tif", [[np.nan, 60, np.nan], [np.nan] * 3])
    with pytest.warns(Notice, match="not a tumour bed"):
        result = cellularity.map_slide(slide.path, model)
    assert result.bed_area_mm2 == pytest.approx(0.256**2, rel=0.1)
    assert "no-outline" in result.flags
    assert "not a tumour bed" in str(result)


def test_a_blank_slide_has_no_tissue(model, tmp_path):
    result = cellularity.map_slide(write_pyramid(tmp_path / "a.tif", lambda *_: None, 2, 2), model)
    assert (result.tumour_detected, result.bed_area_mm2) == (False, 0)
    assert "no-tissue" in result.flags


def test_what_is_not_h_and_e_is_flagged_with_its_share(model, tmp_path):
    rgb = draw_phantom(50, 5, patient=100).rgb
    Image.fromarray(np.hstack([rgb, rgb, rgb, rgb[..., [1, 0, 2]]])).save(tmp_path / "a.jpg")
    bed = outlined(shapely.box(0, 0, 2048, 512), tmp_path)
    result = cellularity.map_slide(tmp_path / "a.jpg", model, bed, mpp=0.5)
    assert (result.fields["flags"] != b"").tolist()[-1]
    assert result.flagged_percent == pytest.approx(25)


def test_a_stopped_slide_goes_on_from_its_checkpoints(model, tmp_path, monkeypatch):
    monkeypatch.setattr(mapping, "FIELDS_A_STEP", 5)
    path, kept = write_phantom_slide(tmp_path / "a.tif", PERCENT).path, tmp_path / "kept"
    with Slide(path) as slide:
        bed, advances = mapping.find_bed(slide, outlined(BED, tmp_path), ()), []
        whole = mapping.map_open_slide(slide, model, bed, id, Checkpoints(kept))
        damaged = next(kept.glob("*.npy"))
        damaged.write_bytes(damaged.read_bytes()[:-30])
        resumed = mapping.map_open_slide(slide, model, bed, advances.append, Checkpoints(kept))
    assert resumed.digest == whole.digest
    assert sum(advances) == len(whole.fields) > 15
    assert 0 < advances.count(1) <= 6


def test_a_polygon_gives_what_its_file_gives(model, tmp_path):
    slide = write_phantom_slide(tmp_path / "a.tif", [[10, 90]])
    bed = shapely.box(600, 0, 1000, 500)
    given = cellularity.map_slide(slide.path, model, bed=bed)
    read = cellularity.map_slide(slide.path, model, bed=outlined(bed, tmp_path))
    assert given.summary() == read.summary()
    assert (given.origin, given.bed_area_mm2) == ("outline", pytest.approx(0.05))


def test_scoring_in_bands_gives_each_field_its_own_score(model, tmp_path, monkeypatch):
    path, bed = write_phantom_slide(tmp_path / "a.tif", PERCENT).path, outlined(BED, tmp_path)
    in_rows = cellularity.map_slide(path, model, bed)
    monkeypatch.setattr(mapping, "_BAND_FIELDS", 2)
    monkeypatch.setattr(mapping, "FIELDS_A_STEP", 5)
    assert cellularity.map_slide(path, model, bed).digest == in_rows.digest
