import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from senolab import InputError, workflows

CLASSES = ["RCB-0", "RCB-I", "RCB-II", "RCB-III"]
INPUTS = {
    "bed_length_mm": 20,
    "bed_width_mm": 10,
    "cellularity_percent": 10,
    "in_situ_percent": 0,
    "positive_nodes": 0,
    "largest_metastasis_mm": None,
}


def index_of(table):
    breast = table.cellularity_percent / 100 * np.sqrt(table.bed_length_mm * table.bed_width_mm)
    nodes = 4 * (1 - 0.75**table.positive_nodes) * table.largest_metastasis_mm
    return 1.4 * breast**0.17 + nodes**0.17


def test_the_metrics_are_those_of_scikit_learn_and_pingouin(tmp_path, senolab):
    import pingouin

    rng, n = np.random.default_rng(0), 60
    first = pd.DataFrame({"case": [f"{number:03}" for number in range(n)]} | INPUTS)
    first["cellularity_percent"] = rng.choice([0, 0, 1, 4, 20, 70], n)
    first["positive_nodes"] = rng.choice([0, 0, 0, 4], n)
    first["largest_metastasis_mm"] = 2 * first.positive_nodes
    noisy = first.cellularity_percent * rng.uniform(0.2, 1.4, n) + (rng.random(n) < 0.2)
    second = first.assign(cellularity_percent=noisy.round(1))
    first.to_csv(tmp_path / "a.csv", index=False)
    second.sample(frac=1, random_state=0).to_excel(tmp_path / "b.xlsx", index=False)
    found = senolab("agree", tmp_path / "a.csv", tmp_path / "b.xlsx", "--json").json

    indices = index_of(first), index_of(second)
    one, other = (np.digitize(index, [0, 1.36, 3.28], right=True) for index in indices)
    assert found["counts"] == confusion_matrix(one, other).tolist()
    assert len(found["discordant"]) == (one != other).sum() > 3
    for name, expected in {
        "class_agreement": np.mean(one == other),
        "pcr_agreement": np.mean((one == 0) == (other == 0)),
        "kappa": cohen_kappa_score(one, other),
        "weighted_kappa": cohen_kappa_score(one, other, weights="quadratic"),
        "pcr_kappa": cohen_kappa_score(one == 0, other == 0),
    }.items():
        assert found[name]["value"] == pytest.approx(expected)
        assert found[name]["low"] < expected < found[name]["high"]
    percents = first.cellularity_percent, second.cellularity_percent
    for name, pair in (("rcb_index_icc", indices), ("cellularity_icc", percents)):
        long = pd.DataFrame(dict(enumerate(pair))).reset_index().melt("index")
        expected = pingouin.intraclass_corr(long, "index", "variable", "value").iloc[1]
        assert found[name]["value"] == pytest.approx(expected["ICC"])
        assert [found[name]["low"], found[name]["high"]] == pytest.approx(
            expected.iloc[-1], abs=0.006
        )
    limits, differences = found["values"]["rcb_index"], indices[1] - indices[0]
    interval = stats.ttest_1samp(differences, 0).confidence_interval()
    assert (limits["bias"]["low"], limits["bias"]["high"]) == pytest.approx(interval)
    upper = differences.mean() + 1.96 * differences.std()
    assert limits["upper_limit"]["value"] == pytest.approx(upper)


def test_a_class_that_no_one_gave_keeps_its_place_in_the_weights():
    one, other = [0, 0, 1, 3, 3, 1, 0], [0, 1, 3, 3, 1, 1, 0]
    tables = ({"case": list("abcdefg"), "rcb_class": classes} for classes in (one, other))
    expected = cohen_kappa_score(one, other, labels=range(4), weights="quadratic")
    assert workflows.agree_tables(*tables).weighted_kappa.value == pytest.approx(expected)


