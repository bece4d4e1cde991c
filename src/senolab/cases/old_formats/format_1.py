"""Reading what was stored in format 1. Nothing in it is ever rewritten."""

from dataclasses import replace

from msgspec import structs

from senolab.cases.log.changes import Change, DrawBed, OnSlide, SignOff
from senolab.cases.outcome import Findings, Outcome, confirmed_clear, outcome_of
from senolab.cases.results.folder import Identity
from senolab.maps.pooling import BedEstimate


def identity(scan: str, earlier_scans: list[str], field_px: int) -> Identity:
    """Format 1 stored no identity. It numbered the rows of one scan in their order."""
    return Identity(scan, earlier_scans.count(scan), old_field_px=field_px)


def as_format_2(changes: list[Change], field_px: int | None) -> list[Change]:
    """Give each corrected field its grid, and move bed edits before regions, as format 1 did."""

    def on_grid(change: Change) -> Change:
        action = change.action
        if isinstance(action, OnSlide) and action.field and not action.field_px:
            return replace(change, action=structs.replace(action, field_px=field_px))
        return change

    def is_above_its_beds(change: Change) -> bool:
        return not isinstance(change.action, DrawBed) or change.action.starts_afresh

    return sorted(map(on_grid, changes), key=is_above_its_beds)


def has_manifest_changed(change: Change, basis: str) -> bool:
    """Format 1 stored no copy of the manifest's values, so any changed input counts."""
    return change.basis != basis


def signed_outcome(sign_off: SignOff, bed: BedEstimate, findings: Findings) -> Outcome:
    """Format 1 stored no numbers, so they are computed again under the sign-off's verdict."""
    return confirmed_clear(findings) if sign_off.no_tumour else outcome_of(bed, findings)
