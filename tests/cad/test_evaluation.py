from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

from senolab import InputError, Notice, cad

MARKS = (
    "patient,image,lesion,label,score|a,1,1,1,9|a,1,1,1,8|a,2,2,1,3|a,2,0,0,5|b,3,,0,3|c,4,1,1,1"
)
IMAGES = "patient,image,lesions|a,1,1|a,2,1|b,3,0|c,4,1|d,5,1|d,6,0|e,7,0|e,8,0"


def values(result):
    return [metric.value for metric in result.sensitivity.values()]


@pytest.mark.parametrize(
    ("level", "found", "total", "area"),
    [
        ("patient", [37, 40, 41, 42, 42], 42, 0.973868),
        ("lesion", [72, 77, 82, 85, 88], 91, 0.889306),
    ],
)
def test_inbreast_gives_the_known_answers(data, level, found, total, area):
    marks = cad.read_scored(data / "inbreast/marks.csv", data / "inbreast/images.csv")
    result = cad.froc(marks, level=level, at=[0.1, 0.2, 0.3, 0.5, 1])
    assert (result.positives, result.images, result.patients) == (total, 410, 108)
    assert values(result) == pytest.approx(np.array(found) / total)
    assert result.area.value == pytest.approx(area, abs=5e-7)


def test_images_and_cancers_without_candidates_count(table):
    marks = cad.read_scored(table(MARKS), table(IMAGES, "images.csv"))
    with pytest.warns(Notice) as notices:
        patients = cad.froc(marks, at=[0.24, 0.25, 99])
    assert "2 patient(s)" in str(notices[0].message)
    assert (patients.images, values(patients)) == (8, [1 / 3, 2 / 3, 2 / 3])
    assert patients.area.value == pytest.approx(0.5)
    assert values(cad.froc(marks, level="lesion", at=[0.24, 0.25])) == [1 / 4, 3 / 4]


@pytest.mark.parametrize(
    ("text", "per_patient", "images", "said"),
    [
        (MARKS, None, 4, "distinct ones"),
        (MARKS, 4, 12, "counts as 4 images"),
        (MARKS.replace("image", "other"), None, 3, "counts as one image"),
    ],
)
def test_without_a_list_it_says_how_images_were_counted(table, text, per_patient, images, said):
    with pytest.warns(Notice) as notices:
        result = cad.froc(cad.read_scored(table(text), images_per_patient=per_patient))
    assert result.images == images
    assert said in str(notices[0].message)


def test_a_lesion_listed_in_both_views_counts_once(table):
    marks = table("patient,image,lesion,label,score|a,cc,1,1,2|a,mlo,1,1,1")
    images = table("patient,image,lesions|a,cc,1|a,mlo,1", "images.csv")
    assert cad.froc(cad.read_scored(marks, images), level="lesion").positives == 1


@pytest.mark.parametrize(
    ("marks", "images", "level", "message"),
    [
        (MARKS + "|z,1,0,0,1", IMAGES, "patient", "patient 'z', which .* does not list"),
        (MARKS + "|a,9,0,0,1", IMAGES, "patient", "image '9' of patient 'a'"),
        (MARKS + "|b,3,1,1,1", IMAGES, "patient", "Patient 'b' has 0 lesion"),
        (MARKS + "|a,1,0,1,1", IMAGES, "lesion", "no lesion id"),
        (MARKS, IMAGES + "|a,1,0", "patient", "row 10.*listed twice"),
        (MARKS, IMAGES + "|f,1,1.5", "patient", "not a count"),
        (MARKS + "|a,1,0,0,", IMAGES, "patient", "row 8: score is blank"),
        ("patient,label,score|a,0,1", "patient,image|a,1", "patient", "no positive candidate"),
    ],
)
def test_tables_that_disagree_are_refused(table, marks, images, level, message):
    with pytest.raises(InputError, match=message):
        cad.froc(cad.read_scored(table(marks), table(images, "images.csv")), level=level)


@pytest.mark.parametrize(
    "options",
    [{"window": (0.3, 0.2)}, {"at": ["x"]}, {"at": [-1]}, {"level": "x"}, {"resamples": 10**9}],
)
def test_senseless_options_are_refused(table, options):
    with pytest.raises(InputError):
        cad.froc(cad.read_scored(table(MARKS)), **options)


def test_finding_every_cancer_leaves_the_exact_binomial_doubt(new):
    area = cad.froc(new.with_scores(new.label)).area
    assert (area.value, area.high) == (1, 1)
    assert area.low == pytest.approx(binomtest(12, 12).proportion_ci().low)


def test_a_comparison_is_paired_by_patient_whatever_the_rows(new):
    noise = np.random.default_rng(0).normal(size=len(new))
    scored = new.with_scores(noise + new.label)
    reordered = scored.take(np.arange(len(new))[::-1])
    same = cad.froc(scored, against=reordered).difference
    assert (same.area.low, same.area.value, same.area.high, same.p_value) == (0, 0, 0, 1)
    fewer = new.with_scores(noise - new.label).take(np.arange(0, len(new), 2))
    better = cad.froc(scored, against=replace(fewer, image_list=None))
    assert better.difference.other.images == better.images
    assert better.difference.area.value == better.area.value - cad.froc(fewer).area.value
    assert better.difference.area.low > 0
    assert better.difference.p_value < 0.05


def test_intervals_cover_the_true_area_about_95_times_in_100():
    """A positive's score is a uniform negative's plus 0.4, so the true curve is rate + 0.4."""
    rng, label = np.random.default_rng(0), np.arange(160) < 60
    columns = {"patient": np.arange(160).clip(60).astype(str), "label": label}
    columns["patient"][:60] = columns["patient"][100:]
    covered = 0
    for _ in range(60):
        scores = rng.random(160) + 0.4 * label
        marks = cad.Candidates("", {**columns, "score": scores}, np.empty((160, 0)), ())
        area = cad.froc(marks, resamples=150).area
        covered += area.low <= 0.65 <= area.high
    assert 53 <= covered <= 60


@pytest.mark.parametrize("none", ["NA", "0", "-"])
def test_a_word_for_none_is_no_lesion_in_a_list_of_ids(table, none):
    marks = table(f"patient,image,lesion,also_hits,label,score|a,1,1,{none},1,9|b,2,0,,0,5")
    images = table(f"patient,image,true_lesion_ids|a,1,1|b,2,{none}", "images.csv")
    for level in ("patient", "lesion"):
        assert cad.froc(cad.read_scored(marks, images), level=level).positives == 1
    assert cad.froc(cad.read_scored(marks), level="lesion").positives == 1


def test_breasts_are_not_counted_without_their_sides(table):
    marks = table("patient,image,label,score|a,left,1,9|a,right,1,1")
    images = table("patient,image|a,left|a,right", "images.csv")
    with pytest.raises(InputError, match="needs the 'side'"):
        cad.froc(cad.read_scored(marks, images), level="breast")


def test_one_lesion_id_in_both_breasts_is_pointed_out(table):
    marks = table("patient,side,lesion,label,score|a,L,1,1,9|a,R,1,1,1|a,R,0,0,5")
    with pytest.warns(Notice, match="lesion '1' of patient 'a' lies in both breasts"):
        cad.froc(cad.read_scored(marks), level="lesion")
