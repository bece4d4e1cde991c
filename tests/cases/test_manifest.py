from pathlib import Path

import openpyxl
import pytest

from senolab.cases.manifest.table import read_manifest
from senolab.errors import InputError, Notice


@pytest.fixture
def manifest(tmp_path):
    def read(*lines, encoding="utf-8", **options):
        (tmp_path / "manifest.csv").write_bytes("\r\n".join(lines).encode(encoding))
        return read_manifest(tmp_path / "manifest.csv", **options)

    return read


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_a_manifest_as_windows_saves_it(manifest, tmp_path, encoding):
    cases = manifest(
        "Étude 12;;;;",
        "Patient ID;Slide file;Outline;µm/px;Bed length (mm)",
        r"007;scans\é.svs;beds\é.xml;0,25;12,5",
        ";;;;",
        "8;b.svs;;;",
        "007;c.svs;;;",
        encoding=encoding,
    )
    assert [(case.name, len(case.slides)) for case in cases] == [("007", 2), ("8", 1)]
    slide = cases[0].slides[0]
    assert (Path(slide.path), Path(slide.bed)) == (
        tmp_path / "scans/é.svs",
        tmp_path / "beds/é.xml",
    )
    assert (slide.mpp, cases[0].findings, cases[1].findings) == (0.25, {"bed_length_mm": 12.5}, {})


def test_what_is_wrong_in_a_row_stays_with_its_case(manifest):
    cases = manifest(
        "case,slide,mpp,positive_nodes",
        *("a,1.svs,20x,0", "b,,,0", "c,2.svs,,1", "c,3.svs,,2", "d,4.svs,,-1"),
        *("e,5.svs,,0", "e,5.svs,,0", "f,6.svs,,0"),
    )
    problems = [" ".join([*(s.problem for s in c.slides), *c.problems.values()]) for c in cases]
    expected = ["'20x' is not a number", "names no slide", "as 1, 2", "is -1", "listed twice"]
    assert all(part in problem for part, problem in zip(expected, problems, strict=False))
    assert problems[-1] == ""


def test_every_slide_gets_a_safe_folder_of_its_own(manifest):
    rows = ["../..,x/1.svs", "../..,y/1.svs", "A,1.svs", "a,1.svs", "乳腺,片.svs", "CON,1.svs"]
    folders = [slide.folder for case in manifest("case,slide", *rows) for slide in case.slides]
    assert len({folder.lower() for folder in folders}) == len(rows)
    assert all(Path(folder).parent == Path("slides") and "." not in folder for folder in folders)


def test_likely_slips_are_noted(manifest):
    with pytest.warns(Notice, match="'T-1' and 't1' are taken as two cases"):
        manifest("case,slide", "T-1,a.svs", "t1,b.svs")
    with pytest.warns(Notice, match="not used: 'Umriss'"):
        manifest("case,slide,Umriss", "1,a.svs,a.xml")
    assert (
        manifest("case,slide,Umriss", "1,a.svs,a.xml", columns={"bed": "umriss"})[0].slides[0].bed
    )


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["case,scan", "1,a.svs"], "no column 'slide'"),
        (["case,slide", "1,a.svs", ",b.svs"], "row 3: case is blank"),
        (["case,slide", *["1,a.svs"] * 100_001], "over 100,000 slides"),
    ],
)
def test_refusals(manifest, lines, message):
    with pytest.raises(InputError, match=message):
        manifest(*lines)


def test_a_rows_frame_comes_before_the_option(manifest):
    rows = "1,a.svs,a.xml,Scan", "2,b.svs,b.xml,", "3,c.svs,,", "4,d.svs,d.xml,stage"
    cases = manifest("case,slide,bed,bed_frame", *rows, bed_frame="glass")
    assert [case.slides[0].bed_frame for case in cases[:3]] == ["scan", "glass", None]
    assert "no bed frame 'stage'" in cases[3].slides[0].problem


def test_a_quote_left_open_does_not_cost_the_last_slide(manifest):
    with pytest.raises(InputError, match="row 2: a quotation mark"):
        manifest("case,slide,comment", '1,a.svs,"see block', "1,b.svs,")


def test_a_named_header_must_be_there(manifest):
    with pytest.raises(InputError, match="no column 'Umris'"):
        manifest("case,slide,bed", "1,a.svs,a.xml", columns={"bed": "Umris"})


def test_an_id_in_two_unicode_forms_is_one_case(manifest):
    (case,) = manifest("case,slide", "Ren\u00e9,a.svs", "Rene\u0301,b.svs")
    assert len(case.slides) == 2


def test_merged_cells_and_headers_with_units(tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    sheet.append(["record_id", "slide", "MPP (µm/px)", "Positive nodes (n)"])
    for row in (["A", "a.svs", 0.25, 2], [None, "b.svs", 0.5], ["B", "c.svs", "250 nm", 0]):
        sheet.append(row)
    sheet.merge_cells("A2:A3")
    book.save(tmp_path / "manifest.xlsx")
    cases = read_manifest(tmp_path / "manifest.xlsx")
    assert [(c.name, [s.mpp for s in c.slides], c.findings) for c in cases] == [
        ("A", [0.25, 0.5], {"positive_nodes": 2}),
        ("B", [0.25], {"positive_nodes": 0}),
    ]


def test_a_mappings_paths_start_from_the_working_folder():
    (case,) = read_manifest({"case": [7], "slide": [Path("scans/a.svs")]})
    assert (case.name, case.slides[0].path) == ("7", str(Path.cwd() / "scans/a.svs"))


def test_nodes_are_read_as_the_review_form_takes_them(manifest):
    rows = "a,1.svs,2/12,", "b,2.svs,0 of 3,3", "c,3.svs,1,9", "d,4.svs,5/2,", "e,5.svs,1/4,5"
    *sound, more, twice = manifest("case,slide,Positive nodes,Nodes examined", *rows)
    counts = [(case.findings["positive_nodes"], case.nodes_examined) for case in sound]
    assert counts == [(2, 12), (0, 3), (1, 9)]
    assert "Row 5: 5 nodes are positive, but only 2" in more.problems["positive_nodes"]
    assert "Row 6 has two counts" in twice.problems["nodes_examined"]


@pytest.mark.parametrize(
    "row",
    [
        *(f"p1,{name}.svs,,ER+" for name in ("P1_LN", "LN_P1", "nodes/P1_B", "P1_TAD", "P1_A1_v2")),
        *(f"p1,b.svs,{kind},ER+" for kind in ("lymph node", "Ki67", "baseline")),
    ],
)
def test_a_blank_role_is_not_the_bed_against_the_rest_of_the_row(manifest, row):
    (case,) = manifest("case,slide,kind,subtype", "p1,P1_A1.svs,HE,ER+", row, "p1,x7.svs,,ER+")
    assert [slide.role for slide in case.slides] == ["bed", "unassigned", "bed"]


def test_a_role_is_the_bed_only_where_nothing_says_otherwise(manifest):
    rows = "P1,a.svs,", "P1,P1_LN.svs,", "P1,b.svs,TAD", "P1,c.svs,Baseline", "P1,P1_pre.svs,bed"
    (case,) = manifest("case,slide,role", *rows)
    roles = ["bed", "unassigned", "unassigned", "baseline", "bed"]
    assert [slide.role for slide in case.slides] == roles
