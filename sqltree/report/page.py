"""The tree as a web page that needs nothing else: a row for each node, which folds and shows its rule when chosen.

The rows are plain HTML, so they can be read where scripts may not run. Nothing has an id, so a notebook can hold
several trees.
"""

import json
from html import escape
from importlib.resources import files

from sqltree.compiler.paths import rule_clauses, rule_words
from sqltree.model.columns import show
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node
from sqltree.report import captions, measures, wording
from sqltree.report.palette import Palette

MOST_INDENTS = 20
MOST_COUNTS = 12


def to_html(model: Model, full: bool = True, dialect: str = "duckdb") -> str:
    """A whole page. A large tree opens folded to its best leaves or, unless `full`, holds no others."""
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{escape(captions.title(model))}</title>
<link rel="icon" href="data:,">
</head>
<body style="max-width: 1400px; margin: 24px auto; padding: 0 16px">
{_viewer(model, full, dialect, "84vh")}
</body>
</html>
"""


def notebook_html(model: Model) -> str:
    """A fragment for a notebook's cell, with a large tree cut short."""
    return _viewer(model, False, "duckdb", "560px")


def _viewer(model: Model, full: bool, dialect: str, height: str) -> str:
    shown, unfolded = captions.to_show(model, full), captions.to_show(model, False)
    palette = Palette(shown)
    key = "".join(f'<li><i style="background:{hue}"></i>{escape(text)}</li>' for text, hue in palette.legend())
    rows = "\n".join(_row(model, node, palette, unfolded) for node in shown.nodes)
    remarks = captions.remarks(model, shown, "tree.to_html(full=True)") + [f"Note: {note}" for note in model.notes]
    words, clauses = rule_words(shown), rule_clauses(shown, dialect)
    details = [{"Rule": words[node.id], "SQL": clauses[node.id], **_facts(model, node)} for node in shown.nodes]
    script_safe = json.dumps(details).replace("<", "\\u003c")
    # MathJax would typeset a name such as $x$, but for the last two classes.
    return f"""<div class="sqltree tex2jax_ignore mathjax_ignore" style="--height: {height}">
<style>{_asset("page.css")}</style>
<header>
<div><h2>{escape(captions.title(model))}</h2><p>{escape(captions.subtitle(model))}</p><ul>{key}</ul></div>
<nav hidden><input type="search" placeholder="Find a condition" aria-label="Find a condition">
<button type="button" name="expand">Expand all</button><button type="button" name="collapse">Collapse</button></nav>
</header>
<section>
<div role="tree" aria-label="Nodes">
{rows}
</div>
<aside aria-live="polite" hidden></aside>
</section>
<footer>{"".join(f"<p>{escape(remark)}</p>" for remark in remarks)}</footer>
<script type="application/json">{script_safe}</script>
<script>{_asset("page.js")}</script>
</div>"""


def _row(model: Model, node: Node, palette: Palette, unfolded: Model) -> str:
    """A node's line. It starts out visible, and open, as far as the node is so in the `unfolded` tree."""
    seen = unfolded.by_id.get(node.id)
    state = f' aria-expanded="{show(bool(seen and seen.children))}"' if node.children else ""
    bar = "".join(f'<i style="width:{band.width:.1%};background:{band.colour}"></i>' for band in palette.bar(node))
    return (
        f'<div role="treeitem" aria-level="{node.depth + 1}" data-node="{node.id}"{state}{"" if seen else " hidden"}>'
        f'<span class="test" style="--depth:{min(node.depth, MOST_INDENTS)}">'
        f'<span class="fold"></span>{escape(wording.condition(node))}</span>'
        f'<span class="size">{wording.rows(node.n)}</span><span class="bar">{bar}</span>'
        f'<span class="rate">{escape(wording.outcome(model, node))}</span>'
        f"<b>{escape(wording.prediction(model, node))}</b></div>"
    )


def _facts(model: Model, node: Node) -> dict[str, object]:
    """What the panel says of a node: under each heading a text, or a table of two columns."""
    figures = [
        ("prediction", wording.prediction(model, node)),
        ("rows", f"{wording.amount(node.n)} ({wording.percent(measures.support(model, node))})"),
    ]
    if model.target.classes:
        counts = [
            (show(label), f"{wording.amount(node.counts[label])} ({wording.percent(share)})")
            for label, share in measures.commonest(node)[:MOST_COUNTS]
        ]
        if node.n:
            figures.append((f"lift of {show(measures.subject(model, node))}", f"{measures.lift(model, node):.2f}"))
    else:
        counts = []
        figures.append(("mean", wording.quantity(model, measures.mean(model, node))))
        figures.append(("standard deviation", wording.quantity(model, measures.deviation(model, node))))
    split = [(node.split.feature, f"gain {node.split.gain:.3g}")] if node.split else []
    return {
        "Training rows": figures,
        "Classes": counts,
        "Split": split,
        "Test (p adjusted)": wording.significance(model, node.split),
        "Runners-up": [(other.condition, f"gain {other.gain:.3g}") for other in node.runners_up],
        "Not split": node.stop and (model.by_id[node.id].stop or "the full tree goes on from here"),
    }


def _asset(name: str) -> str:
    return files("sqltree.report").joinpath(name).read_text(encoding="utf-8")
