"""The options that several commands share, and how their text becomes Python's arguments."""

import csv
import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import click

import sqltree


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that the user set. The others are left to the library, so that a default is stated once."""
    return {name: value for name, value in options.items() if value is not None}


def load_tree(path: str) -> sqltree.Tree:
    """Load a file for a command that needs one tree."""
    model = sqltree.load(path)
    if not isinstance(model, sqltree.Tree):
        raise click.ClickException(f"This needs one tree, but {path} holds an ensemble.")
    return model


def split(text: str) -> list[str]:
    """`a,b`, read as a line of CSV: an item that holds a comma goes in double quotes."""
    return [item for row in csv.reader(text.splitlines(), skipinitialspace=True) for item in row]


def number_or_text(text: str) -> int | float | str:
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return text


def repeatable(flag: str, metavar: str, read: Callable[[Sequence[str]], object], help: str) -> Callable[..., Any]:
    """An option that may be given several times. `read` makes one argument of all its values."""

    def callback(context: click.Context, option: click.Parameter, texts: Sequence[str]) -> object:
        try:
            return read(texts) if texts else None
        except ValueError:
            raise click.BadParameter(f"write it as {metavar}.") from None

    return click.option(flag, metavar=metavar, multiple=True, callback=callback, help=help)


def columns(flag: str, help: str) -> Callable[..., Any]:
    return repeatable(flag, "A,B", lambda texts: [name for text in texts for name in split(text)], help)


def _log_statements(context: click.Context, option: click.Parameter, wanted: bool) -> None:
    log = logging.getLogger("sqltree.sql")
    if wanted and not log.handlers:
        handler, level = logging.StreamHandler(), log.level
        handler.setFormatter(logging.Formatter("%(message)s;"))
        log.addHandler(handler)
        log.setLevel(logging.DEBUG)
        context.call_on_close(lambda: log.removeHandler(handler))
        context.call_on_close(lambda: log.setLevel(level))


verbose = click.option(
    "-v",
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=_log_statements,
    help="Log each SQL statement to standard error.",
)
db = click.option(
    "--db",
    "con",
    metavar="DB",
    envvar="SQLTREE_DB",
    show_envvar=True,
    help="A DuckDB or SQLite file, or a postgresql:// URL.",
)
weight = click.option("--weight", metavar="COLUMN", help="A column of frequency weights.")
