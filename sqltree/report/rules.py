"""The tree as a list of rules."""

import pandas as pd

from sqltree.compiler.rules import rule_clauses, rule_descriptions
from sqltree.model.fitted import Model
from sqltree.report.frames import node_statistics


def rules(model: Model, dialect: str = "duckdb") -> pd.DataFrame:
    """A row for each leaf, with its rule in words and as a WHERE clause. The highest rate or mean comes first."""
    descriptions = rule_descriptions(model)
    clauses = rule_clauses(model, dialect)
    counted = model.counted_by_rules
    frame = pd.DataFrame(
        {"leaf": leaf.id, "rule": descriptions[leaf.id], "sql": clauses[leaf.id], **node_statistics(counted, leaf)}
        for leaf in counted.leaves
    )
    sort_column = "rate" if "rate" in frame else "mean"
    return frame.sort_values([sort_column, "n"], ascending=False, ignore_index=True)
