"""Tissue tables: images, each with a label or a mask."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from senolab.errors import InputError, notify
from senolab.images.pictures import MAX_IMAGE_PX, PLAUSIBLE_MPP, read_image
from senolab.progress import track
from senolab.tables.frames import Frame
from senolab.tables.headers import shared_columns
from senolab.tables.quantities import read_lengths
from senolab.tables.reader import IMAGE, PATIENT, Table, TableSource, read_table
from senolab.tables.units import MPP_HEADERS
from senolab.threads import in_threads
from senolab.tissue.classes import Classes, read_classes
from senolab.tissue.masks import MaskKey, read_mask_key

MAX_IMAGES = 200_000
_SMALLEST_UM = 32
_PROBLEMS_SHOWN = 8
_COLUMNS = {
    "image": IMAGE,
    "mpp": (*MPP_HEADERS, "resolution"),
    "label": ("class", "labels"),
    "mask": ("mask file", "mask path"),
    "patient": PATIENT,
    "source": ("site", "data set"),
}


@dataclass(frozen=True)
class TissueImage:
    """One row. `patient` is blank where it is not known, and `where` names the row."""

    image: Path
    mpp: float
    label: Classes
    mask: Path | None
    patient: str
    source: str
    where: str


@dataclass(frozen=True, eq=False)
class TissueSet:
    """Checked images, from `read_tissue`."""

    images: list[TissueImage]
    mask_key: MaskKey | None

    def __len__(self) -> int:
        return len(self.images)

    def __str__(self) -> str:
        sources = sorted({one.source for one in self.images})
        return f"{len(self):,} images from {', '.join(sources)}"

    def subset(self, chosen: np.ndarray) -> "TissueSet":
        """The images where this array is true."""
        return TissueSet(list(compress(self.images, chosen)), self.mask_key)

    def read(self, one: TissueImage) -> tuple[np.ndarray, np.ndarray | None]:
        """The pixels, and each pixel's set of classes where there is a mask."""
        rgb = read_image(one.image)
        height, width = rgb.shape[:2]
        if min(height, width) * one.mpp < _SMALLEST_UM:
            raise InputError(f"{one.image} is under {_SMALLEST_UM} µm across. Check its mpp.")
        if height * width * one.mpp**2 > MAX_IMAGE_PX:
            raise InputError(f"{one.image} covers over {MAX_IMAGE_PX / 1e6:.0f} mm². Cut it up.")
        if one.mask is None or self.mask_key is None:
            return rgb, None
        classes = self.mask_key.read(one.mask)
        if classes.shape != (height, width):
            raise InputError(
                f"{one.mask} is {classes.shape[1]} × {classes.shape[0]} px, but its image is "
                f"{width} × {height}. Give a mask of the image's size."
            )
        return rgb, classes


def read_tissue(
    tables: TableSource | Iterable[TableSource],
    classes: TableSource | None = None,
    *,
    columns: Mapping[str, str] | None = None,
) -> TissueSet:
    """Read tissue tables, and open every image and mask to check it.

    `classes` is the table that says what the masks' numbers or colours mean. `columns` gives
    unusual headers, as in `{"patient": "MRN"}`.
    """
    paths = [tables] if isinstance(tables, str | os.PathLike | Frame | Mapping) else list(tables)
    if not paths:
        raise InputError("Give at least one tissue table.")
    with shared_columns(columns) as shared:
        images = [one for path in paths for one in _rows(read_table(path, _COLUMNS, shared))]
    if len(images) > MAX_IMAGES:
        raise InputError(f"There are over {MAX_IMAGES:,} images, the limit. Use a sample.")
    if classes is None and (masked := next((one for one in images if one.mask), None)):
        raise InputError(
            f"{masked.where} has a mask, but nothing says what its values mean. Give --classes, a "
            "table with the columns value and class."
        )
    found = TissueSet(_each_once(images), None if classes is None else read_mask_key(classes))
    _check_files(found)
    return found


def _rows(table: Table) -> Iterator[TissueImage]:
    table.require("image", "mpp")
    if not table.has("mask"):
        table.require("label")
    table.text("image")
    count, mpps = len(table), read_lengths(table, "mpp", "µm")
    labels = read_classes(table, "label") if table.has("label") else [Classes.UNKNOWN] * count
    masks = table.paths("mask") if table.has("mask") else [None] * count
    patients, sources = (
        table.ids(name, blank_ok=True) if table.has(name) else [""] * count
        for name in ("patient", "source")
    )
    for row, image in enumerate(table.paths("image")):
        assert image is not None
        if not PLAUSIBLE_MPP[0] <= mpps[row] <= PLAUSIBLE_MPP[1]:
            raise table.refusal(row, "mpp", "is not plausible. A 20× scan is near 0.5 µm/px")
        if not labels[row] and not masks[row]:
            raise InputError(f"{table.where(row)} has neither a label nor a mask. Give one.")
        label = Classes.UNKNOWN if masks[row] else labels[row]
        patient, source = patients[row].casefold(), sources[row] or table.path.stem
        mpp = float(mpps[row])
        yield TissueImage(image, mpp, label, masks[row], patient, source, table.where(row))
    if both := sum(bool(label and mask) for label, mask in zip(labels, masks, strict=True)):
        notify(f"{table.path}: {both} rows have both a label and a mask. The mask is used.")


def _each_once(images: list[TissueImage]) -> list[TissueImage]:
    first: dict[Path, TissueImage] = {}
    for one in images:
        earlier = first.setdefault(one.image.resolve(), one)
        if (one.label, one.mask, one.mpp) != (earlier.label, earlier.mask, earlier.mpp):
            raise InputError(f"{one.where} and {earlier.where} disagree on {one.image}. Keep one.")
    if len(first) < len(images):
        notify(f"{len(images) - len(first)} repeated rows were counted once.")
    return list(first.values())


def _check_files(found: TissueSet) -> None:
    def problem_of(one: TissueImage) -> str | None:
        try:
            found.read(one)
        except InputError as error:
            return f"{one.where}: {error}"
        return None

    checked = track(in_threads(problem_of, found.images), "Checking", len(found))
    if problems := list(filter(None, checked)):
        more = len(problems) - _PROBLEMS_SHOWN
        rest = [f"And {more:,} more rows."] if more > 0 else []
        raise InputError("\n".join(problems[:_PROBLEMS_SHOWN] + rest))
