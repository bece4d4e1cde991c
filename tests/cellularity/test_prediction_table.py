from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from senolab import InputError, cellularity
from senolab.cellularity import evaluate

TRUTH = "image,cellularity_percent,patient\nx/a.png,0,p\nx/b.png,50,q\ny/b.png,90,r\n"


def judged(folder, predictions, truth=TRUTH):
    (folder / "p.csv").write_text(predictions)
    (folder / "t.csv").write_text(truth or "")
    return evaluate(folder / "p.csv", truth and folder / "t.csv")


def pairs(result):
    return dict(zip(result.truth_percent, result.predicted_percent, strict=True))


def test_the_published_baseline_gives_its_known_answers(senolab, data):
    found = senolab(
        "patches", "evaluate", data / "breastpathq/val_nuclei_baseline.csv", "--json"
    ).json
    assert found["n"] == 185
    values = [found[name]["value"] for name in ("pk", "tau_b", "icc")]
    assert values == pytest.approx([0.796534, 0.573948, 0.703648], abs=1e-6)
    assert [found["icc"]["low"], found["icc"]["high"]] == pytest.approx([0.60, 0.78], abs=0.005)
    assert found["mae_percent"]["value"] == pytest.approx(15.49, abs=0.005)


def test_predictions_meet_their_labels_by_name_and_keep_their_values(tmp_path):
    rows = "image,cellularity_percent\nD:\\scans\\y\\b.png,103\nA.tif,-2\nx/b.png,40\n"
    assert pairs(judged(tmp_path, rows)) == {90: 103, 0: -2, 50: 40}


def test_a_submission_meets_the_challenges_labels(tmp_path):
    result = judged(tmp_path, "slide,rid,p\n9,2,0.02\n9,1,0.01\n", "slide,rid,y\n9,1,0\n9,2,0.05\n")
    assert pairs(result) == {0: 1, 5: 2}


def test_what_is_left_out_is_said(tmp_path):
    result = judged(tmp_path, "image,cellularity_percent\nx/a.png,1\nx/b.png,\nz.png,5\n")
    assert result.agreement.n == 1
    for part in (
        "without a label: z.png",
        "without a prediction: y/b.png",
        "blank prediction: x/b",
    ):
        assert part in str(result)


@pytest.mark.parametrize(
    ("rows", "truth", "message"),
    [
        ("image,cellularity_percent\nb.png,1\n", TRUTH, "cannot be matched"),
        ("image,cellularity_percent\nz.png,1\n", TRUTH, "No prediction"),
        ("image,cellularity_percent\na.png,1\na.png,2\n", TRUTH, "also in row 2"),
        ("cellularity_percent\n1\n2\n3\n", TRUTH, "no column 'image'"),
        ("image,cellularity_percent\na.png,1\n", None, "--truth"),
        ("slide,rid,p\n9,1,40\n", "slide,rid,y\n9,1,0\n", "'40' is no fraction"),
    ],
)
def test_a_doubtful_match_is_refused(tmp_path, rows, truth, message):
    with pytest.raises(InputError, match=message):
        judged(tmp_path, rows, truth)


@pytest.mark.parametrize(
    "truth",
    [
        "image,label,Tumour cellularity (%)\na,0,11\nb,2,51\nc,3,91\n",
        "image,cellularity,truth\na,10,11\nb,50,51\nc,90,91\n",
    ],
)
def test_the_truth_is_not_taken_from_a_column_of_grades_or_predictions(tmp_path, truth):
    result = judged(tmp_path, "image,cellularity_percent\na,10\nb,50\nc,90\n", truth)
    assert pairs(result) == {11: 10, 51: 50, 91: 90}


def test_a_named_header_must_be_in_one_of_the_tables():
    predictions = {"image": ["a", "b"], "cellularity_percent": [10, 50]}
    truth = {"image": ["b", "a"], "cellularity_percent": [55, 5], "MRN": ["p", "q"]}
    assert pairs(evaluate(predictions, truth, columns={"patient": "MRN"})) == {5: 10, 55: 50}
    with pytest.raises(InputError, match="no column 'MRNN'"):
        evaluate(predictions, truth, columns={"patient": "MRNN"})


def test_sequences_meet_by_position():
    result = evaluate(np.array([10.5, 50, 90]), (5, 55, 80), patients=["p", "p", "q"])
    assert pairs(result) == {5: 10.5, 55: 50, 80: 90}
    assert pairs(evaluate([0.1, 0.5], [0.2, 0.4], unit="fraction")) == {20: 10, 40: 50}
    with pytest.raises(InputError, match="2 values but 'truth' has 3"):
        evaluate([10, 50], [5, 55, 80])
    with pytest.raises(InputError, match="differ in their index"):
        evaluate(pd.Series([10, 50]), pd.Series([55, 5], index=[1, 0]))


def test_pixels_score_as_their_file_does(phantoms, phantom_model):
    path = next((phantoms.parent / "images").glob("*.png"))
    with Image.open(path) as image:
        array = np.asarray(image)
        given = [path, array, image, array.astype(np.uint16) * 257, array.transpose(2, 0, 1)]
        *same, channels_first = cellularity.predict(given, phantom_model, mpp=0.5)
    assert len({one.cellularity_percent for one in same}) == 1
    assert "channels first" in channels_first.error
    assert len(cellularity.predict(array, phantom_model, mpp=0.5)) == 1
    assert len(cellularity.predict(np.stack([array] * 2), phantom_model, mpp=0.5)) == 2
    with pytest.raises(InputError, match="Give paths, arrays or PIL images"):
        cellularity.predict([3], phantom_model)


def test_an_unreadable_file_that_is_given_twice_gets_no_score_either_time(tmp_path, monkeypatch):
    (broken := tmp_path / "broken.png").write_text("no image")
    model = cellularity.load_model(
        Path(__file__).parents[1] / "formats/cellularity-1/nuclei.safetensors"
    )
    score = type(model).score
    # With several threads, images are read ahead of their scores.
    monkeypatch.setattr(type(model), "score", lambda *given: list(score(*given)))
    found = cellularity.predict(
        [broken, broken, np.full((64, 64, 3), 255, np.uint8)], model, mpp=0.5
    )
    assert [one.cellularity_percent for one in found] == [None, None, 0]
