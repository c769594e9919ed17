"""The saved format: what is written comes back, and nothing else gets in."""

import json
import math
import os
from dataclasses import replace
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pytest

import sqltree
from sqltree import SQLTreeError
from sqltree.model import saving
from sqltree.model.columns import Column, Kind, Role
from sqltree.model.fitted import Model, SizeScore, Validation
from sqltree.model.settings import Settings
from sqltree.model.splits import RunnerUp, Split
from sqltree.model.target import Target
from tests.models import NodeSpec, model_of

FIXTURES = Path(__file__).parent / "fixtures"

VALUES = {
    Kind.BOOLEAN: (False, True),
    Kind.INTEGER: (-(2**63), 9007199254740993, 2**127 - 1),
    Kind.FLOAT: (-math.inf, 5e-324, 1.0000000000000002, 2.0, math.inf),
    Kind.DECIMAL: (Decimal("-0.00000001"), Decimal("12345678901234567890.10")),
    Kind.DATE: (date(1, 1, 1), date(2024, 2, 29)),
    Kind.TIME: (time(0, 0), time(23, 59, 59, 999999)),
    Kind.TIMESTAMP: (datetime(2024, 1, 1), datetime(2024, 1, 1, 0, 0, 0, 1)),
    Kind.TIMESTAMPTZ: (datetime(1969, 1, 1, tzinfo=UTC), datetime(2024, 1, 1, 12, tzinfo=UTC)),
    Kind.TEXT: ("", "01", "1", "Infinity", "O'Hare\n\\", "null", "東京 🌳"),
}


def stump(kind=Kind.INTEGER, split=None, target=None):
    split = split or Split("x", cuts=(3,))
    target = target or Target("y", Kind.TEXT, classes=("no", "yes"))
    size, branches = len(target.classes), split.branches
    leaves = [NodeSpec(size, (1.0,) * size, stop="pure")] * branches
    root = NodeSpec(size * branches, (float(branches),) * size, split=split, children=tuple(range(1, branches + 1)))
    columns = (Column("x", kind, Role.NUMERIC, 9, 0.25), Column("y", target.kind, Role.TARGET))
    return model_of(target, columns, (root, *leaves))


def reloaded(model):
    return saving.loads(saving.dumps(model))


@pytest.mark.parametrize("kind", VALUES)
def test_values_of_every_kind_come_back_as_cuts_groups_and_classes(kind):
    values = VALUES[kind]
    for split in (Split("x", cuts=values), Split("x", groups=(values[:1], values[1:]), missing=2)):
        model = stump(kind, split, Target("y", kind, classes=values))
        again = reloaded(model)
        assert again == model
        assert repr(again.target.classes) == repr(values)
        assert repr(again.splits[0]) == repr(split)


def test_every_field_comes_back():
    target = Target("a > 1", Kind.BOOLEAN, True, (False, True), 0, (1.0, 2.5), ((0.0, 1.0), (5.0, 0.0)), True)
    model = stump(
        split=Split("x", (3,), missing=0, gain=0.1, statistic=math.inf, log_p=-math.inf, default=1), target=target
    )
    validation = Validation("10 folds", "log loss", (SizeScore(2, 0.1, 0.2, 0.01, -math.inf, 0.7),))
    model = Model(
        *(target, model.columns, model.tree, model.splits, ((RunnerUp("z", "z <= 1", 0.05),),), frozenset({0})),
        *((0, 4, 9), model.tree),
        *("c45", "branch", True, "shrinkage", 12.5, "error", 1, validation, True),
        criterion="gain_ratio",
        notes=("A note.",),
        settings=Settings({"min_leaf": 0.1, "cuts": {"x": [1, 2]}}, 2.5, frozenset({"f(x)"})),
    )
    assert reloaded(model) == model
    json.loads(saving.dumps(model), parse_constant=lambda constant: pytest.fail(f"{constant} is not JSON"))


