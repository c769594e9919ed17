"""Replacing a table's rows without losing what else belongs to it, such as its grants."""

from sqlglot import exp

from sqltree.engines.base import Engine, rename_statement
from sqltree.syntax import select, sql

# Two columns match if an INSERT cannot round a value from one to the other. One that does not fit is an error.
COLUMN_TYPES = """
    SELECT attname AS name, CASE
        WHEN typcategory IN ('S', 'E') OR typname = 'uuid' THEN 'text'
        WHEN typname IN ('int2', 'int4', 'int8') THEN 'integer'
        ELSE FORMAT_TYPE(atttypid, atttypmod)
    END AS type
    FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
    WHERE attrelid = TO_REGCLASS(:table) AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
# What a table has that a new one in its place would not. The new one has any default privileges of its schema.
LOST_BY_REPLACING = """
    SELECT
        t.relowner <> staged.relowner AS "owner",
        COALESCE(t.relacl, ACLDEFAULT('r', t.relowner)) <> COALESCE(staged.relacl, ACLDEFAULT('r', t.relowner))
            OR EXISTS (SELECT 1 FROM pg_attribute WHERE attrelid = t.oid AND attacl IS NOT NULL) AS "grants",
        t.relrowsecurity OR EXISTS (SELECT 1 FROM pg_policy WHERE polrelid = t.oid) AS "row-level security",
        t.relkind = 'p' OR EXISTS (SELECT 1 FROM pg_inherits WHERE t.oid IN (inhrelid, inhparent)) AS "partitioning",
        EXISTS (SELECT 1 FROM pg_index WHERE indrelid = t.oid) AS "indexes",
        EXISTS (SELECT 1 FROM pg_attribute WHERE attrelid = t.oid AND attnum > 0 AND attnotnull)
            OR EXISTS (SELECT 1 FROM pg_constraint WHERE conrelid = t.oid) AS "constraints",
        EXISTS (SELECT 1 FROM pg_attrdef WHERE adrelid = t.oid) AS "defaults",
        EXISTS (SELECT 1 FROM pg_description WHERE objoid = t.oid AND classoid = t.tableoid) AS "comments",
        EXISTS (SELECT 1 FROM pg_trigger WHERE tgrelid = t.oid AND NOT tgisinternal) AS "triggers",
        EXISTS (SELECT 1 FROM pg_publication_rel WHERE prrelid = t.oid) AS "publications"
    FROM pg_class AS t CROSS JOIN pg_class AS staged WHERE t.oid = TO_REGCLASS(:old) AND staged.oid = TO_REGCLASS(:new)
"""


def replace_table(engine: Engine, table: exp.Table, staged: exp.Table) -> None:
    """Put the rows of `staged`, which is in the same schema, in place of those of `table`."""
    old_name, new_name = (engine.dialect.literal(engine.dialect.render(each.copy())) for each in (table, staged))
    old, new = (_column_types(engine, each) for each in (old_name, new_name))
    if old == new:
        # DELETE would leave the rows that a policy hides, and would cascade to other tables.
        engine.execute(exp.TruncateTable(expressions=[table.copy()]))
        rows = select("SELECT :columns FROM :rows", columns=[*map(engine.dialect.column, old)], rows=staged.copy())
        engine.execute(exp.Insert(this=table.copy(), expression=rows))
        engine.execute(sql("DROP TABLE :table", table=staged))
        return
    (found,) = engine.fetch(select(LOST_BY_REPLACING, old=old_name, new=new_name)).to_pylist()
    if lost := [what for what, is_lost in found.items() if is_lost]:
        raise engine.would_lose(table, lost)
    engine.execute(sql("DROP TABLE :table", table=table.copy()))
    engine.execute(rename_statement(staged, exp.Table(this=table.this.copy())))


def _column_types(engine: Engine, table_name: exp.Expr) -> dict[str, str]:
    return {row["name"]: row["type"] for row in engine.fetch(select(COLUMN_TYPES, table=table_name)).to_pylist()}
