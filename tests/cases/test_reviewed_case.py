import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import shapely

from senolab.cases.findings import assessment
from senolab.cases.log.requests import Conflict
from senolab.cases.log.review_log import ReviewLog
from senolab.cases.results.folder import Identity
from senolab.cases.reviewed_case import ReviewedCase
from senolab.errors import InputError
from senolab.export.cases_table import case_row
from senolab.maps.fields import unscored_fields
from senolab.maps.pooling import BedEstimate
from senolab.models.loading import load_model
from senolab.report.case_report import case_report
from senolab.slides.geometry.tiling import tile
from senolab.workflows import cohort_gaps


def record(case, kind, **detail):
    seen = {"revision": case.result().revision, "basis": case.basis}
    case.record({"kind": kind, "author": "Dr Ødegård", "slide": 0, **seen, **detail})
    return case.result()


def corners(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


def reopened(case):
    return ReviewedCase(case.run, case.case)


@pytest.mark.parametrize("seed", range(12))
def test_any_corrections_equal_painting_them_pixel_by_pixel(scored, case_of, seed):
    rng = np.random.default_rng(seed)
    grid = rng.uniform(5, 95, (5, 6))
    case = case_of(scored(grid, shapely.box(30, 20, 570, 480)))
    pictures = [np.full((500, 600), np.nan)]
    pictures[0][20:480, 30:570] = grid.repeat(100, 0).repeat(100, 1)[20:480, 30:570]
    in_bed = ~np.isnan(pictures[0])
    for _ in range(8):
        left, top = rng.integers(0, 400, 2).tolist()
        right, bottom = (rng.integers(40, 250, 2) + np.array([left, top])).tolist()
        kind, percent = rng.choice(["set", "set", "exclude", "undo"]), rng.uniform(0, 100)
        if kind == "undo" and case.standing:
            result = record(case, "undo", change=case.standing[-1].id)
            pictures.pop()
        else:
            kind, points = str(kind).replace("undo", "set"), corners(left, top, right, bottom)
            result = record(case, kind, points=points, percent=percent)
            pictures.append(pictures[-1].copy())
            pictures[-1][top:bottom, left:right] = percent if kind == "set" else np.nan
        expected = pictures[-1][in_bed]
        assert result.outcome.bed.cellularity_percent == pytest.approx(np.nanmean(expected))
        assert result.bed_area_mm2 == pytest.approx(np.isfinite(expected).sum() * 0.0005**2)
    assert reopened(case).result().outcome == result.outcome
    assert result.model_outcome.bed.cellularity_percent == pytest.approx(np.nanmean(pictures[0]))


def test_the_rest_of_a_cut_field_keeps_only_the_tumour_that_lies_there(scored, case_of):
    slide = scored([[40]])
    slide.fields["map_percent"][0, :, :8], slide.fields["map_mean"] = 80, 40
    result = record(case_of(slide), "exclude", points=corners(0, 0, 50, 100))
    assert result.outcome.bed.cellularity_percent == 0


def test_a_bed_is_incomplete_until_the_fields_that_it_took_in_are_scored(scored, case_of):
    case = case_of(scored([[10, 30, 50]], shapely.box(0, 0, 200, 100)))
    smaller = record(case, "bed", mode="remove", points=corners(0, 0, 100, 100))
    assert smaller.outcome.bed.cellularity_percent == 30
    larger = record(case, "bed", mode="add", points=corners(200, 0, 300, 100))
    assert (larger.state, larger.outcome.bed) == ("incomplete", None)
    with pytest.raises(InputError, match="cannot be signed off"):
        record(case, "sign-off")


def test_only_a_pathologist_declares_a_complete_response(scored, case_of):
    case = case_of(scored(np.zeros((3, 3))))
    with pytest.raises(InputError, match="Confirm that there is none"):
        record(case, "sign-off")
    row = case_row(record(case, "sign-off", no_tumour=True))
    assert (row["state"], row["rcb_class"], row["signed_by"]) == (
        "signed off",
        "RCB-0",
        "Dr Ødegård",
    )


def test_a_clear_bed_with_positive_nodes_is_no_complete_response(scored, case_of):
    case = case_of(scored(np.zeros((3, 3))))
    record(case, "findings", values={"positive_nodes": 1, "largest_metastasis_mm": 1})
    assert record(case, "sign-off", no_tumour=True).outcome.rcb_text == "RCB-I (1.000)"


def test_a_trace_that_the_pathologist_finds_counts(scored, case_of):
    result = record(case_of(scored(np.zeros((10, 10)))), "set", field=[2, 3], percent=1)
    assert (result.state, result.outcome.burden.rcb_class) == ("unreviewed", "RCB-I")


def test_a_signed_case_changes_only_after_it_is_reopened(scored, case_of):
    case = case_of(scored([[50, 50]]))
    signed = record(case, "sign-off")
    with pytest.raises(InputError, match="Reopen"):
        record(case, "set", field=[0, 0], percent=0)
    record(case, "undo", change=signed.sign_off.id)
    assert record(case, "set", field=[0, 0], percent=0).state == "unreviewed"
    assert [change.kind for change in reopened(case).changes] == ["sign-off", "undo", "set"]


def test_new_results_outdate_a_review_and_keep_it(scored, case_of):
    case = case_of(scored([[50, 50]]))
    record(case, "set", field=[0, 0], percent=0)
    record(case, "sign-off")
    rescored = case_of(scored([[70, 70]])).result()
    assert (rescored.state, rescored.sign_off) == ("review outdated", None)
    assert rescored.outcome.bed.cellularity_percent == 35
    assert case_of(scored([[50, 50]]), bed_width_mm=3).result().state == "review outdated"
    assert case_of(scored([[50, 50]]), scored([[9]], name="b")).result().state == "review outdated"
    assert case_of(scored([[50, 50]])).result().state == "signed off"


def test_corrections_stay_with_their_scan(scored, case_of):
    first, second = scored([[50, 50]], name="first"), scored([[10]], name="second")
    record(case_of(first, second), "set", field=[0, 0], percent=0)
    assert case_of(second, first).result().outcome.bed.cellularity_percent == pytest.approx(20)
    rescanned = case_of(scored([[50, 50]], name="again"), second).result()
    assert rescanned.outcome == rescanned.model_outcome


def test_two_programs_never_overwrite_each_other(scored, case_of):
    one = case_of(scored([[50, 50]]))
    other = reopened(one)
    record(one, "set", field=[0, 0], percent=10)
    with pytest.raises(Conflict):
        record(other, "set", field=[0, 0], percent=90)
    other.catch_up()
    assert other.result().outcome.bed.cellularity_percent == 30


@pytest.mark.parametrize(
    ("kind", "detail", "message"),
    [
        ("set", {"field": [0, 0], "percent": 101}, "Cellularity is 101, outside 0 to 100"),
        ("set", {"field": [0, 0], "percent": float("nan")}, "outside 0 to 100"),
        ("set", {"field": [0, 0], "percent": "5"}, "Expected `float`"),
        ("set", {"field": [7, 0], "percent": 5}, "outside the bed"),
        ("set", {"field": [0, 0], "percent": 5, "slide": 1}, "no such slide"),
        ("set", {"field": [0, 0], "percent": 5, "author": " "}, "Enter your name"),
        ("exclude", {"points": [[0, 0], [5, 5], [9, 9]]}, "no area"),
        ("exclude", {"points": [[0, 0], [5], None]}, "Expected `array` of length 2"),
        ("bed", {"mode": "add", "points": corners(900, 0, 990, 90)}, "off the slide"),
        ("findings", {"values": {"positive_nodes": 1.5}}, "whole number"),
        ("findings", {"values": {"cellularity_percent": 1}}, "these findings"),
        ("undo", {"change": 3}, "undone already"),
        ("delete", {}, "not a change"),
    ],
)
def test_a_refused_change_leaves_no_trace(scored, case_of, kind, detail, message):
    case = case_of(scored([[50, 50]]))
    with pytest.raises(InputError, match=message):
        record(case, kind, **detail)
    assert reopened(case).changes == case.changes == []


def test_a_damaged_log_is_named_and_left_as_it_is(scored, case_of, tmp_path):
    case = case_of(scored([[50]]))
    (tmp_path / "reviews.sqlite").write_text("not a database" * 100)
    with pytest.raises(InputError, match=r"reviews\.sqlite, which holds the reviews"):
        reopened(case)
    assert (tmp_path / "reviews.sqlite").read_text() == "not a database" * 100


def test_a_sign_off_keeps_its_numbers_when_the_arithmetic_changes(scored, case_of, monkeypatch):
    case = case_of(scored([[50, 30]]))
    signed = record(case, "sign-off")
    monkeypatch.setattr(assessment, "estimate_bed", lambda *_: BedEstimate(1, 0, 2, False))
    later = reopened(case).result()
    assert later.model_outcome != signed.model_outcome
    assert (later.state, later.outcome) == ("signed off", signed.outcome)


@pytest.mark.parametrize("is_format_1", [False, True])
def test_a_corrected_field_stays_on_its_pixels_when_the_grid_changes(scored, case_of, is_format_1):
    coarse = scored([[50, 50]])
    record(case_of(coarse), "set", field=[1, 0], percent=0)
    fields = unscored_fields(tile(coarse.bed, 50))
    fields["percent"] = fields["raw_percent"] = 50
    case = case_of(replace(coarse, field_px=50, fields=fields))
    if is_format_1:
        with closing(sqlite3.connect(case.run.folder / "reviews.sqlite")) as database, database:
            database.execute("UPDATE changes SET detail = json_remove(detail, '$.field_px')")
        case.case.slides[0].identity = Identity("a", old_field_px=100)
    assert reopened(case).corrected()[0].regions[0].area.bounds == (100, 0, 200, 100)
    assert reopened(case).result().outcome.bed.cellularity_percent == pytest.approx(25)


def test_a_region_counts_wherever_the_bed_comes_to_lie_and_adding_lifts_an_exclusion(
    scored, case_of
):
    case = case_of(scored([[10, 30, 50]]))
    record(case, "bed", mode="remove", points=corners(200, 0, 300, 100))
    record(case, "set", points=corners(100, 0, 300, 100), percent=90)
    record(case, "exclude", field=[0, 0])
    wider = record(case, "bed", mode="add", points=corners(200, 0, 300, 100))
    assert wider.outcome.bed.cellularity_percent == pytest.approx(90)
    again = record(case, "bed", mode="add", points=corners(0, 0, 200, 100))
    assert again.outcome.bed.cellularity_percent == pytest.approx((10 + 90 + 90) / 3)


def test_a_correction_that_a_new_outline_leaves_out_is_marked(scored, case_of):
    record(case_of(scored([[50, 50]])), "set", field=[1, 0], percent=0)
    (entry,) = case_of(scored([[50, 50]], shapely.box(0, 0, 100, 100))).result().history
    assert entry.remark.startswith("outside the bed")


def test_a_manifest_that_changes_under_a_typed_finding_asks_for_a_choice(scored, case_of):
    case = case_of(scored([[50]]), largest_metastasis_mm=5)
    record(case, "findings", values={"positive_nodes": 1})
    record(case, "sign-off")
    case = case_of(scored([[50]]), positive_nodes=9, largest_metastasis_mm=6)
    notes = " ".join(case.result().notes)
    assert "the manifest now gives 9, but 1 was entered" in notes
    assert "Largest metastasis: signed as 5 mm, now 6 mm" in notes
    with pytest.raises(InputError, match="Choose between"):
        record(case, "sign-off")
    edited = record(case, "findings", values={"positive_nodes": 1})
    assert (edited.state, edited.history[1].remark) == ("review outdated", "superseded")
    assert record(case, "sign-off").state == "signed off"


def test_a_sign_off_never_comes_back_by_itself(scored, case_of):
    record(case_of(scored([[50]])), "sign-off")
    second = record(case_of(scored([[50]]), bed_width_mm=3), "sign-off").sign_off
    assert record(case_of(scored([[50]])), "undo", change=second.id).sign_off is None
    with pytest.raises(InputError, match="nothing to redo"):
        record(case_of(scored([[50]])), "redo", change=second.id)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"positive_nodes": 2}, "No RCB without largest metastasis"),
        ({"positive_nodes": 2, "largest_metastasis_mm": 0}, "largest metastasis is 0"),
        ({"largest_metastasis_mm": 4}, "no node is positive"),
        ({"positive_nodes": 3, "nodes_examined": 2, "largest_metastasis_mm": 4}, "were examined"),
    ],
)
def test_blank_or_contradictory_findings_sign_only_as_not_evaluable(
    scored, case_of, values, message
):
    case = case_of(scored([[50]]))
    record(case, "findings", values=values)
    with pytest.raises(InputError, match=message):
        record(case, "sign-off")
    row = case_row(record(case, "sign-off", not_evaluable="Fragmented"))
    assert (row["state"], row["cellularity_percent"], row["rcb_class"]) == (
        "signed off",
        None,
        None,
    )
    assert "Not evaluable: Fragmented" in row["note"]


