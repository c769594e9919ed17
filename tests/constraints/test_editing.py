"""split, grow and refit."""

import json
import re
from contextlib import suppress
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import sqltree
from sqltree import SQLTreeError
from sqltree.cli import main
from tests.constraints.tables import loans, policies
from tests.constraints.test_constraints import MODES, MONOTONE, fit_loans, worst_step

FRAME = loans(null_share=0.1)


@pytest.fixture(scope="module")
def tree():
    return fit_loans(FRAME, max_depth=3)


def assert_figures_are_true(tree, frame, weight="1"):
    """Each rule's SQL selects the rows that it reports, and scoring gives each leaf its own estimate."""
    con = duckdb.connect()
    con.register("loans", frame)
    target, column = ("bad::INT", "rate") if tree.classes else ("loss", "mean")
    for _, rule in tree.rules().iterrows():
        n, total = con.sql(f"SELECT FSUM({weight}), FSUM({weight} * {target}) FROM loans WHERE {rule.sql}").fetchall()[
            0
        ]
        assert rule.n == pytest.approx(n or 0)
        if n:
            share = rule[column] if tree.model.target.positive != 0 else 1 - rule[column]
            assert share == pytest.approx(total / n)
    if not tree.model.mix:
        scored = con.sql(tree.to_sql("loans", leaf=True, proba=bool(tree.classes))).df()
        expected = [tree.model.by_id[leaf].estimate[-1] for leaf in scored.leaf]
        np.testing.assert_allclose(scored["proba_true" if tree.classes else "prediction"], expected, atol=1e-12)


def reloaded(tree, folder):
    tree.save(folder / "tree.json")
    return sqltree.load(folder / "tree.json")


def test_a_split_by_hand_changes_only_its_node(tree, tmp_path):
    node, before = tree.root.children[0], str(tree)
    edited = reloaded(reloaded(tree, tmp_path).split(node.id, "age", FRAME, at=[30, 60]), tmp_path)
    new = edited.model.by_id[node.id]
    assert (new.split.cuts, [child.is_leaf for child in new.children]) == ((30, 60), [True] * 3)
    assert min(child.id for child in new.children) > max(each.id for each in tree.nodes)
    untouched = [each for each in edited.nodes if each not in new.children]
    assert tree.root.children[1].id in {each.id for each in untouched}
    for each in untouched:
        old = tree.model.by_id[each.id]
        assert (each.condition, each.n, each.estimate) == (old.condition, old.n, pytest.approx(old.estimate))
    assert_figures_are_true(edited, FRAME)
    assert str(tree) == before
    for text in (str(edited), edited.to_html(), edited.to_dot(), edited.to_sql("t")):
        assert "split by hand" in text
        assert "Validation" not in text
    assert "split by hand" in [text.get_text() for text in edited.plot().axes[0].texts]
    assert "validation_loss" not in edited.pruning_path()


@pytest.mark.parametrize(
    ("on", "at", "expected"),
    [
        ("income", 50, ["income <= 50", "income > 50"]),
        ("region", ["s", "w"], ["region in {e, n, x, y}", "region in {s, w}"]),
        ("region", [["n", "new"], ["s"]], ["region in {e, w, x, y}", "region in {n, new}", "region = s"]),
        ("grade", ["A", "C"], ["grade = A", "grade in {B, C}", "grade in {D, E}"]),
        ("grade", [["C", "B"]], ["grade = A", "grade in {B, C}", "grade in {D, E}"]),
        ("owns", ["true"], ["owns = false", "owns = true"]),
        ("AGE", [], ["age is not missing", "age is missing"]),
        ("loss", 0, ["loss <= 0", "loss > 0"]),
    ],
)
def test_each_form_of_at(tree, on, at, expected):
    edited = tree.split(0, on, FRAME, at=at)
    assert [child.condition.removesuffix(" or missing") for child in edited.root.children] == expected
    assert_figures_are_true(edited, FRAME)


