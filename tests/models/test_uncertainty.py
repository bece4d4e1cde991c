import numpy as np
import pytest

from senolab.maps.pooling import BedParts, estimate_bed
from senolab.models.held_out_errors import measure_uncertainty
from senolab.models.uncertainty import from_angle, to_angle


def simulated(seed, patients=60, each=10):
    rng = np.random.default_rng(seed)
    owner = np.repeat(np.arange(patients), each)
    truth = rng.uniform(0, 100, len(owner))
    errors = rng.normal(0, 0.1, patients)[owner] + rng.normal(0, 0.07, len(owner))
    return truth, from_angle(to_angle(truth) + errors), owner


def bed_of(percent, uncertainty):
    none = np.zeros(len(percent))
    return estimate_bed(BedParts(none + 1, *[percent] * 3, none, none, none > 0), uncertainty, True)


def test_intervals_cover_nine_in_ten_new_patches_and_beds():
    uncertainty = measure_uncertainty(*simulated(0, 300))
    truth, guess, _ = simulated(1, 300)
    low, high = uncertainty.patch(guess)
    assert ((low <= truth) & (truth <= high)).mean() == pytest.approx(0.9, abs=0.03)
    truth, guess, _ = simulated(2, 200, 100)
    beds = [bed_of(fields, uncertainty) for fields in guess.reshape(200, -1)]
    means = truth.reshape(200, -1).mean(axis=1)
    held = [bed.low_percent <= x <= bed.high_percent for bed, x in zip(beds, means, strict=True)]
    assert np.mean(held) == pytest.approx(0.9, abs=0.06)


def test_a_beds_interval_does_not_vanish_with_its_size():
    uncertainty = measure_uncertainty(*simulated(0))
    bed = bed_of(np.full(100_000, 30.0), uncertainty)
    assert bed.high_percent - bed.low_percent > 20


def test_by_patient_one_with_many_patches_counts_no_more_than_the_others():
    patients = np.array([*range(40), *[40] * 400])
    truth = np.full(len(patients), 50.0)
    raw = np.where(patients < 40, 55.0, 90.0)
    by_patch = measure_uncertainty(truth, raw, patients)
    by_patient = measure_uncertainty(truth, raw, patients, by_patient=True)
    assert by_patch.patch(50)[1] == pytest.approx(90)
    assert by_patient.patch(50)[1] == pytest.approx(55)


def test_by_patient_a_few_patients_give_their_worst_error():
    raw = np.array([51.0, 52, 53, 54, 70])
    found = measure_uncertainty(np.full(5, 50.0), raw, np.arange(5), by_patient=True)
    assert found.patch(50)[1] == pytest.approx(70)
