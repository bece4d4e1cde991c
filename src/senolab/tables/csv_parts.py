"""Reads a large CSV or TSV file a part at a time, so that memory does not grow with it."""

import codecs
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from senolab.store.files import decode
from senolab.tables.csv_files import csv_rows, find_layout
from senolab.tables.rows import CountKnown, Grid, check_size, to_grid

PART_BYTES = 16_000_000

_NOT_BY_LINES = (b"PK\x03\x04", b"\xd0\xcf", codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"\0\0")
"""Workbooks, and encodings in which a byte of 10 need not end a line."""


def has_parts(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1_000_000)
    by_lines = b"\n" in start and not start.startswith(_NOT_BY_LINES)
    return by_lines and path.stat().st_size > 2 * PART_BYTES


def read_csv_parts(path: Path, count_known: CountKnown) -> Iterator[Grid]:
    """Grids with the file's own row numbers, all under the headers of the first."""
    parts = (decode(path, part).encode() for part in _whole_rows(path))
    content = next(parts)
    separator, header = find_layout(content, count_known)
    rows = csv_rows(path, content, separator, header.filled)
    top = [next(rows) for _ in range(header.position + 1)]
    first = to_grid(path, chain(top, rows), header, separator)
    yield first
    lines = content.count(b"\n")
    for content in parts:
        rows = chain(top[-1:], csv_rows(path, content, separator, header.filled, lines))
        lines += content.count(b"\n")
        check_size(path, lines - len(top), 0)
        yield to_grid(path, rows, header._replace(position=0), separator)


def _whole_rows(path: Path) -> Iterator[bytes]:
    size = path.stat().st_size
    with path.open("rb") as file:
        while part := file.read(PART_BYTES) + file.readline():
            # A quoted cell may span lines. After a lone mark, as in 5", this soon gives up.
            more, quotes = list[bytes](), part.count(b'"')
            while quotes % 2 and len(more) < 1000:
                more.append(file.readline())
                quotes += more[-1].count(b'"')
            # A last part of only blank lines would be no table.
            if size - file.tell() < PART_BYTES / 2:
                more.append(file.read())
            yield b"".join([part, *more])
