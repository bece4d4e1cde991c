"""The targets of a FROC and its number of images, counted from the truth and not from the hits."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from senolab.cad.candidates import Candidates
from senolab.cad.column_values import split_ids
from senolab.cad.image_list import ImageList
from senolab.errors import InputError, name_some, notify
from senolab.metrics.froc import Truth

TARGETS = {
    "patient": "patients with cancer",
    "lesion": "lesions",
    "image": "images with cancer",
    "breast": "breasts with cancer",
}
LEVELS = tuple(TARGETS)

Target = tuple[str, str]
"""A patient, and the name of something of hers to find."""


def truths_of(tables: Sequence[Candidates], level: str) -> list[Truth]:
    """Each table's truth, over one set of patients, images and targets, counted as in the first."""
    images = _images(tables)
    patients = np.array(sorted(images))
    listed = tables[0].image_list
    if listed and level == "breast" and listed.side is None:
        listed = _with_sides_of_marks(listed, tables)
    touched = [_touched(table, level, listed) for table in tables]
    further = [_further_hits(table) if level == "lesion" else [] for table in tables]
    named = named_targets(listed, level) if listed else None
    found: defaultdict[str, set[str]] = defaultdict(set)
    for table, pairs, hits in zip(tables, touched, further, strict=True):
        marked = {*pairs, *(target for _, target in hits)}
        if listed and named is not None:
            _check_named(table, marked - named, listed, level)
        for patient, target in marked | (named or set()):
            found[patient].add(target)
    counts = Counter({patient: len(targets) for patient, targets in found.items()})
    if listed and listed.lesions is not None and named is None:
        for table in tables:
            counts |= _listed_targets(table, listed, listed.lesions, level)
    if not counts:
        raise InputError(
            f"{tables[0].source} has no positive candidate, so there is nothing to find. Check "
            "that its label is 1 for the candidates on a lesion."
        )
    per_patient = np.array([counts[patient] for patient in patients.tolist()])
    if len(tables) > 1 and listed and named is None:
        _check_same_lesions(tables, found, listed, level)
    first = dict(zip(patients.tolist(), np.cumsum(per_patient) - per_patient, strict=True))
    number = {(p, t): first[p] + k for p in found for k, t in enumerate(sorted(found[p]))}
    truths = []
    for table, pairs, hits in zip(tables, touched, further, strict=True):
        target_of_row = np.full(len(table), -1)
        target_of_row[table.label] = [number[pair] for pair in pairs]
        truths.append(
            Truth(
                target_of_row,
                np.searchsorted(patients, table.patient),
                np.repeat(np.arange(len(patients)), per_patient),
                np.array([images[patient] for patient in patients.tolist()]),
                np.array([(row, number[target]) for row, target in hits], int).reshape(-1, 2),
            )
        )
    return truths


def named_targets(listed: ImageList, level: str) -> set[Target] | None:
    """Every target, where the image list tells them apart; otherwise they are only counted."""
    if level == "lesion" and listed.lesion_ids is not None:
        cells = _pairs(listed.patient, listed.lesion_ids)
        return {(patient, name) for patient, cell in cells for name in split_ids(cell)}
    if level in ("image", "breast") and listed.lesions is not None:
        sick = listed.take(listed.lesions > 0)
        return set(_pairs(sick.patient, sick.image if level == "image" else _sides(sick)))
    return None


def _with_sides_of_marks(listed: ImageList, tables: Sequence[Candidates]) -> ImageList:
    """Take each image's side from its marks. An image without marks gets a blank."""
    side_of: dict[tuple[str, str], str] = {}
    for table in tables:
        if {"image", "side"} <= table.columns.keys():
            images = _pairs(table.patient, table.columns["image"])
            side_of.update(zip(images, table.columns["side"].tolist(), strict=True))
    sides = [side_of.get(image, "") for image in _pairs(listed.patient, listed.image)]
    return replace(listed, side=np.array(sides))


def _sides(listed: ImageList) -> np.ndarray:
    if listed.side is None or (listed.side == "").any():
        raise InputError(
            f"--level breast needs the 'side' of each image in {listed.source}. Add it."
        )
    return listed.side


