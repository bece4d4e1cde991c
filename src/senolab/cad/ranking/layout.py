"""The columns that a model was trained on, and how another table is brought into line with them."""

import hashlib
from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from senolab.cad.candidates import PLACE, Candidates, Columns
from senolab.errors import InputError, name_some, notify
from senolab.tables.headers import header_key


@dataclass(frozen=True)
class Layout:
    """The features, in order, and the columns of `PLACE` that training looked at."""

    features: tuple[str, ...]
    places: tuple[str, ...]

    @classmethod
    def of(cls, candidates: Candidates, uses: tuple[str, ...]) -> Self:
        places = tuple(name for name in PLACE if name in uses and name in candidates.columns)
        return cls(candidates.feature_names, places)

    def arrange(self, candidates: Candidates) -> Candidates:
        """The candidates with exactly these columns, and nothing that gives their truth away."""
        if "score" in self.features and "score" not in candidates.feature_names:
            candidates = candidates.with_score_as_feature()
        found = self._indices_in(candidates.feature_names)
        missing = [name for name, index in zip(self.features, found, strict=True) if index is None]
        missing += [name for name in self.places if name not in candidates.columns]
        if missing:
            raise InputError(
                f"{candidates.source} lacks {len(missing)} column(s) that the model was trained "
                f"on: {name_some(map(repr, missing))}. Add them (a blank cell is a missing value), "
                "or train without them, using --ignore."
            )
        if unused := self.unused(candidates):
            names = name_some(repr(name) for name, _ in unused)
            notify(f"{candidates.source} has columns that the model does not use: {names}.")
        return replace(
            candidates,
            columns={name: candidates.columns[name] for name in ("patient", *self.places)},
            features=candidates.features[:, np.array(found)],
            feature_names=self.features,
        )

    def unused(self, candidates: Candidates) -> Columns:
        """The table's numeric columns that are not among these features."""
        found = set(self._indices_in(candidates.feature_names))
        columns = zip(candidates.feature_names, candidates.features.T, strict=True)
        return [column for index, column in enumerate(columns) if index not in found]

    def _indices_in(self, headers: tuple[str, ...]) -> list[int | None]:
        """Case and punctuation count only where they tell two headers apart."""
        exact = {header: index for index, header in enumerate(headers)}
        ours, theirs = ([header_key(name) for name in names] for names in (self.features, headers))
        counts = Counter(ours + theirs)
        loose = {key: index for index, key in enumerate(theirs) if counts[key] == 2}
        return [exact.get(n, loose.get(key)) for n, key in zip(self.features, ours, strict=True)]


def fingerprints(arranged: Candidates) -> np.ndarray:
    """A hash of each patient's features, in the order of their sorted ids.

    A model recognises its training patients by these, and so need not hold their ids.
    """
    rows: dict[str, list[bytes]] = {}
    for patient, row in zip(arranged.patient.tolist(), arranged.features, strict=True):
        rows.setdefault(patient, []).append(_hash(row.astype("<f8").tobytes()))
    return np.frombuffer(b"".join(_hash(b"".join(sorted(rows[p]))) for p in sorted(rows)), "<i8")


def _hash(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:8]
