import errno
import json
import os
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import safetensors.numpy

from senolab import InputError, Notice
from senolab.store import cache, files, model_file


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), InputError)],
)
def test_an_interrupted_write_keeps_the_old_file_and_leaves_no_draft(tmp_path, fault, raised):
    files.write_text(path := tmp_path / "result.txt", "old")
    with pytest.raises(raised), files.replacing(path) as draft:
        draft.write_text("half")
        raise fault
    assert not list(tmp_path.glob(".draft*"))
    assert path.read_text() == "old"


@pytest.fixture
def held(tmp_path, monkeypatch):
    """Make a file that cannot be replaced the first `times`; give it with the mock of sleep."""

    def make(platform, times):
        files.write_text(path := tmp_path / "result.txt", "old")
        refusals, replace = iter(range(times)), Path.replace

        def refusing(draft, target):
            if next(refusals, None) is not None:
                raise PermissionError(errno.EACCES, "Access is denied")
            return replace(draft, target)

        monkeypatch.setattr(Path, "replace", refusing)
        monkeypatch.setattr(sys, "platform", platform)
        monkeypatch.setattr(time, "sleep", sleep := Mock())
        return path, sleep

    return make


def test_on_windows_a_write_waits_for_a_file_that_is_briefly_held(held):
    path, sleep = held("win32", 3)
    files.write_text(path, "new")
    assert (path.read_text(), sleep.call_count) == ("new", 3)


@pytest.mark.parametrize(
    ("platform", "said", "waited_s"),
    [("win32", "another program has it open", 1.5), ("linux", "permission is denied", 0)],
)
def test_a_file_that_stays_held_is_refused_and_kept(held, platform, said, waited_s):
    path, sleep = held(platform, 1000)
    with pytest.raises(InputError, match=f"Cannot write .*result.txt: {said}"):
        files.write_text(path, "new")
    assert sum(call.args[0] for call in sleep.call_args_list) == pytest.approx(waited_s, rel=0.2)
    assert (list(path.parent.glob(".draft*")), path.read_text()) == ([], "old")


def test_outputs_are_checked_before_the_work(tmp_path):
    (table := tmp_path / "labels.csv").write_text("x")
    with pytest.raises(InputError, match="would be overwritten"):
        files.check_outputs([table], [tmp_path / "." / "labels.csv"])
    with pytest.raises(InputError, match="Cannot write"):
        files.check_outputs([table / "model"], [])


def test_an_input_is_not_overwritten_on_a_disk_that_ignores_case(tmp_path):
    table, out = tmp_path / "marks.csv", tmp_path / "Marks.csv"
    table.write_text("x")
    if not out.exists():  # this disk tells the two apart
        files.check_outputs([out], [table])
        out.hardlink_to(table)
    with pytest.raises(InputError, match="would be overwritten"):
        files.check_outputs([out], [table])


def test_a_second_run_on_a_folder_is_refused(tmp_path):
    with files.sole_use_of(tmp_path), pytest.raises(InputError, match="Another senolab run"):
        files.sole_use_of(tmp_path).__enter__()


def test_fortran_ordered_arrays_survive_a_model_file(tmp_path):
    array = np.asfortranarray(np.arange(12.0).reshape(3, 4))
    model_file.write_model(tmp_path / "m", "test", {"a": 1}, {"x": array})
    content, arrays, _ = model_file.read_model(tmp_path / "m", "test")
    assert content == {"a": 1}
    np.testing.assert_array_equal(arrays["x"], array)


def test_any_changed_byte_or_cut_of_a_model_is_noticed(tmp_path):
    model_file.write_model(path := tmp_path / "m", "test", {"a": 1}, {"x": np.arange(8.0)})
    whole = path.read_bytes()
    for place in range(1, len(whole), 3):
        for damaged in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ 5]) + whole[place + 1 :],
        ):
            path.write_bytes(damaged)
            with pytest.raises(InputError):
                model_file.read_model(path, "test")


def test_a_newer_another_kind_of_or_an_oversized_model_is_refused(tmp_path):
    path = tmp_path / "m"
    safetensors.numpy.save_file({}, path, {"senolab": json.dumps({"format": 99})})
    with pytest.raises(InputError, match="Upgrade"):
        model_file.read_model(path, "test")
    path.unlink()
    model_file.write_model(path, "candidate", {}, {})
    with pytest.raises(InputError, match="is a candidate model"):
        model_file.read_model(path, "cellularity")
    os.truncate(path, 1_100_000_000)
    with pytest.raises(InputError, match="limit"):
        model_file.read_model(path, "candidate")


def test_the_cache_computes_once_and_outlives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("SENOLAB_CACHE", str(tmp_path))
    assert cache.cached("key", lambda: np.ones(2)).tolist() == [1, 1]
    assert cache.cached("key", lambda: np.zeros(2)).tolist() == [1, 1]
    (tmp_path / "key.cached").write_bytes(b"cut")
    assert cache.cached("key", lambda: np.zeros(2)).tolist() == [0, 0]
    monkeypatch.setenv("SENOLAB_CACHE", str(tmp_path / "key.cached" / "below a file"))
    with pytest.warns(Notice, match="Cannot write to the cache"):
        assert cache.cached("key", lambda: np.ones(1)) == 1


def test_a_model_whose_header_is_no_object_is_damaged(tmp_path):
    safetensors.numpy.save_file({}, tmp_path / "m", {"senolab": "[]"})
    with pytest.raises(InputError, match="damaged"):
        model_file.read_model(tmp_path / "m", "test")
