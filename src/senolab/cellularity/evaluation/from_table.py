"""Judging a table of predictions against the truth, matched by image and never by row order."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeGuard, cast

import numpy as np
from numpy.typing import ArrayLike

from senolab.cellularity.evaluation.result import Evaluation
from senolab.cellularity.patches import labels
from senolab.cellularity.patches.image_files import name_parts
from senolab.cellularity.patches.labels import Labels
from senolab.errors import InputError, name_some
from senolab.models.scores import Score
from senolab.seeds import check_seed
from senolab.store.files import PathLike
from senolab.tables.frames import is_columns
from senolab.tables.headers import check_columns, shared_columns
from senolab.tables.reader import Table, TableSource, read_table
from senolab.tables.units import share_headers

_PREDICTED = share_headers("prediction", "predicted", "predicted cellularity", "pred")
_PREDICTIONS = {
    **{name: labels.NAMING[name] for name in ("image", "slide", "rid")},
    "prediction": (*_PREDICTED, "p", *labels.CELLULARITY),
    "low_percent": (),
    "high_percent": (),
    "flags": (),
    "note": (),
}
_WITH_TRUTH = {**labels.NAMING, **_PREDICTIONS, "truth": labels.TRUTH}
_PLAUSIBLE_PERCENT = (-100, 200)


def evaluate(
    predictions: TableSource | ArrayLike,
    truth: TableSource | ArrayLike | None = None,
    *,
    images: PathLike | None = None,
    patients: TableSource | ArrayLike | None = None,
    unit: str | None = None,
    columns: Mapping[str, str] | None = None,
    seed: int = 0,
) -> Evaluation:
    """Judge predictions against the labels in `truth`, or against their own `truth` column.

    Each is a table (a file, a DataFrame or a mapping of columns), and they meet by image. Or both
    are sequences of numbers, which meet by position, and `patients` may be a sequence of ids. The
    other arguments are those of `read_patches`.
    """
    check_seed(seed)
    if not _is_table(predictions):
        predictions, truth, patients = _paired(predictions, truth, patients), None, None
    table, truth_table, lookup = _open_tables(predictions, truth, patients, columns)
    truth_column = (table, "truth") if truth_table is None else (truth_table, "cellularity_percent")
    prediction_unit, truth_unit = labels.units_of(unit, [(table, "prediction"), truth_column])
    scores = _scores(table, prediction_unit)
    named = table.has("image") or table.has("rid") or truth_table is not None
    names = labels.image_names(table) if named else [f"row {n}" for n in table.row_numbers]
    rows = labels.distinct_rows(table, names, np.array([score.percent for score in scores]))
    notes: list[str] = []
    if truth_table is None:
        reference, partners = _own_truth(table, names, truth_unit, lookup), rows
    else:
        reference = labels.labels_in(truth_table, truth_unit, lookup)
        partners = _partners(table.path, [names[row] for row in rows], reference)
        notes = _unmatched(table.path, [names[row] for row in rows], reference, partners)
    blank = np.isnan([scores[row].percent for row in rows])
    if blank.any():
        notes.append(
            f"Left out, with a blank prediction: {name_some(names[r] for r in rows[blank])}."
        )
    rows, partners = rows[~blank & (partners >= 0)], partners[~blank & (partners >= 0)]
    if not len(rows):
        raise InputError(f"No prediction in {table.path} has a label. {' '.join(notes)}")
    if table.has("note"):
        remarks = {table.text("note", blank_ok=True)[rows[0]]} - {""}
        notes += [
            note for note in remarks if table.text("note", blank_ok=True).count(note) >= len(rows)
        ]
    pictures = reference.find_images(images) if named else [None] * len(names)
    return Evaluation(
        f"Predictions in {table.path.name}" if table.is_file else "Predictions",
        [reference.names[partner] for partner in partners],
        [pictures[partner] for partner in partners],
        reference.percent[partners],
        [scores[row] for row in rows],
        None if reference.patients is None else reference.patients[partners],
        None if reference.sites is None else reference.sites[partners],
        notes,
        seed=seed,
    )


def _is_table(source: object) -> TypeGuard[TableSource]:
    return isinstance(source, str | os.PathLike) or is_columns(source)


def _paired(predictions: object, truth: object, patients: object) -> dict[str, ArrayLike]:
    """Sequences as the columns of one table."""
    given = {"prediction": predictions, "truth": truth}
    if patients is not None:
        given["patient"] = patients
    if any(_is_table(values) or not hasattr(values, "__len__") for values in given.values()):
        raise InputError(
            "Give the predictions, the truth and any patients all as tables (files, DataFrames or "
            "mappings of columns), or all as sequences of one length."
        )
    return cast(dict[str, ArrayLike], given)


def _open_tables(
    predictions: TableSource, truth: object, patients: object, columns: Mapping[str, str] | None
) -> tuple[Table, Table | None, Table | None]:
    """The tables of predictions, labels and patients. `columns` counts in each."""
    if not (truth is None or _is_table(truth)) or not (patients is None or _is_table(patients)):
        raise InputError(
            "The predictions are a table, so give the truth and any patients as tables too: rows "
            "meet by image, never by their order."
        )
    headers = dict(check_columns(columns))
    if truth is not None and "truth" in headers and "cellularity_percent" not in headers:
        headers["cellularity_percent"] = headers.pop("truth")
    with shared_columns(headers) as shared:
        synonyms = _WITH_TRUTH if truth is None else _PREDICTIONS
        table = read_table(predictions, synonyms, shared, called="the table of predictions")
        truth_table = None if truth is None else labels.open_labels(truth, shared)
        lookup = labels.open_patients(patients, shared)
    if truth is None and not table.has("truth"):
        raise InputError(f"{table.path} has no column 'truth'. Give the labels with --truth.")
    return table, truth_table, lookup


def _scores(table: Table, unit: str | None) -> list[Score]:
    percent = table.percent("prediction", unit, blank_ok=True)
    for row in np.flatnonzero(
        (percent < _PLAUSIBLE_PERCENT[0]) | (percent > _PLAUSIBLE_PERCENT[1])
    ):
        raise table.refusal(
            int(row), "prediction", f"reads as {percent[row]:g}%. Correct it, or the unit"
        )
    lows, highs = (
        table.percent(name, blank_ok=True) if table.has(name) else np.full(len(table), np.nan)
        for name in ("low_percent", "high_percent")
    )
    flags = table.text("flags", blank_ok=True) if table.has("flags") else [""] * len(table)
    return [
        Score(value, value, low, high, tuple(filter(None, raised.split(";"))))
        for value, low, high, raised in zip(percent, lows, highs, flags, strict=True)
    ]


def _own_truth(table: Table, names: list[str], unit: str | None, lookup: Table | None) -> Labels:
    percent = labels.label_column(table, "truth", unit)
    labels.distinct_rows(table, names, percent)
    patients, sites = labels.patients_of(table, lookup), labels.identifiers(table, "site")
    return Labels(table.path, table.row_numbers, names, percent, patients, sites)


def _partners(path: Path, names: Sequence[str], truth: Labels) -> np.ndarray:
    """Each name's row in the truth, or −1: by the file itself, or by ever shorter ends of paths."""
    ours, theirs = (
        [name_parts(os.path.abspath(table.parent / name.replace("\\", "/"))) for name in listed]  # noqa: PTH100
        for table, listed in ((path, names), (truth.path, truth.names))
    )
    partners = np.full(len(ours), -1)
    for depth in (1000, 3, 2, 1):
        our_counts, their_counts = (Counter(p[-depth:] for p in side) for side in (ours, theirs))
        row_of = {parts[-depth:]: row for row, parts in enumerate(theirs)}
        for index in np.flatnonzero(partners < 0).tolist():
            end = ours[index][-depth:]
            if our_counts[end] == 1 and their_counts[end] == 1:
                partners[index] = row_of[end]
    free = {theirs[row][-1] for row in set(range(len(theirs))) - set(partners.tolist())}
    for index in np.flatnonzero(partners < 0).tolist():
        if ours[index][-1] in free:
            raise InputError(
                f"{names[index]} cannot be matched: several images in {path} or {truth.path} have "
                "that name. Give their folders in both tables."
            )
    return partners


def _unmatched(path: Path, names: list[str], truth: Labels, partners: np.ndarray) -> list[str]:
    lone_labels = sorted(set(range(len(truth.names))) - set(partners.tolist()))
    left_out = {
        f"in {path.name} without a label": [names[row] for row in np.flatnonzero(partners < 0)],
        f"in {truth.path.name} without a prediction": [truth.names[row] for row in lone_labels],
    }
    return [f"Left out, {len(x)} {what}: {name_some(x)}." for what, x in left_out.items() if x]
