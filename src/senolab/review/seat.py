"""Who uses a review page, and what she may see. This is settled before the server starts."""

from dataclasses import dataclass

from senolab.cases.log.readers import (
    ADJUDICATION,
    PLAIN_READER,
    UNNAMED,
    Reader,
    check_threshold,
    name_key,
    reader_name,
)
from senolab.cases.log.review_log import ReviewLog
from senolab.cases.log.trial import Finish, OpenAdjudication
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
    if threshold is not None:
        check_threshold(threshold)
    author = "" if name is None else reader_name(name, "--reader")
    if adjudicate:
        return _adjudicator(run, log, author, blind, threshold)
    if plan := log.roster().plan:
        author, blind = _planned(author, plan.readers, "read"), blind or plan.blind
    if author:
        reader = _reader(log, author, blind)
        return Seat(reader, reader.name)
    if blind:
        raise InputError("A blind reading is kept under its reader's name. Add --reader NAME.")
    _check_unnamed(log)
    return PLAIN_SEAT


def check_adjudicator(run: Run, author: str) -> None:
    """A reader who adjudicates sees the others' readings, so hers must all be signed."""
    log = ReviewLog(run.folder)
    roster = log.roster()
    if roster.plan and roster.plan.adjudicators:
        _planned(author, roster.plan.adjudicators, "adjudicated")
    for reader in roster.readers:
        if reader and name_key(reader) == name_key(author):
            signed = log.signed_by(reader)
            if unsigned := [case.name for case in run.cases if case.name not in signed]:
                raise InputError(
                    f"{reader} has not signed {name_some(unsigned)}, and so may not see the "
                    "others' readings. Sign those first, or let someone else adjudicate."
                )


def log_sitting(run: Run, author: str, is_blind: bool) -> None:
    log = ReviewLog(run.folder)
    readers = _named(log)
    shows_model = not (is_blind and all(reader.is_blind for reader in readers))
    log.add_act(OpenAdjudication(shows_model), author)


def log_if_finished(run: Run, seat: Seat) -> None:
    """A blind reader who has signed every case may see the model's results for them."""
    if not seat.reader.is_blind or seat.is_adjudicator:
        return
    log, name = ReviewLog(run.folder), seat.reader.name
    signed = log.signed_by(name)
    if all(case.name in signed for case in run.cases):
        own = [one for one in log.roster().acts if one.author == name]
        if not any(isinstance(one.act, Finish) and one.id > max(signed.values()) for one in own):
            log.add_act(Finish(), name)


def _planned(name: str, names: tuple[str, ...], verb: str) -> str:
    """Her name as the plan spells it."""
    for planned in names:
        if name_key(planned) == name_key(name):
            return planned
    raise InputError(
        f"By its plan, this trial is {verb} by {', '.join(names)}. Give one of those names with "
        "--reader NAME, or amend the plan with `senolab trial`."
    )


def _named(log: ReviewLog) -> list[Reader]:
    return [reader for reader in log.roster().enrolled if reader.name != ADJUDICATION]


def _reader(log: ReviewLog, name: str, blind: bool) -> Reader:
    others = [reader.name for reader in _named(log)]
    if name_key(name) not in map(name_key, others):
        if blind and name_key(name) in map(name_key, log.authors()):
            raise _has_seen_model(name)
        if others and not log.roster().plan:
            notify(
                f"{name} is a new reader of this folder, and no case is final without that "
                f"reading. If you are {' or '.join(others)}, stop, give that name, and state the "
                "readers with `senolab trial`."
            )
    return _enrolled(log, Reader(name, blind), name)


def _enrolled(log: ReviewLog, asked: Reader, who: str) -> Reader:
    """A reader stays blind or not as at first, or one forgotten flag would unblind every case."""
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
    if roster.plan and threshold not in (None, roster.threshold):
        raise InputError(
            f"The trial's plan sets the threshold at {roster.threshold:g}. Leave out --threshold, "
            "or amend the plan with `senolab trial`."
        )
    author = author and roster.reader(author).name
    check_adjudicator(run, author)
    earlier = roster.reader(ADJUDICATION)
    log_sitting(run, author, earlier.is_blind if earlier in roster.enrolled else blind)
    reader = _enrolled(log, Reader(ADJUDICATION, blind), "The adjudicator")
    if reader.is_blind and (sighted := [one.name for one in _named(log) if not one.is_blind]):
        notify(f"The readings by {name_some(sighted)} are not blind, and show the model's numbers.")
    if threshold is not None and threshold != roster.threshold:
        log.set_threshold(threshold)
    return Seat(reader, author)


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
