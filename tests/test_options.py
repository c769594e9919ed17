"""Each option is declared once, and reaches every interface from there."""

import inspect
import pydoc
import subprocess
import sys
from dataclasses import fields

import pytest
from click.testing import CliRunner

import sqltree
from sqltree.cli import main
from sqltree.options import FitArguments
from sqltree.sklearn import SQLTreeClassifier, SQLTreeRegressor
from tests import stub


def without_spaces(text):
    return "".join(text.replace("|", "").split())


@pytest.mark.parametrize("declared", fields(FitArguments), ids=lambda declared: declared.name)
def test_every_help_shows_the_option(declared):
    pages = [pydoc.render_doc(sqltree.fit, renderer=pydoc.plaintext)]
    if declared.name not in ("data", "con"):
        pages.append(CliRunner().invoke(main, ["fit", "--help"]).output)
    if declared.name not in ("data", "con", "target", "task"):
        estimator = SQLTreeRegressor if declared.name == "exposure" else SQLTreeClassifier
        pages.append(pydoc.render_doc(estimator, renderer=pydoc.plaintext))
    assert declared.name in inspect.signature(sqltree.fit).parameters
    assert all(without_spaces(declared.metadata["help"]) in without_spaces(page) for page in pages)


def test_arguments_are_positional_where_the_manual_says():
    def positional(function):
        return [p.name for p in inspect.signature(function).parameters.values() if p.kind is p.POSITIONAL_OR_KEYWORD]

    assert positional(sqltree.fit) == ["data", "target"]
    assert positional(sqltree.rank_features) == ["data", "target", "con", "criterion", "where"]


def test_a_misspelt_option_is_named():
    with pytest.raises(TypeError, match=r"fit\(\).*max_dept"):
        sqltree.fit("t", "y", max_dept=3)


@pytest.mark.slow
def test_a_type_checker_sees_the_options():
    pytest.importorskip("mypy")
    program = "import sqltree\nsqltree.fit('t', 'y', max_depth=3).depth + 1\nsqltree.fit('t', 'y', missing='drop')"
    command = [sys.executable, "-m", "mypy", "--config-file=", "--follow-imports=silent", "-c", program]
    found = subprocess.run(command, capture_output=True, text=True).stdout
    (error,) = (line for line in found.splitlines() if "error:" in line)
    assert '3: error: Argument "missing"' in error


def test_the_stub_that_editors_read_is_current():
    assert stub.PATH.read_text(encoding="utf-8") == stub.stub_text(), "Run python -m tests.stub"
