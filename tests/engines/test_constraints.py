"""Constraints, edits and rates give the same results on every engine as on DuckDB."""

import pandas as pd
import pytest

import sqltree
from tests.constraints.tables import GRADES, loans, policies
from tests.engines.samples import assert_same_tree


def edited_loans(data, con=None):
    options = {"monotone": {"income": -1}, "cuts": {"income": 5, "age": [30, 50]}, "min_leaf": 0.03, "min_events": 3}
    options |= {"where": "age > 20", "weight": "age / 10.0 + 1", "ordered": {"grade": GRADES}, "max_depth": 2}
    tree = sqltree.fit(data, "bad", con=con, exclude="loss", features=["income", "age", "grade", "region"], **options)
    tree = tree.split(0, "region", data, con, at=["s", "w"])
    tree = tree.grow(tree.root.children[0].id, data, con)
    return tree, tree.refit(data, con, where="age > 40")


def test_constraints_and_edits(database):
    frame = loans(400, null_share=0.05)
    table = database.load(frame)
    for found, expected in zip(edited_loans(table, database.con), edited_loans(frame), strict=True):
        assert found.n_leaves > 2
        assert_same_tree(found, expected)
    assert database.tables() == [table]


def test_rates(database):
    frame = policies(3000)
    table, options = database.load(frame), {"exposure": "years * 12", "max_depth": 2, "validation": 3}
    tree, expected = sqltree.fit(table, "claims", con=database.con, **options), sqltree.fit(frame, "claims", **options)
    assert tree.n_leaves > 1
    assert_same_tree(tree, expected)
    assert_same_tree(tree.refit(table, database.con), expected.refit(frame))
    assert tree.evaluate(table, database.con).deviance == pytest.approx(expected.evaluate(frame).deviance)
    pd.testing.assert_frame_equal(tree.segments(table, database.con), expected.segments(frame))
