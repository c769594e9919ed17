"""Work out whether a `data` string is a file path, a query or a table name, and validate it."""

import os
import re
from contextlib import suppress
from itertools import pairwise
from textwrap import shorten

import sqlglot
from sqlglot import Token, TokenType, exp
from sqlglot.dialects.dialect import NormalizationStrategy
from sqlglot.errors import ParseError, TokenError

from sqltree.engines.files import File
from sqltree.errors import SQLTreeError
from sqltree.sources import jinja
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
DATA_FILE_SUFFIX = re.compile(r"\.((csv|tsv|txt)(\.gz|\.zst)?|parquet|pq|xlsx|arff)$", re.I)
# One part of a dotted name: "double-quoted", `backquoted` or bare. Some dialects also have [bracketed] parts.
QUOTED_PART = r'"(?:[^"]|"")+"|`(?:[^`]|``)+`'
BRACKETED_PART = r"\[(?:[^]]|]])+]"
BARE_PART = r'[^."`;\0]+'


def as_file(data: object) -> File | None:
    """Return `data` as a path or glob, or None if it does not refer to files."""
    if not isinstance(data, str | os.PathLike):
        return data if isinstance(data, File) else None
    path = str(file := File(data))
    if path.lower().endswith(".xls") and not is_statement(path):
        raise SQLTreeError(f"{path} is a workbook of the old format. Save it as .xlsx or as CSV.")
    if not isinstance(data, str):
        return file
    if os.path.isfile(path):  # noqa: PTH113  Path.is_file raises for a query that is too long to be a name.
        return file if DATA_FILE_SUFFIX.search(path) or os.sep in path else None
    return file if DATA_FILE_SUFFIX.search(path) and not is_statement(data) else None


def is_statement(text: str) -> bool:
    """Return whether a string starts like a SQL statement, as opposed to a table name."""
    return bool(STATEMENT_START.match(text))


def table_expression(text: str, dialect: str) -> exp.Expr:
    """Return what to put after FROM: `(SELECT ...)` for a query, or `"sales"."leads"` for a table name."""
    _refuse_jinja(text, dialect)
    return verbatim(validate_query(text, dialect)) if is_statement(text) else table_named(text, dialect)


def exported_table_expression(text: str, dialect: str) -> exp.Expr:
    """Like `table_expression`, but a name or query with Jinja, such as `{{ ref('leads') }}`, is kept for dbt."""
    if not jinja.has_jinja(text, dialect):
        return table_expression(text, dialect)
    masked = jinja.masked(text, dialect).strip()
    if is_statement(masked):
        return verbatim(validate_query(text, dialect))
    if not _name_parts(masked, dialect, bare=r"[\w$-]+"):
        raise SQLTreeError(f"{text!r} is not a table or a query. Write a query in full: SELECT * FROM {{{{ ... }}}}.")
    return exp.Table(this=exp.Var(this=text.strip()))


def table_named(text: str, dialect: str) -> exp.Table:
    """Parse `[[catalog.]schema.]table` into a table with quoted parts.

    The user needs to quote a part only if it holds a dot or a semicolon, or to keep its letter case.
    """
    if not isinstance(text, str) or not (parts := _name_parts(text.strip(), dialect)):
        raise SQLTreeError(
            f"{text!r} is not the name of a table. Put double quotes around a name that holds a dot or a semicolon."
        )
    _refuse_jinja(text, dialect)
    identifiers = [_identifier(part, dialect) for part in reversed(parts)]
    return exp.Table(**dict(zip(("this", "db", "catalog"), identifiers, strict=False)))


def _refuse_jinja(text: str, dialect: str) -> None:
    if jinja.has_jinja(text, dialect):
        raise SQLTreeError(
            f"{shorten(text, 80, placeholder=' ...')!r} holds Jinja, which a database cannot run. Only to_sql "
            "passes it on, for dbt. Here, name the table that dbt built, or use the query that dbt compiled."
        )


def _has_brackets(dialect: str) -> bool:
    return ("[", "]") in sqlglot.Dialect.get_or_raise(dialect).tokenizer_class.IDENTIFIERS


