"""The tree as a list of rules."""

import pandas as pd

from sqltree.compiler.paths import rule_clauses, rule_words
from sqltree.model.fitted import Model
from sqltree.report.frames import outcome


def rules(model: Model, dialect: str = "duckdb") -> pd.DataFrame:
    """A row for each leaf, with its rule in words and as a WHERE clause. The highest rate or mean comes first."""
    words, clauses = rule_words(model), rule_clauses(model, dialect)
    frame = pd.DataFrame(
        {"leaf": leaf.id, "rule": words[leaf.id], "sql": clauses[leaf.id], **outcome(model, leaf)}
        for leaf in model.leaves
    )
    merit = "rate" if model.target.classes else "mean"
    return frame.sort_values([merit, "n"], ascending=False, ignore_index=True)
