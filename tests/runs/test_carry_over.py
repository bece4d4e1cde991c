import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from senolab.cases.manifest.table import read_manifest
from senolab.cases.results.folder import Run, read_run
from senolab.runs.carry_over import carry_over


@pytest.fixture
def rerun(tmp_path, monkeypatch):
    """Run one scan with these outlines, and give the number of each one's row."""
    monkeypatch.chdir(tmp_path)
    for name in ("scan", "left", "right", "third"):
        Path(name).write_text(name)

    def run(*beds):
        rows = {"case": ["A"] * len(beds), "slide": ["scan"] * len(beds), "bed": beds}
        now = Run(tmp_path / "out", read_manifest(rows))
        carry_over(now)
        now.save()
        assert len({entry.folder for entry in now.slides}) == len(beds)
        return [entry.identity.number for entry in now.slides]

    assert run("left", "right") == [0, 1]
    return run


def test_a_row_is_known_by_its_outline_whatever_that_is_called(rerun):
    Path("left").rename("b"), Path("right").rename("a")
    assert rerun("a", "b") == [1, 0]


def test_a_row_is_known_by_its_file_when_that_is_edited(rerun):
    Path("left").write_text("wider"), Path("right").write_text("taller")
    assert rerun("right", "left") == [1, 0]


def test_a_new_bed_does_not_take_over_a_row_that_left(rerun):
    assert rerun("right") == [1]
    assert rerun("third", "right") == [2, 1]
    assert rerun("third", "right", "left") == [2, 1, 0]


def test_one_replaced_outline_is_the_same_row(rerun):
    assert rerun("right", "third") == [1, 0]


def test_a_folder_of_format_1_passes_on_its_grid(tmp_path):
    old = Path(__file__).parents[1] / "formats/trial-1"
    trial = shutil.copytree(old, tmp_path / "trial")
    cases = read_manifest(trial / "manifest.csv")
    for _ in range(2):
        run = Run(
            trial / "results",
            [replace(c, slides=[replace(s, mpp=1) for s in c.slides]) for c in cases],
        )
        carry_over(run)
        run.save()
    assert {entry.identity.old_field_px for entry in read_run(run.folder).slides} == {512}


def test_an_earlier_batch_is_known_without_its_slides(tmp_path):
    results = Path(__file__).parents[1] / "formats/results-1"
    folder = shutil.copytree(results, tmp_path / "results")
    for _ in range(2):
        run = Run(folder, read_run(folder).cases)
        carry_over(run)
        run.save()
    assert run.departed == []
    assert all(entry.identity.scan for entry in run.slides)
