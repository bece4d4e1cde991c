from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from senolab import InputError, Notice, cad
from senolab.cad.ranking.model import KIND
from senolab.cad.ranking.training import MAX_FEATURES
from senolab.store.model_file import read_model, write_model

FORMATS = Path(__file__).parents[1] / "formats" / "candidates-1"
STORED = ("default", "average-two", "stacked", "by-location", "adapted", "vote")


@pytest.mark.parametrize("method", STORED)
def test_models_of_format_1_keep_their_scores(method):
    model = cad.load_model(FORMATS / f"{method}.safetensors")
    table = cad.read_candidates(FORMATS / "candidates.csv")
    expected = cad.read_scored(FORMATS / "scores.csv", columns={"score": method})
    tolerance = 0.002 * np.ptp(expected.score)
    assert model.score(table).score == pytest.approx(expected.score, abs=tolerance)


def test_the_same_seed_gives_the_same_file_and_it_names_no_patient(known, new, model, tmp_path):
    model.save(tmp_path / "a")
    cad.train(known).save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert b"G0-" not in (tmp_path / "a").read_bytes()
    assert (cad.load_model(tmp_path / "a").score(new).score == model.score(new).score).all()


def test_features_are_matched_by_name(new, model):
    names = ("extra", *(name.upper() for name in new.feature_names[::-1]))
    features = np.column_stack([np.ones(len(new)), new.features[:, ::-1]])
    with pytest.warns(Notice, match="does not use: 'extra'"):
        scored = model.score(replace(new, features=features, feature_names=names))
    assert (scored.score == model.score(new).score).all()
    assert scored.other_columns[-1][0] == "extra"


def test_a_table_without_the_models_columns_is_refused(new, model):
    with pytest.raises(InputError, match=r"lacks 1 column.*'f1'"):
        model.score(replace(new, feature_names=("g1", *new.feature_names[1:])))
    with pytest.raises(InputError, match=r"lacks 1 column.*'view'"):
        model.score(replace(new, columns={k: v for k, v in new.columns.items() if k != "view"}))


def test_scoring_the_training_patients_is_noticed_under_any_id(known, model):
    renamed = {**known.columns, "patient": np.strings.add("other ", known.patient)}
    with pytest.warns(Notice, match="trained on 24 patient"):
        model.score(replace(known, columns=renamed).take(np.arange(len(known))[::-1]))


def test_what_cannot_be_learned_from_is_refused(known):
    def with_label(label):
        return replace(known, columns={**known.columns, "label": label}, image_list=None)

    one = known.label & (known.patient == known.patient[known.label][0])
    wide = tuple(map(str, range(MAX_FEATURES + 1)))
    bare = {name: known.columns[name] for name in ("patient", "label")}
    for table, method, message in [
        (with_label(known.label & False), "default", "no positive candidate"),
        (with_label(known.label | True), "pb-svm", "too few patients"),
        (with_label(one), "default", "too few patients"),
        (replace(known, feature_names=()), "default", "no features"),
        (replace(known, feature_names=wide), "default", "the limit is 2,048"),
        (replace(known, columns=bare), "by-view", "needs the column 'view'"),
        (known.take(np.zeros(20_001, int)), "default", "limit is 20,000"),
        (known, "svm", "no method 'svm'. Choose from: default, cb-svm"),
    ]:
        with pytest.raises(InputError, match=message):
            cad.train(table, method)


@pytest.mark.parametrize("fault", ["class", "array", "content"])
def test_a_file_whose_parts_do_not_fit_is_refused(model, tmp_path, fault):
    model.save(path := tmp_path / "model")
    content, arrays, _ = read_model(path, KIND)
    if fault == "class":
        content["model"]["parameters"]["ranker"]["class"] = "Popen"
    elif fault == "array":
        arrays = {name: np.zeros(77) for name in arrays}
    else:
        content["model"] = 3
    write_model(path, KIND, content, arrays)
    with pytest.raises(InputError, match="is damaged"):
        cad.load_model(path)
