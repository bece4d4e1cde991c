"""Tables of cases as people type them: every row is used or named, and every unit honoured."""

import openpyxl
import pandas as pd
import pytest

from senolab import InputError
from senolab.cellularity import rcb_for_cases

H = (
    "case,bed_length_mm,bed_width_mm,cellularity_percent,in_situ_percent,positive_nodes,"
    "largest_metastasis_mm"
)
BARE = "case,bed length,bed width,cellularity,in situ,positive nodes,largest metastasis"
ROW = "22,15,30,5,2,6"
INDEX = 1.4 * (0.95 * 0.3 * (22 * 15) ** 0.5) ** 0.17 + (4 * (1 - 0.75**2) * 6) ** 0.17


@pytest.fixture
def cases(tmp_path):
    def read(*lines, **options):
        (tmp_path / "cases.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return rcb_for_cases(tmp_path / "cases.csv", **options)

    return read


def assert_cases(results, *names):
    assert [result.case for result in results] == list(names)
    assert [r.rcb_index for r in results] == pytest.approx([INDEX] * len(names), abs=1e-3)


@pytest.mark.parametrize(
    "comments",
    [
        ('"', '"', "ok"),
        ("ok", '"see block', "ok"),
        ('"see block', "ok", 'cut at 2"'),
        ('"see block', 'the "large" one', "ok"),
        ("ok", "ok", '"see block'),
    ],
)
def test_a_stray_quote_never_swallows_a_row(cases, comments):
    with pytest.raises(InputError, match=r"row \d: a quotation mark"):
        cases(f"{H},comment", *(f"{n},{ROW},{text}" for n, text in enumerate(comments)))


@pytest.mark.parametrize(
    "comment",
    ['"blocks A1, A2, A3, A4,\nA5, A6, A7, A8, A9,\nand B1, B2, B3"', '2" wide', '"big" node'],
)
def test_quotes_that_lose_nothing_are_read(cases, comment):
    assert_cases(cases(f"{H},comment", f"a,{ROW},{comment}", f"b,{ROW},"), "a", "b")


@pytest.mark.parametrize("name", ["# 1", "* 1", "n = 2", "Totaro", "Summe", "```", "Note: 1"])
def test_no_id_makes_a_row_a_remark(cases, name):
    found = cases(f"{H},comment", f"{name},{ROW},", f"# 2,{ROW},seen", f"{name}x,{ROW}")
    assert_cases(found, name, "# 2", f"{name}x")


@pytest.mark.parametrize("last", ["* measured on the slide", f",{ROW}"])
def test_a_row_that_is_no_case_fails_by_its_number(cases, last):
    case, other = cases(H, f"a,{ROW}", last)
    assert_cases([case], "a")
    assert (other.rcb_class, other.note[:5]) == (None, "Row 3")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ((H, f"a,{ROW}", f"Mean (n=2),{ROW}"), "row 3: case .* names a summary"),
        ((BARE, ",cm,cm,%,%,,cm", "a,2.2,1.5,30,5,2,0.6"), "row 2: bed length 'cm' is a unit"),
        ((BARE, "a,2.2,1.5,30,5,2,0.6", "Sizes in cm"), "states no unit"),
        ((f"a,{ROW}", H, f"z,{ROW}"), "row 1 .* lies above the header"),
        ((H, f"a,{ROW}", H.replace("_mm", "_cm"), f"b,{ROW}"), "row 3 is a second header"),
    ],
)
def test_a_row_that_would_mislead_refuses_the_table(cases, lines, message):
    with pytest.raises(InputError, match=message):
        cases(*lines)


def test_cases_on_a_second_sheet_are_not_passed_over(tmp_path):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Leeds")):
        sheet.append(H.split(","))
        sheet.append([sheet.title, *ROW.split(",")])
    book.save(tmp_path / "cases.xlsx")
    with pytest.raises(InputError, match="several sheets: 'Sheet', 'Leeds'"):
        rcb_for_cases(tmp_path / "cases.xlsx")


@pytest.mark.parametrize(
    "lines",
    [
        (H.replace("_mm", " (cm)"), "a,2.2,1.5,30,5,2,0.6"),
        (H, "a,2.2 cm,15mm,30%,5 %,2,6000 µm"),
        (H.replace("_percent", "_fraction"), "a,22,15,0.3,0.05,2,6"),
        (
            H.replace("case", "record_id").replace("positive_nodes", "Positive nodes (n)"),
            f"a,{ROW}",
        ),
    ],
)
def test_a_unit_counts_wherever_it_is_stated(cases, lines):
    assert_cases(cases(*lines), "a")


def test_a_unit_in_a_cells_number_format_counts(tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    sheet.append(BARE.split(","))
    sheet.append(["a", 2.2, 1.5, 0.3, 5, 2, 0.6])
    formats = {"B": '0.0 "cm"', "C": r"0.0\ \c\m", "D": "0%", "E": '0"%"', "G": 'General" cm"'}
    for column, shown in formats.items():
        sheet[f"{column}2"].number_format = shown
    book.save(tmp_path / "cases.xlsx")
    assert_cases(rcb_for_cases(tmp_path / "cases.xlsx"), "a")


def test_centimetres_in_a_title_are_not_read_as_millimetres(cases):
    with pytest.raises(InputError, match=r"states no unit.*Sizes in cm"):
        cases("Sizes in cm", BARE, "a,2.2,1.5,30,5,2,0.6")


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ((H, "1,22,15,0.6,0.05,0,"), {"unit": "fraction"}, "--unit fraction disagree"),
        ((BARE, f"1,{ROW}"), {"unit": "fraction"}, "--unit fraction disagree"),
        ((H, f"1,{ROW}"), {"columns": {"case": "MRNN"}}, "no column 'MRNN'"),
        ((H, f"1,{ROW}"), {"columns": {"kase": "case"}}, "knows no kase"),
        ((H, f"1.23457E+11,{ROW}"), {}, "spreadsheet has rounded"),
    ],
)
def test_what_contradicts_the_file_is_refused(cases, lines, options, message):
    with pytest.raises(InputError, match=message):
        cases(*lines, **options)


def test_one_case_takes_no_options_of_a_table(senolab):
    run = senolab("rcb", "--bed-mm", 22, 15, "--cellularity", 0.6, "--unit", "fraction")
    assert (run.status, "for --cases" in run.err) == (2, True)


def test_a_frame_or_a_mapping_stands_for_a_file():
    columns = {
        name: [x, x] for name, x in zip(H.split(","), (7.0, 22, 15, 30, 5, 2, 6), strict=True)
    }
    for table in (columns, pd.DataFrame(columns), pd.DataFrame(columns).set_index("case")):
        assert_cases(rcb_for_cases(table), "7", "7")
    with pytest.raises(InputError, match="'case' has 1 values"):
        rcb_for_cases(columns | {"case": ["a"]})
    with pytest.raises(InputError, match="not as int"):
        rcb_for_cases(3)


@pytest.mark.parametrize(
    "ending", ["to confirm,,", "review outdated,,", "incomplete,,", "signed off,,out of focus"]
)
def test_a_class_that_senolab_withheld_is_not_made_from_its_table(cases, ending):
    withheld, outdated, completed = cases(
        f"{H},state,rcb_class,not_evaluable",
        f"a,,,0,,0,,{ending}",
        f"b,{ROW},review outdated,RCB-III,",
        f"c,{ROW},unreviewed,,",
    )
    assert (withheld.rcb_class, bool(withheld.note)) == (None, True)
    assert_cases([outdated, completed], "b", "c")
