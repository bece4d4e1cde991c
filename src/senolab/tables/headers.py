"""Which column of a table is which: by its known name, a synonym, or the user's `--column`."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from senolab.errors import InputError, name_some, notify

Synonyms = Mapping[str, Sequence[str]]
"""Each column's name, with the other headers that mean it, the likeliest first."""


def header_key(header: str) -> str:
    """A header without its case, spaces and punctuation."""
    text = unicodedata.normalize("NFKC", header).casefold().replace("%", "percent")
    return re.sub(r"percentage|pct", "percent", re.sub(r"[\W_]", "", text.replace("μ", "u")))


def check_columns(columns: Mapping[str, str] | None) -> Mapping[str, str]:
    """The user's headers by name, refused unless they are text."""
    if columns is None:
        return {}
    if isinstance(columns, Mapping) and all(isinstance(x, str) for x in columns.values()):
        return columns
    raise InputError('Give columns as a mapping of names to headers, as in {"patient": "MRN"}.')


class SharedColumns(dict[str, str]):
    """The user's headers for several tables at once. It records what each table made of them."""

    def __init__(self, columns: Mapping[str, str]) -> None:
        super().__init__(columns)
        self.names_known: list[str] = []
        self.names_met: set[str] = set()
        self.misses: dict[str, list[str]] = {}

    def check_all_met(self) -> None:
        for name in self:
            if name not in self.names_known:
                known = ", ".join(dict.fromkeys(self.names_known)) or "none for this input"
                raise InputError(f"--column knows no {name}; it knows {known}.")
            if name not in self.names_met:
                raise InputError(f"{' '.join(self.misses[name])} Correct --column {name}.")


@contextmanager
def shared_columns(columns: Mapping[str, str] | None) -> Iterator[SharedColumns]:
    """Yield `columns` for several tables: a header counts in each table that has it.

    One that no table had is refused at the end of the outermost such block.
    """
    if isinstance(columns, SharedColumns):
        yield columns
        return
    shared = SharedColumns(check_columns(columns))
    try:
        yield shared
    except InputError as error:
        # A mistyped header is the likely cause of what went wrong after it.
        unmet = [said[0] for name, said in shared.misses.items() if name not in shared.names_met]
        unknown = [name for name in shared if name not in shared.names_known]
        if unmet:
            raise InputError(f"{error} As to --column: {' '.join(unmet)}") from error
        if unknown and shared.names_known:
            hint = f"--column knows no {name_some(unknown)} in the tables read so far."
            raise InputError(f"{error} Also, {hint}") from error
        raise
    shared.check_all_met()


def match_columns(
    path: Path, headers: list[str], synonyms: Synonyms, columns: SharedColumns
) -> dict[str, int]:
    """The index of each known column. Chosen headers, then exact names, come before synonyms."""
    chosen = _chosen_columns(path, headers, synonyms, columns)
    present = [header_key(header) for header in headers]
    known = dict(chosen)
    for name in sorted(synonyms, key=lambda name: header_key(name) not in present):
        if name in chosen:
            continue
        free = [index for index in _meaning(name, synonyms, present) if index not in known.values()]
        if not free:
            continue
        if present.count(present[free[0]]) > 1:
            raise InputError(f"{path} has two columns for {name!r}. Remove or rename one.")
        known[name] = free[0]

    for name, index in known.items():
        if name in chosen:
            continue
        rivals = [i for i in _meaning(name, synonyms, present) if i not in known.values()]
        if name in columns:
            notify(f"{path} has no {columns[name]!r}, so its {headers[index]!r} is read as {name}.")
        elif rivals and present[index] != header_key(name):
            notify(
                f"{path}: {headers[index]!r} is read as {name}, and {headers[rivals[0]]!r} is not. "
                f'To change that, give --column "{name}=HEADER".'
            )
    return known


def _meaning(name: str, synonyms: Synonyms, present: list[str]) -> list[int]:
    """The columns whose headers mean `name`, the likeliest first."""
    keys = dict.fromkeys(header_key(header) for header in (name, *synonyms[name]))
    return [present.index(key) for key in keys if key in present]


def _chosen_columns(
    path: Path, headers: list[str], synonyms: Synonyms, columns: SharedColumns
) -> dict[str, int]:
    columns.names_known += synonyms
    chosen = {}
    for name, wanted in columns.items():
        if name not in synonyms:
            continue
        exact = [index for index, header in enumerate(headers) if header == wanted]
        alike = [i for i, header in enumerate(headers) if header_key(header) == header_key(wanted)]
        found = exact or alike
        if len(found) > 1:
            raise InputError(f"{path} has two columns for {name!r}. Remove or rename one.")
        if found:
            chosen[name] = found[0]
            columns.names_met.add(name)
        else:
            listed = name_some(map(repr, headers), 12)
            miss = f"{path} has no column {wanted!r}; its headers are {listed}."
            columns.misses.setdefault(name, []).append(miss)
    return chosen
