"""The one reader of users' tables: named columns as text, numbers, percentages or paths."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from senolab.errors import InputError, choose, name_some, notify
from senolab.store.files import PathLike
from senolab.store.numerals import decimal_mark_in, parse_number
from senolab.store.sheets import MAX_COLUMNS, Row, check_size, read_rows

Synonyms = Mapping[str, Sequence[str]]
"""Each column's name, with the other headers that mean it, the likeliest first."""

PATIENT = ("patient id", "pid", "subject", "subject id", "patient number", "patient no")
IMAGE = ("image id", "image name", "image file", "image path", "file", "file name", "path")


def header_key(header: str) -> str:
    """A header without its case, spaces and punctuation."""
    text = unicodedata.normalize("NFKC", header).casefold().replace("%", "percent")
    return re.sub(r"percentage|pct", "percent", re.sub(r"[\W_]", "", text.replace("μ", "u")))


@dataclass
class Table:
    """A table's cells as text. A column is asked for by its known name, or by its place."""

    path: Path
    headers: list[str]
    cells: np.ndarray
    row_numbers: np.ndarray
    known: dict[str, int]
    separator: str | None

    def __len__(self) -> int:
        return len(self.cells)

    def has(self, name: str) -> bool:
        return name in self.known

    def require(self, *names: str) -> None:
        if missing := [name for name in names if name not in self.known]:
            raise InputError(
                f"{self.path} has no column {' or '.join(map(repr, missing))}; its headers are "
                f"{name_some(map(repr, self.headers), 12)}. Add or rename the column, or name it "
                f'with --column "{missing[0]}=HEADER".'
            )

    @property
    def other_columns(self) -> list[int]:
        return sorted(set(range(len(self.headers))) - set(self.known.values()))

    def header(self, column: str | int) -> str:
        return self.headers[self._place(column)]

    def where(self, row: int) -> str:
        return f"{self.path}, row {self.row_numbers[row]}"

    def refusal(self, row: int, column: str | int, problem: str) -> InputError:
        text = self.cells[row, self._place(column)]
        shown = f" {text[:60]!r}" if text else ""
        return InputError(f"{self.where(row)}: {self.header(column)}{shown} {problem}.")

    def text(self, column: str | int, blank_ok: bool = False) -> list[str]:
        cells: list[str] = self.cells[:, self._place(column)].tolist()
        if not blank_ok and "" in cells:
            raise self.refusal(cells.index(""), column, "is blank. Fill it in, or remove the row")
        # An apostrophe guards text against spreadsheets, in our own tables too.
        return [cell[1:] if re.match(r"'[=+\-@\d]", cell) else cell for cell in cells]

    def paths(self, column: str | int, folder: PathLike | None = None) -> list[Path | None]:
        """Paths relative to `folder`, or else to the table. A blank is None."""
        base = self.path.parent if folder is None else Path(folder)
        return [
            base / text.replace("\\", "/") if text else None
            for text in self.text(column, blank_ok=True)
        ]

    def numbers(
        self,
        column: str | int,
        *,
        unit: str = "",
        blank_ok: bool = False,
        infinite_ok: bool = False,
        problems: dict[int, str] | None = None,
    ) -> np.ndarray:
        """Read numbers, which may be typed with `unit` after them. A blank is NaN.

        Given `problems`, a bad cell becomes NaN and is noted there by row, instead of raising.
        """
        values, faults = self._parse(self.cells[:, self._place(column)], unit)
        if not infinite_ok:
            for row in np.flatnonzero(np.isinf(values)).tolist():
                faults[row], values[row] = "is infinite. Correct it", np.nan
        if not blank_ok:
            for row in np.flatnonzero(np.isnan(values)).tolist():
                faults.setdefault(row, "is blank. Fill it in, or remove the row")
        for row in sorted(faults):
            if problems is None:
                raise self.refusal(row, column, faults[row])
            problems.setdefault(row, str(self.refusal(row, column, faults[row])))
        return values

    def percent(
        self,
        column: str | int,
        unit: str | None = None,
        *,
        blank_ok: bool = False,
        problems: dict[int, str] | None = None,
    ) -> np.ndarray:
        """Read shares as percent, deciding whether the column holds percent or fractions."""
        values = self.numbers(column, unit="%", blank_ok=blank_ok, problems=problems)
        bare = ~np.strings.endswith(self.cells[:, self._place(column)], "%") & ~np.isnan(values)
        header = self.header(column)
        unit = unit and choose(unit, ("percent", "fraction"), "unit")
        if "percent" in header_key(header) or not values[bare].any():
            return values
        if unit is None:
            fraction = "fraction" in header_key(header)
            unit = "fraction" if fraction else self._evident_unit(header, values[bare])
            notify(f"{self.path}: column {header!r} was read as {unit}.")
        return np.where(bare, np.round(values * 100, 12), values) if unit == "fraction" else values

    def _evident_unit(self, header: str, values: np.ndarray) -> str:
        if values.max() > 2:
            return "percent"
        if len(np.unique(values)) >= 10 and values.min() <= 0.25 and 0.7 <= values.max() <= 1.25:
            return "fraction"
        raise InputError(
            f"{self.path}: column {header!r} only reaches {values.max():g}, so it could hold "
            "percent or fractions. Put one of those words in its header, or give --unit."
        )

    def _place(self, column: str | int) -> int:
        if isinstance(column, int):
            return column
        self.require(column)
        return self.known[column]

    def _parse(self, cells: np.ndarray, unit: str) -> tuple[np.ndarray, dict[int, str]]:
        # Python's float would read 1_2 as 12, and 1.234 must not be read in a table of 1,5s.
        if self._decimal_mark == "." and (np.strings.find(cells, "_") < 0).all():
            try:
                return np.where(cells == "", "nan", cells).astype(float), {}
            except ValueError:
                pass
        texts = cells.tolist()
        marks = {decimal_mark_in(text, unit) for text in texts[:1000]} - {None}
        mark = marks.pop() if len(marks) == 1 else self._decimal_mark
        values, faults = np.full(len(texts), np.nan), {}
        for row, text in enumerate(texts):
            try:
                values[row] = parse_number(text, mark, unit)
            except ValueError as error:
                faults[row] = str(error)
        return values, faults

    @cached_property
    def _decimal_mark(self) -> str:
        sample = self.cells[:200, :200].ravel().tolist()
        marks = {decimal_mark_in(text, "%") for text in sample} - {None}
        if not marks and self.separator == ";":
            return "," if any(re.fullmatch(r"-?\d+,\d+", text) for text in sample) else "."
        return "," if marks == {","} else "."


