import csv
import errno
import json
import re
import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import shapely

from senolab import InputError, workflows
from senolab.cases.findings import assessment
from senolab.cases.results.folder import read_run, safe_name
from senolab.cases.reviewed_case import ReviewedCase
from senolab.workflows import export

FORMATS = Path(__file__).parents[1] / "formats"
BED_PX, FIELD_PX = 2815 * 1791 - 256**2, 256**2
CELLULARITY = (60 * 16 + 10) * FIELD_PX / BED_PX
"""Of 007: 18 fields of tumour, of which one is set to 10% and one is excluded."""


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def features_of(path):
    def refuse(constant):
        raise ValueError(constant)

    by_kind = {}
    for feature in json.loads(path.read_bytes(), parse_constant=refuse)["features"]:
        about, shape = feature["properties"], shapely.geometry.shape(feature["geometry"])
        assert shape.is_valid
        kind = about["classification"]["name"] if "classification" in about else about["objectType"]
        by_kind.setdefault(kind, []).append((shape, about["measurements"]))
    return by_kind


def test_python_reads_the_reviewed_results_and_writes_nothing(trial):
    before = sorted(trial.rglob("*"))
    results = workflows.read_results(trial)
    assert [(case.case, case.state, case.rcb_status) for case in results.cases] == [
        ("007", "signed off", "confirmed"),
        ("clear", "signed off", "confirmed"),
        ("=1+1", "unreviewed", "proposed"),
        ("Zoë", "to confirm", None),
    ]
    assert [case.rcb_class for case in results.cases] == ["RCB-II", "RCB-0", "RCB-I", None]
    assert pd.DataFrame(results.rows())["cellularity_percent"][0] == pytest.approx(
        CELLULARITY, 1e-5
    )
    assert len(workflows.read_results(trial, signed_only=True).cases) == 2
    assert sorted(trial.rglob("*")) == before


def test_a_signed_case_exports_what_was_signed(trial, tmp_path, monkeypatch):
    workflows.export_results(trial, tmp_path / "a.txt", format="synoptic", signed_only=True)
    estimate = assessment.estimate_bed

    def halved(parts, *others):
        return estimate(type(parts)(**vars(parts) | {"percent": parts.percent / 2}), *others)

    monkeypatch.setattr(assessment, "estimate_bed", halved)
    workflows.export_results(trial, tmp_path / "b.txt", format="synoptic", signed_only=True)
    assert (tmp_path / "a.txt").read_bytes() == (tmp_path / "b.txt").read_bytes()


def test_the_workbook_keeps_text_as_text_and_every_change(trial, tmp_path, senolab):
    done = senolab("export", trial, "--format", "xlsx", "--out", tmp_path / "a.xlsx", "--json")
    assert (done.status, done.json["cases"], done.json["signed"]) == (0, 4, 2)
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert not any(cell.data_type == "f" for sheet in book for row in sheet for cell in row)
    assert book["Cases"]["A2"].number_format == "@"
    cases, readings, audit = pd.read_excel(tmp_path / "a.xlsx", None, dtype=object).values()
    assert list(cases["case"]) == ["007", "clear", "=1+1", "Zoë"]
    assert list(cases["rcb_status"][:3]) == ["confirmed", "confirmed", "proposed"]
    assert cases["cellularity_percent"][0] == pytest.approx(CELLULARITY, 1e-5)
    assert cases["manifest_State"][0] == "0012"
    assert list(readings["signed_by"]) == ["=Åsa^Berg\\", "Ann"]
    assert list(audit["kind"]) == ["set", "undo", "set", "exclude", "sign-off", "sign-off"]
    assert list(audit["undone"]) == ["yes", *["no"] * 5]


def test_every_redcap_value_is_one_that_its_dictionary_allows(trial, tmp_path, senolab):
    done = senolab("export", trial, "--format", "redcap", "--out", tmp_path / "out")
    assert "get another record_id" in done.err
    records = rows_of(tmp_path / "out/redcap.csv")
    fields = [list(row.values()) for row in rows_of(tmp_path / "out/redcap-dictionary.csv")]
    assert list(records[0]) == [
        "record_id",
        *(field[0] for field in fields),
        "senolab_rcb_complete",
    ]
    patterns = {
        "number": r"\d+(\.\d+)?",
        "integer": r"\d+",
        "datetime_seconds_ymd": r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d",
        "": "(?s).*",
    }
    for name, _, _, kind, label, choices, _, validation, _, highest, *rest in fields:
        assert re.fullmatch("[a-z](_?[a-z0-9])*", name) and len(name) <= 26
        assert label and "<" not in label and len(rest) == 8
        codes = dict(choice.split(", ") for choice in choices.split(" | ") if choice)
        for value in filter(None, (record[name] for record in records)):
            assert re.fullmatch(patterns[validation], value)
            assert not highest or float(value) <= float(highest)
            assert value in {"radio": codes, "yesno": ("0", "1")}.get(kind, [value])
            assert value[0] not in "=@"
    assert records[0]["record_id"] == "007"
    assert all(re.fullmatch(r"[A-Za-z0-9_-]+", record["record_id"]) for record in records)
    names = ("seno_rcb_class", "seno_rcb_status", "senolab_rcb_complete")
    assert [[record[name] for name in names] for record in records] == [
        ["2", "1", "2"],
        ["0", "1", "2"],
        ["1", "0", "1"],
        ["", "", "0"],
    ]


