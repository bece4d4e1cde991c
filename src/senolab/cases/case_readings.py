"""One case with every reader's review of it."""

from senolab.cases.findings.case_result import CaseResult
from senolab.cases.findings.final import final_result
from senolab.cases.log.readers import ADJUDICATION, UNNAMED, Roster
from senolab.cases.log.review_log import ReviewLog
from senolab.cases.results.folder import Case, Run
from senolab.cases.reviewed_case import ReviewedCase
from senolab.cases.stored_case import read_stored_case


class CaseReadings:
    """The maps are read once, and each reader's changes are laid over them apart."""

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
        if reader == ADJUDICATION:
            self._reviews[reader].adjudicate(self.readings())
        return self._reviews[reader]

    def readers(self) -> list[str]:
        """All who have made a change to this case, even one that they undid."""
        if not any(self._roster.at_work):
            return list(self._roster.at_work)
        here = ReviewLog(self.run.folder).readers_of(self.case.name)
        return [name for name in self._roster.at_work if name in here]

    def readings(self) -> list[CaseResult]:
        reviews = [self.by(name) for name in self.readers() if name != ADJUDICATION]
        return [review.result() for review in reviews if review.changes]

    def final(self) -> CaseResult:
        adjudication = self.by(ADJUDICATION).result() if ADJUDICATION in self.readers() else None
        return final_result(self.by(UNNAMED).result(), self.readings(), adjudication, self._roster)
