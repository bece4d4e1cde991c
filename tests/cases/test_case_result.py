from dataclasses import replace

import numpy as np
import pytest
import shapely

from senolab.cases.findings.case_result import by_urgency
from senolab.cases.reviewed_case import ReviewedCase
from senolab.export.cases_table import case_row


def test_slides_are_pooled_by_area(scored, case_of):
    large = scored([[10, 10, 10]], name="large")
    half_a_field = scored([[80]], shapely.box(0, 0, 50, 100), name="small")
    result = case_of(large, half_a_field).result()
    assert result.outcome.bed.cellularity_percent == pytest.approx((3 * 10 + 0.5 * 80) / 3.5)
    assert result.bed_area_mm2 == pytest.approx(3.5 * 0.05**2)
    assert result.outcome.burden.rcb_index == pytest.approx(1.4 * (0.2 * 30) ** 0.17)
    assert result.state == "unreviewed"


def test_the_interval_does_not_vanish_with_the_number_of_fields(scored, case_of):
    beds = [case_of(scored(np.full((n, n), 40))).result().outcome.bed for n in (1, 10, 100)]
    widths = [bed.high_percent - bed.low_percent for bed in beds]
    assert widths[0] > widths[1] > widths[2] > 0.45 * widths[0]


def test_possible_classes_span_the_interval(scored, case_of):
    def possible(percent):
        return case_of(scored(np.full((9, 9), percent))).result().outcome.possible_classes

    assert possible(3) == ("RCB-I", "RCB-II")
    assert possible(40) == ("RCB-II",)


@pytest.mark.parametrize("false_alarms", [0, 10])
def test_noise_gives_neither_a_class_nor_a_complete_response(scored, case_of, false_alarms):
    percent = np.zeros((30, 30))
    percent[0, :false_alarms] = 3
    row = case_row(case_of(scored(percent)).result())
    assert (row["state"], row["rcb_class"], row["rcb_index"]) == ("to confirm", None, None)
    assert row["cellularity_percent"] is None
    assert row["possible_classes"] == "RCB-0;RCB-I"


def test_the_interval_allows_for_tumour_under_the_detection_limit(scored, case_of):
    slide = scored(np.zeros((30, 30)))
    slide.fields["raw_percent"] = 1.9
    outcome = case_of(slide).result().outcome
    assert outcome.bed == slide.estimate
    assert (outcome.bed.tumour_detected, outcome.bed.high_percent > 1.9) == (False, True)
    assert outcome.possible_classes == ("RCB-0", "RCB-I", "RCB-II")


def test_a_few_fields_well_above_the_limit_are_tumour(scored, case_of):
    percent = np.zeros((30, 30))
    percent[0, :10] = 15
    assert case_of(scored(percent)).result().state == "unreviewed"


def test_one_plain_focus_in_a_large_bed_is_tumour(scored, case_of):
    percent = np.zeros((100, 100))
    percent[5, 5] = 60
    outcome = case_of(scored(percent)).result().outcome
    assert str(outcome) == "cellularity 0.006%, RCB-I (0.478)"


def test_a_blank_finding_leaves_the_cellularity_and_no_class(scored, case_of):
    row = case_row(case_of(scored([[50]]), positive_nodes=None).result())
    assert (row["cellularity_percent"], row["rcb_class"]) == (50, None)
    assert "the number of positive nodes" in row["note"]


@pytest.mark.parametrize("name", ["result.json", "fields.npy", "scored-area.geojson"])
@pytest.mark.parametrize("damage", ["missing", "cut", "altered"])
def test_a_case_is_never_averaged_without_a_slide(scored, case_of, tmp_path, name, damage):
    case, path = case_of(scored([[50]]), scored([[5]], name="b")), tmp_path / "slides/1" / name
    content = path.read_bytes()
    altered = content[:-1] + b"\1" if name == "fields.npy" else content.replace(b"100", b"101")
    path.write_bytes(altered if damage == "altered" else content[:-20])
    if damage == "missing":
        path.unlink()
    row = case_row(ReviewedCase(case.run, case.case).result())
    assert (row["state"], row["cellularity_percent"]) == ("incomplete", None)
    assert "b.svs" in row["note"]


def test_a_copy_of_a_slide_is_not_counted_twice(scored, case_of):
    left, right = (scored([[50, 10]], shapely.box(x, 0, x + 100, 100)) for x in (0, 100))
    assert case_of(left, right).result().outcome.bed.cellularity_percent == 30
    assert "same scan" in case_of(left, scored([[50, 10]])).result().problems[0]


def test_the_flagged_share_is_by_area(scored, case_of):
    flags = [[b"pen;blurred", b"", b"pen"]]
    result = case_of(scored([[9, 9, 9]], shapely.box(0, 0, 250, 100), flags=flags)).result()
    assert result.flagged_percent == pytest.approx(60)
    assert result.flags == ("blurred", "pen")
    assert "marked with pen" in case_row(result)["note"]
    assert result.flags_text == "60.0% of the bed: out of focus, pen marks"
    unoutlined = replace(result, flags=("no-outline",), flagged_percent=0)
    assert unoutlined.flags_text == "no bed was outlined"


def test_cases_most_in_need_of_a_look_come_first(scored, case_of):
    slides = {
        "plain": scored(np.full((9, 9), 40)),
        "flagged": scored(np.full((9, 9), 40), flags=b"pen"),
        "near a cut-off": scored(np.full((9, 9), 3)),
        "empty": scored(np.zeros((9, 9))),
    }
    results = [case_of(slide, name=name).result() for name, slide in slides.items()]
    assert [result.case for result in by_urgency(results)] == list(slides)[::-1]


@pytest.mark.parametrize(
    ("length_mm", "width_mm", "fits"),
    [(1, 0.5, True), (0.5, 1, True), (0.9, 0.45, True), (0.1, 0.05, False), (5, 0.3, False)],
)
def test_a_bed_size_that_cannot_hold_its_outline_gives_no_class_until_she_enters_it(
    scored, case_of, length_mm, width_mm, fits
):
    outline = shapely.affinity.rotate(shapely.box(200, 700, 2200, 1700), 30)  # 1 × 0.5 mm
    cuts = [scored(np.full((24, 24), 40), outline, name=name) for name in "ab"]
    case = case_of(*cuts, bed_length_mm=length_mm, bed_width_mm=width_mm)
    result = case.result()
    assert ("a.svs (1 mm long, 0.5 mm wide, 0.5 mm²)" in case_row(result)["note"]) != fits
    assert bool(result.outcome.burden) == fits
    seen = {"author": "A", "revision": 0, "basis": case.basis}
    case.record({"kind": "findings", "values": {"bed_length_mm": length_mm}, **seen})
    assert case.result().outcome.burden


def test_pieces_that_lie_apart_on_the_glass_fit_a_small_bed(scored, case_of):
    pieces = shapely.box(0, 0, 200, 200) | shapely.box(2000, 2000, 2200, 2200)
    slide = scored(np.full((24, 24), 40), pieces)
    assert case_of(slide, bed_length_mm=0.2, bed_width_mm=0.1).result().bed_size_note == ""
