"""ClickHouse, through a chdb session or a clickhouse-connect client."""

from sqltree.engines.clickhouse.engine import connect

__all__ = ["connect"]
