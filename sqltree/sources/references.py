"""Work out whether a `data` string is a file path, a query or a table name, and validate it."""

import os
import re
from contextlib import suppress

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.dialects.dialect import NormalizationStrategy
from sqlglot.errors import ParseError, TokenError

from sqltree.errors import SQLTreeError
from sqltree.syntax import name, verbatim

# The words that can start a query.
QUERY_KEYWORDS = "select|with|from|values|table|pivot|unpivot"
# The words that start other statements. These are recognised only to be refused with a clear message.
NON_QUERY_KEYWORDS = (
    "alter|attach|begin|call|checkpoint|commit|copy|create|delete|describe|detach|drop|execute|explain|export|grant|"
    "import|insert|install|load|merge|pragma|replace|reset|revoke|rollback|set|show|truncate|update|use|vacuum"
)

# A parenthesis, a comment, or a keyword with more SQL after it. A keyword alone, like "select", is a table name.
STATEMENT_START = re.compile(rf"""\s*(\(|--|/\*|({QUERY_KEYWORDS}|{NON_QUERY_KEYWORDS})(\s+\S|[(*'"]|/\*|--))""", re.I)
DATA_FILE_SUFFIX = re.compile(r"\.((csv|tsv|txt)(\.gz|\.zst)?|parquet|pq)$", re.I)
WORKBOOK_SUFFIX = re.compile(r"\.xlsx?$", re.I)
# One part of a dotted name: "double-quoted", `backquoted` or bare. A table name has one to three parts.
NAME_PART = re.compile(r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|[^."`;\0]+')
TABLE_NAME = re.compile(rf"(?:{NAME_PART.pattern})(?:\.(?:{NAME_PART.pattern})){{0,2}}")


def file_path(data: object) -> str | None:
    """Return `data` as a path or glob with `~` expanded, or None if it does not refer to files."""
    if not isinstance(data, str | os.PathLike):
        return None
    path = os.path.expanduser(data)  # noqa: PTH111  Path would collapse the // of a URL.
    if WORKBOOK_SUFFIX.search(path) and not is_statement(path):
        raise SQLTreeError(f"{path} is a workbook. Save its sheet as CSV, or pass the frame of pandas.read_excel.")
    if not isinstance(data, str):
        return path
    if os.path.isfile(path):  # noqa: PTH113  Path.is_file raises for a query that is too long to be a name.
        return path if DATA_FILE_SUFFIX.search(path) or os.sep in path else None
    return path if DATA_FILE_SUFFIX.search(path) and not is_statement(data) else None


def is_statement(text: str) -> bool:
    """Return whether a string starts like a SQL statement, as opposed to a table name."""
    return bool(STATEMENT_START.match(text))


def table_expression(text: str, dialect: str) -> exp.Expr:
    """Return what to put after FROM: `(SELECT ...)` for a query, or `"sales"."leads"` for a table name."""
    return verbatim(validate_query(text, dialect)) if is_statement(text) else table_named(text, dialect)


def table_named(text: str, dialect: str) -> exp.Table:
    """Parse `[[catalog.]schema.]table` into a table with quoted parts.

    The user needs to quote a part only if it holds a dot or a semicolon, or to keep its letter case.
    """
    if not isinstance(text, str) or not TABLE_NAME.fullmatch(text.strip()):
        raise SQLTreeError(
            f"{text!r} is not the name of a table. Put double quotes around a name that holds a dot or a semicolon."
        )
    parts = [_identifier(part, dialect) for part in NAME_PART.findall(text.strip())]
    return exp.Table(**dict(zip(("this", "db", "catalog"), reversed(parts), strict=False)))


def _identifier(part: str, dialect: str) -> exp.Identifier:
    """Quote one part of a name. A bare identifier first gets the letter case that the engine would give it."""
    if (quote := part[0]) in '"`':
        return name(part[1:-1].replace(quote * 2, quote))
    strategy = sqlglot.Dialect.get_or_raise(dialect).normalization_strategy
    if part.isidentifier() and part.isascii():
        if strategy is NormalizationStrategy.LOWERCASE:
            return name(part.lower())
        if strategy is NormalizationStrategy.UPPERCASE:
            return name(part.upper())
    return name(part)


def validate_query(text: str, dialect: str) -> str:
    """Check that `text` is one read-only query, and return it without trailing semicolons and comments."""
    try:
        tokens = sqlglot.tokenize(text, dialect)
    except TokenError as error:
        raise _invalid_query("a quote or a comment in it is never closed") from error
    while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        tokens.pop()
    depth = 0
    for token in tokens:
        depth += (token.token_type is TokenType.L_PAREN) - (token.token_type is TokenType.R_PAREN)
        if token.token_type is TokenType.SEMICOLON:
            raise _invalid_query("it holds several statements")
        if depth < 0:
            break
    if depth:
        raise _invalid_query("its parentheses do not match")
    first_word = next((token.text for token in tokens if token.token_type is not TokenType.L_PAREN), "")
    if not re.fullmatch(QUERY_KEYWORDS, first_word, re.I):
        raise _invalid_query(f"it starts with {first_word!r}. Put double quotes around a table's name that does")
    query = text[: tokens[-1].end + 1].strip()
    # Syntax that sqlglot cannot parse is left to the engine. It runs the text as a subquery, which cannot write.
    with suppress(ParseError, RecursionError):
        if sqlglot.parse_one(query, dialect).find(exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Into):
            raise _invalid_query("it writes to the database")
    return query


def _invalid_query(reason: str) -> SQLTreeError:
    return SQLTreeError(f"data must be one query, a table's name or a path, but {reason}.")
