"""A worksheet's merged, hidden and uncomputed cells, which openpyxl does not tell of."""

import re
from dataclasses import dataclass, field
from typing import IO
from xml.parsers import expat

from openpyxl.utils import range_boundaries

_CHUNK_BYTES = 1_000_000
_OVERLAP_BYTES = 16
_SIGNS = (b"mergeCell", b'hidden="1"', b'hidden="true"', b"</f><v><", b"</f><v/", b"</f><v /")


@dataclass
class SheetLayout:
    """Rows and columns count from 1. `merged` maps a first row to (column, last row) pairs."""

    merged: dict[int, list[tuple[int, int]]] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: list[range] = field(default_factory=list)
    uncomputed: set[str] = field(default_factory=set)
    """The cells whose formula was saved without its value, as programs other than Excel do."""


def read_layout(sheet_xml: IO[bytes]) -> SheetLayout:
    layout = SheetLayout()
    if not _has_layout(sheet_xml):
        return layout

    cell, latest_tag = dict[str, str](), ""

    def on_text(_: str) -> None:
        if latest_tag == "v":
            layout.uncomputed.discard(cell.get("r", ""))

    def on_element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal cell, latest_tag
        latest_tag = tag
        if tag == "c":
            cell = attributes
        elif tag == "f" and "r" in cell and cell.get("t") != "str":  # text may well be empty
            layout.uncomputed.add(cell["r"])
        elif tag.endswith("mergeCell"):
            column, first_row, _, last_row = range_boundaries(attributes["ref"])
            if column and first_row and last_row:
                layout.merged.setdefault(first_row, []).append((column, last_row))
        elif attributes.get("hidden") in ("1", "true"):
            if re.fullmatch(r"(\w+:)?row", tag) and "r" in attributes:
                layout.hidden_rows.add(int(attributes["r"]))
            elif re.fullmatch(r"(\w+:)?col", tag):
                columns = range(int(attributes["min"]), int(attributes["max"]) + 1)
                layout.hidden_columns.append(columns)

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.CharacterDataHandler = on_element, on_text
    sheet_xml.seek(0)
    parser.ParseFile(sheet_xml)
    return layout


def _has_layout(sheet_xml: IO[bytes]) -> bool:
    """Searching the bytes spares most sheets a second parse."""
    tail = b""
    while chunk := sheet_xml.read(_CHUNK_BYTES):
        text = tail + chunk
        if any(sign in text for sign in _SIGNS):
            return True
        tail = chunk[-_OVERLAP_BYTES:]
    return False
