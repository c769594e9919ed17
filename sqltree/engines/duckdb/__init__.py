"""DuckDB, which is also the default engine for frames and files."""

from sqltree.engines.duckdb.engine import connect

__all__ = ["connect"]
