"""Who sits at a review page, and what that lets her see. It is settled before the server starts."""

import math
from dataclasses import dataclass

from senolab.cases.log.changes import SignOff
from senolab.cases.log.readers import (
    ADJUDICATION,
    MAX_NAME,
    PLAIN_READER,
    UNNAMED,
    Reader,
    name_key,
    tidy_name,
)
from senolab.cases.log.review_log import ReviewLog
from senolab.cases.results.folder import Run
from senolab.errors import InputError, name_some, notify


@dataclass(frozen=True)
class Seat:
    """Each change is made as `reader`, in the name of `author` or else the one she types."""

    reader: Reader = PLAIN_READER
    author: str = ""

    @property
    def is_adjudicator(self) -> bool:
        return self.reader.name == ADJUDICATION


PLAIN_SEAT = Seat()


def take_seat(
    run: Run, name: str | None, blind: bool, adjudicate: bool, threshold: float | None
) -> Seat:
    """Check the options against what the folder knows, and enrol a reader who is new to it."""
    log = ReviewLog(run.folder)
    if threshold is not None and not adjudicate:
        raise InputError("--threshold is for adjudication. Add --adjudicate, or leave it out.")
    if threshold is not None and not (math.isfinite(threshold) and threshold >= 0):
        raise InputError(f"--threshold is {threshold:g}. Give a difference in RCB index, as 0.5.")
    author = "" if name is None else _reader_name(name)
    if adjudicate:
        return _adjudicator(run, log, author, blind, threshold)
    if author:
        reader = _reader(log, author, blind)
        return Seat(reader, reader.name)
    if blind:
        raise InputError("A blind reading is kept under its reader's name. Add --reader NAME.")
    _check_unnamed(log)
    return PLAIN_SEAT


def _reader_name(typed: str) -> str:
    try:
        name = tidy_name(typed)
    except InputError:
        raise InputError(
            f"--reader is {typed!r}. Give a name of 1 to {MAX_NAME} letters."
        ) from None
    if name_key(name) == ADJUDICATION:
        raise InputError(f"{name} is no reader's name. To adjudicate, use --adjudicate.")
    return name


def _named(log: ReviewLog) -> list[Reader]:
    return [reader for reader in log.roster().enrolled if reader.name != ADJUDICATION]


def _reader(log: ReviewLog, name: str, blind: bool) -> Reader:
    others = [reader.name for reader in _named(log)]
    if name_key(name) not in map(name_key, others):
        if blind and name_key(name) in map(name_key, log.authors()):
            raise _has_seen_model(name)
        known = f" If you are {' or '.join(others)}, stop and give that name." if others else ""
        notify(f"{name} is a new reader of this folder.{known}")
    return _enrolled(log, Reader(name, blind), name)


def _enrolled(log: ReviewLog, asked: Reader, who: str) -> Reader:
    """Blinding stays as it began, since one forgotten flag would unblind every case."""
    reader = log.enrol(asked)
    if asked.is_blind and not reader.is_blind:
        raise _has_seen_model(who)
    if reader.is_blind and not asked.is_blind:
        notify(f"{who} began this folder blind, and stays blind.")
    return reader


def _has_seen_model(who: str) -> InputError:
    return InputError(
        f"{who} has had this folder open with the model's results in view, and so cannot read it "
        "blind. Leave out --blind."
    )


def _adjudicator(
    run: Run, log: ReviewLog, author: str, blind: bool, threshold: float | None
) -> Seat:
    roster = log.roster()
    if not any(roster.readers):
        raise InputError(
            f"{run.folder} has no readings to adjudicate. Make them with `senolab review --reader "
            "NAME`."
        )
    if author and (own := roster.reader(author)) in roster.enrolled:
        author = own.name
        if unsigned := [c.name for c in run.cases if not _has_signed(log, c.name, author)]:
            raise InputError(
                f"{author} has not signed {name_some(unsigned)}, and would see the others' "
                "readings. Sign those first, or let someone else adjudicate."
            )
    reader = _enrolled(log, Reader(ADJUDICATION, blind), "The adjudicator")
    if reader.is_blind and (sighted := [one.name for one in _named(log) if not one.is_blind]):
        notify(f"The readings by {name_some(sighted)} are not blind, and show the model's numbers.")
    if threshold is not None and threshold != roster.threshold:
        log.set_threshold(threshold)
    return Seat(reader, author)


def _has_signed(log: ReviewLog, case: str, reader: str) -> bool:
    return any(isinstance(change.action, SignOff) for change in log.changes(case, reader))


def _check_unnamed(log: ReviewLog) -> None:
    """A blind reader who forgets her name must not be shown the model."""
    if not (readers := _named(log)):
        return
    names = name_some(reader.name for reader in readers)
    if any(reader.is_blind for reader in readers) and UNNAMED not in log.roster().at_work:
        raise InputError(
            f"This folder is read by {names}, blind. Give your name with --reader NAME, or use "
            "--adjudicate."
        )
    notify(
        f"This folder is also read by {names}. Without --reader you make a reading of your own, "
        "and see none of theirs."
    )
