"""Helpers for the tests of data sources."""

from sqltree.engines.registry import open_engine
from sqltree.sources.source import attach
from sqltree.syntax import select


def read(data, con=None, kinds=None):
    """Attach `data`, and return the `Source` and its rows as a dict of columns."""
    with open_engine(data, con) as engine, engine.snapshot():
        source = attach(engine, data, kinds)
        return source, engine.fetch(select("SELECT * FROM :rows AS source", rows=source.table)).to_pydict()
