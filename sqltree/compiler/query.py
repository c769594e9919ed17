"""The query around the scores: the table, and the steps that compute helper columns from it.

Each step adds columns that later steps and the scores read. Most dialects get a chain of CTEs:

    WITH sqltree_clean AS (
      SELECT *, NULLIF(source."age", 'NaN') AS age__clean FROM "customers" AS source
    ), sqltree_tree AS (
      SELECT *, CASE WHEN age__clean <= 30 THEN 1 ... END AS sqltree_leaf FROM sqltree_clean AS source
    )
    SELECT source.* EXCLUDE (age__clean, sqltree_leaf), CASE sqltree_leaf WHEN 1 THEN 'yes' ... END AS "prediction"
    FROM sqltree_tree AS source

A dialect with lateral joins gets one of those for each step, which keeps the helper columns out of `source.*`.
"""

from collections.abc import Callable, Sequence
from textwrap import wrap
from typing import Literal, get_args

from sqlglot import exp

from sqltree.compiler.layout import Lines, comment_of, indented, joined, lines_of, text_of
from sqltree.dialects import Dialect
from sqltree.syntax import alias, select, sql, verbatim

SOURCE_ALIAS = "source"
"""The alias of the table to score. Its columns are qualified, so that none is confused with an alias in the query."""
ROW_NUMBER_COLUMN = "sqltree_row"
MAX_SORTED_COLUMNS = 6
"""With more of the table's columns than this, sorting the rows and sorting them back costs more than it saves."""
MAX_LATERAL_WHENS = 400
"""PostgreSQL allows a lateral join 1,664 mentions of earlier columns. A larger step takes each once, in a subquery."""

Step = Literal["clean", "sorted", "tree", "branches", "weights", "sums", "best"]
"""The steps, in the order in which they run. A query has only those that it needs."""


