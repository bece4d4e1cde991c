"""One case with every reader's review of it. Readings are never averaged: one of them stands."""

from dataclasses import replace

from senolab.cases.findings.case_result import CaseResult, FinalBy, SignedReading, State
from senolab.cases.findings.course import Course, course_of
from senolab.cases.log.changes import Change
from senolab.cases.log.readers import ADJUDICATION, UNNAMED
from senolab.cases.log.review_log import ReviewLog
from senolab.cases.log.trial import Plan, Roster
from senolab.cases.results.folder import Case, Run
from senolab.cases.reviewed_case import ReviewedCase
from senolab.cases.stored_case import read_stored_case
from senolab.cases.wording import reader_label
from senolab.rcb.formula import FINDINGS


class CaseReadings:
    """The slides' maps are read once. Each reader's changes are applied to them separately."""

    def __init__(self, run: Run, case: Case, roster: Roster) -> None:
        self.run, self.case, self._roster = run, case, roster
        self._stored = read_stored_case(run, case)
        self._reviews: dict[str, ReviewedCase] = {}

    def catch_up(self, roster: Roster) -> None:
        """Take in what other programs have added."""
        self._roster = roster
        for review in self._reviews.values():
            review.catch_up()

    def by(self, reader: str) -> ReviewedCase:
        if reader not in self._reviews:
            known = self._roster.reader(reader)
            self._reviews[reader] = ReviewedCase(self.run, self.case, known, self._stored)
        review = self._reviews[reader]
        review.roster = self._roster
        if reader == ADJUDICATION:
            review.adjudicate(self.readings())
        return review

    def readers(self) -> list[str]:
        """All who have made a change to this case, even one that they undid."""
        if not any(self._roster.at_work):
            return list(self._roster.at_work)
        here = ReviewLog(self.run.folder).readers_of(self.case.name)
        return [name for name in self._roster.at_work if name in here]

    def readings(self) -> list[CaseResult]:
        names = [name for name in self.readers() if name != ADJUDICATION]
        return [self.shown_to(name) for name in names if self.by(name).changes]

    def course(self) -> Course:
        return self._course(self.readers() if self._roster.is_trial else [])

    def shown_to(self, reader: str) -> CaseResult:
        """Her own work in the case's state. A reader's follows from her own changes alone, since
        any other would tell her of the others' readings.
        """
        own = self.by(reader).result()
        if own.sign_off or own.state == State.INCOMPLETE or not self._roster.is_trial:
            return own
        alone = Plan((reader,), 1, self._roster.threshold)
        course = self.course() if reader == ADJUDICATION else self._course([reader], alone)
        if course.final:
            return replace(own, remark="This case is final. Adjudicating it replaces that result.")
        if not course.state:
            return own
        return replace(own, state=course.state, remark=f"{course.cause} {own.remark}".strip())

    def final(self, with_model: bool = True) -> CaseResult:
        plain = self.by(UNNAMED).result()
        if not self._roster.is_trial:
            return replace(plain, readings=tuple(self.readings()))
        course, reviews = self.course(), [self.by(name) for name in self.readers()]
        sign_offs = [one for review in reviews for one in review.sign_offs()]
        if course.final:
            result = _settled(course, {one.sign_off.id: one.result for one in sign_offs})
            result = self.by(result.reader).with_model(result) if with_model else result
        else:
            result = _unsettled(plain, course) if course.state else plain
        entries = [entry for review in reviews for entry in review.result().history]
        return replace(
            result,
            readings=tuple(self.readings()),
            sign_offs=tuple(self._with_sight(one, sign_offs) for one in sign_offs),
            history=sorted(entries, key=lambda entry: entry.change.id),
            columns=plain.columns,
        )

    def _course(self, readers: list[str], plan: Plan | None = None) -> Course:
        reviews = [self.by(name) for name in readers]
        sign_offs = [one for review in reviews for one in review.sign_offs()]
        changes = [change for review in reviews for change in review.changes]
        return course_of(
            sorted(changes, key=lambda change: change.id),
            plan or self._roster.plan_for([one.sign_off for one in sign_offs]),
            {one.sign_off.id: one.result.outcome.burden for one in sign_offs},
            {one.sign_off.id for one in sign_offs if not one.lapse},
        )

    def _with_sight(self, reading: SignedReading, everyones: list[SignedReading]) -> SignedReading:
        own = reading.sign_off
        is_after_another = any(
            one.sign_off.reader != own.reader and one.sign_off.id < own.id for one in everyones
        )
        had_access = own.reader == ADJUDICATION or self._roster.had_adjudicated(own)
        return replace(reading, saw_others=is_after_another and had_access)


def _settled(course: Course, signed: dict[int, CaseResult]) -> CaseResult:
    assert course.final
    own = signed[course.final.id]
    if course.final_by != FinalBy.ADJUDICATION:
        is_blind = all(signed[one.id].is_blind for one in course.readings)
        return replace(own, is_blind=is_blind, final_by=course.final_by, remark=course.cause)
    chosen = course.final.detail.get("chosen")
    taken = signed[chosen] if isinstance(chosen, int) else own
    return replace(
        taken,
        sign_off=course.final,
        is_blind=own.is_blind,
        final_by=course.final_by,
        form=taken.form | own.form,
        comment=_both_comments(taken, own, course.final),
    )


def _both_comments(taken: CaseResult, own: CaseResult, adjudication: Change) -> str:
    if taken is own or not own.comment:
        return taken.comment
    comments = (reader_label(taken.reader), taken.comment), (adjudication.author, own.comment)
    return "\n".join(f"{name}: {comment}" for name, comment in comments if comment)


def _unsettled(plain: CaseResult, course: Course) -> CaseResult:
    """It has no numbers, since neither a reader's nor the model's may pass for the result."""
    assert course.state
    problems = plain.problems if course.state == State.OUTDATED else ()
    return CaseResult(
        plain.case,
        State.INCOMPLETE if problems else course.state,
        dict.fromkeys(FINDINGS),
        model_outcome=plain.model_outcome,
        problems=problems,
        caveat=plain.caveat,
        remark=course.cause,
        is_unsettled=True,
    )
