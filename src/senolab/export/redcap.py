"""Cases as a REDCap import file, with the data dictionary of its one form."""

import hashlib
import html
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from senolab.cases import form
from senolab.cases.findings.case_result import CaseResult, FinalBy, State
from senolab.cases.outcome import Source
from senolab.cases.results.folder import safe_name
from senolab.cases.specimen.one_area import BedBasis
from senolab.errors import InputError, name_some, notify
from senolab.export.cases_table import case_row
from senolab.rcb.formula import CLASSES, FINDINGS, HIGHEST
from senolab.tables.writer import write_table

FORM, RECORD_ID = "senolab_rcb", "record_id"
_DICTIONARY = (
    *("Variable / Field Name", "Form Name", "Section Header", "Field Type", "Field Label"),
    *("Choices, Calculations, OR Slider Labels", "Field Note"),
    *("Text Validation Type OR Show Slider Number", "Text Validation Min", "Text Validation Max"),
    *("Identifier?", "Branching Logic (Show field only if...)", "Required Field?"),
    *("Custom Alignment", "Question Number (surveys only)", "Matrix Group Name"),
    *("Matrix Ranking?", "Field Annotation"),
)
_LONGEST_NAME = 26
_PLAIN_ID = re.compile(r"[A-Za-z0-9]([A-Za-z0-9_. -]{0,98}[A-Za-z0-9_.-])?")
_INCOMPLETE, _UNVERIFIED, _COMPLETE = 0, 1, 2
_TIME = "datetime_seconds_ymd"


@dataclass(frozen=True)
class _Field:
    """A choice's code is its position. Databases keep the codes, so add choices at the end."""

    label: str
    kind: str = "text"
    validation: str = ""
    highest: float | None = None
    choices: tuple[str, ...] = ()


def _number(label: str, highest: float | None = None) -> _Field:
    return _Field(label, validation="number", highest=highest)


def _choice(label: str, *choices: str) -> _Field:
    return _Field(label, "radio", choices=choices)


_INPUTS = {
    name: _number(label, HIGHEST[name])
    for name, label in {
        "bed_length_mm": "Length of the tumour bed (mm)",
        "bed_width_mm": "Width of the tumour bed (mm)",
        "cellularity_percent": "Cellularity of the bed (%)",
        "in_situ_percent": "Share of the carcinoma that is in situ (%)",
        "largest_metastasis_mm": "Largest metastasis (mm)",
    }.items()
} | {"positive_nodes": _Field("Positive nodes", "text", "integer", HIGHEST["positive_nodes"])}
_STATES = (
    *(State.INCOMPLETE, State.OUTDATED, State.TO_CONFIRM, State.UNREVIEWED, State.SIGNED_OFF),
    *(State.TO_ADJUDICATE, State.AWAITING),
)
_FIELDS = {
    "case": _Field("Case, as named in senolab"),
    **_INPUTS,
    "rcb_index": _number("RCB index"),
    "rcb_class": _choice("RCB class", *CLASSES),
    "rcb_status": _choice("Status of the RCB", "proposed", "confirmed"),
    "note": _Field("Notes", "notes"),
    "low_percent": _number("Cellularity, low end of the 90% interval (%)", 100),
    "high_percent": _number("Cellularity, high end of the 90% interval (%)", 100),
    "possible_classes": _Field("Classes that are still possible"),
    "state": _choice("State of the review", *dict.fromkeys([*_STATES, *State])),
    "bed_area_mm2": _number("Area of the bed on the slides (square mm)"),
    "flagged_percent": _number("Share of the bed that is flagged (%)", 100),
    "flags": _Field("Flags"),
    "model_cellularity_percent": _number("Cellularity by the model alone (%)", 100),
    "model_rcb_class": _choice("RCB class by the model alone", *CLASSES),
    "signed_by": _Field("Signed off by"),
    "signed_at": _Field("Signed off at (UTC)", validation=_TIME),
    "caveat": _Field("Warning that comes with the model", "notes"),
    "model_in_situ_percent": _number("In situ share by the model alone (%)", 100),
    "uncertain_percent": _number("Share of the carcinoma that may be benign (%)", 100),
    "benign_percent": _number("Share of the bed that is benign epithelium (%)", 100),
    **{f"{n}_source": _choice(f"{_INPUTS[n].label}: source", *Source) for n in FINDINGS},
    **{f"proposed_{n}": _number(f"{_INPUTS[n].label}: as proposed") for n in FINDINGS},
    "nodes_examined": _Field("Nodes examined", validation="integer"),
    "comment": _Field("The reviewer's comment", "notes"),
    "proposed_size_is_lower_bound": _Field("The proposed size is a lower bound", "yesno"),
    "not_evaluable": _Field("Why the case is not evaluable", "notes"),
    "blind": _Field("Signed blind to the model", "yesno"),
    "signed_readings": _Field("Signed readings", validation="integer"),
    "final_by": _choice("The result is final by", *FinalBy),
    "final_reader": _Field("Whose reading is final"),
    "adjudication_reason": _Field("The adjudicator's reason", "notes"),
    "bed_basis": _choice("What the bed's size rests on", *BedBasis),
    **{name: _choice(one.label, *one.answers) for name, one in form.FORM.items()},
}
_OURS, _CARRIED = "seno_", "manifest_"
_SHORTER = {
    "largest_": "",
    "_percent": "_pct",
    "proposed_": "prop_",
    "_source": "_src",
    "size_is_": "",
    "adjudication_": "adjud_",
    "lymphovascular_invasion": "lvi",
}
"""Databases keep the names that these give, so they must never change."""