def test_without_at_the_split_is_the_best_on_the_nodes_rows(tree):
    node = tree.root.children[1]
    rows = duckdb.sql(f"SELECT * FROM FRAME WHERE {tree.prune(nodes=node.id).rules().set_index('leaf').sql[node.id]}")
    best = sqltree.fit(rows.df(), "bad", features="age", criterion="entropy", max_depth=1, prune="none")
    assert tree.split(node.id, "age", FRAME).model.by_id[node.id].threshold == best.root.threshold


def test_each_call_on_the_page_chooses_its_runner_up(tree, tmp_path):
    tree = reloaded(tree, tmp_path)
    details = json.loads(re.search(r'application/json">(.*?)</script>', tree.to_html())[1])
    for node, shown in list(zip(tree.nodes, details, strict=True))[:2]:
        assert len(shown["Runners-up"]) == 3
        for condition, _, call in shown["Runners-up"]:
            edited = eval(call, {"tree": tree, "data": FRAME})
            assert edited.model.by_id[node.id].children[0].condition.removesuffix(" or missing") == condition


@pytest.mark.parametrize(
    ("mode", "target"),
    [
        pytest.param(mode, target, marks=[pytest.mark.slow] * (mode != "default"))
        for mode in MODES
        for target in ("bad", "loss")
        if target == "bad" or mode not in ("c45", "laplace")
    ],
)
def test_a_run_of_edits_keeps_the_figures_true_and_the_constraints(mode, target, tmp_path):
    options = {"monotone": MONOTONE, "min_leaf": 0.02, "cuts": {"age": 5}, "where": "owns OR age > 22"}
    tree = fit_loans(FRAME, target, **MODES[mode] | options)
    rows = FRAME[FRAME.owns | (FRAME.age > 22)]
    tree = reloaded(tree, tmp_path).split(0, "income", FRAME, at=[30])
    left, right = tree.root.children[:2]
    tree = reloaded(tree.split(left.id, "age", FRAME).grow(right.id, FRAME), tmp_path)
    assert tree.n_leaves > 2
    assert_figures_are_true(tree, rows)
    assert worst_step(tree, FRAME[:40]) < 1e-12
    assert min(node.n for node in tree.nodes) >= 0.02 * len(rows) - 1e-6
    assert all(cut % 5 == 0 for node in tree.nodes if node.feature == "age" for cut in node.split.cuts)

    other = loans(300, 7, 0.1).assign(income=lambda frame: 100 - frame.income)
    refitted = reloaded(tree.refit(other), tmp_path)
    assert [(node.id, node.condition) for node in refitted.nodes] == [(node.id, node.condition) for node in tree.nodes]
    assert_figures_are_true(refitted, other[other.owns | (other.age > 22)])
    assert worst_step(refitted, FRAME[:40]) < 1e-12


def test_growing_the_root_gives_the_fit_and_depth_counts_from_the_root(tree):
    pd.testing.assert_frame_equal(tree.grow(0, FRAME).rules().drop(columns="leaf"), tree.rules().drop(columns="leaf"))
    node = tree.root.children[0]
    grown = tree.grow(node.id, FRAME, max_depth=5, prune="none", features=["age", "income"])
    assert grown.depth == 5
    assert {each.feature for each in grown.nodes if each.id > max(n.id for n in tree.nodes)} == {"age", "income", None}
    assert tree.grow(node.id, FRAME, max_depth=None, max_leaves=12, prune="none").n_leaves == 12
    assert tree.grow(node.id, FRAME, algorithm="chaid").model.by_id[node.id].split.log_p < 0


def test_refit_on_the_training_rows_changes_nothing_and_on_few_rows_notes_small_leaves(tmp_path):
    tree = fit_loans(FRAME, weight="1 + owns::INT * 0.5", min_events=10, prune="none", max_depth=4)
    same = tree.refit(FRAME)
    pd.testing.assert_frame_equal(same.rules(), tree.rules())
    assert not same.notes
    few = reloaded(tree.refit(FRAME[:3]), tmp_path)
    assert "below the fit's min_events=10" in few.notes[0]
    assert_figures_are_true(few, FRAME[:3], "(1 + owns::INT * 0.5)")
    assert tree.refit(FRAME, where="owns").root.n == 1.5 * FRAME.owns.sum()


