"""The commands that apply a saved tree: `sql`, `predict` and `evaluate`."""

from collections.abc import Sequence
from typing import Any

import click

import sqltree
from sqltree.cli.options import columns, db, given, load_tree, repeatable, split, verbose, weight
lazy from sqltree.analysis.predict import scoring_query
lazy from sqltree.analysis.scoring import open_scoring
lazy from sqltree.cli.output import write_rows
lazy from sqltree.compiler.export import Outputs


def _parse_renames(texts: Sequence[str]) -> dict[str, str]:
    """Parse the values of `--rename`, each of the form `OLD=NEW,OLD=NEW`."""
    return dict(item.split("=", 1) for text in texts for item in split(text))


def _output_options(proba: bool, proba_of: Sequence[str], **options: Any) -> dict[str, Any]:
    """Turn the options that choose the columns into the arguments of `to_sql`."""
    if proba and proba_of:
        raise click.UsageError("--proba gives the probability of every class. Leave out either it or --proba-of.")
    return given(options) | {"proba": proba_of or proba}


keep = columns("--keep", "The columns of DATA to pass through. Default: all.")
proba = click.option("--proba", is_flag=True, help="Add each class's probability.")
proba_of = click.option("--proba-of", metavar="CLASS", multiple=True, help="Give this class's probability.")
leaf = click.option("--leaf", is_flag=True, help="Give the id of each row's leaf.")
rename = repeatable("--rename", "OLD=NEW", _parse_renames, "Rename an added column, such as prediction.")


@click.command()
@click.argument("model")
@click.argument("data", required=False)
@click.option("--dialect", metavar="NAME", default="duckdb", help="duckdb (the default), postgres, sqlite, spark, ...")
@keep
@proba
@proba_of
@leaf
@rename
@click.option("--digits", type=int, metavar="N", help="Round the scores to this many significant digits.")
@verbose
def sql(model: str, data: str | None, dialect: str, leaf: bool, digits: int | None, **options: Any) -> None:
    """Print the SQL that scores DATA.

    Without DATA, print a CASE expression to put in a query of your own.
    """
    loaded = load_tree(model) if leaf else sqltree.load(model)
    of_tree: dict[str, Any] = {"leaf": True} if leaf else {}
    if data is not None:
        click.echo(loaded.to_sql(data, dialect, digits=digits, **of_tree, **_output_options(**options)))
        return
    label, *other_labels = options.pop("proba_of") or [None]
    if any(options.values()) or other_labels:
        raise click.UsageError("--keep, --proba and --rename need DATA. For one probability, give --proba-of once.")
    click.echo(loaded.to_case(dialect, proba=label, digits=digits, **of_tree))


@click.command()
@click.argument("model")
@click.argument("data")
@db
@click.option("-o", "--output", metavar="FILE", help="Write a CSV, TSV or Parquet file. Default: CSV to the screen.")
@click.option("--into", metavar="TABLE", help="Write a table in --db. No row leaves the database.")
@click.option("--replace", is_flag=True, help="Let --into replace a table that exists.")
@keep
@proba
@proba_of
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
    tree = load_tree(model) if options["leaf"] else sqltree.load(model)
    options["leaf"] = options["leaf"] or None  # An ensemble has no such option.
    options = _output_options(**options)
    if into is not None:
        tree.predict_into(into, data, con=con, replace=replace, **options)
        return

    with open_scoring(tree.model, data, con) as (rows, compiler):
        write_rows(rows.engine.batches(scoring_query(rows, compiler, Outputs(**options))), output)


@click.command()
@click.argument("model")
@click.argument("data")
@db
@weight
@verbose
def evaluate(model: str, data: str, con: str | None, weight: str | None) -> None:
    """Measure how well a saved tree predicts DATA."""
    click.echo(sqltree.load(model).evaluate(data, con=con, weight=weight))
