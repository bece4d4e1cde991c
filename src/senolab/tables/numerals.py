"""Numbers as people type them: decimal commas, grouped thousands and blanks."""

import math
import re
import unicodedata

BLANKS = frozenset({"", "na", "n/a", "#n/a", "n.a.", "nan", "null", "none", "-", "–", "—", "?"})
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([ '’.,])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")
_PLAIN = re.compile(r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf|infinity)", re.ASCII)


def _tidy(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).lower().replace("−", "-").strip()
    return text.removeprefix("'").strip()


def decimal_mark_in(text: str) -> str | None:
    """The decimal mark that a cell proves to be in use, if it proves one."""
    text = _tidy(text)
    if _AMBIGUOUS.fullmatch(text):
        return None
    if grouped := _GROUPED.fullmatch(text):
        return {".": ",", ",": "."}.get(grouped[1]) or next((m for m in ".," if m in text), None)
    if _PLAIN.fullmatch(text.replace(",", ".")):
        return next((mark for mark in ".," if mark in text), None)
    return None


def parse_number(text: str, decimal_mark: str | None) -> float:
    """Read one cell; a blank is NaN. The ValueError raised otherwise says what is wrong."""
    text = _tidy(text)
    if text in BLANKS:
        return math.nan
    if ambiguous := _AMBIGUOUS.fullmatch(text):
        if ambiguous[1] != decimal_mark:
            raise ValueError(
                "could hold decimals or thousands. Write it with the table's decimal mark and "
                "no thousands separator"
            )
    elif grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    text = text.replace(",", ".")
    if not _PLAIN.fullmatch(text):
        raise ValueError("is not a number. Correct it")
    return float(text)
