"""The command that shows a saved tree."""

import sys
from io import BytesIO
from pathlib import Path

import click
lazy import pandas as pd

import sqltree
from sqltree.cli.options import load_tree, verbose
lazy from sqltree.cli.output import write_frame
lazy from sqltree.model.saving import atomically

TABLE_FORMATS = ["rules", "nodes", "importances"]
FORMATS = ["text", *TABLE_FORMATS, "html", "svg", "png", "dot"]
SUFFIX_FORMATS = {".csv": "rules", ".tsv": "rules", ".parquet": "rules", ".txt": "text", ".htm": "html", ".gv": "dot"}
"""The suffixes that are not themselves the name of a format."""


@click.command()
@click.argument("model")
@click.option("-f", "--format", type=click.Choice(FORMATS), help="Default: by the suffix of --output, or text.")
@click.option("-o", "--output", metavar="FILE", help="Write to this file.")
@click.option("--full", is_flag=True, help="Show every node of a large tree.")
@click.option("--n-leaves", type=int, metavar="N", help="Show the tree pruned to at most this many leaves.")
@click.option("--title", help="The title of a picture.")
@verbose
def show(
    model: str, format: str | None, output: str | None, full: bool, n_leaves: int | None, title: str | None
) -> None:
    """Show a saved tree as text, rules, a web page or a picture."""
    format = format or _infer_format(output)
    if format in ("text", "importances") and isinstance(ensemble := sqltree.load(model), sqltree.Ensemble):
        _show_ensemble(ensemble, format, output)
        return
    tree = load_tree(model)
    if n_leaves is not None:
        tree = tree.prune(n_leaves=n_leaves)
    if format in TABLE_FORMATS:
        write_frame(_table(tree, format, for_file=output is not None), output)
    elif output is None:
        if format == "png" and sys.stdout.isatty():
            raise click.UsageError("A terminal cannot show a PNG. Name a file with --output.")
        click.echo(_render(tree, format, full, title), nl=False)
    else:
        with atomically(output) as temporary:
            temporary.write_bytes(_render(tree, format, full, title))


def _show_ensemble(ensemble: sqltree.Ensemble, format: str, output: str | None) -> None:
    if format == "importances":
        write_frame(ensemble.importances(), output)
    elif output is None:
        click.echo(ensemble)
    else:
        with atomically(output) as temporary:
            temporary.write_bytes(f"{ensemble}\n".encode())


def _infer_format(output: str | None) -> str:
    """The format that the output file's suffix implies; text if there is no file."""
    suffix = Path(output).suffix.lower() if output else ".txt"
    format = SUFFIX_FORMATS.get(suffix, suffix.removeprefix("."))
    if format not in FORMATS:
        raise click.UsageError(f"The name {output} does not tell the format. Give --format.")
    return format


def _table(tree: sqltree.Tree, format: str, for_file: bool) -> pd.DataFrame:
    """The frame for one of the `TABLE_FORMATS`. On screen, the rules omit their SQL and put the long text last."""
    if format == "rules":
        rules = tree.rules()
        return rules if for_file else rules[[*rules.columns.drop(["rule", "sql"]), "rule"]]
    return tree.to_frame().drop(columns="runners_up") if format == "nodes" else tree.importances()


def _render(tree: sqltree.Tree, format: str, full: bool, title: str | None) -> bytes:
    """The file's contents for any format that is not a table."""
    if format in ("svg", "png"):
        image = BytesIO()
        tree.plot(full, title=title).savefig(image, format=format)
        return image.getvalue()
    if format == "text":
        text = tree.to_text(full)
    elif format == "html":
        text = tree.to_html()
    else:
        text = tree.to_dot()
    return f"{text.rstrip()}\n".encode()
