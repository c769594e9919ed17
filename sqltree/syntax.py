"""Helpers for building queries as sqlglot syntax trees."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import sqlglot
from sqlglot import exp

type Part = exp.Expr | int | Sequence[exp.Expr]
"""What can replace a placeholder in a template: an expression, an integer or a list of expressions."""

MAX_FLAT_TERMS = 16
"""A longer chain gets parentheses around both halves, so that no run of operators grows with the number of terms."""


def name(text: str) -> exp.Identifier:
    """Return a quoted identifier, which is safe whatever characters it holds."""
    return exp.Identifier(this=text, quoted=True)


def column(text: str, table: str | None = None) -> exp.Column:
    """Return a quoted column reference, such as `source."age"`.

    Pass `table` where possible: SQLite reads an unknown, unqualified name in double quotes as a string.
    """
    return exp.Column(this=name(text), table=exp.to_identifier(table))


def verbatim(text: str) -> exp.Expr:
    """Wrap the user's SQL in parentheses without parsing it, since transpiling could change its meaning."""
    if "--" in text:
        text += "\n"  # A line comment would otherwise swallow the closing parenthesis.
    return exp.Paren(this=exp.Var(this=text))


def sql(template: str, /, **parts: Part) -> exp.Expr:
    """Parse a SQL template and replace each `:placeholder` with the part of that name.

    A list becomes comma-separated items. Subqueries and compound operands get the parentheses that they need:

        sql(":a * :b", a=sql("x + 1"), b=2)                      (x + 1) * 2
        sql("SELECT * FROM :rows AS s", rows=sql("SELECT 1"))    SELECT * FROM (SELECT 1) AS s

    The template is parsed as SQL and cached, so never put the user's text in it. Pass that as a part.
    """
    tree = _parse_template(template).copy()
    for placeholder in list(tree.find_all(exp.Placeholder)):
        part = parts[placeholder.name.removeprefix("_")]
        if isinstance(part, int):
            _substitute(placeholder, exp.Literal.number(part))
        elif isinstance(part, exp.Expr):
            _substitute(placeholder, copy_if_attached(part))
        else:
            placeholder.replace([copy_if_attached(item) for item in part])
    return tree


def select(template: str, /, **parts: Part) -> exp.Select:
    """Like `sql`, for a template that is a whole SELECT statement."""
    return sql(template, **parts).assert_is(exp.Select)


def call(function: str, *arguments: object) -> exp.Expr:
    """Return a call that sqlglot does not translate. Arguments that are not expressions become literals."""
    return exp.Anonymous(this=function, expressions=[copy_if_attached(exp.convert(argument)) for argument in arguments])


def copy_if_attached(tree: exp.Expr) -> exp.Expr:
    """Return the expression, or a copy if it already has a parent: a sqlglot node can have only one."""
    return tree.copy() if tree.parent else tree


def alias(tree: exp.Expr, text: str) -> exp.Alias:
    """Return `tree AS text`. The alias is quoted only if it needs to be."""
    return exp.Alias(this=copy_if_attached(tree), alias=exp.to_identifier(text))


def balanced_chain(operator: type[exp.Binary], terms: Sequence[exp.Expr]) -> exp.Expr:
    """Join terms with an associative operator, as a balanced tree, since engines limit an expression's depth.

    For example, four terms give `a + b + (c + d)`.
    """
    if len(terms) == 1:
        return copy_if_attached(terms[0])
    middle = (len(terms) + 1) // 2
    left = balanced_chain(operator, terms[:middle])
    right = balanced_chain(operator, terms[middle:])
    if isinstance(left, exp.Binary) and (type(left) is not operator or len(terms) > MAX_FLAT_TERMS):
        left = exp.Paren(this=left)
    if isinstance(right, exp.Binary):
        right = exp.Paren(this=right)
    return operator(this=left, expression=right)


def format_field(label: str) -> exp.Expr:
    """Return a node that renders as `{label}`, for `str.format` to fill in afterwards.

    Rendering once and formatting many times is much faster than building a syntax tree for each variant. The
    values are not escaped, so use only numbers and generated names.
    """
    return exp.Var(this=f"{{{label}}}")


def is_condition(tree: exp.Expr) -> bool:
    return isinstance(tree.unnest(), exp.Predicate | exp.Connector | exp.Not)


def union_all(queries: Iterable[exp.Query]) -> exp.Query:
    """Return `a UNION ALL b UNION ALL ...` for one or more queries."""
    first, *others = queries
    for query in others:
        first = exp.Union(this=first, expression=query, distinct=False)
    return first


@dataclass(frozen=True)
class Relation:
    """Rows that a query can read: a table, or the last of a chain of CTEs.

    Attributes:
        table: What to put after FROM.
        steps: The CTEs that `table` depends on, in order. Empty for a stored table.
    """

    table: exp.Expr
    steps: tuple[exp.CTE, ...] = ()

    def then(self, step: str, query: exp.Query) -> Relation:
        """Append `query`, which reads `self.table`, as the CTE `sqltree_<step>_<index>`, and return its rows."""
        cte_name = f"sqltree_{step}_{len(self.steps)}"
        cte = exp.CTE(this=query, alias=exp.TableAlias(this=exp.to_identifier(cte_name)))
        return Relation(exp.Table(this=exp.to_identifier(cte_name)), (*self.steps, cte))

    def materialized(self) -> Relation:
        """Mark the last CTE `AS MATERIALIZED`, so that the engine runs it once instead of inlining it."""
        last = self.steps[-1].copy()
        last.set("materialized", True)
        return Relation(self.table, (*self.steps[:-1], last))

    def statement(self, query: exp.Query) -> exp.Query:
        """Add the CTEs to `query`, which reads `self.table`, and return it. The query is changed in place.

        SQL:
            WITH sqltree_filtered_0 AS (SELECT * FROM t WHERE x > 0)
            SELECT x FROM sqltree_filtered_0
        """
        if self.steps:
            query.set("with_", exp.With(expressions=[copy_if_attached(step) for step in self.steps]))
        return query


@cache
def _parse_template(template: str) -> exp.Expr:
    """Parse a template. Each `:name` becomes `:_name` first, so that a placeholder can be named like a keyword."""
    return sqlglot.parse_one(re.sub(r":(?=[a-z])", ":_", template))


def _substitute(placeholder: exp.Placeholder, value: exp.Expr) -> None:
    """Replace a placeholder with `value`, adding parentheses where its position needs them."""
    parent = placeholder.parent
    if isinstance(parent, exp.Table):
        source = exp.Subquery(this=value) if isinstance(value, exp.Select | exp.SetOperation) else value
        if table_alias := parent.args.get("alias"):
            source = _with_table_alias(source, table_alias.this)
        parent.replace(source)
        return
    is_operand = isinstance(parent, exp.Binary | exp.Unary | exp.Predicate) and not isinstance(parent, exp.Paren)
    if is_operand and isinstance(value, exp.Binary | exp.Not):
        value = exp.Paren(this=value)
    placeholder.replace(value)


def _with_table_alias(source: exp.Expr, alias_name: exp.Identifier) -> exp.Expr:
    """Return `source AS alias_name`. An existing alias is renamed, and keeps its list of column names."""
    if isinstance(source, exp.Paren):
        source = exp.Subquery(this=source.this)
    if existing := source.args.get("alias"):
        existing.set("this", alias_name)
    else:
        source.set("alias", exp.TableAlias(this=alias_name))
    return source