def test_qupath_gets_the_map_as_it_was_corrected(trial, tmp_path):
    bed, node, clear, proposed, _ = workflows.export_results(trial, tmp_path, format="qupath").files
    found = features_of(bed)
    ((outline, measured),) = found["Tumour bed"]
    assert outline.area == BED_PX
    assert measured["cellularity_percent"] == pytest.approx(CELLULARITY)
    assert sum(shape.area for shape, _ in found["tile"]) == BED_PX
    total = sum(shape.area * tile["cellularity_percent"] for shape, tile in found["tile"])
    assert total / BED_PX == pytest.approx(CELLULARITY)
    corrected, excluded = shapely.box(512, 512, 768, 768), shapely.box(1024, 768, 1280, 1024)
    assert found["Corrected"][0][0].equals(corrected)
    assert found["Excluded"][0][0].equals(excluded)
    classes = {
        "Invasive": shapely.box(512, 512, 2048, 1280) - corrected - excluded,
        "Benign": shapely.box(2304, 1536, 2816, 1792),
    }
    for name, drawn in classes.items():
        ((traced, _),) = found[name]
        assert (drawn ^ traced).area <= 6 * 16**2 / 8  # an eighth of a cell at each corner

    ((line, deposit),) = features_of(node)["Deposit"]
    assert deposit["diameter_mm"] == pytest.approx(1, abs=0.08)
    assert line.centroid.distance(shapely.Point(1500, 1200)) < 50
    found = features_of(clear)
    assert "Invasive" not in found
    assert not any(tile["cellularity_percent"] for _, tile in found["tile"])
    assert "case_rcb_index" in measured
    assert "proposed_case_rcb_index" in features_of(proposed)["Tumour bed"][0][1]


def test_a_synoptic_block_says_proposed_until_it_is_signed(trial, tmp_path):
    (path,) = workflows.export_results(trial, tmp_path, format="synoptic").files
    signed, clear, proposed, empty = (
        dict(line.split(": ", 1) for line in block.splitlines())
        for block in path.read_text("utf-8").split("\n\n")
    )
    name = "Residual Cancer Burden class"
    assert (signed[name], clear[name]) == (
        "RCB-II (moderate residual disease)",
        "RCB-0 (pathological complete response)",
    )
    assert signed["Cancer cellularity of the bed"].startswith(f"{CELLULARITY:.1f}%")
    assert signed["Status"].startswith("signed off by =Åsa^Berg\\ on 20")
    assert proposed[name].startswith("proposed RCB-I ")
    index = 1.4 * (0.6 * (1.536 * 0.768) ** 0.5) ** 0.17
    assert proposed["Residual Cancer Burden index"] == f"proposed {index:.3f}"
    assert (empty["Case"], empty[name]) == ("Zoë", "not determined")


def test_the_methods_count_this_very_run(trial, tmp_path):
    def methods(signed_only):
        done = workflows.export_results(trial, tmp_path, format="methods", signed_only=signed_only)
        return done.files[0].read_text("utf-8")

    text = methods(False)
    for fact in (
        "in 4 cases, on 4 slides of the tumour bed and 1 slide of lymph nodes",
        "as an outline on 2 slides and proposed by the software on 1 slide.",
        "proposed no bed, on 1 slide",
        "1 RCB-0, 1 RCB-I, 1 RCB-II and 0 RCB-III; 1 case had no class",
        "2 reviewers signed off 2 cases",
        "corrected in 1 of the 2 readings",
        "2 cases were not signed off",
    ):
        assert fact in text
    assert "Pei Z" not in text
    text = methods(True)
    assert "left out 2 further cases" in text
    assert "proposed" not in text


