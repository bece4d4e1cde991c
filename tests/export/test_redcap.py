import csv
from dataclasses import replace

import pytest

from senolab import InputError, workflows
from senolab.export import redcap

HEADERS = [
    "Baseline receptor status ER",
    "Baseline receptor status HER2",
    "ER+",
    "ER-",
    "年齢",
    "Arm",
]


@pytest.fixture
def exported(trial, tmp_path):
    first = workflows.read_results(trial).cases[0]

    def export(headers, names=("007",)):
        columns = {header: f"of {header}" for header in headers}
        results = [replace(first, case=name, columns=columns) for name in names]
        redcap.write_redcap(tmp_path / "a.csv", tmp_path / "dictionary.csv", results)
        with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
            return next(csv.DictReader(file))

    return export


def test_a_column_has_the_same_field_whatever_others_there_are(exported):
    together = exported(HEADERS)
    assert exported(HEADERS[::-1]) == together
    for header in HEADERS:
        assert exported([header]).items() <= together.items()
    assert together["manifest_arm"] == "of Arm"
    assert together["manifest_baseline_r_ebb810"] == "of Baseline receptor status ER"


def test_no_field_has_a_name_that_a_project_would_give_its_own(exported, tmp_path):
    exported(["state"])
    with (tmp_path / "dictionary.csv").open(encoding="utf-8", newline="") as file:
        names = [row["Variable / Field Name"] for row in csv.DictReader(file)]
    assert [name for name in names if not name.startswith("seno_")] == ["manifest_state"]
    assert len(set(names)) == len(names)
    assert {"seno_case", "seno_cellularity_pct", "seno_metastasis_mm_src"} <= set(names)


def test_what_redcap_would_merge_is_refused(exported):
    with pytest.raises(InputError, match="one field"):
        exported(["Site name", "site_name"])
    with pytest.raises(InputError, match="p1, P1 differ only in capitals"):
        exported([], names=("p1", "P1"))
