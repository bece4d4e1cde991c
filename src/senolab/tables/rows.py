"""Packs the rows of a file into a grid of text under its header, within the limits on size."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from senolab.errors import InputError, notify

MAX_TABLE_MB = 2000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 16_384
MAX_CELLS = 200_000_000
HEADER_WITHIN_ROWS = 50
TEXT = np.dtypes.StringDType()
PADDING = " \t\r\n\xa0\u200b\ufeff\x1a"
_NUMBER_OR_FILE = re.compile(r"[+-]?[\d.,]+ ?%?|.*\.[a-zA-Z]\w{1,6}")
_BLOCK_CELLS = 200_000

Row = tuple[int, list[str]]
"""A row's number, as an editor or spreadsheet shows it, and its cells."""
CountKnown = Callable[[list[str]], int]
"""How many cells of a row are headers that the caller knows."""


@dataclass
class Grid:
    """Cells under their headers. `titles` is the text of the rows above the header."""

    headers: list[str]
    cells: np.ndarray
    row_numbers: np.ndarray
    separator: str | None = None
    titles: list[str] = field(default_factory=list)


class HeaderRow(NamedTuple):
    """A row that may be the header: its counts of `known` and `filled` cells, and its position."""

    known: int
    filled: int
    position: int

    @property
    def merit(self) -> tuple[int, int]:
        return self.known, self.filled


def check_size(path: Path, rows: int, cells: int) -> None:
    if rows > MAX_ROWS or cells > MAX_CELLS:
        raise InputError(
            f"{path} is past the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells. Split it."
        )


def no_rows(path: Path) -> InputError:
    return InputError(f"{path} has no rows under a header. Check that it is the right table.")


def find_header(rows: Iterable[list[str]], count_known: CountKnown) -> HeaderRow:
    """The row, among the first, that looks most like the header."""
    headers = [
        HeaderRow(count_known(cells[:MAX_COLUMNS]), count_filled(cells), position)
        for position, cells in enumerate(islice(rows, HEADER_WITHIN_ROWS))
    ]
    return max(headers, key=lambda header: header.merit, default=HeaderRow(0, 0, 0))


def count_filled(cells: list[str]) -> int:
    return sum(bool(cell.strip(PADDING)) for cell in cells)


def to_grid(path: Path, rows: Iterator[Row], header: HeaderRow, separator: str | None) -> Grid:
    above = [row for row in islice(rows, header.position) if count_filled(row[1])]
    _, header_cells = next(rows, (0, []))
    headers = [" ".join(cell.strip(PADDING).split()) for cell in header_cells]
    while headers and not headers[-1]:
        headers.pop()
    if len(headers) > MAX_COLUMNS:
        raise InputError(f"{path} has over {MAX_COLUMNS:,} columns, the limit. Remove some.")
    if not headers:
        raise no_rows(path)

    titles = [_title(path, row, header) for row in above]
    cells, row_numbers = _collect(path, _body(path, rows, len(headers), separator), len(headers))
    kept = [index for index, name in enumerate(headers) if name or (cells[:, index] != "").any()]
    if len(kept) < len(headers):
        headers, cells = [headers[index] for index in kept], cells[:, kept]
    return Grid(headers, cells, row_numbers, separator, titles)


def _title(path: Path, row: Row, header: HeaderRow) -> str:
    """A row above the header, as a title. One that holds data, as after sorting, is refused."""
    number, cells = row[0], [cell.strip(PADDING) for cell in row[1] if cell.strip(PADDING)]
    if len(cells) > max(1, header.filled / 2):
        if any(map(_NUMBER_OR_FILE.fullmatch, cells)):
            raise InputError(
                f"{path}, row {number} ({cells[0][:40]!r}) has values, but lies above the header. "
                "Move it under the header, or remove it."
            )
        notify(f"{path}: row {number} ({cells[0][:40]!r}), above the header, is read as a title.")
    return " ".join(cells)


def _body(path: Path, rows: Iterator[Row], width: int, separator: str | None) -> Iterator[Row]:
    """Yield the rows that hold something, each as wide as the header."""
    for number, cells in rows:
        if len(cells) != width:
            # In xlsx a cell beside the table is a remark; in text, the row has shifted.
            if separator and count_filled(cells[width:]):
                raise InputError(
                    f"{path}, row {number} has {len(cells)} cells under {width} headers. Give "
                    f"every column a header, and put a value that holds {separator!r} in quotes."
                )
            cells = cells[:width] + [""] * (width - len(cells))
        if cells[0].strip(PADDING) or "".join(cells).strip(PADDING):
            yield number, cells


def _collect(path: Path, rows: Iterator[Row], width: int) -> tuple[np.ndarray, np.ndarray]:
    """Pack rows block by block: as Python strings a large table would take four times the room."""
    blocks, numbers = [], list[int]()
    while block := list(islice(rows, _BLOCK_CELLS // width)):
        numbers += [number for number, _ in block]
        check_size(path, len(numbers), len(numbers) * width)
        text = np.array([cells for _, cells in block], dtype=TEXT)
        blocks.append(np.strings.strip(text, PADDING))
    if not blocks:
        raise no_rows(path)
    return np.concatenate(blocks), np.array(numbers)
