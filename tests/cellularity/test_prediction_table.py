import pytest

from senolab import InputError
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
        ("slide,rid,p\n9,1,40\n", "slide,rid,y\n9,1,0\n", "reads as 4000%"),
    ],
)
def test_a_doubtful_match_is_refused(tmp_path, rows, truth, message):
    with pytest.raises(InputError, match=message):
        judged(tmp_path, rows, truth)
