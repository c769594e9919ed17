"""The default tree on the reference sets, beside the peers' recorded results: `python -m benchmarks.quality`.

With `--speed`, it instead times the default fit beside scikit-learn's usual search for the same thing.
"""

import sys
from functools import partial

import duckdb
import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import sqltree
from benchmarks.timing import race
from tests import reference

FOLDS = 5
PEERS = ["j48", "rpart", "rpart_cv_pruned", "sklearn_tree"]


def fit(con, name, table):
    about = reference.INDEX[name]
    return sqltree.fit(table, about["target"], con=con, task=about["task"], progress=False)


def held_out(con, name):
    """The score over all held-out rows, as the peers' was taken, and the mean number of nodes."""
    table, about = reference.table(name), reference.INDEX[name]
    fold, y = np.arange(len(table)) % FOLDS, table[about["target"]].to_numpy()
    predicted, nodes = np.empty_like(y), []
    for k in range(FOLDS):
        tree = fit(con, name, table.filter(fold != k))
        predicted[fold == k] = tree.predict(table.filter(fold == k), con=con)
        nodes.append(tree.n_nodes)
    score = (
        np.mean(predicted == y) if about["task"] == "classification" else 1 - np.mean((predicted - y) ** 2) / y.var()
    )
    return score, np.mean(nodes)


def compare_quality(con):
    for task in ("classification", "regression"):
        rows = {}
        for name, about in reference.INDEX.items():
            if about["task"] == task:
                rows[name] = dict(zip([("score", "sqltree"), ("nodes", "sqltree")], held_out(con, name), strict=True))
                for figure, key in (("score", "holdout"), ("nodes", "holdout_nodes")):
                    rows[name] |= {(figure, peer): about[key][peer] for peer in PEERS if peer in about[key]}
        results = pd.DataFrame(rows).T
        scores, nodes = results["score"].copy(), results["nodes"].copy()
        scores.loc["mean"], nodes.loc["median"] = scores.mean(), nodes.median()
        print(f"{task}: score\n{scores.round(4)}\n\n{task}: nodes\n{nodes.round(1)}\n", flush=True)


def grid_search(table, about):
    frame = table.to_pandas()
    y = frame.pop(about["target"])
    for name in about["categorical"]:
        frame[name] = pd.factorize(frame[name])[0]
    x, y = frame.to_numpy(np.float32), pd.factorize(y)[0] if about["task"] == "classification" else y.to_numpy()
    tree = (DecisionTreeClassifier if about["task"] == "classification" else DecisionTreeRegressor)(random_state=0)
    alphas = np.quantile(tree.cost_complexity_pruning_path(x, y).ccp_alphas.clip(0), np.linspace(0, 1, 20))
    return GridSearchCV(tree, {"ccp_alpha": alphas}, cv=KFold(10, shuffle=True, random_state=0), n_jobs=-1).fit(x, y)


def compare_speed(con):
    print("| Set | sqltree, s | GridSearchCV on all cores, s | Times as fast |\n|---|---|---|---|")
    for name, about in reference.INDEX.items():
        if about["rows"] >= 1000:
            table = reference.table(name)
            (ours, _), (theirs, _) = race(partial(fit, con, name, table), partial(grid_search, table, about))
            print(f"| {name} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f} |", flush=True)


if __name__ == "__main__":
    if not reference.INDEX:
        sys.exit(f"The reference sets are not in {reference.FOLDER}. Set SQLTREE_REFERENCE to their folder.")
    (compare_speed if "--speed" in sys.argv else compare_quality)(duckdb.connect())
