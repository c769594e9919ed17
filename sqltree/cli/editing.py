"""The commands that change a saved tree: `split`, `grow` and `refit`. Each prints the new tree."""

from typing import Any

import click

import sqltree
from sqltree.cli.learning import click_options
from sqltree.cli.options import db, given, load_tree, verbose
from sqltree.cli.options import split as split_items
from sqltree.options import GROW_OPTIONS

save = click.option("--save", metavar="MODEL", type=click.Path(dir_okay=False), help="Write the new tree to this file.")


def _deliver(tree: sqltree.Tree, path: str | None) -> None:
    click.echo(tree)
    if path is not None:
        tree.save(path)


@click.command()
@click.argument("model")
@click.argument("node", type=int)
@click.argument("column")
@click.argument("data")
@db
@click.option("--at", metavar="A,B", multiple=True, help="Thresholds, or the categories of one branch for each --at.")
@save
@verbose
def split(
    model: str, node: int, column: str, data: str, con: str | None, at: tuple[str, ...], save: str | None
) -> None:
    """Make NODE split on COLUMN, with leaves below."""
    lists = [split_items(text) for text in at]
    tree = load_tree(model)
    _deliver(tree.split(node, column, data, con, at=lists if len(lists) > 1 else next(iter(lists), None)), save)


@click.command()
@click.argument("model")
@click.argument("node", type=int)
@click.argument("data")
@db
@click_options(GROW_OPTIONS.values())
@save
@verbose
def grow(model: str, node: int, data: str, con: str | None, save: str | None, **options: Any) -> None:
    """Learn the subtree below NODE again. Options that are not given are those of the fit."""
    _deliver(load_tree(model).grow(node, data, con, **given(options)), save)


@click.command()
@click.argument("model")
@click.argument("data")
@db
@click.option("--where", metavar="SQL", help="A condition to use instead of the fit's.")
@save
@verbose
def refit(model: str, data: str, con: str | None, where: str | None, save: str | None) -> None:
    """Keep the splits, and take the counts and estimates from DATA."""
    _deliver(load_tree(model).refit(data, con, where=where), save)
