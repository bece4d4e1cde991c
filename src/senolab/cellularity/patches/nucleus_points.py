"""Marked nuclei: a table of points, or BreastPathQ's folder of Sedeen files and their images."""

import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from senolab.cellularity.patches.image_files import ImageFinder
from senolab.cellularity.patches.labels import NAMING
from senolab.errors import InputError, name_some, notify
from senolab.models.nuclei.classifiers import BENIGN, LYMPHOCYTE, MALIGNANT
from senolab.store.files import read_text
from senolab.tables.headers import header_key
from senolab.tables.reader import Table, read_table
from senolab.tables.units import units_in

MAX_POINTS_FILE_MB = 5
_CLASSES = {
    LYMPHOCYTE: r"til[es]?|lymphocytes?|stromal?",
    BENIGN: r"benign(epithelial)?|normal|udh|adh",
    MALIGNANT: r"malignant(epithelial)?|"
    r"(tumou?ror)?epithelial|tumou?r|idc|ilc|mucc|dcis\d?|mc.*",
}
_COLUMNS = {
    "image": NAMING["image"],
    "x": ("x px", "column"),
    "y": ("y px", "row"),
    "class": ("type", "cell type", "label", "category"),
}


@dataclass(frozen=True, eq=False)
class Points:
    """One image's marks: positions as (x, y) in its own pixels, and classes."""

    image: Path
    positions_px: np.ndarray
    classes: np.ndarray


def read_points(source: Path, image_folders: list[Path]) -> list[Points]:
    if source.is_dir() or source.suffix.lower() == ".xml":
        files = [source] if source.is_file() else sorted(source.glob("[!.]*.[xX][mM][lL]"))
        if not files:
            raise InputError(f"{source} has no Sedeen XML files. Give their folder, or a table.")
        finder = ImageFinder([files[0].parent])
        return [_read_sedeen(file, finder) for file in files]
    table = read_table(source, _COLUMNS)
    positions = np.column_stack([_pixels(table, "x"), _pixels(table, "y")])
    kinds, rows_of = table.text("class"), dict[str, list[int]]()
    for row, name in enumerate(table.ids("image")):
        rows_of.setdefault(name, []).append(row)
    finder, found = ImageFinder([source.parent, *image_folders]), []
    for name, rows in rows_of.items():
        if (image := finder.find(name)) is None:
            raise table.refusal(rows[0], "image", "was not found. Correct the name")
        found.append(_known(source, image, positions[rows], [kinds[row] for row in rows]))
    return found


def _pixels(table: Table, column: str) -> np.ndarray:
    if units_in(header := table.header(column)) - {"px"}:
        raise InputError(f"{table.path}: column {header!r} must be in pixels. Convert it.")
    return table.numbers(column, unit="px")


def _read_sedeen(path: Path, finder: ImageFinder) -> Points:
    from bs4 import BeautifulSoup

    text = read_text(path, MAX_POINTS_FILE_MB)
    # The challenge's files never close <image>, which no XML parser forgives.
    with warnings.catch_warnings(action="ignore"):
        page = BeautifulSoup(text, "html.parser")
    if not page.find("session") or "</session>" not in text:
        raise InputError(f"{path} is not a whole Sedeen file. Copy it again, or remove it.")
    named = [str(image.get("identifier", "")) for image in page.find_all("image")]
    stem = re.sub(r"(_key|\.session)$", "", path.stem)
    names = [f"{stem}_crop", stem, *(re.split(r"[\\/]", name)[-1] for name in named)]
    if (image := next(filter(None, map(finder.find, filter(None, names))), None)) is None:
        raise InputError(f"The image of {path}, such as {stem}_crop.tif, is not beside it.")
    positions, kinds = [], []
    for graphic in page.find_all("graphic", type="point"):
        for point in graphic.find_all("point"):
            numbers = re.fullmatch(
                r"\s*(-?\d{1,9}(?:\.\d*)?)\s*,\s*(-?\d{1,9}(?:\.\d*)?)\s*", point.text
            )
            if not numbers:
                raise InputError(f"{path}: the point {point.text[:40]!r} is not x,y. Correct it.")
            positions.append([float(numbers[1]), float(numbers[2])])
            kinds.append(str(graphic.get("description", "")))
    return _known(path, image, np.reshape(positions, (-1, 2)), kinds)


def _known(source: Path, image: Path, positions: np.ndarray, kinds: list[str]) -> Points:
    class_of = {
        kind: next(
            (k for k, words in _CLASSES.items() if re.fullmatch(words, header_key(kind))), -1
        )
        for kind in set(kinds)
    }
    if unknown := sorted(repr(kind) for kind in class_of if class_of[kind] < 0):
        notify(
            f"{source}: points of class {name_some(unknown)} are left out. The classes are "
            "lymphocyte, stromal, benign and malignant."
        )
    classes = np.array([class_of[kind] for kind in kinds], int)
    return Points(image, positions[classes >= 0], classes[classes >= 0])
