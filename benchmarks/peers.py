"""The peers, each with its best way out of DuckDB: Arrow, dictionary-encoded text, one float32 matrix."""

import os
import time
from dataclasses import dataclass

import lightgbm
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.tree import DecisionTreeClassifier

DEPTH = 8


@dataclass
class Exported:
    x: np.ndarray
    y: np.ndarray
    levels: dict
    text: list
    seconds: float


def export(con, source, like=None):
    """The rows of `source`, whose target is `y`. Text gets the codes that it has in `like`, if that is given.

    Without `con`, the source is an Arrow table.
    """
    start = time.perf_counter()
    table = con.sql(f"FROM {source}").to_arrow_table() if con else source
    levels = dict(like.levels) if like else {}

    def numbers(name):
        column = table[name]
        if pa.types.is_temporal(column.type):
            return column.cast(pa.int32() if column.type == pa.date32() else pa.int64()).to_numpy()
        if pa.types.is_decimal(column.type) or (pa.types.is_boolean(column.type) and column.null_count):
            return column.cast(pa.float32()).to_numpy()
        if not pa.types.is_string(column.type):
            return column.to_numpy()
        if like:
            return pc.index_in(column, levels[name]).to_numpy()
        encoded = column.dictionary_encode().combine_chunks()
        levels[name] = encoded.dictionary
        return encoded.indices.to_numpy(zero_copy_only=False)

    features = [name for name in table.column_names if name != "y"]
    x = np.empty((len(table), len(features)), np.float32, order="F")
    for i, name in enumerate(features):
        x[:, i] = numbers(name)
    y = numbers("y") if "y" in table.column_names else None
    return Exported(x, y, levels, [i for i, name in enumerate(features) if name in levels], time.perf_counter() - start)


@dataclass
class Peer:
    training: Exported
    predict: object

    def score(self, con, source):
        """Accuracy or R2."""
        held = export(con, source, self.training)
        predicted = self.predict(held.x)
        if held.y.dtype.kind == "f":
            return 1 - np.mean((predicted - held.y) ** 2) / held.y.var()
        return np.mean(predicted == held.y)


def fit_lightgbm(con, source, **size):
    rows = export(con, source)
    regression = rows.y.dtype.kind == "f"
    options = {
        "objective": "regression" if regression else "binary",
        "learning_rate": 1,
        "max_depth": DEPTH,
        "num_leaves": 2**DEPTH,
        "num_threads": con.sql("SELECT current_setting('threads')").fetchall()[0][0] if con else os.cpu_count(),
        "verbose": -1,
    }
    booster = lightgbm.train(options | size, lightgbm.Dataset(rows.x, rows.y, categorical_feature=rows.text), 1)
    return Peer(rows, booster.predict if regression else lambda x: booster.predict(x) > 0.5)


def fit_sklearn(con, source):
    rows = export(con, source)
    return Peer(rows, DecisionTreeClassifier(max_depth=DEPTH, random_state=0).fit(rows.x, rows.y).predict)