def _name_parts(text: str, dialect: str, bare: str = BARE_PART) -> list[str]:
    """Split a table name into its one to three parts, which keep their quotes. Any other text gives no parts."""
    part = "|".join([QUOTED_PART, *[BRACKETED_PART] * _has_brackets(dialect), bare])
    found = re.fullmatch(rf"({part})(?:\.({part}))?(?:\.({part}))?", text)
    return [part for part in found.groups() if part] if found else []


def _identifier(part: str, dialect: str) -> exp.Identifier:
    """Quote one part of a name. A bare identifier first gets the letter case that the engine would give it."""
    if part[0] in '"`' or (_has_brackets(dialect) and re.fullmatch(BRACKETED_PART, part)):
        quote = part[-1]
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
    masked = jinja.masked(text, dialect)
    tokens = _tokenize(masked, dialect)
    while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
        tokens.pop()
    depth = 0
    for token in tokens:
        depth += _change_of_depth(token)
        if token.token_type is TokenType.SEMICOLON:
            raise _invalid_query("it holds several statements")
        if depth < 0:
            break
    if depth:
        raise _invalid_query("its parentheses do not match")
    first_word = next((token.text for token in tokens if token.token_type is not TokenType.L_PAREN), "")
    is_macro = masked != text and first_word.startswith(jinja.MASK)
    if not is_macro and not re.fullmatch(QUERY_KEYWORDS, first_word, re.I):
        raise _invalid_query(f"it starts with {first_word!r}. Put double quotes around a table's name that does")
    end = tokens[-1].end + 1
    # Syntax that sqlglot cannot parse is left to the engine. It runs the text as a subquery, which cannot write.
    with suppress(ParseError, RecursionError):
        if sqlglot.parse_one(masked[:end], dialect).find(exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Into):
            raise _invalid_query("it writes to the database")
    # A tag such as {% endif %} may follow the last token. A semicolon or a comment before it is dropped.
    last_tags = [tag for tag in jinja.TAG.findall(text, end) if jinja.SILENT_TAG.match(tag)] if masked != text else []
    return " ".join([text[:end].strip(), *last_tags])


def split_with_clause(query: str, dialect: str) -> tuple[str, str]:
    """Split a query into its leading WITH clause, or "" if it has none, and the rest.

        WITH a AS (SELECT 1 AS x) SELECT x FROM a    ("WITH a AS (SELECT 1 AS x)", "SELECT x FROM a")

    The clause includes any comments and Jinja before it. It never ends in a comment or inside a Jinja block, so more
    CTEs can be appended to it. If a block spans both the clause and the rest, the query is not split.
    """
    masked = jinja.masked(query, dialect)
    tokens = _tokenize(masked, dialect)
    if not tokens or tokens[0].token_type is not TokenType.WITH:
        return "", query
    depth = 0
    for previous, token in pairwise(tokens):
        if not depth and _starts_main_query(previous, token):
            end = previous.end + 1 if masked == query else jinja.end_of_blocks(query, previous.end + 1)
            return (query[:end].strip(), query[end:].strip()) if end <= token.start else ("", query)
        depth += _change_of_depth(token)
    return "", query


def _starts_main_query(previous: Token, token: Token) -> bool:
    """Return whether a token outside all parentheses is the first after a WITH clause."""
    if previous.token_type is TokenType.R_PAREN:
        return token.token_type is TokenType.L_PAREN or bool(re.fullmatch(QUERY_KEYWORDS, token.text, re.I))
    return token.token_type is TokenType.SELECT  # It may follow a recursive CTE's SEARCH or CYCLE clause.


def _tokenize(query: str, dialect: str) -> list[Token]:
    try:
        return sqlglot.tokenize(query, dialect)
    except TokenError as error:
        raise _invalid_query("a quote or a comment in it is never closed") from error


def _change_of_depth(token: Token) -> int:
    return (token.token_type is TokenType.L_PAREN) - (token.token_type is TokenType.R_PAREN)


def _invalid_query(reason: str) -> SQLTreeError:
    return SQLTreeError(f"data must be one query, a table's name or a path, but {reason}.")