def test_a_tree_far_deeper_than_the_recursion_limit_comes_back():
    depth, nodes = 5000, []
    for level in range(depth):
        split = Split("x", (level,))
        nodes += [
            NodeSpec(depth - level + 1, (0.5,), 1.0, split, (2 * level + 1, 2 * level + 2)),
            NodeSpec(1, (0.5,)),
        ]
    model = model_of(Target("y", Kind.FLOAT), stump().columns, (*nodes, NodeSpec(1, (0.5,))))
    assert reloaded(model) == model


def assert_predicts_as_recorded(tree, name):
    rows, recorded = FIXTURES / "rows.csv", pd.read_csv(FIXTURES / f"{name}.csv")
    found = tree.predict(rows).to_frame().join(tree.predict_proba(rows) if tree.classes else [])
    pd.testing.assert_frame_equal(found, recorded, check_dtype=False, check_column_type=False, rtol=1e-9)


@pytest.mark.parametrize(
    "name",
    [
        *(f"version1/{name}" for name in ("cart", "c45", "id3", "chaid", "regression", "laplace")),
        *(f"version2/{name}" for name in ("cart", "c45", "edited", "rates", "forest", "boosted")),
    ],
)
def test_a_file_of_each_version_predicts_what_it_did_when_it_was_saved(name):
    tree = sqltree.load(FIXTURES / f"{name}.json")
    assert_predicts_as_recorded(tree, name)
    assert reloaded(tree.model) == tree.model


def test_a_file_of_version_1_keeps_its_pruned_branches():
    tree = sqltree.load(FIXTURES / "version1/cart.json")
    unpruned = tree.prune(n_leaves=1000)
    assert unpruned.n_leaves > tree.n_leaves
    assert_predicts_as_recorded(unpruned, "version1/cart_unpruned")


def test_a_file_of_version_1_keeps_thresholds_of_many_types():
    printed = sqltree.load(FIXTURES / "version1/kinds.json").to_text(full=True)
    # It printed rounded thresholds, and now prints those that are scored.
    for exact, rounded in {
        "0.166666666666667": "0.1667",
        "0.833333333333333": "0.8333",
        "1.16666666666667": "1.167",
    }.items():
        printed = printed.replace(exact, rounded)
    assert printed.replace(".500000", "").split() == (FIXTURES / "version1/kinds.txt").read_text("utf-8").split()


def test_the_saved_leaf_values_are_the_ones_that_are_scored():
    tree = sqltree.Tree(saving.loads(edited(2, "trees.0.value.1", [0.125, 0.875])))
    assert tree.predict_proba(pd.DataFrame({"x": [1, 9]}))["yes"].tolist() == [0.875, 0.5]


@pytest.mark.parametrize("algorithm", ["cart", "c45", "id3", "chaid"])
def test_a_fitted_tree_over_every_kind_of_column_comes_back(algorithm):
    rows = """SELECT NULLIF(i % 5, 4) AS n, i % 7 / 3 AS x, CAST(i % 4 / 8 AS DECIMAL(5, 3)) AS amount,
        DATE '2024-01-01' + CAST(i % 3 AS INT) AS day, TIME '09:00' + INTERVAL (i % 13) SECOND AS clock,
        TIMESTAMP '2024-01-01' + INTERVAL (i % 6) DAY AS seen, TO_TIMESTAMP(i % 9) AS zoned, i % 2 = 0 AS flag,
        'k' || i % 8 AS k, CAST(HASH(i) % 3 AS DECIMAL(3, 1)) AS y FROM range(200) t(i)"""
    options = {"min_split": 2, "min_leaf": 1, "alpha_split": 1, "alpha_merge": 0.9, "max_depth": 6}
    model = sqltree.fit(rows, "y", task="classification", algorithm=algorithm, prune="none", **options).model
    assert len({node.feature for node in model.nodes}) > 4
    assert reloaded(model) == model


