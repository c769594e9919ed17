"""Small helpers for building queries as sqlglot trees."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import sqlglot
from sqlglot import exp

Part: TypeAlias = exp.Expr | int | Sequence[exp.Expr]


def name(text: str) -> exp.Identifier:
    """A name that stays a name, whatever characters it holds."""
    return exp.Identifier(this=text, quoted=True)


def column(text: str, table: str | None = None) -> exp.Column:
    """A column of the user's. Qualify it where you can: SQLite reads an unknown bare name as a string."""
    return exp.Column(this=name(text), table=exp.to_identifier(table))


def verbatim(text: str) -> exp.Expr:
    """The user's own SQL, in parentheses and untouched, since a translation could change its meaning."""
    return exp.Paren(this=exp.Var(this=f"{text}\n" if "--" in text else text))


def sql(template: str, /, **parts: Part) -> exp.Expr:
    """The tree of a template of ours, with a part in place of each `:placeholder`.

    A part is a tree, a whole number or a list of trees. The template is parsed once, and no text of the user's
    belongs in it.
    """
    tree = _parsed(template).copy()
    for slot in list(tree.find_all(exp.Placeholder)):
        part, holder = parts[slot.name[1:]], slot.parent
        if not isinstance(part, exp.Expr | int):
            slot.replace([unshared(item) for item in part])
            continue
        filling = exp.Literal.number(part) if isinstance(part, int) else unshared(part)
        if isinstance(holder, exp.Table):
            source = exp.Subquery(this=filling) if isinstance(filling, exp.Select | exp.SetOperation) else filling
            if alias := holder.args.get("alias"):
                source = _aliased(source, alias.this)
            holder.replace(source)
        elif isinstance(holder, exp.Binary | exp.Unary | exp.Predicate) and not isinstance(holder, exp.Paren):
            slot.replace(exp.Paren(this=filling) if isinstance(filling, exp.Binary | exp.Not) else filling)
        else:
            slot.replace(filling)
    return tree


def select(template: str, /, **parts: Part) -> exp.Select:
    """`sql` for a template that is a whole SELECT."""
    return sql(template, **parts).assert_is(exp.Select)


def unshared(tree: exp.Expr) -> exp.Expr:
    """The tree itself, or a copy if it is already part of another."""
    return tree.copy() if tree.parent else tree


def alias(tree: exp.Expr, text: str) -> exp.Alias:
    """`tree AS text`, quoted only where the name needs it."""
    return exp.Alias(this=unshared(tree), alias=exp.to_identifier(text))


def balanced_chain(operator: type[exp.Binary], terms: Sequence[exp.Expr]) -> exp.Expr:
    """Terms joined by an associative operator, in nested halves, since engines limit the length of a chain."""
    if len(terms) == 1:
        return unshared(terms[0])
    middle = (len(terms) + 1) // 2
    left, right = (balanced_chain(operator, half) for half in (terms[:middle], terms[middle:]))
    if isinstance(left, exp.Binary) and (type(left) is not operator or len(terms) > 16):
        left = exp.Paren(this=left)
    return operator(this=left, expression=exp.Paren(this=right) if isinstance(right, exp.Binary) else right)


def format_field(label: str) -> exp.Expr:
    """A gap for `str.format` to fill once the tree is rendered, which is far quicker than a tree for each filling.

    Only numbers and names of ours belong in it.
    """
    return exp.Var(this=f"{{{label}}}")


def union_all(queries: Iterable[exp.Query]) -> exp.Query:
    first, *others = queries
    for query in others:
        first = exp.Union(this=first, expression=query, distinct=False)
    return first


@dataclass(frozen=True)
class Relation:
    """Rows that a query can read: a table, or the last in a chain of named steps that become CTEs."""

    table: exp.Expr
    steps: tuple[exp.CTE, ...] = ()

    def then(self, step: str, query: exp.Query) -> Relation:
        """The rows of a query that reads this relation's `table`."""
        label = f"sqltree_{step}_{len(self.steps)}"
        cte = exp.CTE(this=query, alias=exp.TableAlias(this=exp.to_identifier(label)))
        return Relation(exp.Table(this=exp.to_identifier(label)), (*self.steps, cte))

    def materialized(self) -> Relation:
        """The same rows, with the last step run once and never pasted into its readers."""
        last = self.steps[-1].copy()
        last.set("materialized", True)
        return Relation(self.table, (*self.steps[:-1], last))

    def statement(self, query: exp.Query) -> exp.Query:
        """A query that reads this relation's `table`, made whole with the steps that lead to it."""
        if self.steps:
            query.set("with_", exp.With(expressions=[unshared(step) for step in self.steps]))
        return query


@cache
def _parsed(template: str) -> exp.Expr:
    return sqlglot.parse_one(re.sub(r":(?=[a-z])", ":_", template))  # So that a keyword can name a placeholder.


def _aliased(source: exp.Expr, label: exp.Identifier) -> exp.Expr:
    if isinstance(source, exp.Paren):
        source = exp.Subquery(this=source.this)
    if existing := source.args.get("alias"):
        existing.set("this", label)  # A list of column names stays.
    else:
        source.set("alias", exp.TableAlias(this=label))
    return source
