import json
import os
import re
import subprocess
from html import unescape
from html.parser import HTMLParser

import pytest

from sqltree.report.page import notebook_html, to_html
from sqltree.report.rules import rules
from tests.report import trees

CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1280,900",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
SCRIPT_HELPERS = """
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const row = (id, within = document) => within.querySelector(`[data-node="${id}"]`);
const visible = (within) => all("[role=treeitem]", within).filter((r) => r.offsetHeight).map((r) => +r.dataset.node);
const panel = (selector, within) => all(`aside ${selector}`, within).map((part) => part.textContent);
const press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
const type = (value) => Object.assign(all("input")[0], { value }).dispatchEvent(new Event("input"));
const seen = {};
"""


@pytest.fixture
def browse(find_program, tmp_path):
    """A function that opens a page in Chromium, runs a script, and returns what the script put in `seen`."""
    chromium = find_program("chromium", "chromium-browser", "google-chrome")

    def run(page, actions):
        report = "document.body.replaceChildren(JSON.stringify(seen))"
        path = tmp_path / "page.html"
        path.write_text(f"{page}<script>{SCRIPT_HELPERS}{actions};{report}</script>", encoding="utf-8")
        command = [chromium, *CHROMIUM_FLAGS, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", path.as_uri()]
        dumped = subprocess.run(command, capture_output=True, check=True, timeout=120, encoding="utf-8").stdout
        return json.loads(unescape(re.search(r"<body[^>]*>(.*)</body>", dumped, re.S)[1]))

    return run


def tags(page):
    """(tag, attributes) for each start tag of the page."""
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


def test_names_are_escaped():
    found = tags(to_html(trees.awkward()))
    assert not any(tag == "new" or "id" in attributes for tag, attributes in found)
    assert sum(tag == "script" for tag, _ in found) == 2


def test_the_page_has_every_node_and_the_notebook_a_pruned_tree():
    model = trees.bushy(50)
    page, cell = ([a for _, a in tags(html) if "data-node" in a] for html in (to_html(model), notebook_html(model)))
    assert len(page) == 99 > len(cell)
    assert [row["data-node"] for row in page if "hidden" not in row] == [row["data-node"] for row in cell]
    assert "of 50 leaves; tree.to_html(full=True) shows all" in notebook_html(model)


def test_the_page_of_a_deep_tree_grows_linearly_with_its_nodes():
    assert len(to_html(trees.chain(2000))) < 4001 * 1000


@pytest.mark.slow
def test_selecting_collapsing_and_searching(browse):
    seen = browse(
        to_html(trees.churn()),
        """
        seen.root = panel(":is(h4, dt)");
        row(2).click(); seen.leaf = [panel("p")[0], panel("pre")[0]]; seen.statistics = panel("dd");
        row(1).querySelector(".expander").click(); seen.collapsed = visible();
        press("ArrowDown"); seen.next = panel("h3");
        press("ArrowUp"); press("ArrowRight"); seen.opened = visible();
        all("[name=collapse]")[0].click(); type("PLUS"); seen.found = [visible(), all(".match").length];
        seen.fetched = performance.getEntriesByType("resource").length;
        """,
    )
    assert seen["root"][-2:] == ["Runners-up", "calls <= 2"]
    assert seen["leaf"] == rules(trees.churn()).loc[0, ["rule", "sql"]].tolist()
    assert "17 (85.0%)" in seen["statistics"]
    assert (seen["collapsed"], seen["next"], seen["opened"]) == ([0, 1, 4], ["Node 4"], [0, 1, 2, 3, 4])
    assert seen["found"] == [[0, 1, 2, 3, 4], 1]
    assert seen["fetched"] == 0


@pytest.mark.slow
def test_trees_in_one_notebook_are_independent_and_show_names_literally(browse):
    seen = browse(
        "<!doctype html><meta charset=utf-8>" + notebook_html(trees.churn()) + notebook_html(trees.awkward()),
        """
        const [first, second] = all(".sqltree");
        row(1, first).querySelector(".expander").click(); row(2, second).click();
        seen.visible = [visible(first), visible(second)]; seen.selected = panel("h3");
        seen.rule = panel("p", second)[0];
        """,
    )
    assert seen["visible"] == [[0, 1, 4], [0, 1, 2, 3, 4, 5]]
    assert seen["selected"] == ["Node 1", "Node 2"]
    assert seen["rule"] == '</script><b id="x"> = </script><b id="x">'


@pytest.mark.slow
def test_a_thousand_leaves_open_collapsed_and_expand_without_overflow(browse):
    seen = browse(
        to_html(trees.bushy(1000)),
        """
        seen.first = visible().length; all("[name=expand]")[0].click(); seen.then = visible().length;
        seen.overflowing = all("[role=tree], .condition").filter((part) => part.scrollWidth > part.clientWidth).length;
        """,
    )
    assert seen["first"] < 50
    assert (seen["then"], seen["overflowing"]) == (1999, 0)
