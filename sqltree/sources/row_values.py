"""The options that give a value for each row, such as the target and the weight: a column, or a SQL expression."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import sqlglot
from sqlglot import exp

from sqltree.engines.base import Engine, Field
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.sources.source import Source
from sqltree.syntax import column, select, sql, verbatim


class RowValue(NamedTuple):
    """`text` is the user's SQL, or a column's name as the source spells it. `columns` are those that it reads."""

    option: str
    text: str
    columns: frozenset[str]
    is_expression: bool

    def sql(self, source: Source) -> exp.Expr:
        """The value, in a query that calls the rows `source`."""
        return verbatim(self.text) if self.is_expression else column(source.column(self.text).name, "source")

    def field(self, engine: Engine, source: Source) -> Field:
        if not self.is_expression:
            return source.column(self.text)
        return engine.describe(
            select("SELECT :x AS x FROM :rows AS source", x=self.sql(source), rows=source.table.copy())
        )[0]

    def number(self, engine: Engine, source: Source) -> exp.Expr:
        """The value as a double. Raises if it is not a number."""
        if not (field := self.field(engine, source)).kind.is_number:
            for name in self.columns:
                source.check_type(name)
            raise SQLTreeError(f"The {self} must hold numbers, not {field.type}.")
        return engine.dialect.value(self.sql(source), Kind.FLOAT)

    def __str__(self) -> str:
        return f"{self.option} {self.text}" if self.is_expression else f'{self.option} column "{self.text}"'


def row_value(option: str, text: str, source: Source, dialect: str, not_sql: Collection[str] = ()) -> RowValue:
    """Resolve an option. Text that is in `not_sql`, does not parse, or parses as `a` or `a b` is a column's name."""
    parsed = [] if text in source.fields or text in not_sql else _try_parse(text, dialect)
    is_name = not parsed or isinstance(parsed[0], exp.Column | exp.Alias | None)
    if not is_name and (columns := columns_in(text, source, dialect, option)):
        return RowValue(option, text, frozenset(columns), is_expression=True)
    name = source.column(text).name
    return RowValue(option, name, frozenset([name]), is_expression=False)


def row_filter(text: str, source: Source, dialect: str, not_sql: Collection[str] = ()) -> exp.Expr:
    """Return the condition of the option `where`."""
    if text in not_sql:
        return column(source.column(text).name, "source")
    for name in columns_in(text, source, dialect, "where"):
        source.check_type(name)
    return verbatim(text)


def as_rate(events: exp.Expr, exposure: exp.Expr) -> exp.Expr:
    """Divide events by their exposure. A row with no exposure keeps its events, so that a check can find them."""
    return sql("CASE WHEN :exposure > 0 THEN :y / :exposure ELSE :y END", y=events, exposure=exposure)


def check_events_have_exposure(
    engine: Engine, table: exp.Expr, events: exp.Expr, exposure: exp.Expr, conditions: Iterable[exp.Expr]
) -> None:
    """A row of no weight is left out, which would silently lose its events."""
    template = "SELECT COUNT(*) FROM :rows AS source WHERE :exposure = 0 AND :events > 0"
    query = select(template, rows=table.copy(), exposure=exposure.copy(), events=events.copy()).where(*conditions)
    if n_rows := engine.fetch(query)[0][0].as_py():
        raise SQLTreeError(f"The exposure is 0 in {n_rows:,} rows that have events. Correct them or filter them out.")


def columns_in(expression: str, source: Source, dialect: str, option: str) -> set[str]:
    """Return the columns that the user's SQL expression reads.

    Raise an error that names `option` unless the text is a single expression with no subquery.
    """
    expressions = _try_parse(expression, dialect)
    if (
        len(expressions) != 1
        or not isinstance(expressions[0], exp.Condition | exp.Paren)
        or expressions[0].find(exp.Query)
    ):
        raise SQLTreeError(f"{option} must be one SQL expression over the columns, not {expression!r}.")
    return {source.column(column.name).name for column in expressions[0].find_all(exp.Column)}


def _try_parse(text: str, dialect: str) -> list[exp.Expr | None]:
    """Parse SQL into a list of statements, which is empty if the text is not valid."""
    try:
        return sqlglot.parse(text, dialect)
    except sqlglot.errors.SqlglotError:
        return []
