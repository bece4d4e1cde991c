"""The log on a disk that several accounts share, and with whatever text is pasted into it."""

import errno
import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from senolab import InputError
from senolab.cases.log.readers import Reader
from senolab.cases.log.requests import read_action
from senolab.cases.log.review_log import ReviewLog
from senolab.runs.publisher import Publisher

fcntl = pytest.importorskip("fcntl")
PASTED, CLEANED = "A2\x00 \ud83d\r\n🙂\tok\x1b", "A2 \ufffd\n🙂\tok"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "formats/results-2", tmp_path / "results")


@pytest.mark.parametrize(
    ("umask", "folder_mode", "mode"),
    [(0o002, 0o775, 0o664), (0o022, 0o2775, 0o664), (0o077, 0o770, 0o660), (0o077, 0o700, 0o600)],
)
def test_the_group_that_may_write_the_folder_may_write_the_log(tmp_path, umask, folder_mode, mode):
    tmp_path.chmod(folder_mode)
    before = os.umask(umask)
    try:
        ReviewLog(tmp_path).enrol(Reader("Ann"))
    finally:
        os.umask(before)
    modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}
    assert modes == {"reviews.sqlite": mode, ".reviews.lock": mode}


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_disk_without_locks_is_named_as_the_cause(folder, tmp_path, monkeypatch, number):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(fcntl, "flock", refuse)
    for use in (Publisher(folder).publish, lambda: ReviewLog(tmp_path).enrol(Reader("Ann"))):
        with pytest.raises(InputError, match=r"no file locks.*Move the folder"):
            use()


def test_a_lock_that_sqlite_cannot_get_is_not_blamed_on_the_quota(folder, monkeypatch):
    def refuse(*_, **__):
        error = sqlite3.OperationalError("disk I/O error")
        error.sqlite_errorcode = sqlite3.SQLITE_IOERR_LOCK
        raise error

    monkeypatch.setattr(sqlite3, "connect", refuse)
    with pytest.raises(InputError, match="no file locks"):
        ReviewLog(folder).roster()


def test_text_is_cleaned_where_it_enters():
    assert read_action({"kind": "comment", "text": PASTED}, "").text == CLEANED
    assert read_action({"kind": "undo", "change": 1, "reason": PASTED}, "").reason == CLEANED


def test_a_log_that_holds_such_text_opens(folder):
    with closing(sqlite3.connect(folder / "reviews.sqlite")) as database, database:
        detail = json.dumps({"text": PASTED})
        database.execute("UPDATE changes SET detail = ? WHERE kind = 'comment'", [detail])
    Publisher(folder).publish()
    assert CLEANED.encode() in (folder / "reads.csv").read_bytes()
