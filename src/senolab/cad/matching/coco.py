"""Reads COCO JSON: a data set with its images, or a detector's bare list of results."""

import os
from pathlib import Path

import msgspec
import numpy as np

from senolab.cad.column_values import MAX_ID_CHARACTERS, MAX_MAGNITUDE
from senolab.cad.matching.regions import Regions
from senolab.errors import InputError, name_some, notify
from senolab.store.files import read_text

MAX_COCO_MB = 1000

FileNames = dict[str, str]
"""The file name of each image id."""


class _Annotation(msgspec.Struct, gc=False):
    image_id: int | str
    bbox: tuple[float, float, float, float]
    score: float | None = None
    category_id: int | str | None = None
    iscrowd: int | bool | None = 0
    ignore: int | bool | None = 0
    file_name: str | None = None


class _Image(msgspec.Struct):
    id: int | str
    file_name: str = ""


class _DataSet(msgspec.Struct):
    annotations: list[_Annotation]
    images: list[_Image] = []


def is_coco(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".json"


def read_coco(path: Path) -> tuple[Regions, FileNames]:
    """The boxes, with `image` as an id. A bbox is the top left corner, a width and a height.

    A box that names its own file has that name as its id: Ultralytics makes up its `image_id`.
    """
    try:
        text = read_text(path, MAX_COCO_MB)
        content = msgspec.json.decode(text, type=_DataSet | list[_Annotation], strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not COCO JSON: {error}. Give a list of objects with image_id and bbox, or "
            "an object that holds such a list as annotations."
        ) from error
    data = content if isinstance(content, _DataSet) else _DataSet(content)
    found = data.annotations
    boxes = np.array([one.bbox for one in found], float).reshape(-1, 4)
    corner, size = np.hsplit(boxes, 2)
    is_finite = np.asarray((np.abs(boxes) < MAX_MAGNITUDE).all(axis=1))
    _refuse(path, ~is_finite, "a bbox that is not finite")
    _refuse(path, size.min(axis=1) < 0, "a bbox with a negative width or height")
    names = {str(image.id): image.file_name for image in data.images if image.file_name}
    if len({str(image.id) for image in data.images}) < len(data.images):
        raise InputError(f"{path} gives one id to several images. Give each its own.")
    ids = [one.file_name or str(one.image_id) for one in found]
    names |= {one.file_name: one.file_name for one in found if one.file_name}
    _refuse(path, np.array([len(i) > MAX_ID_CHARACTERS for i in ids]), "an overlong image_id")
    to_ignore = np.array([bool(one.iscrowd or one.ignore) for one in found])
    columns = {"image": np.array(ids, str), "crowd": to_ignore}
    scores = np.array([one.score for one in found], float)
    if not np.isnan(scores).all():
        _refuse(path, np.isnan(scores), "no score, though others have one")
        columns["score"] = scores
    passed = []
    if len(categories := {str(one.category_id) for one in found}) > 1:
        notify(f"{path}: the categories {name_some(sorted(categories))} all count alike.")
        passed.append(("category_id", np.array([str(one.category_id) for one in found])))
    return Regions(str(path), corner + size / 2, size / 2, False, columns, passed), names


def _refuse(path: Path, faulty: np.ndarray, fault: str) -> None:
    if faulty.any():
        raise InputError(f"{path}: annotation {faulty.argmax() + 1} has {fault}. Correct it.")