def write_redcap(records: Path, dictionary: Path, results: list[CaseResult]) -> None:
    """The dictionary has no row for the record's id, which every project has already."""
    rows = [case_row(result) for result in results]
    ours = {key: _FIELDS.get(key) or _Field(key.replace("_", " ").capitalize()) for key in rows[0]}
    headers = list(dict.fromkeys(header for result in results for header in result.columns))
    fields = {_variable_name(_OURS, _shortened(key)): field for key, field in ours.items()}
    for header in headers:
        if (name := _variable_name(_CARRIED, header)) in fields:
            raise InputError(
                f"The columns {fields[name].label!r} and {header!r} would be one field in REDCap. "
                "Rename one of them."
            )
        fields[name] = _Field(header)

    table = [
        [
            record_id,
            *(_coded(row[key], field) for key, field in ours.items()),
            *(result.columns.get(header) for header in headers),
            _completion(result),
        ]
        for record_id, row, result in zip(_record_ids(results), rows, results, strict=True)
    ]
    write_table(dictionary, _DICTIONARY, [_definition(*item) for item in fields.items()])
    write_table(records, [RECORD_ID, *fields, f"{FORM}_complete"], table)


def _completion(result: CaseResult) -> int:
    if result.sign_off:
        return _COMPLETE
    return _UNVERIFIED if result.rcb_status else _INCOMPLETE


def _shortened(column: str) -> str:
    for long, short in _SHORTER.items():
        column = column.replace(long, short)
    return column


def _variable_name(prefix: str, column: str) -> str:
    """A column's REDCap name. One that cannot be spelled out in full gets the column's hash."""
    words = "_".join(unicodedata.normalize("NFC", column).lower().replace("_", " ").split())
    if re.fullmatch(r"[a-z0-9_]+", words) and len(prefix + words) <= _LONGEST_NAME:
        return prefix + words
    digest = hashlib.sha256(words.encode(errors="replace")).hexdigest()[:6]
    plain = unicodedata.normalize("NFKD", words).encode("ascii", "ignore").decode()
    stem = re.sub(r"[^a-z0-9]+", "_", prefix + plain)[: _LONGEST_NAME - len(digest) - 1]
    return f"{stem.rstrip('_')}_{digest}"


def _record_ids(results: list[CaseResult]) -> list[str]:
    """A record's name goes into addresses, so only a plain one is used as it is."""
    names = [result.case for result in results]
    ids = [name if _PLAIN_ID.fullmatch(name) else safe_name(name) for name in names]
    if changed := [repr(name) for name, own in zip(names, ids, strict=True) if name != own]:
        notify(
            f"The cases {name_some(changed)} get another {RECORD_ID}, of letters, digits and "
            f"dashes. Their names are in {_OURS}case."
        )
    counts = Counter(own.lower() for own in ids)
    if alike := [own for own in ids if counts[own.lower()] > 1]:
        raise InputError(
            f"The cases {name_some(alike)} differ only in capitals, and REDCap may take them for "
            "one record. Rename them in the manifest."
        )
    return ids


def _coded(value: str | float | None, field: _Field) -> str | int | None:
    if value is None or value == "":
        return None
    if field.choices:
        return field.choices.index(str(value))
    if field.kind == "yesno":
        return int(value == "yes")
    if field.validation == _TIME:
        return f"{datetime.fromisoformat(str(value)):%Y-%m-%d %H:%M:%S}"
    # A trace of tumour must not be written with an exponent.
    return value if isinstance(value, str) else np.format_float_positional(float(value), trim="-")


def _definition(name: str, field: _Field) -> list[str | float | None]:
    choices = " | ".join(f"{code}, {choice}" for code, choice in enumerate(field.choices))
    # REDCap shows a label as HTML, and fills in [a_field] with that field's value.
    label = html.escape(field.label, quote=False).replace("[", "(").replace("]", ")")
    lowest = 0 if field.validation in ("number", "integer") else None
    row = [name, FORM, "", field.kind, label or name, choices, "", field.validation]
    return [*row, lowest, field.highest, *[""] * (len(_DICTIONARY) - len(row) - 2)]
