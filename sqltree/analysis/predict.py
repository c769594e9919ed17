"""Runs the scoring SQL, and returns the result to Python or writes it to a table."""

import numpy as np
import pandas as pd
import pyarrow as pa
from sqlglot import exp

from sqltree.analysis.scoring import ScoringSource, fetch_scores, open_scoring, to_floats
from sqltree.compiler.export import Outputs, output_columns
from sqltree.compiler.scorer import Scorer
from sqltree.errors import SQLTreeError
from sqltree.model.columns import listed
from sqltree.model.ensemble import AnyModel
from sqltree.sources.references import table_named


def predict(model: AnyModel, data: object, con: object = None) -> pd.Series:
    """Implements `Tree.predict`."""
    with open_scoring(model, data, con) as (rows, compiler):

        def fetch() -> pa.Table:
            return rows.engine.fetch(compiler.select({"y_pred": compiler.encoded_prediction()}, keeps_order=True))

        table = fetch_scores(compiler, rows, fetch, required=["y_pred"])
    return pd.Series(decode_predictions(model, table["y_pred"]), index=rows.source.index, name="prediction")


def predict_proba(model: AnyModel, data: object, con: object = None) -> pd.DataFrame:
    """Implements `Tree.predict_proba`."""
    classes = model.target.classes
    if not classes:
        raise SQLTreeError("predict_proba needs classes, but this is a regression tree. Use predict.")
    names = [f"p{index}" for index in range(len(classes))]
    with open_scoring(model, data, con) as (rows, compiler):
        compiler.set_score_count(len(names))

        def fetch() -> pa.Table:
            columns = {name: compiler.estimate(index) for index, name in enumerate(names)}
            return rows.engine.fetch(compiler.select(columns, keeps_order=True))

        table = fetch_scores(compiler, rows, fetch, required=names)
    probabilities = np.column_stack([to_floats(column) for column in table.columns])
    return pd.DataFrame(probabilities, index=rows.source.index, columns=pd.Index(classes))


def predict_into(model: AnyModel, table: str, data: object, con: object, outputs: Outputs, replace: bool) -> None:
    """Implements `Tree.predict_into`."""
    with open_scoring(model, data, con, writes=True) as (rows, compiler):
        query = scoring_query(rows, compiler, outputs)
        rows.engine.write_table(table_named(table, rows.engine.dialect.name), query, replace)


def scoring_query(rows: ScoringSource, compiler: Scorer, outputs: Outputs) -> exp.Select:
    """The query of `to_sql`, with `keep` and the added names checked against the columns that the rows really have."""
    names = rows.source.fields if outputs.keep is None else listed(outputs.keep)
    outputs = outputs._replace(keep=[rows.source.column(name).name for name in names])
    return compiler.query.subquery(output_columns(compiler, rows.source.fields, outputs), keeps_order=True)


def decode_predictions(model: AnyModel, encoded: pa.ChunkedArray) -> pd.Index:
    """Fetched values of `Compiler.encoded_prediction`, as labels of the target's own type or as numbers."""
    classes = model.target.classes
    if not classes:
        return pd.Index(to_floats(encoded))
    return pd.Index(classes).take(encoded.cast(pa.int64()).to_numpy())
