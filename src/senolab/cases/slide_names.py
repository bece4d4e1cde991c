"""The case and the role that a slide's name gives it."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from senolab.cases.manifest import role_named
from senolab.errors import InputError
from senolab.maps.slide_map import Role

_NODE = r"n?s?ln[bds]?|alnd|sn[bl]?|nodes?|lymph(nodes?)?|sentinel[a-z]*|axill(?!ary.?tail)[a-z]+"
_STAIN = r"ihc|er(?!\d)|pg?r(?!\d)|her-?2|ki-?67|mib-?1|p63|ck|ae1.?(ae)?3|(?<!\d)e-?cad[a-z]*"
_OTHER = rf"{_STAIN}|other|label|macro|thumb(nail)?|mask"
_NODE_WORD, _OTHER_WORD, _ANY_WORD = (
    re.compile(rf"(?<![a-z])({words})(?![a-z])", re.IGNORECASE)
    for words in (_NODE, _OTHER, f"{_NODE}|{_OTHER}|h&?e")
)
_GAPS = " _.-"
_LAST_BLOCK = re.compile(r"[ _-][a-z]([ _-]?\d\d?)?$", re.IGNORECASE)
_ONLY_A_BLOCK = re.compile(
    r"(block|slide|section|level|breast|bed|tumou?r)?[ _-]*[a-z]?[ _-]*\d{0,2}", re.IGNORECASE
)
_NO_CASE = re.compile(r"batch|box|run|scan|site|\d{4}-\d\d-\d\d", re.IGNORECASE)
_SUBTYPE = re.compile(r"pos|neg|\+", re.IGNORECASE)
"""A folder named `ER positive` or `node-negative` describes patients, not slides."""

Parts = dict[str, str]


@dataclass(frozen=True)
class SlideName:
    """`parts` holds whatever else the name gives, such as the block."""

    case: str
    role: Role
    parts: Parts


def read_names(
    names: Collection[str], pattern: str | None, known_cases: Collection[str]
) -> dict[str, SlideName]:
    """`names` are relative paths without suffixes. Those that do not fit `pattern` are left out.

    `known_cases` settle where a name could be cut in several places.
    """
    shapes = [_compiled(pattern, is_lazy) for is_lazy in (False, True)] if pattern else []
    paths = {name: PurePosixPath(unicodedata.normalize("NFC", name)) for name in names}
    known = {_key(case): case for case in known_cases}

    def parts_of(path: PurePosixPath, cases: Mapping[str, str]) -> Parts | None:
        return _matched(path, shapes, cases) if shapes else _guessed(path, cases)

    # `P1_left_HER2` belongs to the case that `P1_left` has shown to be `P1`.
    plain = [parts_of(path, known) for path in paths.values() if _role_in(path.name) == Role.BED]
    with_beds = {_key(parts["case"]): parts["case"] for parts in plain if parts} | known
    found = {}
    for name, path in paths.items():
        if parts := parts_of(path, known if _role_in(path.name) == Role.BED else with_beds):
            case, said = parts.pop("case"), parts.pop("role", "")
            role = (said and role_named(said)) or _role_of(path, case)
            found[name] = SlideName(with_beds.get(_key(case), case), role, parts)
    return found


def _key(case: str) -> str:
    return unicodedata.normalize("NFC", case).casefold()


def _compiled(pattern: str, is_lazy: bool) -> re.Pattern[str]:
    names = re.findall(r"\{(\w+)\}", pattern.lower())
    is_sound = "case" in names and len(set(names)) == len(names)
    if not is_sound or not all(map(str.isidentifier, names)):
        raise InputError(
            f"The pattern {pattern!r} needs {{case}}, and no name twice: '{{case}}_{{block}}'."
        )
    pieces = []
    for piece in re.split(r"(\{\w+\}|\*)", pattern.replace("\\", "/")):
        if re.fullmatch(r"\{\w+\}", piece):
            pieces.append(f"(?P<{piece[1:-1].lower()}>[^/]+{'?' * is_lazy})")
        else:
            pieces.append("[^/]*" if piece == "*" else re.escape(piece))
    return re.compile(f"(?:.*/)?{''.join(pieces)}", re.IGNORECASE)


def _matched(
    path: PurePosixPath, shapes: list[re.Pattern[str]], known: Mapping[str, str]
) -> Parts | None:
    """A case runs to the last separator that fits, unless a shorter one is known."""
    longest, shortest = (shape.fullmatch(str(path)) for shape in shapes)
    if longest is None or shortest is None:
        return None
    for match in (longest, shortest):
        if _key(match["case"]) in known:
            return match.groupdict()
    # In `P1_A1_HE` and `P1_LN_2` the block holds a separator too.
    if _case_in(path.name) == shortest["case"]:
        return shortest.groupdict()
    return longest.groupdict() | {"case": _before_stain(longest["case"])}


def _guessed(path: PurePosixPath, known: Mapping[str, str]) -> Parts:
    stem, folders = path.name, path.parent.parts[::-1]
    starts = [stem[: gap.start()] for gap in re.finditer(r"[\s_.-]", stem)]
    is_block = _ONLY_A_BLOCK.fullmatch(_ANY_WORD.sub("", stem).strip(_GAPS))
    by_name, by_folder = (
        next((text for text in texts if _key(text) in known), "")
        for texts in ((stem, *starts[::-1]), folders)
    )
    if is_block and by_name and by_folder and _key(by_name) != _key(by_folder):
        raise InputError(
            f"{path} could be of case {by_folder!r} or {by_name!r}. Say which with "
            "--pattern '{case}/*' or --pattern '{case}_{block}'."
        )
    case = by_name or by_folder
    if not case:
        own = (name for name in folders if _has_digit(name) and _role_in(name) == Role.BED)
        folder = next(own, "")
        is_case = folder and not _NO_CASE.match(folder)
        case = folder if is_case and (is_block or folder in starts) else _case_in(stem)
    return {"case": case, "block": stem.removeprefix(case).strip(_GAPS)}


def _case_in(stem: str) -> str:
    """What is left of a name without its stain, role and block. `case_1` is left whole."""
    before = _before_stain(stem)
    cuts = [_LAST_BLOCK.sub("", before), stem.rpartition("_")[0] if before == stem else before]
    return next((cut for cut in cuts if cut != stem and _has_digit(cut)), stem)


def _before_stain(text: str) -> str:
    """Up to the first word for a stain or a node, unless that is in an id such as `NEO-PR-004`."""
    starts = (text[: word.start()] for word in _ANY_WORD.finditer(text))
    return next(filter(_has_digit, starts), text).strip(_GAPS)


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _role_of(path: PurePosixPath, case: str) -> Role:
    folders = [name for name in path.parent.parts if name != case and not _SUBTYPE.search(name)]
    # A name that could not be cut, such as `Smith_LN`, is its own case and still says its role.
    rest = path.name.replace(case, " ", 1).strip() or path.name
    return _role_in("/".join([*folders, rest]))


def _role_in(text: str) -> Role:
    if _OTHER_WORD.search(text):
        return Role.OTHER
    return Role.NODE if _NODE_WORD.search(text) else Role.BED
