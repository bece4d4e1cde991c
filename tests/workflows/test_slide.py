import csv
import errno
import json
import os

import h5py
import numpy as np
import pytest
import shapely
from PIL import Image

from senolab import InputError
from senolab.cases.results.folder import SlideEntry
from senolab.cellularity import load_model
from senolab.phantoms.slides import write_phantom_slide
from senolab.runs.slide_outputs import fill_folder
from senolab.slides.outlines.bed import Bed
from senolab.slides.slide import Slide
from senolab.store.files import sole_use_of
from senolab.workflows import run_slide

BED = shapely.Polygon([(100, 80), (1500, 200), (1400, 1000), (200, 900)]) - shapely.box(
    600, 300, 700, 400
)
OFFSET_PX = (3000, 1700)
NAME = "é & 'b'"
JSON_KEYS = {"cellularity_percent", "low_percent", "high_percent", "tumour_detected"}
JSON_KEYS |= {"bed_area_mm2", "tiles", "mpp", "flags"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, phantom_model):
    folder = tmp_path_factory.mktemp("slide")
    percent = [[0, 30, 90], [np.nan, 10, 60]]
    slide = write_phantom_slide(folder / f"{NAME}.tif", percent, offset_px=OFFSET_PX)
    (folder / "bed.json").write_text(json.dumps(BED.__geo_interface__))
    run_slide(slide.path, folder / "out", phantom_model, folder / "bed.json", features=True)
    return folder


@pytest.fixture
def command(folder, phantom_model):
    return "slide", folder / f"{NAME}.tif", "--model", phantom_model, "--bed", folder / "bed.json"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name[0] != "."}


def strict_json(path):
    return json.loads(path.read_text("utf-8"), parse_constant=pytest.fail)


def test_the_command_prints_what_it_stores(senolab, command, folder, tmp_path):
    run, stored = (
        senolab(*command, "--out", tmp_path, "--json"),
        strict_json(folder / "out/result.json"),
    )
    assert run.status == 0
    assert run.json.keys() >= JSON_KEYS
    assert run.json.items() <= stored.items()
    assert (stored["slide"]["name"], stored["outline"]) == (f"{NAME}.tif", "bed.json")
    assert not (tmp_path / "features.h5").exists()


def test_the_tiles_add_up_to_the_result(folder):
    with (folder / "out/tiles.csv").open() as file:
        rows = list(csv.DictReader(file))
    percent, area = ([float(row[n]) for row in rows] for n in ("cellularity_percent", "area_mm2"))
    result = strict_json(folder / "out/result.json")
    assert np.average(percent, weights=area) == pytest.approx(
        result["cellularity_percent"], abs=1e-4
    )
    assert sum(area) == pytest.approx(BED.area * 0.0005**2)
    assert (rows[np.argmax(percent)]["x_px"], rows[np.argmax(percent)]["y_px"]) == ("1024", "0")


def test_qupath_gets_valid_tiles_in_its_own_coordinates(folder):
    tiles = strict_json(folder / "out/tiles.geojson")["features"]
    shapes = [shapely.geometry.shape(tile["geometry"]) for tile in tiles]
    assert all(shape.is_valid for shape in shapes)
    assert (shapely.union_all(shapes) ^ BED).area < 1e-4 * BED.area
    for tile in tiles:
        assert tile["properties"]["objectType"] == "tile"
        assert 0 <= tile["properties"]["measurements"]["cellularity_percent"] <= 100


def test_features_lie_at_openslides_coordinates(folder):
    with h5py.File(folder / "out/features.h5") as file:
        features, corners = file["features"][:], file["coords"][:]
    expected = [[x + OFFSET_PX[0], y + OFFSET_PX[1]] for y in (0, 512) for x in (0, 512, 1024)]
    assert corners.tolist() == expected
    assert len(np.unique(features, axis=0)) == 6
    assert np.isfinite(features).all()


