"""The tree as SQL text that needs no Python."""

import re
import secrets
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlglot import exp

from sqltree.compiler.compiler import Compiler, class_index_of
from sqltree.compiler.ensemble import EnsembleCompiler
from sqltree.compiler.layout import lines_of
from sqltree.compiler.query import SOURCE_ALIAS, ScoringQuery
from sqltree.compiler.scorer import ExportStyle, Scorer
from sqltree.dialects import Dialect, dialect_named
from sqltree.dialects.base import JINJA_START
from sqltree.errors import SQLTreeError, suggestion
from sqltree.model.columns import Classes, Kind, Names, listed, show
from sqltree.model.ensemble import AnyModel
from sqltree.model.fitted import BaseModel, Model
from sqltree.option_fields import Range, check_number
from sqltree.sources.expectations import expected_by_model
from sqltree.sources.references import split_with_clause
from sqltree.sources.source import table_of
from sqltree.syntax import verbatim

MAX_CASE_LENGTH = 1_000_000
"""A lone expression repeats the weighted sum for each class, and some warehouses limit a statement to about 1 MB."""


class Outputs(NamedTuple):
    """The columns of a scoring query, as `Tree.to_sql` takes them."""

    keep: Names = None
    proba: Classes = False
    leaf: bool = False
    rename: Mapping[str, str] | None = None


def compiler_for(
    model: AnyModel,
    dialect: Dialect,
    query: ScoringQuery | None = None,
    source_kinds: Mapping[str, Kind | None] | None = None,
    style: ExportStyle | None = None,
) -> Scorer:
    if isinstance(model, Model):
        return Compiler(model, dialect, query, source_kinds, style)
    return EnsembleCompiler(model, dialect, query, source_kinds, style)


def to_case(model: AnyModel, dialect: str, proba: object, leaf: bool, digits: int | None) -> str:
    """Implements `Tree.to_case`."""
    sql_dialect = dialect_named(dialect)
    compiler = compiler_for(model, sql_dialect, style=ExportStyle(_checked_digits(digits)))
    if proba is False and model.target.kind is not Kind.BOOLEAN:  # Only a boolean target has the class False.
        proba = None
    if leaf and proba is not None:
        raise SQLTreeError("One expression gives a probability or a leaf, not both. to_sql can give both.")
    if proba is not None:
        expression = compiler.estimate(class_index_of(model, proba, "proba"))
    else:
        expression = _leaf_id(compiler) if leaf else compiler.prediction()
    has_sum_per_class = proba is None and isinstance(expression, exp.Coalesce) and len(model.target.classes) > 2
    text = "\n".join(lines_of(sql_dialect.within_limits(expression), sql_dialect))
    if isinstance(model, Model) and has_sum_per_class and len(text) > MAX_CASE_LENGTH:
        raise SQLTreeError(
            f"Mixing {len(model.target.classes):,} classes over {len(model.leaves):,} leaves takes {len(text):,} "
            f"characters, and one expression may have {MAX_CASE_LENGTH:,}. Use to_sql, which has no limit, "
            "or for much shorter SQL prune the tree or fit it with mix=False."
        )
    return text


def to_sql(
    model: AnyModel, data: object, dialect: str, outputs: Outputs, digits: int | None, comments: Mapping[int, str]
) -> str:
    """Implements `Tree.to_sql`, but for its heading. `comments` describes each node, by id."""
    sql_dialect, style = dialect_named(dialect), ExportStyle(_checked_digits(digits), comments)
    with_clause, table = _source_text(model, data, sql_dialect)
    placeholder = secrets.token_hex(8)
    query = ScoringQuery(sql_dialect, placeholder, star=outputs.keep is None, is_exported=True)
    # There is no connection to describe the table, so its columns are taken to be those of the training data.
    training_columns = [column.name for column in model.columns]
    columns = output_columns(compiler_for(model, sql_dialect, query, style=style), training_columns, outputs)
    text = query.render(columns, keeps_order=True)
    if re.search(JINJA_START, with_clause + table):  # The text is a template, in which only the user's part is code.
        text = re.sub(JINJA_START, "{{ '{' }}", text)
    return with_clause + text.replace(placeholder, table)