def stump_document(version):
    document = json.loads(saving.dumps(stump()))
    if version == 1:
        split = document.pop("trees")[0]["splits"][0]
        leaves = [{"n": 2, "values": [1, 1]} for _ in range(2)]
        nodes = [{"n": 4, "values": [2, 2], "split": split, "children": [1, 2]}, *leaves]
        document |= {"version": 1, "nodes": nodes, "pruned": []}
    return document


def edited(version, path, value):
    """A stump's file with one field changed, or removed if the value is `...`."""
    document = holder = stump_document(version)
    *way, last = (int(key) if key.isdigit() else key for key in path.split("."))
    for key in way:
        holder = holder[key]
    if value is ...:
        del holder[last]
    else:
        holder[last] = value
    return json.dumps(document)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("path", "value", "complaint"),
    [
        ("format", "other", "not a saved tree"),
        ("version", 3, "version 3, which is newer"),
        ("version", "1", "not a format version"),
        ("SPLIT.feature", "y", '"y" is not one of the features'),
        ("SPLIT.cuts", ["0 OR 1=1"], 'of "x" must be integer values: Expected `int`, got `str`'),
        ("SPLIT.cuts", [True], "must be integer values: Expected `int`, got `bool`"),
        ("SPLIT.missing", 5, "missing values does not exist"),
        ("SPLIT.default", 5, "default branch does not exist"),
        ("SPLIT.cut", [1], "unknown field `cut`"),
        ("SPLIT", {"feature": "x", "groups": [[1], [1, 2]]}, "a value is in two groups"),
        ("SPLIT", {"feature": "x", "groups": [[1], []]}, "a group is empty"),
        ("WEIGHT", -1, "Expected `float` >= 0"),
        ("WEIGHT", math.nan, "bare NaN"),
        ("WEIGHT", 10**400, "out of range"),
        ("WEIGHT", 3, "in node 0, the children's weights do not add up"),
        ("COUNTS", [2, 1], "in node 1, the counts do not add up"),
        ("COUNTS", [2], "statistics do not fit"),
        ("PRUNED", [3], "pruned node does not exist"),
        ("target.classes", ["no", 1], "classes must be text values"),
        ("target.classes", ["no", "\ud800"], "classes must be text values"),
        ("target.classes", ["no", "no"], "listed twice"),
        ("target.positive", 2, "positive class does not exist"),
        ("target.costs", [[0, 1]], "costs do not fit"),
        ("columns.0.kind", "text) --", r"Invalid enum value .*columns\[0\].kind"),
        ("algorithm", "cart\nDROP TABLE t", r"matching regex .*\$.algorithm"),
    ],
    ids=lambda part: ascii(part)[:30],
)
def test_a_damaged_file_is_refused_with_the_cause(version, path, value, complaint):
    fields = {
        "SPLIT": ("nodes.0.split", "trees.0.splits.0"),
        "WEIGHT": ("nodes.1.n", "trees.0.weight.1"),
        "COUNTS": ("nodes.1.values", "trees.0.statistics.1"),
        "PRUNED": ("pruned", "trees.0.pruned"),
    }
    for name, in_version in fields.items():
        path = path.replace(name, in_version[version - 1])
    with pytest.raises(SQLTreeError, match=complaint):
        saving.loads(edited(version, path, value))


