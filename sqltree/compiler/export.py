"""The tree as SQL text that needs no Python."""

from collections.abc import Iterable, Mapping

from sqlglot import exp

from sqltree.compiler.compiler import SOURCE_ALIAS, Compiler, class_index_of
from sqltree.dialects import Dialect, dialect_named
from sqltree.errors import SQLTreeError, suggestion
from sqltree.model.columns import Kind, Names, Role, listed, show
from sqltree.model.fitted import Model
from sqltree.sources.source import table_of
from sqltree.syntax import column, name

MAX_CASE_LENGTH = 1_000_000
"""A lone expression repeats the weighted sum for each class, and some warehouses limit a statement to about 1 MB."""


def to_case(model: Model, dialect: str = "duckdb", proba: object = None, leaf: bool = False) -> str:
    """Implements `Tree.to_case`."""
    sql_dialect = dialect_named(dialect)
    compiler = Compiler(model, sql_dialect)
    if proba is False and model.target.kind is not Kind.BOOLEAN:  # Only a boolean target has the class False.
        proba = None
    if leaf and proba is not None:
        raise SQLTreeError("One expression gives a probability or a leaf, not both. to_sql can give both.")
    if proba is not None:
        return sql_dialect.render(compiler.estimate(class_index_of(model, proba, "proba")), pretty=True)
    expression = compiler.leaf_id() if leaf else compiler.prediction()
    has_sum_per_class = isinstance(expression, exp.Coalesce) and len(model.target.classes) > 2
    text = sql_dialect.render(expression, pretty=True)
    if has_sum_per_class and len(text) > MAX_CASE_LENGTH:
        raise SQLTreeError(
            f"Mixing {len(model.target.classes):,} classes over {len(model.leaves):,} leaves takes {len(text):,} "
            f"characters, and one expression may have {MAX_CASE_LENGTH:,}. Use to_sql, which has no limit, "
            'or for much shorter SQL prune the tree or fit it with missing="branch".'
        )
    return text


def to_sql(
    model: Model,
    data: object,
    dialect: str = "duckdb",
    keep: Names = None,
    proba: bool = False,
    leaf: bool = False,
    rename: Mapping[str, str] | None = None,
) -> str:
    """Implements `Tree.to_sql`."""
    sql_dialect = dialect_named(dialect)
    table = table_of(data, dialect, trained_kinds(model, labelled=False))
    compiler = Compiler(model, sql_dialect, table)
    # There is no connection to describe the table, so its columns are taken to be those of the training data.
    training_columns = [column.name for column in model.columns]
    return sql_dialect.render(scoring_query(compiler, training_columns, keep, proba, leaf, rename), pretty=True)


def scoring_query(
    compiler: Compiler,
    table_columns: Iterable[str],
    keep: Names,
    proba: bool,
    leaf: bool,
    rename: Mapping[str, str] | None,
) -> exp.Select:
    """The query that adds the scores to the kept columns of the compiler's table.

        SELECT source."id", CASE ... END AS "prediction", CASE ... END AS "proba_no", CASE ... END AS "proba_yes",
            CASE ... END AS "leaf"
        FROM "customers" AS source

    Args:
        table_columns: The table's columns, as far as they are known, to check for a clash of names.
    """
    classes = compiler.model.target.classes
    if proba and not classes:
        raise SQLTreeError("proba needs classes, but this is a regression tree.")
    proba_names = [f"proba_{label if isinstance(label, str) else show(label)}" for label in classes] if proba else []
    default_names = ["prediction", *proba_names]
    if leaf:
        default_names.append("leaf")
    kept = listed(keep)
    names = _output_names(default_names, rename or {})
    _check_name_clashes(compiler.dialect, table_columns if keep is None else kept, names)

    compiler.set_score_count(1 + len(proba_names))
    scores = [compiler.prediction(), *(compiler.estimate(index) for index in range(len(proba_names)))]
    if leaf:
        scores.append(compiler.leaf_id())
    added = [exp.Alias(this=score, alias=name(text)) for score, text in zip(scores, names.values(), strict=True)]
    return compiler.select([*(column(text, SOURCE_ALIAS) for text in kept), *added], star=keep is None)


def trained_kinds(model: Model, labelled: bool = True) -> dict[str, Kind]:
    """The training kind of each column that the tree splits on and, if `labelled`, of the target's columns.

    A file is read with these kinds, since type inference on new rows could give others.
    """
    used = {node.feature for node in model.nodes}
    needed = (column for column in model.columns if column.name in used or (labelled and column.role is Role.TARGET))
    return {column.name: column.kind for column in needed}


def _output_names(default_names: list[str], rename: Mapping[str, str]) -> dict[str, str]:
    """Map each added column's default name to its name after `rename`."""
    for old in rename:
        if old not in default_names:
            hint = suggestion(old, default_names)
            raise SQLTreeError(f'rename names "{old}", which is not a column that is added.{hint}')
    return {old: rename.get(old, old) for old in default_names}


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
