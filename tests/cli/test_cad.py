import csv
from pathlib import Path

import pytest

from senolab import cad
from senolab.phantoms.mammograms import write_mammograms
from senolab.tables.writer import write_table

VOTERS = Path(__file__).parents[1] / "formats/candidates-1/vote.safetensors"


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(("train", "test"), 5):
        candidates = cad.generate_candidates(24, cancers=10, rows=260, features=3, seed=seed)
        candidates.save(f"{name}.csv", features=True)
        candidates.image_list.save(f"{name}-images.csv")


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_train_score_and_froc(senolab):
    trained = senolab("cad", "train", "train.csv", "--out", "m", "--json")
    assert trained.json["features"] == ["f1", "f2", "f3"]
    assert "3 features: f1, f2, f3" in trained.err
    assert senolab("cad", "score", "test.csv", "--model", "m", "--out", "s.csv").status == 0
    given, scored = rows_of("test.csv"), rows_of("s.csv")
    assert list(scored[0]) == [*list(given[0])[:-3], "score"]
    assert [row["x"] for row in scored] == [row["x"] for row in given]
    command = "cad froc s.csv --image-list test-images.csv --at .50,1 --against s.csv --json"
    result = senolab(*command.split()).json
    assert (result["positives"], result["images"], result["p_value"]) == (10, 96, 1)
    assert list(result["sensitivity"]) == [".50", "1"]
    assert result["area"]["low"] < result["area"]["value"] <= result["area"]["high"]


def test_cv_writes_scores_that_froc_judges_alike(senolab):
    listed = ["--image-list", "train-images.csv", "--level", "lesion", "--json"]
    command = "cad cv train.csv --method default,genetic --folds 2 --test test.csv --out s.csv"
    result = senolab(*command.split(), *listed).json
    assert list(result["methods"]) == list(result["test"]) == ["default", "genetic"]
    assert senolab("cad", "froc", "s.csv", *listed).json == result["methods"]["default"]
    other = senolab("cad", "froc", "s.csv", "--column", "score=score_genetic", *listed).json
    assert other["area"] == result["methods"]["genetic"]["area"]


def test_triage_writes_a_decision_for_each_patient(senolab):
    result = senolab(
        "cad", "triage", "test.csv", "--model", VOTERS, "--out", "t.csv", "--json"
    ).json
    decisions = [row["decision"] for row in rows_of("t.csv")]
    assert (len(decisions), decisions.count("clear")) == (result["patients"], result["cleared"])
    assert result["validated"]["sensitivity"]["low"] < 1
    assert result["observed"]["cleared"] == result["cleared"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train missing.csv --out out", "does not exist"),
        ("train train.csv --out train.csv", "would be overwritten"),
        ("train train.csv --out train.csv/out", "Cannot write"),
        ("train . --out out", "has no Info.txt"),
        ("cv train.csv --folds 11 --out out", "fewer than the 11 folds"),
        ("cv train.csv --test-image-list test-images.csv", "Give both"),
        ("score test.csv --model train.csv --out out", "not a senolab model"),
        ("froc test.csv --report out", "no column 'score'"),
        ("froc test.csv --column sore=f1", "--column knows no sore"),
    ],
)
def test_a_refusal_is_one_message_and_writes_nothing(senolab, tmp_path, command, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    run = senolab("cad", *command.split(), "--json")
    assert (run.status, run.out, run.err.count("Error: ")) == (2, "", 1)
    assert message in run.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--against", "a.csv", "--against=b.csv"), "--against is given more than once"),
        (("--column", "patient=MRNN"), "no column 'MRNN'"),
        (("--ignore", "f9"), "no column 'f9' to ignore"),
    ],
)
def test_an_option_that_would_be_dropped_is_refused(senolab, options, message):
    run = senolab("cad", "cv", "train.csv", *options)
    assert (run.status, message in run.err) == (2, True)


def test_the_detectors_score_is_said_to_be_unused_and_is_kept(senolab):
    lines = Path("train.csv").read_text().splitlines()
    rows = [f"{line},{number or 'score'}\n" for number, line in enumerate(lines)]
    Path("own.csv").write_text("".join(rows))
    assert "score is not used" in senolab("cad", "train", "own.csv", "--out", "m").err
    senolab("cad", "score", "own.csv", "--model", "m", "--out", "s.csv")
    assert [row["input_score"] for row in rows_of("s.csv")[:2]] == ["1", "2"]


def test_without_lesion_counts_the_sensitivity_is_called_an_upper_bound(senolab, data):
    marks, images = (rows_of(data / f"inbreast/{name}.csv") for name in ("marks", "images"))
    sure = [row.values() for row in marks if float(row["score"]) > 0.9]
    write_table("sure.csv", list(marks[0]), sure)
    write_table("bare.csv", ["patient", "image"], [(r["patient"], r["image"]) for r in images])
    command = ("cad", "froc", "sure.csv", "--level", "lesion", "--at", "0.25", "--json")
    command += ("--resamples", "100", "--image-list")
    bare, full = senolab(*command, "bare.csv"), senolab(*command, data / "inbreast/images.csv")
    assert ("upper bound" in bare.err, "missed" in bare.err) == (True, False)
    assert "upper bound" not in full.err
    assert full.json["sensitivity"]["0.25"]["value"] == pytest.approx(27 / 91)


def test_from_coco_and_images_to_a_report_with_pictures(senolab):
    write_mammograms(Path("in"), 2)
    command = "cad match in/detections.json --truth in/truth.json --image-list in/images.csv"
    assert "overwritten" in senolab(*command.split(), "--out", "in").err
    matched = senolab(*command.split(), "--out", "m", "--json").json
    assert (matched["marks"], matched["lesions"], matched["missed"]) == (32, 2, [])
    Path("in/images/P0_R.png").write_bytes(b"damaged")
    command = "cad features m/marks.csv --images in/images --pixel-mm 0.5 --out f.csv --json"
    described = senolab(*command.split())
    assert (described.status, described.json["failed"]) == (3, 8)
    assert [row["score"] for row in rows_of("f.csv")] == [
        r["score"] for r in rows_of("m/marks.csv")
    ]
    assert list(cad.read_candidates("f.csv").feature_names) == described.json["features"]
    command = (
        "cad froc f.csv m/marks.csv --image-list m/images.csv --images in/images --resamples 9"
    )
    assert senolab(*command.split(), "--report", "r.html").out.endswith("\nWrote r.html\n")
    page = Path("r.html").read_text("utf-8")
    assert all(text in page for text in ("Missed lesions", "image/jpeg", "P0_R.png is truncated"))
    command = "cad cv f.csv --images in/images --truth in/truth.json --report cv.html"
    assert "Give the lesions.csv that `cad match` wrote" in senolab(*command.split()).err
