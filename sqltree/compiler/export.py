"""The tree as SQL text that needs no Python."""

from collections.abc import Iterable, Mapping

from sqlglot import exp

from sqltree.compiler.compiler import SOURCE, Compiler, place_of
from sqltree.dialects import Dialect, dialect_named
from sqltree.errors import SQLTreeError, suggestion
from sqltree.model.columns import Kind, Names, Role, listed, show
from sqltree.model.fitted import Model
from sqltree.sources.source import table_of
from sqltree.syntax import column, name

MAX_CASE_LENGTH = 1_000_000


def to_case(model: Model, dialect: str = "duckdb", proba: object = None, leaf: bool = False) -> str:
    writer = dialect_named(dialect)
    compiler = Compiler(model, writer)
    if proba is False and model.target.kind is not Kind.BOOLEAN:
        proba = None
    if leaf and proba is not None:
        raise SQLTreeError("One expression gives a probability or a leaf, not both. to_sql can give both.")
    if proba is not None:
        return writer.render(compiler.estimate(place_of(model, proba, "proba")), pretty=True)
    expression = compiler.leaf() if leaf else compiler.prediction()
    mixes_many = isinstance(expression, exp.Coalesce) and len(model.target.classes) > 2
    text = writer.render(expression, pretty=True)
    if mixes_many and len(text) > MAX_CASE_LENGTH:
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
    writer = dialect_named(dialect)
    table = table_of(data, dialect, trained_kinds(model, labelled=False))
    compiler = Compiler(model, writer, table)
    likely = [column.name for column in model.columns]
    return writer.render(scored_rows(compiler, likely, keep, proba, leaf, rename), pretty=True)


def scored_rows(
    compiler: Compiler,
    available: Iterable[str],
    keep: Names,
    proba: bool,
    leaf: bool,
    rename: Mapping[str, str] | None,
) -> exp.Select:
    """`SELECT kept columns, scores FROM table`. `available` is the table's columns, as far as they are known."""
    classes = compiler.model.target.classes
    if proba and not classes:
        raise SQLTreeError("proba needs classes, but this is a regression tree.")
    chances = [f"proba_{label if isinstance(label, str) else show(label)}" for label in classes if proba]
    kept = listed(keep)
    names = _renamed(["prediction", *chances, *["leaf"] * bool(leaf)], rename or {})
    _refuse_clash(compiler.dialect, available if keep is None else kept, names)

    compiler.expect(scores=1 + len(chances))
    scores = [compiler.prediction(), *map(compiler.estimate, range(len(chances))), *([compiler.leaf()] if leaf else [])]
    added = [exp.Alias(this=score, alias=name(text)) for score, text in zip(scores, names.values(), strict=True)]
    return compiler.select([*(column(text, SOURCE) for text in kept), *added], star=keep is None)


def trained_kinds(model: Model, labelled: bool = True) -> dict[str, Kind]:
    """The kinds to read a file's columns as: those that the tree splits on and, if `labelled`, the target's."""
    used = {node.feature for node in model.nodes}
    needed = (column for column in model.columns if column.name in used or (labelled and column.role is Role.TARGET))
    return {column.name: column.kind for column in needed}


def _renamed(usual: list[str], rename: Mapping[str, str]) -> dict[str, str]:
    for old in rename:
        if old not in usual:
            raise SQLTreeError(f'rename names "{old}", which is not a column that is added.{suggestion(old, usual)}')
    return {old: rename.get(old, old) for old in usual}


def _refuse_clash(dialect: Dialect, kept: Iterable[str], names: Mapping[str, str]) -> None:
    taken = {dialect.name_key(text): text for text in kept}
    for usual, text in names.items():
        if (key := dialect.name_key(text)) in taken:
            raise SQLTreeError(
                f'The new column "{text}" would clash with the column "{taken[key]}". '
                f"Rename it, as in rename={{{usual!r}: {'tree_' + usual!r}}}, or choose other columns with keep."
            )
        taken[key] = text
