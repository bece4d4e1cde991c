"""What a pathologist can do to a case, as typed values that the page sends and the log keeps."""

from dataclasses import dataclass
from functools import reduce
from typing import Annotated, Literal, Self

import msgspec
import shapely
from msgspec import Meta, Struct

from senolab.cases.outcome import Findings, Outcome, Source
from senolab.cases.wording import LABELS, NODES_EXAMINED, value_text
from senolab.errors import InputError
from senolab.maps.slide_map import Role
from senolab.rcb.formula import FINDINGS, check_input
from senolab.slides.shapes import Area, areal, enclosed
from senolab.slides.tiling import square

MAX_POINTS = 20_000
_BED_MODES = {"replace": "Drew the bed", "add": "Added to the bed", "remove": "Cut from the bed"}
_CALLS = {
    "accept": "Accepted a focus as tumour",
    "benign": "Called a focus benign",
    "in_situ": "Called a focus in situ",
    "invasive": "Called a focus invasive",
}
ROLE_WORDS = {
    Role.BED: "tumour bed",
    Role.NODE: "lymph node",
    Role.BASELINE: "before therapy",
    Role.OTHER: "not counted",
    Role.UNASSIGNED: "no role yet",
}
_Points = Annotated[list[tuple[float, float]], Meta(max_length=MAX_POINTS)]
_Text = Annotated[str, Meta(max_length=2000)]
_GridIndex = Annotated[int, Meta(ge=0, lt=1_000_000)]


class _Action(Struct, frozen=True, kw_only=True, tag_field="kind", omit_defaults=True):
    """Tags and names are stored, so they must stay. A new one needs a default.

    `request` is the page's own name for the action, so that one sent twice is kept once.
    """

    request: Annotated[str, Meta(max_length=64)] = ""


class OnSlide(_Action, frozen=True, kw_only=True):
    """Something drawn on the scan whose key is `slide`: a `field` of the grid, or `points`.

    `field_px` is the size of that grid, which changes with the slide's µm/px. `rings` give an area
    with holes or several parts, by the even-odd rule.
    """

    slide: str
    field: tuple[_GridIndex, _GridIndex] | None = None
    field_px: Annotated[int, Meta(gt=0)] | None = None
    points: _Points | None = None
    rings: Annotated[list[_Points], Meta(min_length=1, max_length=1000)] | None = None

    def area(self, field_px: int) -> Area:
        """`field_px` is the grid of a field that has none recorded."""
        if self.field:
            return square(*self.field, self.field_px or field_px)
        if self.rings:
            return areal(reduce(shapely.symmetric_difference, map(enclosed, self.rings)))
        return enclosed(self.points or [])

    def on_grid(self, field_px: int | None) -> Self:
        return msgspec.structs.replace(self, field_px=field_px if self.field else None)

    @property
    def noun(self) -> str:
        return "field" if self.field else "region"


class SetCellularity(OnSlide, frozen=True, kw_only=True, tag="set"):
    percent: float

    def __post_init__(self) -> None:
        check_input("cellularity_percent", self.percent)

    def __str__(self) -> str:
        return f"Set a {self.noun} to {self.percent:g}%"


class Exclude(OnSlide, frozen=True, kw_only=True, tag="exclude"):
    def __str__(self) -> str:
        return f"Excluded a {self.noun}"


class DrawBed(OnSlide, frozen=True, kw_only=True, tag="bed"):
    """With `starts_afresh`, earlier corrections do not reach what it takes in. Format 1's did."""

    mode: Literal["replace", "add", "remove"]
    starts_afresh: bool = False

    def __str__(self) -> str:
        return "Moved a corner of the bed" if self.rings else _BED_MODES[self.mode]


class CallFocus(OnSlide, frozen=True, kw_only=True, tag="call"):
    """A verdict on the focus whose centre is `at`. Its outline is kept as `rings`."""

    call: Literal["accept", "benign", "in_situ", "invasive"]
    at: tuple[int, int]
    rings: list[list[tuple[float, float]]] | None = None  # ours, so past a drawing's limits

    def __str__(self) -> str:
        return _CALLS[self.call]


class AcceptBed(_Action, frozen=True, kw_only=True, tag="accept-bed"):
    """It holds while the slide's bed is the one with this key."""

    slide: str
    bed_key: str = ""

    def __str__(self) -> str:
        return "Accepted the bed"


class SetRole(_Action, frozen=True, kw_only=True, tag="role"):
    slide: str
    role: Role

    def __str__(self) -> str:
        return f"Set the role to {ROLE_WORDS[self.role]}"