class ScoringQuery:
    """Collects the helper columns that the compiler asks for, and writes the query.

    Args:
        table: What to put after FROM.
        star: The result starts with all the table's columns, whose names are not known.
        is_exported: Lay the query out for people to read.

    Attributes:
        allows_helper_columns: False if the dialect could not keep them out of the result.
    """

    def __init__(self, dialect: Dialect, table: str, star: bool = False, is_exported: bool = False) -> None:
        self.is_exported = is_exported
        self.allows_helper_columns = not star or dialect.star_except or bool(dialect.lateral_join)
        self.table = table
        self._dialect, self._star = dialect, star
        self._steps: dict[Step, dict[str, Lines]] = {step: {} for step in get_args(Step)}
        self._comments: dict[str, str] = {}
        self._sort_key: Lines = []
        self._join_key: Lines = []
        self._joined_columns: dict[str, list[str]] = {}

    def helper_column(self, step: Step, name: str, build: Callable[[], exp.Expr]) -> exp.Expr:
        """Return a reference to a helper column. `build` gives its expression, and is called only the first time."""
        if name not in self._steps[step]:
            value = build()
            self._comments[name] = comment_of(value)
            self._steps[step][name] = self._lines(alias(value, name))
        return exp.Var(this=name)

    def sort_rows(self, build_key: Callable[[], exp.Expr]) -> None:
        """Have the query sort the rows by this key before they go through the tree, where that pays."""
        if not self._sort_key:
            self._sort_key = self._lines(build_key())

    def joined_column(self, build_leaf: Callable[[], exp.Expr], ids: Sequence[int], values: list[exp.Expr]) -> exp.Expr:
        """Return a reference to a column of a table of leaves, for a query that allows no helper columns.

        LEFT JOIN (VALUES (1, 'yes'), (3, 'no'), ...) AS leaves (leaf, score_1) ON leaves.leaf = CASE ... END
        """
        if not self._join_key:
            self._join_key = self._lines(build_leaf())
            self._joined_columns["leaf"] = [*map(str, ids)]
        texts = [text_of(value, self._dialect) for value in values]
        name = "leaf" if texts == self._joined_columns["leaf"] else f"score_{len(self._joined_columns)}"
        self._joined_columns[name] = texts
        return exp.column(name, "leaves")

    def subquery(self, columns: Sequence[exp.Expr], keeps_order: bool) -> exp.Select:
        """Return `render` as a syntax tree, to be run or to be put into another query."""
        return select("SELECT * FROM :rows AS scored", rows=verbatim(self.render(columns, keeps_order)))

    def render(self, columns: Sequence[exp.Expr], keeps_order: bool) -> str:
        """Return the query of these columns. With `keeps_order`, its rows come in the order of the table."""
        n_kept = sum(isinstance(column.unalias(), exp.Column) for column in columns)
        sorts = bool(self._sort_key) and not (keeps_order and (self._star or n_kept > MAX_SORTED_COLUMNS))
        steps = {
            step: dict(helpers) for step, helpers in self._steps.items() if helpers or (sorts and step == "sorted")
        }
        restores_order = sorts and keeps_order
        if restores_order:
            steps["sorted"][ROW_NUMBER_COLUMN] = self._lines(alias(sql("ROW_NUMBER() OVER ()"), ROW_NUMBER_COLUMN))
        outputs = [self._lines(column) for column in columns]
        lines = self._with_laterals(steps, outputs) if self._dialect.lateral_join else self._with_ctes(steps, outputs)
        if self._join_key:
            rows = self._dialect.constant_rows(
                [*self._joined_columns], [*zip(*self._joined_columns.values(), strict=True)]
            )
            lines += ["LEFT JOIN (", *indented(rows), *joined([[") AS leaves ON leaves.leaf = "], self._join_key])]
        if restores_order:
            lines.append(f"ORDER BY {ROW_NUMBER_COLUMN} ASC")
        return "\n".join(lines)

    def _with_ctes(self, steps: dict[Step, dict[str, Lines]], outputs: list[Lines]) -> Lines:
        lines: Lines = []
        rows = self.table
        for step, helpers in steps.items():
            body = ["SELECT *," if helpers else "SELECT *", *self._helper_list(helpers), _from(rows)]
            body += joined([["ORDER BY "], self._sort_key]) if step == "sorted" else self._fence(step)
            rows = f"sqltree_{step}"
            lines += [f"{'),' if lines else 'WITH'} {rows} AS (", *indented(body)]
        if lines:
            lines.append(")")
        hidden = [name for helpers in steps.values() for name in helpers]
        return [*lines, *self._select(outputs, hidden), _from(rows)]

    def _with_laterals(self, steps: dict[Step, dict[str, Lines]], outputs: list[Lines]) -> Lines:
        lines = [*self._select(outputs, hidden=[]), _from(self.table)]
        earlier = [f"{SOURCE_ALIAS}.*"]
        for step, helpers in steps.items():
            body, fence = self._helper_list(helpers), self._fence(step)
            if fence and sum(line.count(" THEN ") for line in body) > MAX_LATERAL_WHENS:
                body.append(f"  FROM (SELECT {', '.join(earlier)} {fence[0]}) AS {SOURCE_ALIAS}")
            body += indented(fence)
            earlier.append(f"sqltree_{step}.*")
            lines += [f"{self._dialect.lateral_join} (SELECT", *body, f") AS sqltree_{step}"]
        return lines

    def _select(self, outputs: list[Lines], hidden: list[str]) -> Lines:
        if self._star:
            star = exp.Star(except_=[exp.column(name) for name in hidden])
            first, *rest = wrap(f"{SOURCE_ALIAS}.{self._dialect.render(star)}", 110, break_long_words=False)
            outputs = [[first, *indented(rest)], *outputs]
        return ["SELECT", *_comma_separated(outputs, [""] * len(outputs))]

    def _helper_list(self, helpers: dict[str, Lines]) -> Lines:
        return _comma_separated([*helpers.values()], [self._comments.get(name, "") for name in helpers])

    def _fence(self, step: Step) -> Lines:
        """Cleaning a value again is cheaper than a fence, but a copy of the tree for each score is not."""
        fence = self._dialect.subquery_fence
        return [fence] if fence and step != "clean" else []

    def _lines(self, expression: exp.Expr) -> Lines:
        if self.is_exported:
            return lines_of(self._dialect.within_limits(expression), self._dialect)
        return [self._dialect.render(expression)]


def _from(rows: str) -> str:
    return f"FROM {rows} AS {SOURCE_ALIAS}"


def _comma_separated(items: list[Lines], comments: list[str]) -> Lines:
    lines: Lines = []
    for position, (item, comment) in enumerate(zip(items, comments, strict=True), 1):
        lines += joined([item, ["," if position < len(items) else ""], [comment]])
    return indented(lines)