@pytest.mark.parametrize(
    ("version", "path", "value", "complaint"),
    [
        (1, "nodes", ..., "missing required field `nodes`"),
        (1, "nodes", [], "nodes are missing"),
        (1, "nodes.2", ..., "nodes are missing"),
        (1, "nodes.1", 7, "Expected `object`, got `int`"),
        (1, "nodes.0.children", [0, 2], "node 1 is out of place"),
        (1, "nodes.0.children", [1, 1], "node 2 is out of place"),
        (1, "nodes.0.split", ..., "children do not fit"),
        (2, "trees", [], "0 trees instead of one"),
        (2, "trees.0.parent", [], "nodes are missing"),
        (2, "trees.0.weight.2", ..., "differ in length"),
        (2, "trees.0.parent", [-1, 2, 1], "in node 1, the parent is not an earlier node"),
        (2, "trees.0.parent", [-1, 0, -1], "in node 2, the parent is not an earlier node"),
        (2, "trees.0.parent", [-1, 0, 1], "in node 0, the children do not fit"),
        (2, "trees.0.split.0", 1, "in node 0, the split does not exist"),
        (2, "trees.0.id", [0, 2, 2], "ids do not fit"),
        (2, "trees.0.runners_up", [], "runners-up do not fit"),
        (2, "trees.0.value", [[1], [1], [1]], "values do not fit"),
        (2, "trees.0.value.1.0", "0) --", "Expected `float`, got `str`"),
    ],
)
def test_nodes_that_do_not_form_a_tree_are_refused(version, path, value, complaint):
    with pytest.raises(SQLTreeError, match=complaint):
        saving.loads(edited(version, path, value))


@pytest.mark.parametrize("text", ["", "[]", saving.dumps(stump())[:200], "[" * 100_000, b"\x80\x04pickle"], ids=len)
def test_what_is_no_saved_tree_is_refused(text):
    with pytest.raises(SQLTreeError, match="not a saved tree"):
        saving.loads(text)


def with_target(expression):
    return reloaded(stump(target=Target(expression, Kind.BOOLEAN, True, (False, True))))


@pytest.mark.parametrize(
    "expression",
    [
        "arr_delay > 15",
        "\"net (EUR)\" >= 1e3 AND NOT (status IN ('it''s', 'f(x); --'))",
        "CASE WHEN a IS NULL THEN LN(b + 1) ELSE COALESCE(c, 0) END BETWEEN 1 AND 2",
        "CAST(x AS DECIMAL(9, 2)) > y::INT",
        "EXTRACT(YEAR FROM d + INTERVAL 3 DAY) = 2024",
    ],
)
def test_a_plain_target_expression_stays_an_expression(expression):
    model = with_target(expression)
    assert (model.target.is_expression, model.notes) == (True, ())


@pytest.mark.parametrize(
    "expression",
    [
        *("(SELECT 1)", "(FROM t)", "(TABLE t)", "(SUMMARIZE t)", "a IN t", "a IN (VALUES (1))"),
        *("NEXTVAL('s')", "s.ABS(a)", "a.ABS()", '"f"(a)', "LOG10(a, f(1))", "t.f", "current_user", "SUM(a)"),
        *("1) FROM t WHERE (1", "1; DROP TABLE t", "a -- b", "a /* b */", "a, b", "'\\' = 'a'", "$$a$$", "'${x}'"),
    ],
)
def test_any_other_target_expression_becomes_the_name_of_a_column(expression):
    model = with_target(expression)
    assert (model.target.name, model.target.is_expression) == (expression, False)
    assert "not run" in model.notes[0]


def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "tree.json"
    saving.save(stump(), path)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(SQLTreeError, match="No space left"):
        saving.save(replace(stump(), algorithm="c45"), path)
    assert saving.load(path) == stump()
    assert list(tmp_path.iterdir()) == [path]


def test_saving_over_a_link_keeps_the_link_and_the_permissions(tmp_path):
    real, link = tmp_path / "real.json", tmp_path / "link.json"
    real.touch(mode=0o600)
    link.symlink_to(real)
    saving.save(stump(), link)
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o600
    assert saving.load(real) == stump()


def test_a_path_that_cannot_be_used_is_named(tmp_path):
    with pytest.raises(SQLTreeError, match=r"Cannot write .*nowhere"):
        saving.save(stump(), tmp_path / "nowhere" / "tree.json")
    with pytest.raises(SQLTreeError, match="not a file"):
        saving.save(stump(), tmp_path)
    with pytest.raises(SQLTreeError, match=r"Cannot read .*absent"):
        saving.load(tmp_path / "absent.json")
