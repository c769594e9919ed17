"""The peers that do not run on Python 3.15. `benchmarks.others` runs this script with an older Python.

python older_peers.py JOB FOLDER

The folder holds `train.parquet`. A job prints the seconds that its fit took, or writes its SQL to the folder.
"""

import sys
import time
from pathlib import Path

import duckdb

DEPTH, JOINBOOST_ROUNDS = 8, 2


def _join_graph(con):
    from joinboost.executor import DuckdbExecutor
    from joinboost.joingraph import JoinGraph

    types = dict(zip(con.table("train").columns, map(str, con.table("train").types), strict=True))
    features, graph = [name for name in types if name != "y"], JoinGraph(exe=DuckdbExecutor(con))
    graph.add_relation("train", features, y="y", categorical_feature=[x for x in features if types[x] == "VARCHAR"])
    return graph


def joinboost_tree(con):
    from joinboost.app import DecisionTree

    return lambda: DecisionTree(max_leaves=2**DEPTH, max_depth=DEPTH).fit(_join_graph(con))


def joinboost_rounds(con):
    from joinboost.app import GradientBoosting

    learner = GradientBoosting(learning_rate=0.1, max_leaves=31, max_depth=6, iteration=JOINBOOST_ROUNDS)
    return lambda: learner.fit(_join_graph(con))


def ydf_cart(con):
    import ydf

    # YDF counts the root as a level.
    learner = ydf.CartLearner(label="y", max_depth=DEPTH + 1, min_examples=1, validation_ratio=0.0)
    return lambda: learner.train(con.table("train").df(), verbose=0)


def model_to_import(con):
    """Return some rows and a model of them. Each side fits it, since their scikit-learn versions share no pickles."""
    from sklearn.ensemble import GradientBoostingRegressor

    rows = con.sql(r"SELECT COLUMNS('^[us]\d$'), y FROM train LIMIT 20000").df()
    y = rows.pop("y")
    return rows, GradientBoostingRegressor(n_estimators=100, max_depth=5, random_state=0).fit(rows, y)


def write_orbital_sql(con, folder):
    """Write both forms of orbital's SQL for that model."""
    import orbital
    from sklearn.pipeline import make_pipeline

    _, model = model_to_import(con)
    types = {name: orbital.types.DoubleColumnType() for name in model.feature_names_in_}
    parsed = orbital.parse_pipeline(make_pipeline(model), types)
    for choice in (False, True):
        (folder / f"{choice}.sql").write_text(orbital.export_sql("train", parsed, separate_trees=choice))


def main(job, folder):
    con = duckdb.connect()
    con.read_parquet(str(folder / "train.parquet")).to_table("train")
    if job == "orbital":
        return write_orbital_sql(con, folder)
    fit = {each.__name__: each for each in (joinboost_tree, joinboost_rounds, ydf_cart)}[job](con)
    start = time.perf_counter()
    fit()
    return print(time.perf_counter() - start)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
