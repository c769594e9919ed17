"""SQLite, through the standard library."""

from sqltree.engines.sqlite.engine import connect

__all__ = ["connect"]
