"""Residual Cancer Burden (Symmans et al. 2007). No numpy here, so that one case answers at once."""

import math
from dataclasses import dataclass

from senolab.errors import InputError

CLASSES = ("RCB-0", "RCB-I", "RCB-II", "RCB-III")
CUT_OFFS = (0.0, 1.36, 3.28)
NEAR_CUT_OFF = 0.005
HIGHEST = {
    "bed_length_mm": 500,
    "bed_width_mm": 500,
    "cellularity_percent": 100,
    "in_situ_percent": 100,
    "positive_nodes": 200,
    "largest_metastasis_mm": 200,
}
"""Every input, with the highest value accepted for it."""
FINDINGS = tuple(name for name in HIGHEST if name != "cellularity_percent")
"""The inputs that come from the pathologist and not from slides."""
NOT_ONE_AREA = "Size and cellularity may not describe one area."


@dataclass(frozen=True)
class Burden:
    """An RCB index and its class. `note` warns of an index that lies near a cut-off."""

    rcb_index: float
    rcb_class: str
    note: str = ""


def check_input(name: str, value: float) -> None:
    if not 0 <= value <= HIGHEST[name]:
        raise InputError(f"{name} is {value:g}, outside 0 to {HIGHEST[name]}. Correct it.")
    if name == "positive_nodes" and value != int(value):
        raise InputError(f"{name} is {value:g}. Give a whole number.")


def classify(rcb_index: float) -> str:
    return CLASSES[sum(rcb_index > cut_off for cut_off in CUT_OFFS)]


def residual_cancer_burden(
    *,
    bed_length_mm: float | None = None,
    bed_width_mm: float | None = None,
    cellularity_percent: float | None = None,
    in_situ_percent: float | None = None,
    positive_nodes: float | None = None,
    largest_metastasis_mm: float | None = None,
) -> Burden:
    """The RCB index and class. An input may be left out only where it cannot matter."""
    inputs = (bed_length_mm, bed_width_mm, cellularity_percent, in_situ_percent)
    given = dict(zip(HIGHEST, (*inputs, positive_nodes, largest_metastasis_mm), strict=True))
    known = {name: value for name, value in given.items() if value is not None}
    for name, value in known.items():
        check_input(name, value)
    _refuse_contradictions(known)
    _refuse_blanks_that_matter(known)

    length, width, cellularity, in_situ, nodes, deposit = (known.get(n, 0.0) for n in HIGHEST)
    invasive = cellularity / 100 * (1 - in_situ / 100)
    index = 1.4 * (invasive * math.sqrt(length * width)) ** 0.17
    index += (4 * (1 - 0.75**nodes) * deposit) ** 0.17
    notes = [
        f"The index is within {NEAR_CUT_OFF} of the cut-off {cut_off}, where calculators disagree."
        for cut_off in CUT_OFFS[1:]
        if abs(index - cut_off) <= NEAR_CUT_OFF
    ]
    if deposit and not nodes:
        notes.append("A metastasis has a size but no node is positive, so it does not count.")
    return Burden(index, classify(index), " ".join(notes))


def _refuse_contradictions(known: dict[str, float]) -> None:
    """A zero typed for 'unknown' would otherwise pass as a complete response."""
    if known.get("positive_nodes") and known.get("largest_metastasis_mm") == 0:
        raise InputError("Nodes are positive but largest_metastasis_mm is 0. Give its size.")
    invasive = known.get("cellularity_percent") and known.get("in_situ_percent") != 100
    if invasive and 0 in (known.get("bed_length_mm"), known.get("bed_width_mm")):
        raise InputError("The bed holds tumour but its length or width is 0. Give its size.")


def _refuse_blanks_that_matter(known: dict[str, float]) -> None:
    breast = ["bed_length_mm", "bed_width_mm", "cellularity_percent", "in_situ_percent"]
    no_invasion = known.get("in_situ_percent") == 100 or 0 in map(known.get, breast[:3])
    needed = [*([] if no_invasion else breast), "positive_nodes"]
    if known.get("positive_nodes") != 0:
        needed.append("largest_metastasis_mm")
    if blank := [name for name in needed if name not in known]:
        raise InputError(f"No RCB without {', '.join(blank)}: a blank is never taken as zero.")
