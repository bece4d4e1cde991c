import numpy as np
import openpyxl
import pandas as pd
import pytest

from senolab import InputError, Notice, cad

PLAIN = "patient,label,x,size,contrast|007,1,3,1.5,|007,0,4,2.25,7|8,0,5,-3,8"


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "Patient ID;LABEL;X;size;contrast|007;1;3;1,5;NA|007;0;4;2,25;7|8;0;5;-3;8",
        "Detector run||PatientID\tClass\tx_px\tsize\tcontrast|007\tTRUE\t3\t1.5\t||"
        "007\tFALSE\t4\t2.25\t7|8\tfalse\t5\t−3\t8",
        ",patient,label,x,size,contrast|0,007,+1,3,1.5,nan|1,007,-1,4,2.25,7|2,8,-1.0,5,-3,8",
    ],
)
def test_one_table_saved_in_several_ways(table, text):
    candidates = cad.read_candidates(table(text))
    assert candidates.patient.tolist() == ["007", "007", "8"]
    assert candidates.label.tolist() == [True, False, False]
    assert candidates.feature_names == ("size", "contrast")
    np.testing.assert_equal(candidates.features, [[1.5, np.nan], [2.25, 7], [-3, 8]])


def test_a_side_view_or_id_typed_in_two_ways_is_one_or_is_noticed(table):
    path = table("patient,side,view|\u00e9,Left,cc.|e\u0301,L,CC|07,r,M-L-O|7,RIGHT,mlo")
    with pytest.warns(Notice, match="'07' and '7' count as two patients"):
        columns = cad.read_candidates(path).columns
    assert [len(set(columns[name])) for name in ("patient", "side", "view")] == [3, 2, 2]
    with pytest.raises(InputError, match="'P7' and 'p7' differ only in capitals"):
        cad.read_candidates(table("patient,score|P7,1|p7,2"))


def test_a_workbook_reads_like_text(tmp_path, known):
    known.save(tmp_path / "table.xlsx", features=True)
    assert openpyxl.load_workbook(tmp_path / "table.xlsx").active.max_row == len(known) + 1
    again = cad.read_candidates(tmp_path / "table.xlsx")
    np.testing.assert_equal(again.columns, known.columns)
    np.testing.assert_equal(again.features, known.features)


def test_ids_text_scores_and_ignored_columns_are_no_features(table):
    path = table("MRN,study_id,site,score,age,solidity|1,5,Oslo,0.2,61,3|2,6,Bergen,0.1,70,4")
    with pytest.warns(Notice, match="not 'study_id', 'site'"):
        candidates = cad.read_candidates(path, columns={"patient": "MRN"}, ignore=["Age"])
    assert candidates.feature_names == ("solidity",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN + "|8,0,5,big,8", "row 5: size 'big' is not a number.*--ignore"),
        (PLAIN + "|8,0,5,(2),8" * 5, "row 5: size '.2.' is not a number"),
        (PLAIN + "|8,0,5,inf,8", "row 5: size 'inf' is infinite"),
        (PLAIN + "|8,0,5,1e200,8", "row 5: size '1e200' is past the limit"),
        (PLAIN + "|8,2,5,1,8", "row 5: label '2' is not a label"),
        (PLAIN + "|8,,5,1,8", "row 5: label is blank"),
        (PLAIN + "|8,-1,5,1,8", "may mean 'unknown'"),
        (PLAIN + "|,0,5,1,8", "row 5: patient is blank"),
        (PLAIN + f"|{'p' * 301},0,5,1,8", "past the limit of 300 characters"),
        (PLAIN.replace("contrast", "size"), "two columns 'size'"),
        (PLAIN.replace("patient", "who"), "no column 'patient'"),
        (PLAIN.replace("label", "kind"), "has no labels"),
    ],
)
def test_a_bad_table_is_refused_by_name(table, text, message):
    with pytest.raises(InputError, match=message):
        cad.find_leaks(cad.read_candidates(table(text)))


def test_scores_are_saved_in_order_beside_the_users_own_columns(table, tmp_path):
    candidates = cad.read_candidates(table("Patient ID,note,f1,score|009,=1+1,2,0|003,ok,4,0"))
    candidates.with_scores([0.5, np.inf]).save(tmp_path / "out.csv")
    assert (
        tmp_path / "out.csv"
    ).read_text() == "Patient ID,note,input_score,score\n009,'=1+1,0,0.5\n003,ok,0,inf\n"


INFO = "+1\t11\t21\t100\t14280\t1\t0\t1732\t2380\t2356\t2556|-1 0 0 101 4000001 0 1 5 6 7 8"
FEATURES = " 1.5e-001  -2.0e+000| 3.0e+000  4.0e+000"


def test_the_contests_training_and_test_folders_load(table, tmp_path):
    table(FEATURES, "Features.txt")
    table(INFO, "Info.txt")
    training = cad.read_candidates(tmp_path)
    assert {name: column[0] for name, column in training.columns.items()} == {
        **{"label": True, "lesion": "21", "image": "100", "patient": "14280"},
        **{"side": "L", "view": "CC", "x": 1732, "y": 2380, "nipple_x": 2356, "nipple_y": 2556},
    }
    assert training.features.tolist() == [[0.15, -2], [3, 4]]
    table("100 14280 1 0 1 2 3 4|101 4000001 0 1 5 6 7 8", "Info.txt")
    test = cad.read_candidates(tmp_path)
    assert test.patient.tolist() == ["14280", "4000001"]
    assert "label" not in test.columns


@pytest.mark.parametrize(
    ("info", "features", "message"),
    [
        (INFO, "1 2", "has 2 rows but .* has 1"),
        (INFO, "1 2|3", "row 2 has 1 values"),
        (INFO, "1 2|3 x", "row 2: 'x' is not a number"),
        (INFO, " ", "no table of numbers"),
        ("1 2|3 4", FEATURES, "has 2 columns"),
        (INFO.replace("+1", "7"), FEATURES, "row 1 has a label other"),
    ],
)
def test_a_damaged_contest_folder_is_refused(table, tmp_path, info, features, message):
    table(features, "Features.txt")
    table(info, "Info.txt")
    with pytest.raises(InputError, match=message):
        cad.read_candidates(tmp_path)


def test_a_frame_with_scores_in_percent():
    frame = pd.DataFrame({"patient": [1, 2], "label": [True, False], "score": ["90%", "5%"]})
    scored = cad.read_scored(frame)
    assert (scored.score.tolist(), scored.label.tolist()) == ([0.9, 0.05], [True, False])


def test_patients_that_a_spreadsheet_merged_are_refused(table):
    with pytest.raises(InputError, match=r"row 2.*rounded"):
        cad.read_scored(table("patient,label,score|1.23457E+11,1,3|1.23457E+11,0,2"))