class SetOverall(_Action, frozen=True, kw_only=True, tag="overall"):
    """The pathologist's own cellularity for a slide's bed, or with no `slide` for the case."""

    percent: float | None
    slide: str = ""

    def __post_init__(self) -> None:
        check_input("cellularity_percent", self.percent or 0)

    def __str__(self) -> str:
        if self.percent is None:
            return "Cleared the overall cellularity"
        return f"Set the overall cellularity to {self.percent:g}%"


class Comment(_Action, frozen=True, kw_only=True, tag="comment"):
    text: _Text

    def __str__(self) -> str:
        return f"Commented: {self.text}" if self.text else "Cleared the comment"


class EnterFindings(_Action, frozen=True, kw_only=True, tag="findings"):
    """`manifest` has what the manifest gave at the time."""

    values: Findings
    manifest: dict[str, float] | None = None

    def __post_init__(self) -> None:
        if not self.values or set(self.values) - {*FINDINGS, NODES_EXAMINED}:
            raise InputError(f"Give some of these findings: {', '.join(FINDINGS)}.")
        for name, value in self.values.items():
            try:
                check_input(name.replace(NODES_EXAMINED, "positive_nodes"), value or 0)
            except InputError as error:
                raise InputError(str(error).replace("positive_nodes", name)) from None

    def __str__(self) -> str:
        texts = (f"{LABELS[name]}: {value_text(name, v)}" for name, v in self.values.items())
        return f"Entered {', '.join(texts)}"


@dataclass(frozen=True)
class Signed:
    """The numbers that were signed. They stand, however later versions would compute them."""

    findings: Findings
    outcome: Outcome
    bed_area_mm2: float | None
    sources: dict[str, Source] | None = None


class SignOff(_Action, frozen=True, kw_only=True, tag="sign-off"):
    """`result` is the outcome in words. Format 1 kept nothing else, and so has no `signed`.

    An adjudication has a `reason`, and may have `chosen` a reading, by the id of its sign-off.
    """

    no_tumour: bool = False
    result: str = ""
    signed: Signed | None = None
    tumour_present: bool = False
    not_evaluable: _Text = ""
    blind: bool = False
    chosen: int | None = None
    reason: _Text = ""

    def __str__(self) -> str:
        if self.reason:
            return f"Adjudicated: {self.result}. Reason: {self.reason}"
        if self.not_evaluable:
            return f"Signed off as not evaluable: {self.not_evaluable}"
        confirmed = ", confirming no residual invasive tumour" if self.no_tumour else ""
        confirmed += ", confirming that tumour is present" if self.tumour_present else ""
        return f"Signed off{confirmed}: {self.result}"


class Undo(_Action, frozen=True, kw_only=True, tag="undo"):
    """Undoing a sign-off reopens the case, and that has a `reason`."""

    change: int
    reason: _Text = ""

    def __str__(self) -> str:
        return f"Undid change {self.change}"


class Redo(_Action, frozen=True, kw_only=True, tag="redo"):
    change: int

    def __str__(self) -> str:
        return f"Redid change {self.change}"


Action = (
    SetCellularity
    | Exclude
    | DrawBed
    | CallFocus
    | AcceptBed
    | SetRole
    | SetOverall
    | Comment
    | EnterFindings
    | SignOff
    | Undo
    | Redo
)


@dataclass(frozen=True)
class Change:
    """One entry of the log. `basis` identifies the results that were on the screen."""

    id: int
    case: str
    action: Action
    author: str
    time: str
    basis: str
    reader: str = ""

    @property
    def kind(self) -> str:
        return str(self.action.__struct_config__.tag)

    @property
    def slide(self) -> str:
        """The key of the slide that it changes; blank for the case as a whole."""
        action = self.action
        return (
            action.slide if isinstance(action, OnSlide | AcceptBed | SetRole | SetOverall) else ""
        )

    @property
    def detail(self) -> dict[str, object]:
        """The action as JSON, without its kind."""
        return {
            key: value for key, value in msgspec.to_builtins(self.action).items() if key != "kind"
        }

    def __str__(self) -> str:
        return str(self.action)


def in_force(changes: list[Change]) -> list[Change]:
    """The changes that have not been undone."""
    undone = set()
    for change in changes:
        if isinstance(change.action, Undo):
            undone.add(change.action.change)
        elif isinstance(change.action, Redo):
            undone.discard(change.action.change)
    return [c for c in changes if not isinstance(c.action, Undo | Redo) and c.id not in undone]


def gives_tumour(change: Change) -> bool:
    """Whether it is a cellularity above 0%, for a region, a slide or the case."""
    return isinstance(change.action, SetCellularity | SetOverall) and bool(change.action.percent)


def calls_in(changes: list[Change]) -> list[CallFocus]:
    return [change.action for change in changes if isinstance(change.action, CallFocus)]
