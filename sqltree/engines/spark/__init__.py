"""Spark, through a classic session or Spark Connect."""

from sqltree.engines.spark.engine import connect

__all__ = ["connect"]
