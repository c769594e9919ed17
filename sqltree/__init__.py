"""Decision trees that are learned inside a SQL database and compile to SQL."""

from importlib import import_module
from typing import Any

from sqltree.errors import SQLTreeError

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

# The names load on first use, so that `sqltree --help` does not wait for DuckDB and pandas.
# Editors and type checkers find them in __init__.pyi.
_HOMES = {
    "fit": "fitting",
    "fit_boosted": "fitting",
    "fit_forest": "fitting",
    "rank_features": "ranking",
    "plot_entropy": "ranking",
    "Tree": "tree",
    "Ensemble": "ensemble",
    "from_model": "ensemble",
    "load": "ensemble",
    "File": "engines.files",
    "Node": "model.nodes",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sqltree' has no attribute {name!r}")
    return getattr(import_module(f"sqltree.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
