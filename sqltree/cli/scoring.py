"""The commands that apply a saved tree: `sql`, `predict` and `evaluate`."""

from collections.abc import Sequence
from typing import Any

import click

import sqltree
from sqltree.cli.options import columns, db, given, repeatable, split, verbose, weight


def _parse_renames(texts: Sequence[str]) -> dict[str, str]:
    """Parse the values of `--rename`, each of the form `OLD=NEW,OLD=NEW`."""
    return dict(item.split("=", 1) for text in texts for item in split(text))


keep = columns("--keep", "The columns of DATA to pass through. Default: all.")
proba = click.option("--proba", is_flag=True, help="Add each class's probability.")
leaf = click.option("--leaf", is_flag=True, help="Give the id of each row's leaf.")
rename = repeatable("--rename", "OLD=NEW", _parse_renames, "Rename an added column, such as prediction.")


@click.command()
@click.argument("model")
@click.argument("data", required=False)
@click.option("--dialect", metavar="NAME", default="duckdb", help="duckdb (the default), postgres, sqlite, spark, ...")
@keep
@proba
@click.option("--proba-of", metavar="CLASS", help="Without DATA: give this class's probability.")
@leaf
@rename
@verbose
def sql(model: str, data: str | None, dialect: str, proba_of: str | None, leaf: bool, **options: Any) -> None:
    """Print the SQL that scores DATA.

    Without DATA, print a CASE expression to put in a query of your own.
    """
    if data is None and any(options.values()):
        raise click.UsageError("--keep, --proba and --rename need DATA. For one probability, give --proba-of.")
    if data is not None and proba_of is not None:
        raise click.UsageError("With DATA, --proba gives the probability of every class. Leave out --proba-of.")
    tree = sqltree.load(model)
    if data is None:
        click.echo(tree.to_case(dialect, proba=proba_of, leaf=leaf))
    else:
        click.echo(tree.to_sql(data, dialect, leaf=leaf, **given(options)))


@click.command()
@click.argument("model")
@click.argument("data")
@db
@click.option("-o", "--output", metavar="FILE", help="Write a CSV, TSV or Parquet file. Default: CSV to the screen.")
@click.option("--into", metavar="TABLE", help="Write a table in --db. No row leaves the database.")
@click.option("--replace", is_flag=True, help="Let --into replace a table that exists.")
@keep
@proba
@leaf
@rename
@verbose
def predict(
    model: str, data: str, con: str | None, output: str | None, into: str | None, replace: bool, **options: Any
) -> None:
    """Score DATA, to standard output, a file or a table."""
    if into is not None and (con is None or output is not None):
        raise click.UsageError("--into needs --db, and cannot go with --output.")
    if replace and into is None:
        raise click.UsageError("--replace needs --into.")
    tree = sqltree.load(model)
    if into is not None:
        tree.predict_into(into, data, con=con, replace=replace, **given(options))
        return

    from sqltree.analysis.predict import checked_scoring_query
    from sqltree.analysis.scoring import open_scoring
    from sqltree.cli.output import write_rows

    with open_scoring(tree.model, data, con) as (rows, compiler):
        write_rows(rows.engine.batches(checked_scoring_query(rows, compiler, **options)), output)


@click.command()
@click.argument("model")
@click.argument("data")
@db
@weight
@verbose
def evaluate(model: str, data: str, con: str | None, weight: str | None) -> None:
    """Measure how well a saved tree predicts DATA."""
    click.echo(sqltree.load(model).evaluate(data, con=con, weight=weight))