def test_the_report_stands_alone(folder):
    from bs4 import BeautifulSoup

    page = BeautifulSoup((folder / "out/report.html").read_text("utf-8"), "html.parser")
    assert page.h1.text == f"{NAME}.tif"
    assert "Where the model places it" in page.text
    assert all(tag["src"].startswith("data:image/") for tag in page.select("[src]"))
    assert len(page.select("img")) > 6
    assert Image.open(folder / "out/heatmap.png").width > 900


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--mpp", "40"], "not a plausible"),
        (["--bed-class", "fat"], "no outline of the class"),
        (["--bed", "caf\udce9.xml"], "not valid Unicode"),
    ],
)
def test_bad_input_writes_nothing(senolab, command, tmp_path, options, message):
    run = senolab(*command, "--out", tmp_path / "out", *options)
    assert (run.status, run.out) == (2, "")
    assert message in run.err
    assert not (tmp_path / "out").exists()


def test_a_second_run_on_a_folder_is_refused(senolab, command, tmp_path):
    with sole_use_of(tmp_path):
        assert "Another senolab run" in senolab(*command, "--out", tmp_path).err


def test_a_folder_that_cannot_be_written_is_refused(senolab, command, folder):
    run = senolab(*command, "--out", folder / "bed.json/out")
    assert run.status == 2
    assert "Cannot write" in run.err


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_full_disk_or_ctrl_c_leaves_the_old_results(folder, phantom_model, monkeypatch, fault):
    before, syncs = contents(folder / "out"), iter([None, None])

    def fsync(_):
        if next(syncs, fault):
            raise fault

    monkeypatch.setattr(os, "fsync", fsync)
    model, expected = (
        load_model(phantom_model),
        InputError if isinstance(fault, OSError) else type(fault),
    )
    with Slide(folder / f"{NAME}.tif") as slide, pytest.raises(expected):
        fill_folder(
            folder / "out",
            SlideEntry(".", "", inputs_key="other"),
            slide,
            Bed(BED),
            model,
            False,
            id,
        )
    assert contents(folder / "out") == before


def test_a_refused_rerun_leaves_the_old_results(senolab, command, folder):
    before = contents(folder / "out")
    assert senolab(*command, "--out", folder / "out", "--mpp", "40").status == 2
    assert contents(folder / "out") == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "bed", "mpp", "area_px"),
    [
        ("cmu-1-small-region.svs", "cmu-1-collagen.geojson", None, 209_043),
        ("A9K0_3.svs", "A9K0_3.xml", None, 2_394),
        ("sm_image.dcm", None, None, None),
        ("tcga-cr-7395-01a-01-ts1.svs", None, 0.25, None),
        ("kidney-48-5.tif", None, 0.5, None),
    ],
)
def test_real_slides_give_results(data, phantom_model, tmp_path, name, bed, mpp, area_px):
    slide, bed = data / "slides" / name, bed and data / "slides" / bed
    result = run_slide(slide, tmp_path, phantom_model, bed, mpp=mpp)
    assert strict_json(tmp_path / "result.json")["tiles"] == len(result.fields)
    assert np.isfinite(result.fields["percent"]).all()
    if area_px:
        assert result.bed_area_mm2 == pytest.approx(
            area_px * (result.slide.mpp / 1000) ** 2, rel=1e-3
        )


def test_the_frame_moves_the_bed_and_outdates_the_map(senolab, command, folder, tmp_path):
    on_glass = shapely.affinity.translate(shapely.box(0, 0, 512, 512), *OFFSET_PX)
    (tmp_path / "glass.json").write_text(json.dumps(on_glass.__geo_interface__))
    options = "--bed", tmp_path / "glass.json", "--out", tmp_path / "out", "--bed-frame"
    assert senolab(*command[:4], *options, "glass").status == 0
    bed = shapely.from_geojson((tmp_path / "out/scored-area.geojson").read_text())
    assert bed.bounds == (0, 0, 512, 512)
    assert "off the slide" in senolab(*command[:4], *options, "scan").err
    assert "needs an outline" in senolab(*command[:4], *options[2:], "scan").err


def test_a_stored_map_of_a_misread_outline_is_scored_again(folder, tmp_path, phantom_model):
    model = load_model(phantom_model)
    with Slide(folder / f"{NAME}.tif") as slide:
        for width_px in (512, 1024):
            (tmp_path / "report.html").unlink(missing_ok=True)
            bed = Bed(shapely.box(0, 0, width_px, 512), "bed.xml")
            fill_folder(
                tmp_path,
                SlideEntry(".", "", inputs_key="key"),
                slide,
                bed,
                model,
                False,
                lambda _: None,
            )
    assert strict_json(tmp_path / "result.json")["tiles"] == 2
