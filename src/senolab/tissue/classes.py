"""The classes of tissue, and sets of them that mean "one of these"."""

import re
from enum import IntFlag

from senolab.tables.headers import header_key
from senolab.tables.reader import Table


class Classes(IntFlag):
    UNKNOWN = 0
    NONE = 1
    BENIGN = 2
    IN_SITU = 4
    INVASIVE = 8


CARCINOMA = Classes.IN_SITU | Classes.INVASIVE
EPITHELIUM = Classes.BENIGN | CARCINOMA
SET_COUNT = 16

_SPELLINGS = {
    "none": Classes.NONE,
    "benign": Classes.BENIGN,
    "insitu": Classes.IN_SITU,
    "invasive": Classes.INVASIVE,
}


def read_classes(table: Table, column: str) -> list[Classes]:
    """Each row's set. A blank is `UNKNOWN`."""
    sets = []
    for row, text in enumerate(table.text(column, blank_ok=True)):
        names = {header_key(name) for name in re.split(r"[;,|]", text)} - {""}
        if not names <= _SPELLINGS.keys():
            remedy = "is not none, benign, in_situ or invasive. Use those, joined by ; if need be"
            raise table.refusal(row, column, remedy)
        sets.append(Classes(sum(_SPELLINGS[name] for name in names)))
    return sets


def spelled(classes: Classes) -> str:
    return ";".join(str(one.name).lower() for one in classes)