def test_the_methods_count_slides_in_the_roles_that_review_gave_them(trial_copy, review, tmp_path):
    review(trial_copy, "=1+1", kind="role", slide=0, role="node")
    review(trial_copy, "Zoë", kind="role", slide=0, role="other")
    (path,) = workflows.export_results(trial_copy, tmp_path, format="methods").files
    text = path.read_text("utf-8")
    assert "on 2 slides of the tumour bed and 2 slides of lymph nodes" in text
    assert "set aside 1 further slide" in text


@pytest.mark.parametrize("results", ["results-1", "trial-1/results"])
def test_a_folder_signed_with_the_release_exports(results, tmp_path, senolab):
    folder = shutil.copytree(FORMATS / results, tmp_path / "results")
    for name in ("xlsx", "redcap", "qupath", "synoptic", "methods"):
        done = senolab("export", folder, "--format", name, "--out", tmp_path, "--signed-only")
        assert done.status == 0, done.err
    released, now = pd.read_csv(folder / "cases.csv"), pd.read_excel(tmp_path / "results.xlsx")
    for name in ("cellularity_percent", "rcb_index", "rcb_class", "signed_by", "signed_at"):
        assert list(now[name]) == list(released[name])
    assert senolab("agree", folder, "--json").json["n"] == 2
    methods = (tmp_path / "methods.txt").read_text("utf-8")
    assert ("“starter-fast”" in methods and "Pei Z" in methods) == results.startswith("trial")
    refused = senolab("export", folder, "--format", "dicom", "--out", tmp_path / "dicom")
    assert (refused.status, (tmp_path / "dicom").exists()) == (2, False)


def test_a_failed_export_leaves_the_last_one_as_it_was(trial, tmp_path, monkeypatch):
    (tmp_path / "0-0.geojson").write_text("earlier")
    write = export.write_qupath

    def fill_the_disk(path, found):
        write(path, found)
        if found.result.case == "clear":
            raise OSError(errno.ENOSPC, "")

    monkeypatch.setattr(export, "write_qupath", fill_the_disk)
    with pytest.raises(InputError, match="disk is full"):
        workflows.export_results(trial, tmp_path, format="qupath")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_damaged_slide_costs_no_other_and_its_old_file_is_pointed_out(trial_copy, senolab):
    command = "export", trial_copy, "--format", "qupath", "--out", trial_copy / "out", "--json"
    senolab(*command)
    (trial_copy / "slides/1-0/fields.npy").write_bytes(b"cut")
    done = senolab(*command)
    assert (done.status, len(done.json["files"]), done.json["signed"]) == (3, 4, 1)
    assert done.json["problems"][0].startswith("clear: ")
    assert "1-0.geojson from an earlier export" in done.err


def test_refusals_name_the_remedy_and_spare_other_files(trial_copy, senolab, review):
    def refusal(kind, name, *more):
        done = senolab("export", trial_copy, "--format", kind, "--out", trial_copy / name, *more)
        assert done.status == 2
        return done.err

    (trial_copy / "cases.csv").write_text("case,review_order\n")
    assert "Choose from: xlsx" in refusal("pdf", "a.pdf")
    assert "--overwrite" in refusal("redcap", "cases.csv")
    assert "with .txt" in refusal("methods", "run.json")
    assert "Give a folder" in refusal("qupath", "a.geojson")
    review(trial_copy, "007", kind="undo", change=5)
    review(trial_copy, "clear", kind="undo", change=6)
    assert "no signed-off case" in refusal("xlsx", "a.xlsx", "--signed-only")
    assert "no signed-off case" in senolab("agree", trial_copy).err
    assert not list(trial_copy.glob("a.*"))


def test_the_model_is_not_credited_with_what_the_reader_typed(trial_copy, senolab, review):
    review(trial_copy, "=1+1", kind="findings", values={"bed_length_mm": 1.5, "bed_width_mm": 1.5})
    run = read_run(trial_copy)
    measured = ReviewedCase(run, run.by_id[safe_name("=1+1")]).result().outcome.bed
    review(trial_copy, "=1+1", kind="overall", percent=measured.cellularity_percent)
    review(trial_copy, "=1+1", kind="sign-off")
    assert senolab("agree", trial_copy, "--json").json["unsigned"] == ["Zoë"]
    review(trial_copy, "Zoë", kind="sign-off", no_tumour=True)
    found = senolab("agree", trial_copy, "--json").json
    assert (found["n"], found["class_agreement"]["value"]) == (4, 0.5)
    assert [(one["case"], one["classes"], one["explained_by"]) for one in found["discordant"]] == [
        ("clear", ["RCB-0", "RCB-II"], "cellularity_percent"),
        ("=1+1", ["RCB-II", "RCB-I"], "bed_width_mm"),
    ]
    assert found["values"]["bed_length_mm"]["n"] == 1
