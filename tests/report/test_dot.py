import re
import subprocess
from xml.etree import ElementTree

import pytest

from sqltree.report.dot import to_dot
from tests.report import trees


def test_each_node_is_a_box_with_an_edge_from_its_parent():
    dot = to_dot(trees.churn())
    assert re.findall(r"(\d) -> (\d)", dot) == [("0", "1"), ("1", "2"), ("1", "3"), ("0", "4")]
    assert r'3 [label="plan in {plus, pro}\nfalse (35.0% true)\n#3, 20 rows"' in dot


def test_a_deep_tree_is_complete_unless_full_is_false():
    assert to_dot(trees.chain(2000)).count("->") == 4000
    assert to_dot(trees.bushy(50), full=False).count("->") < 40


@pytest.mark.slow
def test_graphviz_draws_special_characters_literally(find_program):
    model = trees.awkward()
    svg = subprocess.run([find_program("dot"), "-Tsvg"], input=to_dot(model).encode(), capture_output=True, check=True)
    drawn = {text.text for text in ElementTree.fromstring(svg.stdout).iterfind(".//{*}text")}
    assert {leaf.condition for leaf in model.leaves} <= drawn
