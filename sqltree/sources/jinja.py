"""Find the Jinja tags in a dbt model's SQL, and hide them from the SQL tokenizer. Nothing is ever rendered."""

import re

import sqlglot
from sqlglot.errors import TokenError

# A character of a tag, or a whole string literal, in which braces do not end the tag.
CODE = r"""(?:[^'"]|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
TAG = re.compile(rf"\{{\{{{CODE}*?\}}\}}|\{{%{CODE}*?%\}}|\{{#.*?#\}}", re.DOTALL)
TAG_START = re.compile(r"\{[{%#]")
# The tags that write no SQL: statements, comments and dbt's config().
SILENT_TAG = re.compile(r"\{[%#]|\{\{-?\s*config\s*\(")
BLOCK_TAG = re.compile(r"\{%[-+]?\s*(end)?(?:if|for|call|filter|macro|raw)\b")
MASK = "_"


def has_jinja(text: str, dialect: str) -> bool:
    """Return whether a tag starts outside the SQL's strings, quoted names and comments.

    Braces inside those are ordinary SQL, as in `'{{1, 2}, {3, 4}}'` or `LIKE '{%'`.
    """
    starts = (found.start() for found in TAG_START.finditer(text))
    return any(TAG.match(text, start) and _ends_between_tokens(text[:start], dialect) for start in starts)


def masked(text: str, dialect: str) -> str:
    """Return SQL of the same length, in which a tag that writes something is a name, and any other is blank.

    SELECT * FROM {{ ref('a') }} {# why #}
    SELECT * FROM ______________
    """
    if not has_jinja(text, dialect):
        return text
    return TAG.sub(lambda tag: (" " if SILENT_TAG.match(tag[0]) else MASK) * len(tag[0]), text)


def end_of_blocks(text: str, position: int) -> int:
    """Return the first position, from this one on, that is outside every block such as `{% if %} ... {% endif %}`."""
    depth = 0
    for tag in TAG.finditer(text):
        if not depth and tag.start() >= position:
            break
        if block := BLOCK_TAG.match(tag[0]):
            depth += -1 if block[1] else 1
            position = max(position, tag.end())
    return position


def _ends_between_tokens(text: str, dialect: str) -> bool:
    """Return whether a word after this SQL would be a token, and not part of a string or a comment."""
    extended = f"{text} word"
    try:
        tokens = sqlglot.tokenize(extended, dialect)
    except TokenError:
        return False
    return bool(tokens) and tokens[-1].end == len(extended) - 1
