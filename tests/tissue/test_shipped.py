"""The shipped model on real tissue, nearly all of it held out. A worse model fails here."""

import runpy
from pathlib import Path

import pytest
import shapely

from senolab import cellularity, tissue

pytestmark = pytest.mark.slow
BUILD = runpy.run_path(str(Path(__file__).parents[2] / "scripts/build_tissue.py"))
CHECKS = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/tissue_checks.py"))


@pytest.fixture(scope="module")
def held_out(data, tmp_path_factory):
    BUILD["write_tables"](data, work := tmp_path_factory.mktemp("tables"))
    images = tissue.read_tissue([work / "first.csv", work / "second.csv"], work / "classes.csv")
    return tissue.evaluate(images, unseen=True).sources


@pytest.mark.parametrize(
    ("source", "least_auc", "most_false_percent", "least_kept_percent"),
    [("bach", 0.92, 10, 97), ("atlas", 0.72, 6, 85), ("pcam", 0.88, 5, 97)],
)
def test_it_tells_carcinoma_from_the_rest(
    held_out, source, least_auc, most_false_percent, least_kept_percent
):
    metrics = held_out[source].metrics
    assert metrics["carcinoma_auc"].value > least_auc
    assert metrics["false_cellularity_percent"].value < most_false_percent
    assert metrics["kept_percent"].value > least_kept_percent


def test_it_agrees_with_masks_and_tells_in_situ_from_invasive(held_out):
    assert held_out["m2c"].masks.icc.value > 0.92
    assert held_out["bcss"].masks.pk.value > 0.85
    assert held_out["bach"].metrics["in_situ_auc"].value > 0.8
    assert held_out["breakhis"].metrics["kept_percent"].value > 82


def test_a_lobular_carcinoma_gets_its_bed(data):
    found = cellularity.map_slide(data / "slides/breast-lobular.tif", bed="auto")
    assert found.bed.contains(shapely.Point(5300, 2300))
    assert found.proposal.size.length_mm == pytest.approx(2, rel=0.2)
    assert found.proposal.size.width_mm == pytest.approx(0.8, rel=0.25)
    assert found.cellularity_percent > 12
    assert found.benign_percent < 1


def test_a_metastasis_is_found_and_tumour_free_tissue_is_clear(data):
    slides = data / "slides"
    positive = cellularity.map_slide(slides / "node-positive.tif", role="node")
    assert positive.tumour_detected
    assert positive.places[0].diameter_mm > 3
    assert not cellularity.map_slide(slides / "node-negative.tif", role="node").tumour_detected
    collagen = cellularity.map_slide(
        slides / "cmu-1-small-region.svs", bed=slides / "cmu-1-collagen.geojson"
    )
    assert not collagen.tumour_detected


@pytest.mark.parametrize("name", CHECKS["SLIDES"])
def test_triage_loses_no_tumour(data, name):
    model = cellularity.load_model("tissue")
    quick, whole = (
        cellularity.map_slide(data / "slides" / name, one).fields["percent"]
        for one in (model, CHECKS["without_triage"](model))
    )
    assert quick.tolist() == whole.tolist()
