"""An export that meets a full disk, or is killed."""

import gc
import os
import signal
import sys

import pytest

from senolab.workflows import export

resource = pytest.importorskip("resource")


@pytest.mark.parametrize("room_bytes", [0, 300, 3000, 7000])
def test_a_workbook_on_a_full_disk_ends_in_one_message(
    trial, tmp_path, senolab, monkeypatch, room_bytes
):
    """A limit on the size of files stands in for the disk, and for that of temporary files."""
    command = "export", trial, "--format", "xlsx", "--out"
    assert senolab(*command, tmp_path / "whole.xlsx").status == 0
    gc.collect()
    monkeypatch.setattr(sys, "unraisablehook", (tracebacks := []).append)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, before[1]))
    try:
        done = senolab(*command, tmp_path / "out/a.xlsx")
        gc.collect()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert (done.status, len(done.err.splitlines())) == (2, 1)
    assert (tracebacks, list((tmp_path / "out").iterdir())) == ([], [])


def test_a_terminated_export_leaves_nothing(trial, tmp_path, senolab, monkeypatch):
    def terminated(path, found, write=export.write_qupath):
        write(path, found)
        os.kill(os.getpid(), signal.SIGTERM)

    monkeypatch.setattr(export, "write_qupath", terminated)
    assert senolab("export", trial, "--format", "qupath", "--out", tmp_path).status == 130
    assert not list(tmp_path.iterdir())


def test_a_killed_export_has_no_drafts_to_leave_in_her_folder(trial, tmp_path, monkeypatch):
    def watched(path, found, write=export.write_qupath):
        write(path, found)
        seen.append(list(tmp_path.iterdir()))

    seen = []
    monkeypatch.setattr(export, "write_qupath", watched)
    files = export.export_results(trial, tmp_path, format="qupath").files
    assert seen == [[]] * len(files) != []
    assert all(path.is_file() for path in files)
