"""The safety check on the SQL in a loaded model.

The target, the weight and some other options can be SQL expressions, which `evaluate` and the edits run on the user's
connection. A saved file is untrusted, so each is run only if it is plain: columns, constants, operators and a few
allowed functions.
"""

import re
from dataclasses import replace

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from sqltree.model.ensemble import AnyModel
from sqltree.model.settings import EXPRESSIONS

# Matches text that every engine tokenizes alike: it has no comment, backslash, dollar sign, bracket or prefixed string.
SAFE_TOKENS = re.compile(r"""(?:(?<!\w)'[^'\\$\0]*'|(?<!\w)"[^"\\$\0]*"|(?!--|/\*|\*/)[\w \t\r\n(),.:<>=!|+*/%-])*+""")

# Built-in scalar functions that have no side effects.
ALLOWED_FUNCTIONS = {
    *("abs", "sign", "round", "floor", "ceil", "sqrt", "power", "exp", "ln", "log", "log10", "greatest", "least"),
    *("coalesce", "nullif", "cast", "lower", "upper", "trim", "length", "substr", "substring"),
    *("extract", "year", "month", "day"),
}
# Words that can precede "(" without being a function call.
KEYWORDS_BEFORE_PARENTHESES = {
    "and",
    "or",
    "not",
    "in",
    "between",
    "case",
    "when",
    "then",
    "else",
    "decimal",
    "numeric",
}

# Any exp.Func may appear, because function names are checked in the text, before sqlglot normalizes them.
ALLOWED_NODES = (
    *(exp.Column, exp.Identifier, exp.Literal, exp.Boolean, exp.Null, exp.Paren, exp.Interval, exp.Var),
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg, exp.DPipe),
    *(exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.NullSafeEQ, exp.NullSafeNEQ),
    *(exp.And, exp.Or, exp.Not, exp.Is, exp.In, exp.Between, exp.Like, exp.ILike),
    *(exp.Func, exp.DataType, exp.DataTypeParam),
)


def with_safe_sql(model: AnyModel) -> AnyModel:
    """Return the model with only SQL that is safe to run. Any other text is treated as the name of a column."""
    options, columns, notes = model.settings.options, {column.name for column in model.columns}, list(model.notes)
    texts = {option: options[option] for option in EXPRESSIONS if option in options}
    unsafe = {option: text for option, text in texts.items() if not is_plain(text)}
    for option, text in unsafe.items():
        if text not in columns and text not in model.settings.not_sql:
            notes.append(
                f"The fit's {option} is more than a plain expression over columns, so it is not run from a saved file. "
                f"To edit the tree, give the data a column whose name is its text."
            )
    settings = replace(model.settings, not_sql=model.settings.not_sql.union(unsafe.values()))
    return _with_safe_target(replace(model, settings=settings, notes=tuple(notes)))


def _with_safe_target(model: AnyModel) -> AnyModel:
    """Return the model with a target that is safe to run.

    A target expression that is not plain is treated as a column name instead, and a note says so.
    """
    if not model.target.is_expression or is_plain(model.target.name):
        return model
    note = (
        "The target is more than a plain expression over columns, so it is not run from a saved file. "
        "To evaluate the tree, give the data a column whose name is the target's text."
    )
    return replace(model, target=replace(model.target, is_expression=False), notes=(*model.notes, note))


def is_plain(text: str) -> bool:
    """Return whether the SQL holds only columns, constants, operators and `ALLOWED_FUNCTIONS`."""
    if not SAFE_TOKENS.fullmatch(text):
        return False
    unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "quoted", text.lower())
    called = set(re.findall(r"\b(\w+)\s*\(", unquoted))
    if not called <= ALLOWED_FUNCTIONS | KEYWORDS_BEFORE_PARENTHESES:
        return False
    try:
        tree = sqlglot.parse_one(text, "duckdb")
    except SqlglotError, RecursionError:
        return False
    return all(isinstance(node, ALLOWED_NODES) and not _may_read_outside_row(node) for node in tree.walk())


def _may_read_outside_row(node: exp.Expr) -> bool:
    """Return whether an engine could run this node as a subquery or as a function that is not allowed."""
    is_in_table = bool(node.args.get("field"))  # SQLite reads `x IN t` as a subquery.
    is_qualified = bool(node.args.get("table"))  # PostgreSQL may read `t.f` as the call `f(t)`.
    is_bare_call = isinstance(node, exp.Func) and not any(node.args.values())  # Such as `current_user`.
    return is_in_table or is_qualified or is_bare_call
