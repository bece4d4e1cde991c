"""Turns a data frame or a mapping of columns into the grid of text that its CSV file would give."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from senolab.errors import InputError
from senolab.tables.rows import PADDING, TEXT, Grid, check_size, no_rows

_EXACT_INTEGERS = 2**53
"""From here on a float has lost digits of a whole number."""


@runtime_checkable
class Frame(Protocol):
    """What is used of a pandas DataFrame."""

    @property
    def columns(self) -> Iterable[Hashable]: ...

    def items(self) -> Iterable[tuple[Hashable, ArrayLike]]: ...


Columns = Frame | Mapping[str, ArrayLike | Sequence[object]]


def is_columns(source: object) -> bool:
    return isinstance(source, Frame | Mapping)


def read_frame(name: Path, frame: Columns) -> Grid:
    """Rows count from 0, as Python does."""
    columns = [*_named_index(frame), *frame.items()]
    headers = [_header(label) for label, _ in columns]
    _check_same_index(name, [values for _, values in columns])
    texts = [_texts(name, _header(label), values) for label, values in columns]
    if not texts:
        raise no_rows(name)
    for header, cells in zip(headers, texts, strict=True):
        if len(cells) != len(texts[0]):
            raise InputError(
                f"In {name}, {headers[0]!r} has {len(texts[0]):,} values but {header!r} has "
                f"{len(cells):,}. Give each a value for every row."
            )
    check_size(name, len(texts[0]), len(texts[0]) * len(texts))
    cells = np.column_stack(texts)
    filled = (cells != "").any(axis=1)
    if not filled.any():
        raise no_rows(name)
    return Grid(headers, cells if filled.all() else cells[filled], np.flatnonzero(filled))


def _named_index(frame: Columns) -> list[tuple[Hashable, ArrayLike]]:
    """An index with a name is a column that `set_index` has moved."""
    index = getattr(frame, "index", None)
    if index is None or not isinstance(frame, Frame):
        return []
    names = [name for name in index.names if name is not None and name not in frame.columns]
    return [(name, index.get_level_values(name)) for name in names]


def _check_same_index(name: Path, columns: Sequence[object]) -> None:
    """pandas would pair such columns by label, and here they would be paired by position."""
    indexes = [getattr(values, "index", None) for values in columns]
    labelled = [index for index in indexes if index is not None and hasattr(index, "equals")]
    if not all(index.equals(labelled[0]) for index in labelled):
        raise InputError(f"The series in {name} differ in their index. Align them first.")


def _header(label: object) -> str:
    levels = label if isinstance(label, tuple) else (label,)
    return " ".join(" ".join(map(str, levels)).split())


def _texts(name: Path, header: str, values: object) -> np.ndarray:
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    problem = f"In {name}, {header!r} is not a flat sequence. Give one value for each row."
    try:
        array = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(problem) from error
    if array.ndim != 1:
        raise InputError(problem)
    if array.dtype.kind in "biu":
        return array.astype(TEXT)
    if array.dtype.kind == "f":
        return _float_texts(array)
    return np.strings.strip(np.array([_text(value) for value in array], dtype=TEXT), PADDING)


def _float_texts(values: np.ndarray) -> np.ndarray:
    """One missing value makes floats of a column of ids, and 7.0 must still be 7."""
    texts = values.astype(TEXT)
    exact_below = 2.0 ** (np.finfo(values.dtype).nmant + 1)
    whole = (np.abs(values) < min(exact_below, _EXACT_INTEGERS)) & (values == np.round(values))
    texts[whole] = values[whole].astype(np.int64).astype(TEXT)
    texts[np.isnan(values)] = ""
    return texts


def _text(value: object) -> str:
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float | np.floating):
        if math.isnan(value):
            return ""
        if float(value).is_integer() and abs(float(value)) < _EXACT_INTEGERS:
            return str(int(value))
    text = str(value)
    return "" if text in ("None", "<NA>", "NaT") else text