@pytest.mark.parametrize("target", ["bad", "loss"])
def test_refit_computes_the_gains_again(target):
    tree = fit_loans(loans(), target, max_depth=3, prune="none")
    pd.testing.assert_frame_equal(tree.refit(loans()).importances(), tree.importances())
    assert not np.allclose(tree.refit(loans(seed=1)).importances().importance, tree.importances().importance)


def test_a_node_may_lack_a_class():
    frame = pd.read_csv("examples/penguins.csv")
    tree = sqltree.fit(frame, "species", max_depth=0).split(0, "island", frame, at=[["Torgersen"], ["Dream"]])
    for node in tree.root.children:
        tree = tree.split(node.id, "bill_length_mm", frame, at=43)
    assert tree.evaluate(frame).accuracy > 0.9
    assert tree.root.counts == frame.species.value_counts().to_dict()


def test_an_edit_on_other_rows_counts_the_whole_tree_again(tree):
    other = loans(500, 5, 0.1)
    edited = tree.split(tree.root.children[0].id, "age", other, at=40)
    assert_figures_are_true(edited, other)
    assert "counted again" in edited.notes[-1]


@pytest.mark.slow
def test_a_large_tree_scores_rightly_after_an_edit():
    tree = fit_loans(FRAME, prune="none")
    edited = tree.split(next(node.id for node in tree.nodes if node.depth == 3), "owns", FRAME)
    assert edited.n_leaves > 100
    assert_figures_are_true(edited, FRAME)


def test_a_tree_of_rates_is_edited_with_its_exposure():
    frame = policies(4000)
    tree = sqltree.fit(frame, "claims", exposure="years * 365", max_depth=0, min_events=20, monotone={"age": -1})
    tree = tree.split(0, "age", frame, at=29).grow(2, frame, max_depth=2)
    young = frame[frame.age < 30]
    assert tree.rules().set_index("leaf").loc[1, ["events", "exposure"]].tolist() == pytest.approx(
        [young.claims.sum(), young.years.sum() * 365]
    )
    assert tree.model.by_id[2].feature == "area"
    with pytest.raises(SQLTreeError, match="min_events=20"):
        tree.split(1, "power", frame, at=2.2)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda t: t.split(0, "income", FRAME, at=[10]), r"min_leaf=0.1: the leaf with income <= 10 would have"),
        (lambda t: t.split(0, "income", FRAME, at=[33]), "cuts=.*33 is not an allowed"),
        (lambda t: t.split(0, "income", FRAME, at=[20, 55, 70]), "monotone=.*the rows give"),
        (lambda t: t.split(0, "region", FRAME, at=["e"]).split(3, "owns", FRAME), "within the fit's min_leaf"),
        (lambda t: t.split(0, "income", FRAME, at=[500]), "would have no rows"),
        (
            lambda t: t.split(0, "region", FRAME, at=[["s"], ["nn"]]),
            'No row of the node has "region" = nn. Did you mean "n"',
        ),
        (lambda t: t.split(0, "grade", FRAME, at=[["A", "C"]]), "consecutive levels"),
        (lambda t: t.split(0, "bad", FRAME), "role in the fit is target"),
        (lambda t: t.split(0, "agee", FRAME), 'Did you mean "age"'),
        (lambda t: t.split(99, "age", FRAME), "no node with the id 99"),
        (lambda t: t.split(1, "age", FRAME.drop(columns=t.root.feature)), "No column"),
        (lambda t: t.grow(0, FRAME, min_leaf=5), "min_leaf=0.1: 5 is less"),
        (lambda t: t.grow(0, FRAME, cuts={"income": 1}), "cuts="),
        (lambda t: t.grow(0, FRAME, weight="age"), "same for the whole tree"),
        (lambda t: t.grow(0, FRAME, max_dept=2), 'Did you mean "max_depth"'),
        (lambda t: t.grow(0, FRAME, max_depth="2"), "max_depth must be"),
        (lambda t: t.grow(1, FRAME), "is at depth 1, and max_depth is 1"),
        (lambda t: t.refit(FRAME[:0]), "nothing to"),
    ],
)
def test_an_edit_that_cannot_be_made_names_the_cause(edit, message, constrained):
    with pytest.raises(SQLTreeError, match=message):
        edit(constrained)


