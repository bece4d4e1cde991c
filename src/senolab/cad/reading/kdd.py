"""The KDD Cup 2008 folders: Info.txt and Features.txt, headerless and row for row."""

import io
import warnings
from pathlib import Path

import numpy as np

from senolab.cad.candidates import Candidates
from senolab.cad.column_values import MAX_MAGNITUDE
from senolab.errors import InputError
from senolab.store.files import read_text
from senolab.tables.rows import MAX_TABLE_MB

_TRUTH_COLUMNS, _PLACE_COLUMNS = 3, 8


def read_kdd_folder(folder: Path) -> Candidates:
    """Read a training folder, or a test folder, whose Info.txt lacks the first three columns."""
    info_path, features_path = _find(folder, "Info.txt"), _find(folder, "Features.txt")
    info, features = _read_numbers(info_path), _read_numbers(features_path)
    if len(info) != len(features):
        raise InputError(
            f"{info_path} has {len(info):,} rows but {features_path} has {len(features):,}. They "
            "must match row for row: copy both again."
        )
    if info.shape[1] not in (_PLACE_COLUMNS, _TRUTH_COLUMNS + _PLACE_COLUMNS):
        raise InputError(
            f"{info_path} has {info.shape[1]} columns; the contest's has 11, or 8 without labels. "
            "Give other data as a table with headers."
        )
    _refuse_rows(info_path, ~(np.abs(info) < 2**53).all(axis=1), "a missing or huge value")
    _refuse_rows(features_path, (np.abs(features) > MAX_MAGNITUDE).any(axis=1), "a huge value")
    image, patient, left, mlo, *positions = info[:, -_PLACE_COLUMNS:].T
    columns = {
        "patient": _ids(patient),
        "image": _ids(image),
        "side": np.where(left > 0, "L", "R"),
        "view": np.where(mlo > 0, "MLO", "CC"),
        **dict(zip(("x", "y", "nipple_x", "nipple_y"), positions, strict=True)),
    }
    if info.shape[1] > _PLACE_COLUMNS:
        label, _, study_finding = info[:, :_TRUTH_COLUMNS].T
        _refuse_rows(info_path, ~np.isin(label, (-1, 0, 1)), "a label other than +1 or −1")
        columns["lesion"] = np.where(study_finding > 0, _ids(study_finding), "")
        columns["label"] = label > 0
    names = tuple(f"f{number + 1}" for number in range(features.shape[1]))
    return Candidates(str(folder), columns, features, names)


def _find(folder: Path, name: str) -> Path:
    for path in sorted(folder.iterdir()):
        if path.name.lower() == name.lower():
            return path
    raise InputError(
        f"{folder} has no {name}. Give a table, or a folder with KDD Cup 2008's Info.txt and "
        "Features.txt."
    )


def _read_numbers(path: Path) -> np.ndarray:
    content = read_text(path, MAX_TABLE_MB).encode()
    try:
        with warnings.catch_warnings(action="error"):  # a file of blank lines only warns
            return np.loadtxt(io.TextIOWrapper(io.BytesIO(content), "utf-8"), ndmin=2)
    except (ValueError, UserWarning):
        raise InputError(f"{path}{_first_fault(content)}. Copy the file again.") from None


def _first_fault(content: bytes) -> str:
    width = 0
    for number, line in enumerate(content.splitlines(), 1):
        words = line.decode().split()
        width = width or len(words)
        if words and len(words) != width:
            return f", row {number} has {len(words)} values where the first row has {width}"
        for word in words:
            try:
                float(word)
            except ValueError:
                return f", row {number}: {word[:60]!r} is not a number"
    return " holds no table of numbers"


def _refuse_rows(path: Path, faulty: np.ndarray, fault: str) -> None:
    if faulty.any():
        raise InputError(f"{path}, row {faulty.argmax() + 1} has {fault}. Correct it.")


def _ids(numbers: np.ndarray) -> np.ndarray:
    return np.array([f"{number:.17g}" for number in numbers.tolist()])
