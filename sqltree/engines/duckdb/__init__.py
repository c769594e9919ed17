"""DuckDB, which also serves frames and files."""

from sqltree.engines.duckdb.engine import connect

__all__ = ["connect"]
