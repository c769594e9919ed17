"""A wrong type for any argument of any public call gives an error that names the argument."""

import inspect
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import sqltree
from sqltree import SQLTreeError, Tree

FRAME = pd.DataFrame({"x": range(12), "z": [1.5, 2.5] * 6, "y": ["a"] * 6 + ["b"] * 6})
REQUIRED = {
    "data": FRAME,
    "target": "y",
    "feature": "x",
    "x": "x",
    "y": "z",
    "k": 1,
    "model": DecisionTreeRegressor().fit([[0]], [0]),
    "node": 0,
    "on": "x",
    "table": "t",
    "path": "a.json",
}
METHODS = [
    member for name, member in inspect.getmembers(Tree) if inspect.isfunction(member) and not name.startswith("_")
]
FUNCTIONS = [
    getattr(sqltree, name) for name in sqltree.__all__ if name not in ("Ensemble", "Node", "SQLTreeError", "Tree")
]
ARGUMENTS = [
    pytest.param(function, name, id=f"{function.__name__}-{name}")
    for function in [*FUNCTIONS, *METHODS]
    for name in inspect.signature(function).parameters
    if name not in ("self", "options")
]


@cache
def fitted():
    return sqltree.fit(FRAME, "y", prune="none")


@pytest.mark.parametrize(("function", "name"), ARGUMENTS)
def test_a_wrong_type_is_named(function, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    call = partial(function, fitted()) if function in METHODS else function
    required = {
        key: REQUIRED[key]
        for key, p in inspect.signature(call).parameters.items()
        if p.default is p.empty and key != "options"
    }
    if function is Tree.to_sql:
        required["data"] = "t"
    if function is Tree.predict_into:
        required["con"] = pytest.importorskip("duckdb").connect()
    for wrong in (object(), 2j, b"x", [object()], {"x": object()}, np.zeros((2, 2)), len):
        with pytest.raises(SQLTreeError, match=rf"\b{name}\b"):
            call(**{**required, name: wrong})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sqltree.fit(FRAME, FRAME["y"]), "target must be text"),
        (lambda: sqltree.fit(FRAME, "y", max_depth="3"), "max_depth must be a whole number"),
        (lambda: sqltree.fit(FRAME, "y", features=3), "features must be text or a list"),
        (lambda: sqltree.fit(FRAME, "y", ordered={"x": "abc"}), "ordered must be a dict in which each value is a list"),
        (lambda: fitted().to_text(full="no"), "full must be True or False, not 'no'"),
        (lambda: fitted().top(FRAME, 1.5), "k must be a whole number"),
    ],
)
def test_the_error_says_what_is_wanted(call, message):
    with pytest.raises(SQLTreeError, match=message):
        call()


def test_numpy_scalars_and_any_list_of_names_are_accepted():
    for features in (FRAME.columns[:1], np.array(["x"]), {"x"}, ("x",), {"x": 1}.keys(), (name for name in "x")):
        tree = sqltree.fit(FRAME, "y", features=features, max_depth=np.int64(1), progress=np.False_, prune="none")
        assert tree.features == ["x"]
    assert sqltree.fit(FRAME.set_axis([0, 1, "y"], axis=1), "y", exclude=[1]).features == ["0"]
