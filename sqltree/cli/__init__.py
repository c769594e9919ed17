"""The `sqltree` command. Nothing heavy is imported until a command runs, so that `--help` is instant."""

from typing import Any

import click

from sqltree.cli.editing import grow, refit, split
from sqltree.cli.learning import fit, fit_boosted, fit_forest, rank
from sqltree.cli.options import verbose
from sqltree.cli.scoring import evaluate, predict, sql
from sqltree.cli.showing import show
from sqltree.errors import SQLTreeError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # In the order of use.

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SQLTreeError as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=_Commands,
    commands=[fit, fit_forest, fit_boosted, show, sql, predict, evaluate, split, grow, refit, rank],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(package_name="sqltree")
@verbose
def main() -> None:
    """Learn decision trees inside a SQL database, and compile them to SQL.

    DATA is a CSV, Parquet or Excel path or glob, a SELECT, or the name of a table in --db.
    MODEL is a file that `sqltree fit --save` wrote.
    """