def read_table(
    path: PathLike, synonyms: Synonyms, columns: Mapping[str, str] | None = None
) -> Table:
    """Read a CSV, TSV or xlsx table. `columns` gives the user's own header for a known name."""
    path = Path(path)
    chosen = {name: header_key(header) for name, header in (columns or {}).items()}
    keys = {
        name: [chosen[name]] if name in chosen else [header_key(h) for h in (name, *others)]
        for name, others in synonyms.items()
    }
    every_key = {key for options in keys.values() for key in options}
    rows, separator = read_rows(path, lambda row: len({header_key(c) for c in row} & every_key))
    headers = [" ".join(cell.split()) for cell in next(rows, (0, []))[1]]
    while headers and not headers[-1]:
        headers.pop()
    if len(headers) > MAX_COLUMNS:
        raise InputError(f"{path} has over {MAX_COLUMNS:,} columns, the limit. Remove some.")
    cells, row_numbers = _collect(path, _body(path, rows, headers, separator), len(headers))
    kept = [place for place, header in enumerate(headers) if header or any(cells[:, place] != "")]
    if len(kept) < len(headers):
        headers, cells = [headers[place] for place in kept], cells[:, kept]
    return Table(path, headers, cells, row_numbers, _match(path, headers, keys, chosen), separator)


def _body(path: Path, rows: Iterator[Row], headers: list[str], sep: str | None) -> Iterator[Row]:
    width = len(headers)
    for number, cells in rows:
        if not any(cell.strip() for cell in cells) or cells[:width] == headers:
            continue
        if cells[0].startswith(("# ", "```")) and sum(map(bool, cells)) < width:
            continue
        # In xlsx a cell beside the table is a remark; in text it means that the row has shifted.
        if sep and any(cell.strip() for cell in cells[width:]):
            raise InputError(
                f"{path}, row {number} has {len(cells)} cells under {width} headers. Give every "
                f"column a header, and put quotes around a value that holds {sep!r}."
            )
        yield number, cells[:width] + [""] * (width - len(cells))


def _collect(path: Path, rows: Iterator[Row], width: int) -> tuple[np.ndarray, np.ndarray]:
    """Pack rows block by block: as Python strings a large table would take four times the room."""
    blocks, numbers = [], list[int]()
    while width and (block := list(islice(rows, 200_000 // width))):
        numbers += [number for number, _ in block]
        check_size(path, len(numbers), len(numbers) * width)
        text = np.array([cells for _, cells in block], dtype=np.dtypes.StringDType())
        blocks.append(np.strings.strip(text, " \t\r\n\xa0\u200b\ufeff\x1a"))
    if not blocks:
        raise InputError(f"{path} has no rows under a header. Check that it is the right file.")
    return np.concatenate(blocks), np.array(numbers)


def _match(
    path: Path, headers: list[str], keys: dict[str, list[str]], chosen: dict[str, str]
) -> dict[str, int]:
    present = [header_key(header) for header in headers]
    known: dict[str, int] = {}
    # Names that the user chose, then exact names, claim their columns before any synonym can.
    for name in sorted(keys, key=lambda name: (name not in chosen, keys[name][0] not in present)):
        free = (k for k in keys[name] if k in present and present.index(k) not in known.values())
        if (key := next(free, None)) is None:
            continue
        if present.count(key) > 1:
            raise InputError(f"{path} has two columns for {name!r}. Remove or rename one.")
        known[name] = present.index(key)
    return known
