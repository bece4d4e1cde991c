"""A trial as the log has it: its plan, its readers, and what each of them has been shown."""

from dataclasses import dataclass

from msgspec import Struct

from senolab.cases.log.changes import Change, SignOff
from senolab.cases.log.readers import ADJUDICATION, UNNAMED, USUAL_THRESHOLD, Reader, name_key


class _Act(Struct, frozen=True, tag_field="kind"):
    """Something done to the whole folder. Tags and names are stored, so they must stay."""


class Plan(_Act, frozen=True, tag="plan"):
    """A case needs so many `readings` by these `readers`. With no `adjudicators`, anyone may be.

    Readings whose indices differ by more than `threshold` need adjudication. An amended plan has
    a `reason`.
    """

    readers: tuple[str, ...]
    readings: int
    threshold: float
    blind: bool = False
    adjudicators: tuple[str, ...] = ()
    reason: str = ""

    def __str__(self) -> str:
        reason = f" Amended because: {self.reason}" if self.reason else ""
        return (
            f"Readers: {', '.join(self.readers)}. Blind to the model: "
            f"{'yes' if self.blind else 'no'}. Readings a case: {self.readings}. Adjudicators: "
            f"{', '.join(self.adjudicators) or 'anyone'}. Threshold: {self.threshold:g}.{reason}"
        )


class LiftBlind(_Act, frozen=True, tag="lift-blind"):
    def __str__(self) -> str:
        return "Lifted the blind from signed cases"


class Finish(_Act, frozen=True, tag="finish"):
    def __str__(self) -> str:
        return "Finished every case, which opens the model's results"


class OpenAdjudication(_Act, frozen=True, tag="open-adjudication"):
    shows_model: bool

    def __str__(self) -> str:
        return "Opened the adjudication, which shows every signed reading"


Act = Plan | LiftBlind | Finish | OpenAdjudication


@dataclass(frozen=True)
class LoggedAct:
    """Its `id` places it among the cases' changes. `author` is blank where no name was given."""

    id: int
    act: Act
    author: str
    time: str


def is_of_earlier_format(sign_off: Change) -> bool:
    """Those were final at the first reading, and showed a blind reader the model at once."""
    return isinstance(sign_off.action, SignOff) and sign_off.action.round is None


@dataclass(frozen=True)
class Roster:
    """`enrolled` have opened the folder, and `at_work` have made a change, in that order.

    `sittings` are the times that someone had the adjudicator's view.
    """

    enrolled: tuple[Reader, ...] = ()
    at_work: tuple[str, ...] = ()
    unplanned_threshold: float = USUAL_THRESHOLD
    acts: tuple[LoggedAct, ...] = ()
    sittings: tuple[LoggedAct, ...] = ()

    def reader(self, name: str) -> Reader:
        """The reader of this name, however it is spelled."""
        key = name_key(name)
        return next((one for one in self.enrolled if name_key(one.name) == key), Reader(name))

    @property
    def plan(self) -> Plan | None:
        return next((one.act for one in reversed(self.acts) if isinstance(one.act, Plan)), None)

    @property
    def threshold(self) -> float:
        return self.plan.threshold if self.plan else self.unplanned_threshold

    @property
    def readers(self) -> list[str]:
        """Those at work, and those who are expected to be."""
        expected = self.plan.readers if self.plan else [one.name for one in self.enrolled]
        return [name for name in dict.fromkeys([*self.at_work, *expected]) if name != ADJUDICATION]

    @property
    def is_trial(self) -> bool:
        return any(self.readers)

    def plan_for(self, sign_offs: list[Change]) -> Plan:
        """Without a stated plan, a case waits for every named reader who has opened the folder."""
        if self.plan:
            return self.plan
        signers = {one.reader for one in sign_offs}
        readers = tuple(name for name in self.readers if name != UNNAMED or name in signers)
        needed = 1 if all(map(is_of_earlier_format, sign_offs)) else len(readers)
        return Plan(readers, needed, self.threshold)

    def model_opened_at(self, sign_off: Change) -> int | None:
        """From which entry of the log a blind reader had the model's result for this case."""
        if is_of_earlier_format(sign_off):
            return sign_off.id
        for one in self.acts:
            has_finished = isinstance(one.act, Finish) and one.author == sign_off.reader
            if isinstance(one.act, LiftBlind) or (has_finished and one.id > sign_off.id):
                return max(one.id, sign_off.id)
        return None

    def saw_model_in_adjudication(self, reader: str) -> bool:
        return any(
            isinstance(one.act, OpenAdjudication) and one.act.shows_model
            for one in self.sittings
            if name_key(one.author) == name_key(reader)
        )

    def had_adjudicated(self, sign_off: Change) -> bool | None:
        """Whether its author had had the adjudicator's view. None if a nameless person had."""
        names = {name_key(one.author) for one in self.sittings if one.id < sign_off.id}
        if name_key(sign_off.author) in names:
            return True
        return None if "" in names else False
