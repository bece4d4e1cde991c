import itertools
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone

from senolab import cad
from senolab.cad.ranking import context
from senolab.cad.ranking.methods import METHODS, svm
from senolab.cad.ranking.methods.averages import best_weights
from senolab.cad.ranking.methods.vote import best_rule
from senolab.cad.ranking.training import Training
from senolab.cad.settings import MAX_EXACT_ROWS, Settings
from senolab.learn.stored import pack, unpack
from senolab.metrics.froc import Truth


def with_gaps(candidates):
    rng = np.random.default_rng(0)
    features, x = candidates.features.copy(), candidates.columns["x"].copy()
    features[rng.random(features.shape) < 0.03], x[::17] = np.nan, np.nan
    return replace(candidates, features=features, columns={**candidates.columns, "x": x})


@pytest.fixture(scope="module")
def training():
    known = cad.generate_candidates(50, cancers=20, rows=500, features=6)
    return Training.of(with_gaps(known), Settings(), [])


@pytest.mark.parametrize("name", METHODS)
def test_a_method_ranks_new_patients_and_survives_storing(training, name):
    new = with_gaps(cad.generate_candidates(200, rows=2200, features=6, seed=2))
    ranker = training.fit(METHODS[name]).ranker
    scores = ranker.score(new.without_truth())
    shuffled = new.with_scores(np.random.default_rng(0).permutation(scores))
    result = cad.froc(new.with_scores(scores), against=shuffled, resamples=200)
    assert result.difference.area.low > 0
    arrays = {}
    allowed = [cls for method in METHODS.values() for cls in method.stores]
    assert (unpack(pack(ranker, arrays), arrays, allowed).score(new) == scores).all()


@pytest.mark.parametrize("name", sorted(set(METHODS) - {"adapted"}))
def test_a_patients_scores_depend_on_neither_her_company_nor_the_row_order(training, new, name):
    ranker = training.fit(METHODS[name]).ranker
    hers = np.flatnonzero(new.patient == new.patient[new.label][0])[::-1]
    assert ranker.score(new.take(hers)) == pytest.approx(ranker.score(new)[hers], abs=1e-7)


def test_adapted_learns_from_the_batch_and_says_so(training, new):
    ranker = training.fit(METHODS["adapted"]).ranker
    with pytest.warns(UserWarning, match="depend on who else"):
        few = ranker.score(new.take(np.arange(20)))
    assert not np.allclose(few, ranker.score(new)[:20])


def test_by_view_learns_what_holds_in_one_view_only(known, new):
    def mirrored(table):
        features = table.label + np.random.default_rng(0).normal(0, 0.3, len(table)) - 0.5
        features *= np.where(table.columns["view"] == "CC", 1, -1)
        return replace(table, features=features[:, None], feature_names=("f",))

    training, new = Training.of(mirrored(known), Settings(), []), mirrored(new)
    overall, by_view = (
        cad.froc(new.with_scores(training.fit(METHODS[name]).ranker.score(new)), resamples=0)
        for name in ("pb-svm", "by-view")
    )
    assert by_view.area.value > max(0.9, overall.area.value + 0.2)


def test_default_learns_its_distances_in_any_unit(known, new, model):
    def in_metres(table):
        scaled = {name: table.columns[name] * 1e-4 for name in ("x", "y", "nipple_x", "nipple_y")}
        return replace(table, columns=table.columns | scaled)

    scores = cad.train(in_metres(known)).score(in_metres(new)).score
    assert scores == pytest.approx(model.score(new).score, abs=1e-5)


def test_context_sees_a_better_neighbour_and_the_same_depth_in_the_other_view(table):
    marks = cad.read_candidates(
        table(
            "patient,side,view,x,y,nipple_x,nipple_y|a,L,CC,100,0,0,0|a,L,CC,100,0,0,0|"
            "a,L,CC,900,0,0,0|a,L,MLO,5,105,5,5|a,R,MLO,900,0,0,0|b,L,CC,100,0,0,0"
        )
    )
    scores, radius = np.array([2.0, 1, 0, 3, 5, 0]), np.array([10.0])
    assert context.neighbours(marks, scores, radius)[0, :, 0] == pytest.approx([0, 1, 0, 0, 0, 0])
    support = np.expm1(context.other_view(marks, scores, radius)[0, :, 0])
    assert support == pytest.approx([np.e**3, np.e**3, 0, np.e**2 + np.e, 0, 0])


def test_the_svm_is_exact_on_a_small_table_or_on_request(training, known):
    large = replace(training, candidates=known.take(np.zeros(MAX_EXACT_ROWS + 1, int)))
    asked = replace(large, settings=Settings(exact=True))
    landmarks = [svm.untrained_svm(t, 1, 1).landmarks for t in (training, large, asked)]
    assert landmarks == [None, svm.LANDMARKS, None]


@pytest.mark.parametrize("seed", range(5))
def test_the_pruned_search_finds_the_best_of_all_weights(seed):
    rng = np.random.default_rng(seed)
    truth = Truth.of_rows(positive := np.arange(300) < 25)
    ranks, window = rng.random((300, 2)) + 0.3 * positive[:, None], (0.05, 0.2)
    every = list(itertools.product(range(11), repeat=2))[1:]
    best = max(truth.area(ranks @ weights, window) for weights in every)
    assert truth.area(ranks @ best_weights(ranks, truth, window), window) == pytest.approx(best)


def test_the_vote_reads_every_cancer_and_as_few_others_as_it_can():
    rng = np.random.default_rng(0)
    cancer = np.arange(80) < 15
    ranks = rng.random((80, 4)) ** np.where(cancer, 0.3, 1)[:, None]

    def read(percent, needed):
        return (ranks >= 1 - percent / 100).sum(axis=1) >= needed

    rules = itertools.product(range(1, 101), range(1, 5))
    fewest = min(read(*rule).sum() for rule in rules if read(*rule)[cancer].all())
    chosen = read(*best_rule(ranks, cancer))
    assert (chosen[cancer].all(), chosen.sum()) == (True, fewest)


def test_the_estimator_ranks_as_train_does(known, new, model):
    def places(table):
        return {name: table.columns[name] for name in model.layout.places}

    estimator = clone(cad.CandidateRanker("default"))
    labels = np.where(known.label, "yes", "no")
    estimator.fit(known.features, labels, known.patient, places(known))
    scores = estimator.decision_function(new.features, new.patient, places(new))
    assert np.corrcoef(scores, model.score(new).score)[0, 1] > 0.99
    marked = estimator.predict(known.features, known.patient, places(known)) == "yes"
    assert (marked & ~known.label).sum() == int(0.3 * len(set(known.columns["image"])))
