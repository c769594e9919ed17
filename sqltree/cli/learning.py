"""The commands that learn from labelled rows: `fit` and `rank`. Their options come from `sqltree.options`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import Field
from typing import Any

import click

import sqltree
from sqltree.cli.options import columns, db, given, number_or_text, repeatable, split, verbose
from sqltree.option_fields import alternatives, declared_options
from sqltree.options import BoostingArguments, ColumnNames, FitArguments, ForestArguments, Label, RankArguments
lazy from sqltree.cli.output import write_frame

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def _parse_orders(texts: Sequence[str]) -> dict[str, list[str]]:
    return {name: split(levels) for name, levels in (text.split("=", 1) for text in texts)}


def _parse_class_weights(texts: Sequence[str]) -> str | dict[str, float]:
    if list(texts) == ["balanced"]:
        return "balanced"
    return {label: float(weight) for label, weight in (item.rsplit("=", 1) for text in texts for item in split(text))}


def _parse_costs(texts: Sequence[str]) -> dict[tuple[str, str], float]:
    entries = ((split(pair), cost) for pair, cost in (text.rsplit("=", 1) for text in texts))
    return {(actual, predicted): float(cost) for (actual, predicted), cost in entries}


def _parse_monotone(texts: Sequence[str]) -> dict[str, int]:
    return {name: int(sign) for name, sign in (item.rsplit("=", 1) for text in texts for item in split(text))}


def _parse_cuts(texts: Sequence[str]) -> dict[str, object]:
    """`amount=100` is a step. `age=25,40` is a list, and so are `age=25,` and a date."""
    cuts: dict[str, object] = {}
    for name, text in (text.rsplit("=", 1) for text in texts):
        step = number_or_text(text)
        cuts[name] = list(filter(None, split(text))) if isinstance(step, str) else step
    return cuts


MAPPINGS: dict[str, tuple[str, Callable[[Sequence[str]], object]]] = {
    "ordered": ("COLUMN=A,B", _parse_orders),
    "monotone": ("COLUMN=1|-1", _parse_monotone),
    "cuts": ("COLUMN=STEP|A,B", _parse_cuts),
    "class_weight": ("balanced|CLASS=W", _parse_class_weights),
    "costs": ("ACTUAL,PREDICTED=COST", _parse_costs),
}
"""How each option that takes a mapping is written, and its parser."""


def _click_option(declared: Field[Any]) -> Decorator:
    """Make the command line's form of an option. It has no default, so an option that is not given is left out."""
    name, help = declared.name, declared.metadata["help"]
    flag = name.replace("_", "-")
    choices, types = alternatives(declared)
    if name == "data":
        return click.argument("data")
    if name == "con":
        return db
    if name in MAPPINGS:
        return repeatable(f"--{flag}", *MAPPINGS[name], help)
    if declared.type == Label | None:  # A class is named as it prints.
        return click.option(f"--{flag}", metavar="CLASS", help=help)
    if declared.type == ColumnNames:
        return columns(f"--{flag}", help)
    if True in choices:
        return click.option(f"--{flag}/--no-{flag}", default=None, help=help)
    if False in choices:
        return click.option(f"--no-{flag}", name, flag_value=False, default=None, help=help)

    words = [choice for choice in choices if choice]
    is_number = bool({int, float} & set(types))
    metavar = "|".join(["N"] * is_number + words) or name.upper()
    parser: Any = types[0] if is_number and not words else number_or_text if is_number or object in types else str
    return click.option(f"--{flag}", type=parser, metavar=metavar, required=name == "target", help=help)


def click_options(declarations: Iterable[Field[Any]]) -> Decorator:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for declared in reversed(list(declarations)):
            command = _click_option(declared)(command)
        return command

    return decorate


@click.command()
@click_options(declared_options(FitArguments))
@click.option("--save", metavar="MODEL", type=click.Path(dir_okay=False), help="Write the tree to this JSON file.")
@click.option("--keep-pruned", is_flag=True, help="Also save the pruned branches, which may hold single rows.")
@verbose
def fit(save: str | None, keep_pruned: bool, **options: Any) -> None:
    """Learn a tree from DATA and print it."""
    tree = sqltree.fit(**given(options))
    try:
        if save is not None:
            tree.save(save, keep_pruned)
    finally:
        click.echo(tree)


def _ensemble_command(name: str, arguments_class: type, help: str) -> click.Command:
    @click.command(name.replace("_", "-"), help=help)
    @click_options(declared_options(arguments_class))
    @click.option("--save", metavar="MODEL", type=click.Path(dir_okay=False), help="Write the model to this JSON file.")
    @verbose
    def command(save: str | None, **options: Any) -> None:
        ensemble = getattr(sqltree, name)(**given(options))
        click.echo(ensemble)
        if save is not None:
            ensemble.save(save)

    return command


fit_forest = _ensemble_command("fit_forest", ForestArguments, "Learn a random forest from DATA.")
fit_boosted = _ensemble_command("fit_boosted", BoostingArguments, "Learn gradient-boosted trees from DATA.")


@click.command()
@click_options(declared_options(RankArguments))
@click.option("-o", "--output", metavar="FILE", help="Write a CSV or Parquet file instead.")
@verbose
def rank(output: str | None, **options: Any) -> None:
    """Rank the columns of DATA by how well each predicts the target."""
    write_frame(sqltree.rank_features(**given(options)), output)
