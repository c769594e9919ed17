"""Running the scoring SQL, into Python or into a table."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
from sqlglot import exp

from sqltree.analysis.rows import Rows, plainly_if_possible, scoring
from sqltree.arrays import Floats
from sqltree.compiler.compiler import Compiler
from sqltree.compiler.export import scored_rows
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Names, listed
from sqltree.model.fitted import Model
from sqltree.sources.references import table_named


def predict(model: Model, data: object, con: object = None) -> "pd.Series":
    with scoring(model, data, con) as (rows, compiler):
        table = plainly_if_possible(
            compiler, rows, lambda: rows.engine.fetch(compiler.select_named({"y": compiler.coded()})), ["y"]
        )
    return pd.Series(decoded(model, table["y"]), index=rows.source.index, name="prediction")


def predict_proba(model: Model, data: object, con: object = None) -> pd.DataFrame:
    if not (classes := model.target.classes):
        raise SQLTreeError("predict_proba needs classes, but this is a regression tree. Use predict.")
    names = [f"p{place}" for place in range(len(classes))]
    with scoring(model, data, con) as (rows, compiler):
        compiler.expect(scores=len(names))

        def fetch() -> pa.Table:
            return rows.engine.fetch(
                compiler.select_named({name: compiler.estimate(place) for place, name in enumerate(names)})
            )

        table = plainly_if_possible(compiler, rows, fetch, names)
    return pd.DataFrame(np.column_stack([*map(doubles, table.columns)]), rows.source.index, pd.Index(classes))


def predict_into(
    model: Model,
    table: str,
    data: object,
    con: object,
    keep: Names = None,
    proba: bool = False,
    leaf: bool = False,
    rename: Mapping[str, str] | None = None,
    replace: bool = False,
) -> None:
    with scoring(model, data, con, writes=True) as (rows, compiler):
        query = scores_query(rows, compiler, keep, proba, leaf, rename)
        rows.engine.write_table(table_named(table, rows.engine.dialect.name), query, replace)


def scores_query(
    rows: Rows, compiler: Compiler, keep: Names, proba: bool, leaf: bool, rename: Mapping[str, str] | None = None
) -> exp.Select:
    """The query of `to_sql`, for rows whose columns are known."""
    kept = None if keep is None else [rows.source.column(name).name for name in listed(keep)]
    return scored_rows(compiler, rows.source.fields, kept, proba, leaf, rename)


def decoded(model: Model, coded: pa.ChunkedArray) -> "pd.Index":
    """What `Compiler.coded` gave, as labels of the target's own type or as numbers."""
    classes = model.target.classes
    return pd.Index(classes).take(coded.cast(pa.int64()).to_numpy()) if classes else pd.Index(doubles(coded))


def doubles(values: pa.ChunkedArray) -> Floats:
    """A fetched column of numbers, with NaN for NULL."""
    return np.array(values.cast(pa.float64(), safe=False).to_numpy())
