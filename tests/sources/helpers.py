"""Helpers for the tests of data sources."""

from sqltree.engines.files import Expected
from sqltree.engines.registry import open_engine
from sqltree.sources.source import attach
from sqltree.syntax import select


def expecting(kinds):
    return {name: Expected(kind) for name, kind in kinds.items()}


def read(data, con=None, kinds=None):
    """Attach `data`, and return the `Source` and its rows as a dict of columns."""
    with open_engine(data, con) as engine:
        source = attach(engine, data, expecting(kinds or {}))
        return source, engine.fetch(select("SELECT * FROM :rows AS source", rows=source.table)).to_pydict()
