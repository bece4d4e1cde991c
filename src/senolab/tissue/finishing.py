"""From learned weights to a model that knows its errors, and what it has seen."""

from collections import defaultdict
from dataclasses import replace
from typing import TypeVar

import numpy as np

from senolab.errors import notify
from senolab.images.pictures import rescale
from senolab.learn.folds import patient_folds
from senolab.models.familiarity import Familiarity
from senolab.models.held_out_errors import measure_uncertainty
from senolab.models.method import Runtime
from senolab.models.model import Model
from senolab.models.scores import Field
from senolab.models.tissue.method import TissueNetwork
from senolab.models.tissue.shape import FIELD_PX, MPP, SPOT_PX
from senolab.models.tissue.verdict import Verdict
from senolab.models.trained import Trained, TrainedOn
from senolab.models.uncertainty import Uncertainty
from senolab.store.model_file import Arrays
from senolab.tissue.classes import Classes
from senolab.tissue.evaluation import summarise
from senolab.tissue.holding_out import group_of, patients_of
from senolab.tissue.samples import Sample, score_samples, stamps_of, stamps_seen_by
from senolab.tissue.table import TissueSet

Item = TypeVar("Item")
_UNMEASURED = Uncertainty(0.4, 0.4, 1.0, focus_margin=0.25)
_VERDICT = Verdict(least_screened_chance=0.06, least_glanced_chance=0.15)
_FEWEST_FIELDS = 12
_NEW_SOURCE_ALLOWANCE = 1.5
"""Held-out patients are few, and share their sources with training. New slides err more."""
_FAMILIAR_A_GROUP, _FEWEST_FAMILIAR = 30, 100


def finish(
    weights: Arrays, learned: TissueSet, held_out: TissueSet, start: Model | None, seed: int
) -> Model:
    method = TissueNetwork(weights, _VERDICT, np.union1d(stamps_of(learned), stamps_seen_by(start)))
    facts = TrainedOn(
        data=str(learned),
        patches=len(learned),
        patients=len(set(patients_of(learned.images))),
        masks=any(one.mask for one in learned.images),
        head="tissue",
        seed=seed,
        findings=[],
    )
    earlier = start.uncertainty if start else _UNMEASURED
    trained = Trained("tissue", method, earlier, facts, caveat=start.caveat if start else "")
    model = Model(trained, Runtime())
    samples = score_samples(held_out, model)
    uncertainty = _measured(samples, earlier)
    if uncertainty is None:
        source = "the starting model's" if start else "a wide guess"
        facts["findings"].append(
            f"Too few held-out masks to measure errors by, so its intervals are {source}."
        )
        notify(facts["findings"][-1])
    for name, result in summarise(samples, [], seed).sources.items():
        # The intervals were not yet known when these were scored.
        shown = [f"{label} {value}" for label, value in result.rows() if "interval" not in label]
        facts["findings"].append(f"Held out of {name} ({result.size}): {'; '.join(shown)}.")
    method = replace(method, familiarity=_familiarity(learned, model, seed))
    return Model(replace(trained, method=method, uncertainty=uncertainty or earlier), Runtime())


def _measured(samples: list[Sample], earlier: Uncertainty) -> Uncertainty | None:
    """Masks give the margins, and tissue without epithelium the detection limit."""
    fields = [one for one in samples if one.truth_percent is not None]
    if len(fields) < _FEWEST_FIELDS:
        return None
    truth, raw = np.array([(one.truth_percent, one.score.raw_percent) for one in fields]).T
    empty = [one.score.raw_percent for one in samples if _is_empty_field(one)]
    patients = np.array([one.patient for one in fields])
    found = measure_uncertainty(truth, raw, patients, earlier, empty, by_patient=True)
    return replace(
        found,
        patch_margin=_NEW_SOURCE_ALLOWANCE * found.patch_margin,
        shared_margin=_NEW_SOURCE_ALLOWANCE * found.shared_margin,
    )


def _is_empty_field(sample: Sample) -> bool:
    """A patch much smaller than a field is noisier than any field."""
    map_percent = sample.score.answer.map_percent
    is_small = map_percent is not None and min(map_percent.shape) * SPOT_PX < FIELD_PX / 2
    return sample.image.label == Classes.NONE and not is_small


def _familiarity(learned: TissueSet, model: Model, seed: int) -> Familiarity | None:
    """From the middle field of some images of each group. Few images would flag everything."""
    groups, patients = defaultdict(list), np.array(patients_of(learned.images))
    for row, one in enumerate(learned.images):
        groups[group_of(one)].append(row)
    rows = [row for members in groups.values() for row in _spread(members, _FAMILIAR_A_GROUP)]
    if len(rows) < _FEWEST_FAMILIAR or len(set(patients[rows])) < 2:
        return None

    def middle(row: int) -> Field:
        one = learned.images[row]
        rgb = rescale(learned.read(one)[0], one.mpp / MPP)
        top, left = (max(0, side - FIELD_PX) // 2 for side in rgb.shape[:2])
        return Field(rgb[top : top + FIELD_PX, left : left + FIELD_PX])

    features = np.array(
        [score.answer.features for score in model.score(rows, middle, features=True)]
    )
    return Familiarity.fit(
        features, patient_folds(patients[rows], np.zeros(len(rows)), 5, seed), seed
    )


def _spread(items: list[Item], most: int) -> list[Item]:
    return items[:: -(-len(items) // most)]
