"""What a `data` string refers to: files, a query or a table."""

import os
import re
from contextlib import suppress

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.dialects.dialect import NormalizationStrategy
from sqlglot.errors import ParseError, TokenError

from sqltree.errors import SQLTreeError
from sqltree.syntax import name, verbatim

QUERY_WORDS = "select|with|from|values|table|pivot|unpivot"
OTHER_WORDS = (
    "alter|attach|begin|call|checkpoint|commit|copy|create|delete|describe|detach|drop|execute|explain|export|grant|"
    "import|insert|install|load|merge|pragma|replace|reset|revoke|rollback|set|show|truncate|update|use|vacuum"
)

STATEMENT = re.compile(rf"""\s*(\(|--|/\*|({QUERY_WORDS}|{OTHER_WORDS})(\s+\S|[(*'"]|/\*|--))""", re.I)
FILE_NAME = re.compile(r"\.((csv|tsv|txt)(\.gz|\.zst)?|parquet|pq)$", re.I)
WORKBOOK = re.compile(r"\.xlsx?$", re.I)
NAME_PART = re.compile(r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|[^."`;\0]+')
TABLE_NAME = re.compile(rf"(?:{NAME_PART.pattern})(?:\.(?:{NAME_PART.pattern})){{0,2}}")


def path_of(data: object) -> str | None:
    """The path or glob that `data` is, if it is one."""
    if not isinstance(data, str | os.PathLike):
        return None
    path = os.path.expanduser(data)  # noqa: PTH111  A Path would fold the // of a URL.
    if WORKBOOK.search(path) and not is_statement(path):
        raise SQLTreeError(f"{path} is a workbook. Save its sheet as CSV, or pass the frame of pandas.read_excel.")
    if not isinstance(data, str):
        return path
    if os.path.isfile(path):  # noqa: PTH113  Path.is_file raises for a query that is too long to be a name.
        return path if FILE_NAME.search(path) or os.sep in path else None
    return path if FILE_NAME.search(path) and not is_statement(data) else None


def is_statement(text: str) -> bool:
    """Whether a string is meant as SQL, and not as a name."""
    return bool(STATEMENT.match(text))


def rows_of(text: str, dialect: str) -> exp.Expr:
    """What stands after FROM for a query or a table's name."""
    return verbatim(one_query(text, dialect)) if is_statement(text) else table_named(text, dialect)


def table_named(text: str, dialect: str) -> exp.Table:
    """The table that `[[catalog.]schema.]table` means. A part needs quotes only for a dot, or to keep its case."""
    if not isinstance(text, str) or not TABLE_NAME.fullmatch(text.strip()):
        raise SQLTreeError(
            f"{text!r} is not the name of a table. Put double quotes around a name that holds a dot or a semicolon."
        )
    parts = [_identifier(part, dialect) for part in NAME_PART.findall(text.strip())]
    return exp.Table(**dict(zip(("this", "db", "catalog"), reversed(parts), strict=False)))


def _identifier(part: str, dialect: str) -> exp.Identifier:
    if (quote := part[0]) in '"`':
        return name(part[1:-1].replace(quote * 2, quote))
    strategy = sqlglot.Dialect.get_or_raise(dialect).normalization_strategy
    fold = {NormalizationStrategy.LOWERCASE: str.lower, NormalizationStrategy.UPPERCASE: str.upper}.get(strategy)
    return name(fold(part) if fold and part.isidentifier() and part.isascii() else part)


def one_query(text: str, dialect: str) -> str:
    """The text of a query, less any semicolon and comments at its end. Anything else is refused."""
    try:
        tokens = sqlglot.tokenize(text, dialect)
    except TokenError as error:
        raise _not_one_query("a quote or a comment in it is never closed") from error
    while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        tokens.pop()
    depth = 0
    for token in tokens:
        depth += (token.token_type is TokenType.L_PAREN) - (token.token_type is TokenType.R_PAREN)
        if token.token_type is TokenType.SEMICOLON:
            raise _not_one_query("it holds several statements")
        if depth < 0:
            break
    if depth:
        raise _not_one_query("its parentheses do not match")
    opening = next((token.text for token in tokens if token.token_type is not TokenType.L_PAREN), "")
    if not re.fullmatch(QUERY_WORDS, opening, re.I):
        raise _not_one_query(f"it starts with {opening!r}. Put double quotes around a table's name that does")
    query = text[: tokens[-1].end + 1].strip()
    # The engine judges syntax that sqlglot does not know. It gets the text as a subquery, where it can only read.
    with suppress(ParseError, RecursionError):
        if sqlglot.parse_one(query, dialect).find(exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Into):
            raise _not_one_query("it writes to the database")
    return query


def _not_one_query(reason: str) -> SQLTreeError:
    return SQLTreeError(f"data must be one query, a table's name or a path, but {reason}.")
