"""Laws of a trial case's state, on random histories."""

import random
from collections import Counter

import pytest

from senolab.cases.findings.case_result import State
from senolab.cases.findings.course import Stage, course_of
from senolab.cases.log.changes import Change, Comment, SignOff, Undo
from senolab.cases.log.readers import ADJUDICATION
from senolab.cases.log.trial import Plan
from senolab.rcb.formula import residual_cancer_burden

BED = {"bed_length_mm": 10, "bed_width_mm": 10, "in_situ_percent": 0, "positive_nodes": 0}
# RCB-I, then three of RCB-II of which only the first and last are over 0.3 apart, and no class.
BURDENS = [residual_cancer_burden(cellularity_percent=p, **BED) for p in (1, 10, 20, 40)] + [None]


class History:
    """What people and reruns do to a case, with its own record of which sign-offs hold."""

    def __init__(self, seed):
        self.random, self.changes, self.burdens = random.Random(seed), [], {}
        self.held, self.first, self.basis = {}, [], 0
        readers = ("Ann", "Bo", "Di")[: self.random.randint(1, 3)]
        self.plan = Plan(readers, self.random.randint(1, len(readers)), 0.3)

    def add(self, reader, action):
        number = len(self.changes) + 1
        self.changes.append(Change(number, "T", action, reader, "", str(self.basis), reader))
        return number

    def step(self):
        """Return what was done, as a reader's, the adjudicator's, an outsider's or a rerun."""
        who = self.random.choice([*self.plan.readers * 4, ADJUDICATION, "Outsider", "rerun"])
        if who == "rerun":
            self.basis, self.held = self.basis + 1, {}
            return "rerun"
        if who == "Outsider" or (who not in self.held and self.random.random() < 0.3):
            self.add(who, SignOff() if who == "Outsider" else Comment(text="A note"))
            return "nothing"
        if who in self.held:
            if self.random.random() < 0.6:
                return "nothing"
            self.add(who, Undo(change=self.held.pop(who), reason="Again"))
            self.held.pop(ADJUDICATION, None)
            return "reopen"
        if who == ADJUDICATION and not self.is_complete():
            return "nothing"
        self.held.pop(ADJUDICATION, None)
        self.held[who] = self.add(who, SignOff())
        self.burdens[self.held[who]] = self.random.choices(BURDENS, (1, 5, 5, 1, 1))[0]
        if who != ADJUDICATION and who not in self.first:
            self.first.append(who)
        return "adjudicate" if who == ADJUDICATION else "sign"

    def is_complete(self):
        return len(self.first) >= self.plan.readings and all(n in self.held for n in self.first)

    def differ(self):
        signed = [self.burdens[self.held[name]] for name in self.first if name in self.held]
        return any(
            (one is None) != (other is None)
            or (one and (one.rcb_class != other.rcb_class or one.rcb_index - other.rcb_index > 0.3))
            for one in signed
            for other in signed
        )

    def course(self):
        return course_of(self.changes, self.plan, self.burdens, set(self.held.values()))


@pytest.mark.parametrize("hundred", range(3))
def test_a_case_is_final_exactly_when_its_readings_say_so(hundred):
    reached = Counter()
    for seed in range(100 * hundred, 100 * hundred + 100):
        history, was_adjudicated = History(seed), False
        before = history.course()
        for _ in range(30):
            done, now = history.step(), history.course()
            was_adjudicated |= done == "adjudicate"
            if ADJUDICATION in history.held:
                expected = history.held[ADJUDICATION]
            elif history.is_complete() and not history.differ() and not was_adjudicated:
                expected = history.held[history.first[0]]
            else:
                expected = None
            assert (now.final and now.final.id) == expected, seed
            assert (now.state == State.SIGNED_OFF) == bool(expected)
            assert (now.state is None) == (not history.first), "signed, so never a proposal again"
            assert now.cause or now.final or not history.first
            if done == "nothing":
                assert now == before, seed
            if history.differ() or was_adjudicated:
                assert now.is_for_adjudicator
            if before.is_for_adjudicator and not now.is_for_adjudicator:
                assert (done, now.stage) == ("sign", Stage.AGREED), seed
            if now.state == State.TO_ADJUDICATE:
                assert history.is_complete()
            reached.update([now.stage, now.state])
            before = now
    states = State.SIGNED_OFF, State.AWAITING, State.TO_ADJUDICATE, State.OUTDATED
    assert min(reached[one] for one in (*Stage, *states)) >= 20