@pytest.fixture(scope="module")
def constrained():
    return fit_loans(FRAME, monotone={"income": -1}, min_leaf=0.1, cuts={"income": 5}, max_depth=1, prune="none")


def test_a_new_class_is_refused():
    frame = pd.DataFrame({"x": range(4), "y": list("aabb")})
    tree = sqltree.fit(frame, "y", prune="none")
    for edit in (tree.refit, lambda rows: tree.split(0, "x", rows)):
        with pytest.raises(SQLTreeError, match="class c, which the tree lacks"):
            edit(frame.assign(y=list("aabc")))


@pytest.mark.parametrize("option", ["weight", "exposure", "where", "groups", "validate_by", "target"])
def test_sql_from_a_saved_file_is_run_only_if_it_is_plain(option, tmp_path):
    frame, con = policies(300), duckdb.connect()
    con.execute("CREATE SEQUENCE calls")
    sqltree.fit(frame, "claims", exposure="years", max_depth=1).save(path := tmp_path / "tree.json")
    document, text = json.loads(path.read_text()), "age + nextval('calls')"
    if option == "target":
        document["target"] |= {"name": text, "is_expression": True}
    else:
        document["options"][option] = text
    path.write_text(json.dumps(document))
    tree = sqltree.load(path)
    assert "is not run from a saved file" in tree.notes[-1]
    with pytest.raises(SQLTreeError, match="No column"):
        tree.grow(0, frame, con)
    for call in (tree.refit, tree.evaluate, tree.segments):
        with suppress(SQLTreeError):
            call(frame, con)
    assert con.sql("SELECT nextval('calls')").fetchall()[0] == (1,)


@pytest.mark.parametrize("name", ["cart", "c45", "chaid", "id3", "regression"])
def test_a_tree_of_format_1_can_be_refitted_and_split(name, tmp_path):
    folder = Path("tests/fixtures/version1")
    tree, rows = sqltree.load(folder / f"{name}.json"), pd.read_csv("examples/penguins.csv")
    edited = tree.refit(rows).split(tree.nodes[1].id, "year", rows.astype({"year": float}))
    assert reloaded(edited, tmp_path).model.by_id[tree.nodes[1].id].feature == "year"
    assert edited.predict(rows).notna().all()


def test_the_command_line_fits_with_constraints_and_edits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_parquet("loans.parquet")
    fit = "fit loans.parquet --target bad --exclude loss --ordered grade=A,B,C,D,E --monotone income=-1,grade=1"
    for command in [
        f"{fit} --cuts income=5 --cuts age=30, --min-leaf 0.03 --min-events 5 --where age>20 --save a.json",
        "split a.json 0 region loans.parquet --at n,e --at s --save b.json",
        "split a.json 0 income loans.parquet --at 25,80",
        "grow b.json 0 loans.parquet --max-depth 2 --save c.json",
        "refit c.json loans.parquet --where owns --save d.json",
        "show d.json -o d.svg --title Loans",
    ]:
        result = CliRunner().invoke(main, command.split())
        assert result.exit_code == 0, result.output
    options = {"cuts": {"income": 5, "age": [30]}, "min_leaf": 0.03, "min_events": 5, "where": "age>20"}
    tree = fit_loans(FRAME, monotone={"income": -1, "grade": 1}, **options)
    tree = tree.split(0, "region", FRAME, at=[["n", "e"], ["s"]]).grow(0, FRAME, max_depth=2)
    assert str(sqltree.load("d.json")) == str(tree.refit(FRAME, where="owns"))
