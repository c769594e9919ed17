"""The text of `docs/api.md`, from the options' declarations and the docstrings."""

import inspect
import re

import sqltree
from sqltree import options
from sqltree.option_fields import alternatives, declared_options
from tests.manual.pages import ROOT

PATH = ROOT / "docs" / "api.md"
INTRODUCTION = """\
<!-- Generated from the source by `python -m tests.manual`. -->

# Reference

This page lists every public call and option. `help()` shows the same text. The [command line](command-line.md) and the
[scikit-learn estimators](scikit-learn.md) take the same options.

Every error that you can cause is a `sqltree.SQLTreeError`, including an argument of the wrong type."""
FITS = {
    sqltree.fit: options.FitArguments,
    sqltree.fit_forest: options.ForestArguments,
    sqltree.fit_boosted: options.BoostingArguments,
    sqltree.rank_features: options.RankArguments,
}


def page_text():
    sections = [INTRODUCTION, *(_fit_section(*each) for each in FITS.items())]
    for name in ("plot_entropy", "from_model", "load", "File", "Tree", "Ensemble", "Node"):
        public = getattr(sqltree, name)
        is_called = name not in ("Tree", "Ensemble", "Node")
        sections.append(_section(f"## `{name}`", f"sqltree.{name}{_signature(public)}" if is_called else "", public))
        if not is_called:
            sections += _members(public)
    return "\n\n".join(sections) + "\n"


def _fit_section(function, arguments):
    """The options that `fit` has too, with the same default and meaning, are only named."""
    of_fit = [] if function is sqltree.fit else [*map(_row, declared_options(options.FitArguments))]
    rows = {declared.name: _row(declared) for declared in declared_options(arguments)}
    parts = [f"## `{function.__name__}`", inspect.getdoc(function).partition("\n\n")[0]]
    table = ["| Argument | Default | Meaning |", "|---|---|---|", *(row for row in rows.values() if row not in of_fit)]
    if shared := [f"`{name}`" for name, row in rows.items() if row in of_fit]:
        parts.append(f"It takes these arguments of [`fit`](#fit): {', '.join(shared)}. It also takes the following.")
    return "\n\n".join([*parts, "\n".join(table)])


def _row(declared):
    default = f"`{declared.default!r}`".replace("'", '"') if declared.name not in ("data", "target") else "Required"
    meaning = declared.metadata["help"]
    words = [f'"{choice}"' for choice in alternatives(declared)[0] if isinstance(choice, str)]
    if any(word not in meaning for word in words):
        meaning += f" It may be {' or '.join(words)}."
    return f"| `{declared.name}` | {default} | {meaning} |"


def _members(public_class):
    """Each public method, and then a table of the properties."""
    members = {name: getattr(public_class, name) for name in dir(public_class) if not name.startswith("_")}
    properties = {name: member for name, member in members.items() if isinstance(member, property)}
    rows = [f"| `{name}` | {' '.join(inspect.getdoc(member).split())} |" for name, member in properties.items()]
    sections = ["\n".join(["| Property | Meaning |", "|---|---|", *rows])]
    for name, method in members.items():
        if inspect.isfunction(method):
            call = f"{public_class.__name__.lower()}.{name}{_signature(method)}"
            is_shown_above = public_class is sqltree.Ensemble and method is getattr(sqltree.Tree, name, None)
            heading = f"### `{public_class.__name__}.{name}`"
            sections.append(f"{heading}\n\nAs `Tree.{name}`." if is_shown_above else _section(heading, call, method))
    return sections


def _signature(function):
    parameters = inspect.signature(function).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(plain)).replace("'", '"')


def _section(heading, call, documented):
    """Turn the `Args` or `Attributes` of a docstring into a list."""
    text = re.sub(r"(?m)^(Args|Attributes):\n", "", inspect.getdoc(documented))
    text = re.sub(r"(?m)^    (\w+):", r"- `\1`:", text).replace("\n        ", "\n  ")
    return "\n\n".join(filter(None, [heading, call and f"`{call}`", text]))