def test_blanks_strangers_and_bad_cells_are_counted(tmp_path, senolab):
    (tmp_path / "a.csv").write_text(
        "Patient ID;RCB class\na;pCR\nb;rcb 1\nc;II\nd;3.0\ne;\nf;N/A\ng;-1\nh;I/II\n007;I\n<i>;I\n"
    )
    rows = zip([*"abcdefgh", "7", "<i>"], [*CLASSES, *["RCB-II"] * 6], strict=True)
    (tmp_path / "b.csv").write_text("case,rcb_class\n" + "\n".join(map(",".join, rows)))
    tables, page = (tmp_path / "a.csv", tmp_path / "b.csv"), tmp_path / "report.html"
    done = senolab("agree", *tables, "--json", "--report", page)
    found = done.json
    assert (done.status, found["n"], found["class_agreement"]["value"]) == (3, 5, 0.8)
    assert (found["blank"], found["only_first"], found["only_second"]) == (
        [*"efgh"],
        ["007"],
        ["7"],
    )
    assert ["row 8" in found["problems"][0], "row 9" in found["problems"][1]] == [True, True]
    assert found["cellularity_icc"]["value"] is None
    assert "'007' and '7'" in found["notes"][-1]
    assert "&lt;i&gt;" in page.read_text("utf-8")


def test_each_difference_in_class_is_put_down_to_its_input(tmp_path):
    changes = {
        "cellularity_percent": {"cellularity_percent": 0, "bed_length_mm": 0, "bed_width_mm": 0},
        "positive_nodes": {"positive_nodes": 9, "largest_metastasis_mm": 15, "bed_width_mm": 11},
        "in_situ_percent": {"in_situ_percent": 95, "cellularity_percent": 12},
        "bed_width_mm": {"bed_width_mm": 1, "cellularity_percent": 9},
    }
    first = pd.DataFrame([INPUTS | {"case": name} for name in changes])
    second = pd.DataFrame([INPUTS | {"case": name} | changed for name, changed in changes.items()])
    found = workflows.agree_tables(first, second, report=tmp_path / "report.html")
    assert [one.explained_by for one in found.discordant] == list(changes)
    assert (tmp_path / "report.html").read_text("utf-8").count("<img") == 6


def test_a_class_that_was_withheld_is_not_computed_and_proposals_are_named():
    table = pd.DataFrame([INPUTS] * 2).assign(case=["a", "b"], rcb_class=["RCB-II", None])
    found = workflows.agree_tables(
        table, table.assign(rcb_status=["proposed", None]), proposed=True
    )
    assert (found.n, found.blank, found.kappa.value) == (1, ["b"], None)
    assert "only proposed, and not signed off: 1" in str(found)


def test_unsigned_cases_are_no_readings(tmp_path, senolab):
    (local := tmp_path / "local.csv").write_text(
        "case,rcb_class,cellularity_percent\na,I,5\nb,II,30\nc,II,40\nd,I,9\n"
    )
    header = "case,rcb_class,cellularity_percent,rcb_status,signed_at\n"
    signed = "a,RCB-I,5,confirmed,2026-01-01\nb,RCB-II,30,confirmed,2026-01-01\n"
    unsigned = "c,RCB-0,0,proposed,\nd,,70,,\n"
    (central := tmp_path / "cases.csv").write_text(header + signed + unsigned)
    found = senolab("agree", local, central, "--json").json
    assert (found["n"], found["values"]["cellularity_percent"]["n"]) == (2, 2)
    assert found["kappa"] == {"value": 1, "low": None, "high": None}
    assert "not signed off: 2" in " ".join(found["notes"])
    found = senolab("agree", local, central, "--proposed", "--json").json
    assert (found["n"], found["class_agreement"]["value"]) == (3, pytest.approx(2 / 3))
    central.write_text(header + unsigned)
    assert "--proposed" in senolab("agree", local, central).err


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"case": ["a", "a"], "rcb_class": ["I", "II"]}, "one row a case"),
        ({"case": ["b"], "rcb_class": ["I"]}, "no case in common"),
        ({"case": ["a"], "rcb_class": ["IV"]}, "is no RCB class"),
        ({"case": ["a"], "grade": ["I"]}, "no column 'rcb_class'"),
    ],
)
def test_tables_that_cannot_be_compared_are_refused(second, message):
    with pytest.raises(InputError, match=message):
        workflows.agree_tables({"case": ["a"], "rcb_class": ["I"]}, second)
