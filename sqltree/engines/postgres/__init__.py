"""PostgreSQL, through psycopg 3 or psycopg2."""

from sqltree.engines.postgres.engine import connect

__all__ = ["connect"]
