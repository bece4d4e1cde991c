from dataclasses import replace

import numpy as np
import pytest

from senolab import Notice, cad


@pytest.fixture(scope="module")
def table():
    return cad.generate_candidates(150, features=3)


@pytest.fixture(scope="module")
def cancer(table):
    return np.isin(table.patient, table.patient[table.label])


def test_honest_tables_raise_no_alarm():
    assert [cad.find_leaks(cad.generate_candidates(60, seed=s)) for s in range(10)] == [[]] * 10


def test_cancers_in_a_block_of_ids_are_noticed(table, cancer):
    number = table.group_numbers("patient")
    ids = np.where(cancer, 5000 + number, np.where(number % 2, number, 90_000 + number))
    columns = {**table.columns, "patient": np.strings.add("P", ids.astype(str))}
    [leak] = cad.find_leaks(replace(table, columns=columns))
    assert "patient id" in leak


@pytest.mark.parametrize("order", ["cancers first", "positives last in their image"])
def test_telling_row_order_is_noticed(order):
    table = cad.generate_candidates(90, rows=30_000, features=1)
    cancer = np.isin(table.patient, table.patient[table.label])
    keys = (~cancer,) if order == "cancers first" else (table.label, table.group_numbers("image"))
    assert any("order of the rows" in leak for leak in cad.find_leaks(table.take(np.lexsort(keys))))


@pytest.mark.parametrize("kind", ["value", "gap", "patient"])
def test_a_column_made_from_the_truth_is_named(table, cancer, kind):
    column = {
        "value": -5.0 * table.label + np.sin(np.arange(len(table))),
        "gap": np.where(table.label, 1.0, np.nan),
        "patient": 2.0 + 3 * cancer,
    }[kind]
    features = np.column_stack([table.features, column])
    [leak] = cad.find_leaks(replace(table, features=features, feature_names=(*"abc", "birads")))
    assert ": 'birads'." in leak


def test_training_warns(known):
    leaky = replace(known, features=known.label[:, None] * 1.0, feature_names=("overlap",))
    with pytest.warns(Notice, match="Possible leak.*'overlap'"):
        cad.train(leaky, "genetic")
