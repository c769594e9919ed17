"""Write `sqltree/__init__.pyi` anew from the declarations in `sqltree/options.py`: `python -m tests.stub`."""

import ast
import inspect
from pathlib import Path
from textwrap import indent

import sqltree
from sqltree import options

PATH = Path(sqltree.__file__).with_suffix(".pyi")
HEADING = """\
# Generated from options.py by `python -m tests.stub`. Editors read this to show each option with its default and help.

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pandas as pd

from sqltree.engines.files import File
from sqltree.ensemble import Ensemble, from_model, load
from sqltree.errors import SQLTreeError
from sqltree.model.nodes import Node
from sqltree.options import ColumnNames, Label, Loss, Missing, Pruning, Selection, Smoothing, Task, WeightType
from sqltree.ranking import plot_entropy
from sqltree.tree import Tree
"""


def stub_text():
    names = "".join(f'    "{name}",\n' for name in sqltree.__all__)
    functions = [_function(sqltree.fit, "Tree"), _function(sqltree.rank_features, "pd.DataFrame")]
    functions += [_function(sqltree.fit_forest, "Ensemble"), _function(sqltree.fit_boosted, "Ensemble")]
    return "\n".join([HEADING, f"__all__ = [\n{names}]\n", *functions])


def _function(function, result):
    types, lines = _types_as_written(), [f"def {function.__name__}("]
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY and "    *," not in lines:
            lines.append("    *,")
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        lines.append(f"    {name}: {types[name, parameter.annotation]}{default},".replace("'", '"'))
    return "\n".join([*lines, f") -> {result}:", indent(f'"""{function.__doc__}\n"""\n', "    ")])


def _types_as_written():
    """Each option's type as the source writes it, by the name of the option and the type itself."""
    declarations = (node for node in ast.walk(ast.parse(inspect.getsource(options))) if isinstance(node, ast.AnnAssign))
    written = ((node.target.id, ast.unparse(node.annotation)) for node in declarations)
    return {(name, eval(text, vars(options))): text for name, text in written if name.islower()}


if __name__ == "__main__":
    PATH.write_text(stub_text(), encoding="utf-8")
