"""The one writer of tables: CSV, or TSV or xlsx where the file's name asks for it."""

import csv
import io
import math
import numbers
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from senolab.store.files import PathLike, check_table_name, replacing

if TYPE_CHECKING:
    from openpyxl import Workbook

_FORMULA = re.compile(r"\s*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"[+-](\d+([.,]\d*)?([eE][+-]?\d+)?|inf)")


def write_table(path: PathLike, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write rows as they come. None and NaN become blanks; text never becomes a formula."""
    check_table_name(path)
    suffix = Path(path).suffix.lower()
    safe_rows = ([_safe(cell) for cell in row] for row in chain([headers], rows))
    with replacing(path) as draft:
        if suffix == ".xlsx":
            with new_workbook(draft) as book:
                sheet = book.create_sheet()
                for row in safe_rows:
                    sheet.append(row)
        else:
            with draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
                separator = "\t" if suffix == ".tsv" else ","
                csv.writer(file, delimiter=separator, lineterminator="\n").writerows(safe_rows)


def _safe(cell: object) -> object:
    if cell is None:
        return None
    # The usual cells first: the abstract classes below are slow to test for.
    if type(cell) is float and math.isfinite(cell):
        return cell
    if type(cell) is str and cell[:1].isalnum() and cell.isprintable():
        return cell
    if isinstance(cell, numbers.Integral):
        return int(cell)
    if isinstance(cell, numbers.Real):
        return None if math.isnan(cell) else float(cell) if math.isfinite(cell) else str(cell)
    text = re.sub(r"[\x00-\x08\x0b-\x1f]", " ", str(cell))
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


@contextmanager
def new_workbook(path: Path) -> Iterator["Workbook"]:
    """Yield a workbook to fill, and save it.

    What openpyxl leaves open on a full disk prints tracebacks when it is collected. So the archive
    is made in memory, and the sheets' temporary files are closed here.
    """
    from openpyxl import Workbook

    book, content = Workbook(write_only=True), io.BytesIO()
    try:
        yield book
        for sheet in book.worksheets:
            sheet.close()
    except BaseException:
        for sheet in book.worksheets:
            with suppress(Exception):
                sheet.close()
        raise
    book.save(content)
    path.write_bytes(content.getbuffer())


def aligned_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    """A table for the terminal, with each column as wide as its longest cell."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