def test_faint_tumour_can_be_confirmed_as_present(scored, case_of):
    percent = np.zeros((10, 10))
    percent[0, 0] = 3
    case = case_of(scored(percent))
    assert case.result().state == "to confirm"
    burden = record(case, "sign-off", tumour_present=True).outcome.burden
    assert burden.rcb_index == pytest.approx(1.4 * (0.0003 * 30) ** 0.17)


def test_her_own_cellularity_stands_for_a_slide_or_the_case(scored, case_of):
    case = case_of(scored([[50, 50, 50]]), scored([[10]], name="b"))
    assert record(case, "overall", percent=30).outcome.bed.cellularity_percent == pytest.approx(25)
    assert record(case, "overall", percent=5, slide=None).outcome.bed.cellularity_percent == 5
    record(case, "overall", percent=None, slide=None)
    assert record(case, "overall", percent=None).outcome == case.result().model_outcome


def test_a_change_to_another_case_at_the_same_moment_is_no_conflict(scored, case_of, monkeypatch):
    one, other = (case_of(scored([[50, 50]]), name=name) for name in ("one", "other"))
    monkeypatch.setattr(ReviewLog, "next_id", lambda _: 1)  # both asked before either wrote
    record(one, "set", field=[0, 0], percent=10)
    record(other, "set", field=[0, 0], percent=90)
    assert record(other, "undo", change=2).outcome.bed.cellularity_percent == 50
    assert reopened(one).result().outcome.bed.cellularity_percent == 30


def test_a_rerun_does_not_ask_for_findings_that_were_typed(scored, case_of, monkeypatch):
    case, said = case_of(scored([[50]])), []
    del case.case.findings["positive_nodes"]
    monkeypatch.setattr(cohort_gaps, "notify", said.append)
    cohort_gaps.warn_of_gaps([case.case], case.run.folder)
    record(case, "findings", values={"positive_nodes": 0})
    cohort_gaps.warn_of_gaps([case.case], case.run.folder)
    assert sum("No RCB without" in text for text in said) == 1


def test_the_report_names_a_shipped_model_and_no_other_of_its_recipe(scored, case_of):
    own = scored([[50]])
    shipped = replace(own.model, fingerprint=load_model("starter-fast").fingerprint)
    for model, words in ((shipped, "“starter-fast”, as shipped"), (own.model, "recipe fast, ")):
        case = case_of(replace(own, model=model))
        assert f"Model: {words}" in case_report(case, case.result())