def _check_named(table: Candidates, unknown: set[Target], listed: ImageList, level: str) -> None:
    for patient, target in sorted(unknown):
        raise InputError(
            f"{table.source} has a positive candidate in {level} {target!r} of patient "
            f"{patient!r}, but {listed.source} has no such lesion. Make both with one `cad match`, "
            "or correct one of them."
        )


def _further_hits(table: Candidates) -> list[tuple[int, Target]]:
    """The rows that lie on more lesions than one, with each of those further lesions."""
    if (cells := table.columns.get("also_hits")) is None:
        return []
    rows = np.flatnonzero(table.label & (cells != "")).tolist()
    return [
        (row, (str(table.patient[row]), name)) for row in rows for name in split_ids(cells[row])
    ]


def how_counted(table: Candidates) -> str:
    """Say where the counts of images and targets come from."""
    if listed := table.image_list:
        missed = (
            "It has no column 'lesions', so lesions and cancers without a mark are unknown, and "
            "the sensitivity is an upper bound."
            if listed.lesions is None
            else "Cancers and lesions that it lists and no candidate touches count as missed."
        )
        return f"Images are those of the image list, with or without candidates. {missed}"
    if table.images_per_patient:
        images = f"each patient counts as {table.images_per_patient} images"
    elif "image" in table.columns:
        images = "images are the distinct ones among the candidates"
    else:
        images = "each patient counts as one image"
    return (
        f"There is no image list, so {images}. Lesions and cancers without a mark are unknown, "
        "and the sensitivity is an upper bound for those images."
    )


def check_list_is_not_lost(table: Candidates) -> None:
    if table.why_unlisted and not (table.image_list or table.images_per_patient):
        raise InputError(
            f"{table.source} {table.why_unlisted}. Give the list of its images with --image-list, "
            "or else lesions without a mark would not count."
        )


def note_unknown_targets(table: Candidates) -> None:
    """Say so if what there is to find is known only from the marks themselves."""
    if not table.image_list or table.image_list.lesions is None:
        notify(how_counted(table))


def _images(tables: Sequence[Candidates]) -> Counter[str]:
    """The number of images of each patient."""
    if listed := tables[0].image_list:
        for table in tables:
            check_listed(table, listed)
        return Counter(listed.patient.tolist())
    patients = [set(table.patient.tolist()) for table in tables]
    everyone = set.union(*patients)
    for table, present in zip(tables, patients, strict=True):
        _note_absent(table, everyone - present, "the other table", cancers_known=True)
    if tables[0].images_per_patient or any("image" not in table.columns for table in tables):
        if len({"image" in table.columns for table in tables}) > 1:
            notify("Only one of the tables has an image column, so neither's is used.")
        return Counter(dict.fromkeys(everyone, tables[0].images_per_patient or 1))
    pairs = {pair for table in tables for pair in _pairs(table.patient, table.columns["image"])}
    return Counter(patient for patient, _ in pairs)


def check_listed(table: Candidates, listed: ImageList) -> None:
    present, known = set(table.patient.tolist()), set(listed.patient.tolist())
    unknown = [f"patient {patient!r}" for patient in sorted(present - known)]
    if not unknown and "image" in table.columns:
        pairs = set(_pairs(table.patient, table.columns["image"]))
        pairs -= set(_pairs(listed.patient, listed.image))
        unknown = [f"image {image!r} of patient {patient!r}" for patient, image in sorted(pairs)]
    if unknown:
        raise InputError(
            f"{table.source} has {name_some(unknown, 3)}, which {listed.source} does not list. "
            "List every image read, with the ids spelled alike in both."
        )
    _note_absent(table, known - present, listed.source, listed.lesions is not None)


def _note_absent(table: Candidates, absent: set[str], elsewhere: str, cancers_known: bool) -> None:
    if absent:
        fate = "missed" if cancers_known else "unknown"
        notify(
            f"{len(absent):,} patient(s) of {elsewhere} have no candidate in {table.source}: "
            f"{name_some(sorted(absent), 3)}. Their images count, and any cancer of theirs is "
            f"{fate}."
        )


