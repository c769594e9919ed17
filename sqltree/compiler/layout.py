"""Breaks an expression into lines for people to read, with one line for each WHEN and for each term of a sum.

A line is never split or indented inside, so a name or a value that holds a line break stays as it is.
"""

import secrets
from collections.abc import Iterable, Sequence

from sqlglot import exp

from sqltree.dialects import Dialect

MAX_ONE_LINE = 100
"""A CASE of at most this many characters is written on one line, unless it has comments or is part of a tree."""

Lines = list[str]


def with_comment(value: exp.Expr, comment: str) -> exp.Expr:
    """Attach a comment to a result of a CASE, or to a column. It must be safe to write after `--`."""
    if comment:
        value.meta["comment"] = comment
    return value


def comment_of(value: exp.Expr) -> str:
    """Return the text to put at the end of the value's line."""
    return f" -- {comment}" if (comment := value.meta.get("comment")) else ""


def text_of(expression: exp.Expr, dialect: Dialect) -> str:
    """Render an expression on one line. A large tree has thousands of numbers, so those skip sqlglot's generator."""
    if isinstance(expression, exp.Var) or (isinstance(expression, exp.Literal) and not expression.is_string):
        return str(expression.this)
    return dialect.render(expression)


def lines_of(expression: exp.Expr, dialect: Dialect) -> Lines:
    """Render an expression as lines. The expression is used up."""
    if isinstance(expression, exp.Case):
        return _case_lines(expression, dialect)
    if isinstance(expression, exp.Add):
        first, *others = (lines_of(term, dialect) for term in list(expression.flatten(unnest=False)))
        return [*first, *indented(line for term in others for line in joined([["+ "], term]))]
    parts = [node for node in expression.dfs(prune=_has_own_lines) if _has_own_lines(node)]
    if not parts:
        return [text_of(expression, dialect)]

    # Render the rest with a marker in the place of each part. The generator may reorder or repeat the markers.
    marker = secrets.token_hex(8)
    for index, part in enumerate(parts):
        part.replace(exp.Var(this=f"{marker}{index}{marker}"))
    part_lines = [lines_of(part, dialect) for part in parts]
    pieces = dialect.render(expression).split(marker)
    return joined([part_lines[int(piece)] if position % 2 else [piece] for position, piece in enumerate(pieces)])


def joined(parts: Sequence[Lines]) -> Lines:
    """Concatenate blocks of lines, so that each starts on the last line of the one before."""
    lines = [""]
    for first, *rest in parts:
        lines[-1] += first
        lines += rest
    return lines


def indented(lines: Iterable[str]) -> Lines:
    return [f"  {line}" for line in lines]


def _has_own_lines(node: exp.Expr) -> bool:
    return isinstance(node, exp.Case | exp.Add)


def _case_lines(case: exp.Case, dialect: Dialect) -> Lines:
    head = joined([["CASE "], lines_of(case.this, dialect)]) if case.this else ["CASE"]
    clauses = [([["WHEN "], lines_of(when.this, dialect), [" THEN "]], when.args["true"]) for when in case.args["ifs"]]
    if default := case.args.get("default"):
        clauses.append(([["ELSE "]], default))
    body: Lines = []
    for start, result in clauses:
        body += joined([*start, lines_of(result, dialect), [comment_of(result)]])
    is_result = isinstance(case.parent, exp.If | exp.Case)
    is_simple = not is_result and not any(isinstance(result, exp.Case) or comment_of(result) for _, result in clauses)
    if is_simple and sum(map(len, head + body)) <= MAX_ONE_LINE:
        return [" ".join([*head, *body, "END"])]
    return [*head, *indented(body), "END"]
