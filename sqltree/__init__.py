"""Decision trees that are learned inside a SQL database and compile to SQL."""

# The names load on first use, so that `sqltree --help` does not wait for DuckDB and pandas.
from sqltree.errors import SQLTreeError
lazy from sqltree.engines.files import File
lazy from sqltree.ensemble import Ensemble, from_model, load
lazy from sqltree.fitting import fit, fit_boosted, fit_forest
lazy from sqltree.model.nodes import Node
lazy from sqltree.ranking import plot_entropy, rank_features
lazy from sqltree.tree import Tree

__all__ = [
    "Ensemble",
    "File",
    "Node",
    "SQLTreeError",
    "Tree",
    "fit",
    "fit_boosted",
    "fit_forest",
    "from_model",
    "load",
    "plot_entropy",
    "rank_features",
]
