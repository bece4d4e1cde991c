"""Ids as spreadsheets leave them: rounded, broken, or spelled in two Unicode forms."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

_ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+\d+")
_DITTO_MARKS = frozenset({'"', "''", "”", "“", "„", "〃", '-"-'})
_FORMULA_ERRORS = frozenset({"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"})
_SUMMARY = re.compile(r"((grand |sub)?totals?|mean|average|median)( ?[:(].*)?", re.IGNORECASE)
_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")


def id_fault(text: str) -> str | None:
    """Why a cell cannot be trusted to tell one patient or image from another, if it cannot."""
    if "+" in text and _ROUNDED.fullmatch(text):
        return (
            "is a long number that a spreadsheet has rounded, so different ids may have become "
            "one. Take the ids from their source again, into a column formatted as text"
        )
    if text in _DITTO_MARKS:
        return "is a ditto mark. Write the id out"
    if text in _FORMULA_ERRORS:
        return "is a formula's error, not an id. Correct it"
    if _SUMMARY.fullmatch(text):
        return "names a summary of other rows. Remove the row, or give it another id"
    return None


def respellings(distinct: Iterable[str]) -> dict[str, str]:
    """Map ids that look alike, and differ only in how Unicode encodes them, to one spelling.

    An id with a single spelling keeps it, since stored results are keyed by it.
    """
    ids = set(distinct)
    spellings: dict[str, set[str]] = {}
    for text in ids:
        if not text.isascii():
            plain = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
            spellings.setdefault(plain, set()).add(text)
    respelled: dict[str, str] = {}
    for plain, forms in spellings.items():
        kept = plain if plain in ids else min(forms)
        respelled |= {form: kept for form in forms if form != kept}
    return respelled


def loose_key(text: str) -> str:
    """An id without its case, punctuation and leading zeros, to point out a likely misspelling."""
    return re.sub(r"(?<!\d)0+(?=\d)|[\W_]", "", text.casefold())


def counting_order(name: str | Path) -> str:
    """A key by which P9 sorts before P10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(30), str(name))