def _touched(table: Candidates, level: str, listed: ImageList | None) -> list[Target]:
    """The patient and the target of each positive row."""
    patients = table.patient[table.label]
    if level == "patient":
        return _pairs(patients, patients)
    if level == "breast" and listed and listed.side is not None and "image" in table.columns:
        row_of = {pair: row for row, pair in enumerate(_pairs(listed.patient, listed.image))}
        rows = [row_of[pair] for pair in _pairs(patients, table.columns["image"][table.label])]
        return _pairs(patients, _sides(listed.take(np.array(rows, int))))
    column = "side" if level == "breast" else level
    if column not in table.columns:
        raise InputError(
            f"{table.source} has no column {column!r}. Add it, or use --level patient."
        )
    if level != "lesion":
        if (table.columns[column][table.label] == "").any():
            raise InputError(
                f"{table.source} has positive candidates with no {column}. Fill it in."
            )
        return _pairs(patients, table.columns[column][table.label])
    lesions = table.columns["lesion"][table.label]
    if (unnamed := lesions == "").any():
        raise InputError(
            f"{table.source}: {unnamed.sum():,} positive candidate(s) have no lesion id, the first "
            f"in patient {str(patients[unnamed][0])!r}. Blank and 0 mean none: number lesions "
            "from 1, or use --level patient."
        )
    touched = _pairs(patients, lesions)
    if "side" in table.columns:
        _note_both_breasts(table.source, touched, table.columns["side"][table.label].tolist())
    return touched


def _note_both_breasts(source: str, lesions: list[Target], sides: list[str]) -> None:
    """Some data sets number the lesions of each breast from 1."""
    side_of: dict[Target, str] = {}
    for (patient, lesion), side in zip(lesions, sides, strict=True):
        if side and side_of.setdefault((patient, lesion), side) != side:
            notify(
                f"{source}: lesion {lesion!r} of patient {patient!r} lies in both breasts, and "
                "counts as one lesion. Number the lesions within each patient."
            )
            return


def _listed_targets(
    table: Candidates, listed: ImageList, lesions: np.ndarray, level: str
) -> Counter[str]:
    """The targets of each patient by the image list, which may not be fewer than were touched."""
    in_image = dict(zip(_pairs(listed.patient, listed.image), lesions.tolist(), strict=True))
    counts = Counter[str]()
    for (patient, _), count in in_image.items():
        counts[patient] += count
    touched = _touched(table, level, listed)
    found = Counter(patient for patient, _ in set(touched))
    for patient in sorted(found - counts):
        raise InputError(
            f"Patient {patient!r} has {counts[patient]} lesion(s) in {listed.source}, but "
            f"{table.source} has positive candidates on {found[patient]}. Correct one of them."
        )
    if level == "patient":
        return Counter(list(+counts))
    if "image" in table.columns:
        # One lesion in two views may be listed in both, and is still one lesion.
        sightings = set(zip(touched, table.columns["image"][table.label].tolist(), strict=True))
        listings = Counter(lesion for lesion, image in sightings if in_image[lesion[0], image])
        if twice := Counter(
            patient for patient, _ in (listings - Counter(set(touched))).elements()
        ):
            notify(
                f"{table.source} has lesions that {listed.source} lists in several images. Each "
                "counts once; but one that is touched in a single image also counts as missed in "
                "the other. List each lesion in one image only, to avoid that."
            )
            counts = (counts - twice) | found
    return +counts


def _check_same_lesions(
    tables: Sequence[Candidates], found: dict[str, set[str]], listed: ImageList, level: str
) -> None:
    """Two detectors' tables that name one lesion differently would count it twice."""
    if level == "lesion" and listed.lesions is not None:
        for patient, lesions in found.items():
            if len(lesions) > listed.lesions[listed.patient == patient].sum():
                raise InputError(
                    f"{tables[0].source} and {tables[1].source} together touch more lesions of "
                    f"patient {patient!r} than {listed.source} lists. Use the same lesion ids."
                )


def _pairs(first: np.ndarray, second: np.ndarray) -> list[tuple[str, str]]:
    return list(zip(first.tolist(), second.tolist(), strict=True))