def output_columns(compiler: Scorer, table_columns: Iterable[str], outputs: Outputs) -> list[exp.Expr]:
    """The kept columns, if they are named, followed by the scores.

        source."id", CASE ... END AS "prediction", CASE ... END AS "proba_yes", sqltree_leaf AS "leaf"

    Args:
        table_columns: The table's columns, as far as they are known, to check for a clash of names.
    """
    dialect, classes = compiler.dialect, compiler.model.target.classes
    indices, kept = _class_indices(compiler.model, outputs.proba), listed(outputs.keep)
    labels = [label if isinstance(label, str) else show(label) for label in map(classes.__getitem__, indices)]
    default_names = ["prediction", *(f"proba_{label}" for label in labels), *["leaf"] * bool(outputs.leaf)]
    names = _output_names(dialect, default_names, outputs.rename or {})
    _check_name_clashes(dialect, table_columns if outputs.keep is None else kept, names)

    compiler.set_score_count(len(names))
    scores = [compiler.prediction(), *map(compiler.estimate, indices)]
    if outputs.leaf:
        scores.append(_leaf_id(compiler))
    added = zip(scores, map(dialect.identifier, names.values()), strict=True)
    return [
        *(dialect.column(name, SOURCE_ALIAS) for name in kept),
        *(exp.Alias(this=score, alias=name) for score, name in added),
    ]


def _leaf_id(compiler: Scorer) -> exp.Expr:
    if not isinstance(compiler, Compiler):
        raise SQLTreeError("leaf needs one tree, but this is an ensemble.")
    return compiler.leaf_id()


def _source_text(model: AnyModel, data: object, dialect: Dialect) -> tuple[str, str]:
    """Return any WITH clause that must start the statement, and what to put after FROM."""
    table = table_of(data, dialect.name, expected_by_model(model, labelled=False))
    if isinstance(table, exp.Paren) and not dialect.allows_nested_with:
        with_clause, rest = split_with_clause(table.this.name, dialect.name)
        return f"{with_clause}\n" if with_clause else "", dialect.render(verbatim(rest))
    return "", dialect.render(table)


def _checked_digits(digits: int | None) -> int | None:
    if digits is not None:
        check_number("digits", digits, Range(1, 17), whole=True)
    return digits


def _class_indices(model: BaseModel, proba: Classes) -> list[int]:
    """The classes whose probabilities are wanted: all or none for a boolean, and otherwise those that are named."""
    if isinstance(proba, Iterable):
        labels = [proba] if isinstance(proba, str) else proba
        return list(dict.fromkeys(class_index_of(model, label, "proba") for label in labels))
    if proba and not model.target.classes:
        raise SQLTreeError("proba needs classes, but this is a regression tree.")
    return list(range(len(model.target.classes))) if proba else []


def _output_names(dialect: Dialect, default_names: list[str], rename: Mapping[str, str]) -> dict[str, str]:
    """Map each added column's default name to its name after `rename`."""
    for old in rename:
        if old not in default_names:
            hint = suggestion(old, default_names)
            raise SQLTreeError(f'rename names "{old}", which is not a column that is added.{hint}')
    return {old: rename.get(old, dialect.legal_name(old)) for old in default_names}


def _check_name_clashes(dialect: Dialect, kept: Iterable[str], output_names: Mapping[str, str]) -> None:
    """Raise if the dialect would take an added column's name for that of a kept column or another added one."""
    taken = {dialect.name_key(text): text for text in kept}
    for default, text in output_names.items():
        key = dialect.name_key(text)
        if key in taken:
            raise SQLTreeError(
                f'The new column "{text}" would clash with the column "{taken[key]}". '
                f"Rename it, as in rename={{{default!r}: {'tree_' + default!r}}}, or choose other columns with keep."
            )
        taken[key] = text
