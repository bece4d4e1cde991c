"""What a results folder keeps from run to run, and what it lets out."""

import csv
import io
import json
import shutil
import zipfile

import pytest

from senolab import InputError, workflows
from senolab.cases.results.folder import read_run
from senolab.cases.reviewed_case import ReviewedCase
from senolab.models.method import Runtime
from senolab.phantoms.slides import write_phantom_slide
from senolab.review.service import ReviewService

FINDINGS = {
    "case": ["P1"],
    "bed_length_mm": [12],
    "bed_width_mm": [8],
    "in situ %": [0],
    "positive_nodes": ["2/12"],
    "largest_metastasis_mm": [6],
    "patient_name": ["Ada Quill"],
    "arm": ["placebo"],
}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory, phantom_model):
    folder = tmp_path_factory.mktemp("later")
    write_phantom_slide(folder / "first/P1_A1.tif", [[60, 60]], variants=1)
    workflows.run_cohort(folder / "first", folder / "out", phantom_model, findings=FINDINGS)
    return folder


@pytest.fixture
def out(first_run, tmp_path):
    return shutil.copytree(first_run / "out", tmp_path / "out")


def rows(out):
    with (out / "cases.csv").open(encoding="utf-8") as file:
        return {row["case"]: row | {"review_order": ""} for row in csv.DictReader(file)}


def do(out, kind, **asked):
    run = read_run(out)
    case = ReviewedCase(run, run.cases[0])
    seen = {"author": "A", "revision": case.result().revision, "basis": case.basis}
    case.record({"kind": kind, **seen, **asked})
    return case.result()


def test_a_run_keeps_what_it_does_not_mention(first_run, out, tmp_path):
    before = rows(out)["P1"]
    assert (before["positive_nodes"], before["nodes_examined"]) == ("2", "12")
    workflows.run_cohort(first_run / "first", out)
    assert rows(out) == {"P1": before}

    (second := tmp_path / "second").mkdir()
    (second / "P2_A1.svs").touch()
    workflows.run_cohort(second, out)
    assert (list(rows(out)), rows(out)["P1"]["rcb_index"]) == (["P1", "P2"], before["rcb_index"])
    later = {"case": ["P1"], "bed_width_mm": [9], "arm": [""]}
    workflows.run_cohort(second, out, findings=later, forget=["patient_name", "bed_length_mm"])
    now = rows(out)["P1"]
    assert (now["bed_width_mm"], now["arm"], now["nodes_examined"]) == ("9.0", "placebo", "12")
    assert now["bed_length_mm_source"] == "proposed"
    assert "Quill" not in (out / "run.json").read_text() + (out / "cases.csv").read_text()
    workflows.run_cohort(second, out, drop_missing=True)
    assert list(rows(out)) == ["P2"]


def test_ids_that_differ_only_in_capitals_are_refused(first_run, out, tmp_path):
    with pytest.raises(InputError, match="'P1' and 'p1' differ only in capitals"):
        workflows.run_cohort({"case": ["p1"], "slide": ["a.svs"]}, out)
    with pytest.raises(InputError, match="'Q1' and 'q1' differ only in capitals"):
        workflows.run_cohort({"case": ["Q1", "q1"], "slide": ["a.svs", "b.svs"]}, tmp_path / "new")
    twice = {"case": ["P1", "p1"], "positive_nodes": [1, 2]}
    with pytest.raises(InputError, match="p1 has two different rows"):
        workflows.make_manifest(first_run / "first", findings=twice)


def test_a_column_of_the_findings_never_describes_a_slide(first_run):
    findings = {"case": ["P1"], "Block": ["7"], "resolution": ["3"], "role": ["control"]}
    findings |= {"# pos LN": ["2"], "Size of largest met (mm)": ["4"]}
    (row,) = workflows.make_manifest(first_run / "first", findings=findings).rows
    assert (row["block"], row["role"], "resolution" in row) == ("A1", "bed", False)
    assert (row["findings_Block"], row["findings_role"]) == ("7", "control")
    assert (row["positive_nodes"], row["largest_metastasis_mm"]) == (2, 4)


def test_proposals_cannot_return_as_findings(first_run, out):
    with pytest.raises(InputError, match="table of senolab's results"):
        workflows.run_cohort(first_run / "first", out, findings=out / "cases.csv")


def test_a_damaged_list_of_cases_is_replaced_only_when_she_asks(first_run, out):
    (out / "run.json").write_text("{")
    with pytest.raises(InputError, match="--drop-missing"):
        workflows.run_cohort(first_run / "first", out)
    assert workflows.run_cohort(first_run / "first", out, drop_missing=True).slides_reused == 1


