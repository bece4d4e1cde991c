import csv

import numpy as np
import pytest

from senolab import InputError, Notice, cad
from senolab.cad.ranking import large_tables
from senolab.store.overwriting import RECORD
from senolab.tables import csv_parts


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(csv_parts, "PART_BYTES", 9000)
    monkeypatch.setattr(large_tables, "BATCH_CELLS", 2500)


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_scattered_patients_score_as_in_a_table_read_whole(model, new, tmp_path, encoding):
    shuffled = new.take(np.random.default_rng(0).permutation(len(new)))
    notes = np.array(['é, "so"\nsaid' if row > 200 else "" for row in range(len(new))])
    path, more = tmp_path / "t.csv", {"note": notes}
    shuffled.with_scores(np.arange(len(new))).save(path, features=True, more=more)
    path.write_text("A title\n" + path.read_text("utf-8"), encoding)
    assert csv_parts.has_parts(path) == (encoding != "utf-16")
    assert cad.score_file(path, model, tmp_path / "parts.csv") == len(new)
    model.score(cad.read_candidates(path)).save(tmp_path / "whole.csv")
    parts, whole = (rows_of(tmp_path / f"{name}.csv") for name in ("parts", "whole"))
    scores = [[float(row.pop("score")) for row in rows] for rows in (parts, whole)]
    assert scores[0] == pytest.approx(scores[1])
    assert parts == whole
    assert {one.name for one in tmp_path.iterdir()} == {"t.csv", "parts.csv", "whole.csv", RECORD}


def test_a_late_fault_is_named_by_its_row_and_leaves_nothing(model, new, tmp_path):
    new.save(path := tmp_path / "t.csv", features=True)
    lines = path.read_text().splitlines()
    lines[299] += "x"
    path.write_text("\n".join(lines))
    with pytest.raises(InputError, match="row 300: f6"):
        cad.score_file(path, model, tmp_path / "out.csv")
    assert {one.name for one in tmp_path.iterdir()} == {path.name, RECORD}


def test_training_patients_are_counted_over_all_batches(model, known, tmp_path):
    known.save(tmp_path / "t.csv", features=True)
    with pytest.warns(Notice, match="trained on 24 patient"):
        cad.score_file(tmp_path / "t.csv", model, tmp_path / "out.csv")