def test_a_rescan_and_a_core_wait_for_a_role_and_never_add_to_the_bed(out, tmp_path):
    (before,) = workflows.read_results(out).cases
    for seed, name in enumerate(("P1_A1", "P1_CNB"), 1):
        write_phantom_slide(tmp_path / f"later/{name}.tif", [[90]], seed=seed, variants=1)
    (case,) = workflows.run_cohort(tmp_path / "later", out, add=True).cases
    assert (case.state, rows(out)["P1"]["rcb_class"]) == ("incomplete", "")
    assert "Unassigned: P1_A1.tif, P1_CNB.tif" in rows(out)["P1"]["note"]
    do(out, "role", slide=1, role="other")
    with pytest.raises(InputError, match="Unassigned: P1_CNB"):
        do(out, "sign-off")
    now = do(out, "role", slide=2, role="baseline")
    assert (now.bed_area_mm2, now.outcome) == (before.bed_area_mm2, before.outcome)
    do(out, "role", slide=0, role="other")
    rescan = do(out, "role", slide=1, role="bed")
    assert rescan.outcome.bed.cellularity_percent > before.outcome.bed.cellularity_percent + 10
    do(out, "overall", percent=40)
    assert do(out, "sign-off").state == "signed off"


@pytest.mark.parametrize(
    ("name", "more", "role"),
    [
        ("scan_0042", {}, "unassigned"),
        ("S24 A1", {}, "unassigned"),
        ("p1-B1", {}, "bed"),
        ("scan_0042", {"block": ["B1"]}, "bed"),
    ],
)
def test_an_added_slide_joins_the_bed_only_if_its_block_is_known_to_be_new(out, name, more, role):
    workflows.run_cohort({"case": ["P1"], "slide": [f"{name}.svs"], **more}, out, add=True)
    assert [slide.role for slide in read_run(out).slides] == ["bed", role]


def test_the_folder_remembers_what_her_words_mean(out, tmp_path):
    (later := tmp_path / "later").mkdir()
    (later / "P1_TAD.svs").touch()
    for roles, role in (({"TAD": "node"}, "node"), (None, "node"), ({"tad": "bed"}, "bed")):
        workflows.run_cohort(later, out, roles=roles)
        assert [slide.role for slide in read_run(out).slides] == [role]


def text_of(content):
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return content.decode()
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        return "".join(book.read(name).decode() for name in book.namelist())


def what_leaves(out, exports):
    """The text of each export, and of all that a reader's page can get."""
    left = {}
    for name in ("xlsx", "redcap", "qupath", "synoptic", "methods"):
        files = workflows.export_results(out, exports / name, format=name).files
        left[name] = "".join(text_of(path.read_bytes()) for path in files)
    service, case = ReviewService(out, None, Runtime()), read_run(out).cases[0]
    for name in ("cases.csv", "index.html", case.report, f"{case.slides[0].folder}/report.html"):
        left[name] = text_of(service.result_file(name))
    page = json.dumps([service.worklist(), *map(service.case, read_run(out).by_id)])
    return left | {"workbook": text_of(service.workbook()), "page": page}


def test_only_carried_columns_and_no_paths_leave_the_folder(first_run, out, tmp_path, senolab):
    missing = {"case": ["P2"], "slide": [str(tmp_path / "Quill/P2_A.svs")]}
    workflows.run_cohort(missing, out)
    assert rows(out)["P1"]["patient_name"] == "Ada Quill"
    left = " ".join(what_leaves(out, tmp_path / "before").values())
    assert "P2_A.svs" in left
    assert [word for word in ("Quill", "placebo", first_run.name) if word in left] == []

    export = "export", out, "--format", "xlsx", "--out", tmp_path / "a.xlsx"
    assert "'arm'" in senolab(*export, "--carry", "group").err
    assert senolab(*export, "--carry", "Arm").status == 0
    workflows.run_cohort(missing, out)
    left = what_leaves(out, tmp_path / "after")
    assert all("placebo" in left[name] for name in ("xlsx", "redcap", "cases.csv", "workbook"))
    assert "Quill" not in " ".join(left.values())


def test_a_count_of_nodes_is_written_one_way(first_run, out):
    do(out, "findings", values={"positive_nodes": 0, "largest_metastasis_mm": 0})
    do(out, "overall", percent=40)
    do(out, "sign-off")
    workflows.run_cohort(first_run / "first", out)
    assert rows(out)["P1"]["positive_nodes"] == "0"
