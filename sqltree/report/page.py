"""The tree as a self-contained HTML page. Each node is a collapsible row that shows its details when selected.

The rows are plain HTML, so they can be read where scripts may not run. No element has an id, so one notebook can hold
several trees.
"""

import json
from html import escape
from importlib.resources import files

from sqltree.compiler.rules import rule_clauses, rule_descriptions
from sqltree.model.columns import Value, show
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node
from sqltree.model.splits import RunnerUp
from sqltree.report import captions, formatting, measures
from sqltree.report.palette import Palette

MAX_INDENT = 20
"""Deeper nodes indent no further, to leave room for their conditions."""
MAX_LISTED_CLASSES = 12
"""The details of a node list only its most common classes, to keep the page small."""


def to_html(model: Model, full: bool = True, dialect: str = "duckdb") -> str:
    """A whole page. A large tree opens partly collapsed. Unless `full`, the collapsed nodes are left out."""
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
    """An HTML fragment for a notebook cell. A large tree is pruned for display."""
    return _viewer(model, False, "duckdb", "560px")


def _viewer(model: Model, full: bool, dialect: str, height: str) -> str:
    """The viewer's HTML, with its style, data and script inline. `height` is a CSS length."""
    shown = captions.to_show(model, full)
    expanded = captions.to_show(model, False)
    palette = Palette(shown)
    legend = "".join(f'<li><i style="background:{colour}"></i>{escape(text)}</li>' for text, colour in palette.legend())
    rows = "\n".join(_node_row(model, node, palette, expanded) for node in shown.nodes)
    remarks = captions.remarks(model, shown, "tree.to_html(full=True)") + [f"Note: {note}" for note in model.notes]
    rules = rule_descriptions(shown)
    clauses = rule_clauses(shown, dialect)
    details = [{"Rule": rules[node.id], "SQL": clauses[node.id], **_details(model, node)} for node in shown.nodes]
    details_json = json.dumps(details).replace("<", "\\u003c")  # So that a name cannot close the script element.
    # The two `ignore` classes stop MathJax from typesetting a name such as $x$.
    return f"""<div class="sqltree tex2jax_ignore mathjax_ignore" style="--height: {height}">
<style>{_asset("page.css")}</style>
<header>
<div><h2>{escape(captions.title(model))}</h2><p>{escape(captions.subtitle(model))}</p><ul>{legend}</ul></div>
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
<script type="application/json">{details_json}</script>
<script>{_asset("page.js")}</script>
</div>"""


def _node_row(model: Model, node: Node, palette: Palette, expanded: Model) -> str:
    """A node's row. At first it is visible if the tree `expanded` has the node, and open if it splits there."""
    visible = expanded.by_id.get(node.id)
    state = f' aria-expanded="{show(bool(visible and visible.children))}"' if node.children else ""
    by_hand = " <em>(then split by hand)</em>" if node.split and node.split.by_hand else ""
    hidden = "" if visible else " hidden"
    bar = "".join(f'<i style="width:{part.width:.1%};background:{part.colour}"></i>' for part in palette.bar(node))
    return (
        f'<div role="treeitem" aria-level="{node.depth + 1}" data-node="{node.id}"{state}{hidden}>'
        f'<span class="condition" style="--depth:{min(node.depth, MAX_INDENT)}">'
        f'<span class="expander"></span>{escape(formatting.condition(node))}{by_hand}</span>'
        f'<span class="size">{formatting.size(model, node)}</span><span class="bar">{bar}</span>'
        f'<span class="rate">{escape(formatting.rate_and_score(model, node))}</span>'
        f"<b>{escape(formatting.prediction(model, node))}</b></div>"
    )


def _details(model: Model, node: Node) -> dict[str, object]:
    """The sections of a node's details panel, by heading. Each is a text or a list of (name, value, any code).

    The script leaves out those that are empty.
    """
    split = [(node.split.feature, f"gain {node.split.gain:.3g}")] if node.split else []
    return {
        **_training_rows(model.counted_by_rules, model.counted_by_rules.by_id[node.id]),
        "Split": split,
        "Test (p adjusted)": formatting.significance(model, node.split),
        "Runners-up": [
            (other.condition, f"gain {other.gain:.3g}", _call_for(node, other)) for other in node.runners_up
        ],
        "Not split": node.stop and (model.by_id[node.id].stop or "the full tree goes on from here"),
    }


def _call_for(node: Node, runner_up: RunnerUp) -> str:
    """The call that chooses a runner-up. Where its branches are not known, the call finds the column's best split."""

    def as_written(value: Value) -> object:
        return value if isinstance(value, int | float | str) else show(value)

    call = f"tree.split({node.id}, {runner_up.feature!r}, data"
    if not (split := runner_up.split):
        return f"{call})"
    at: list[object] = [[*map(as_written, group)] for group in split.groups[:-1]]
    at += map(as_written, split.cuts)
    return f"{call}, at={at!r})"


def _training_rows(model: Model, node: Node) -> dict[str, object]:
    """The sections of the details that describe the rows which the node's rule selects."""
    statistics = [
        ("prediction", formatting.prediction(model, node)),
        (
            model.weight_name,
            f"{formatting.weight(node.n)} ({formatting.percent(measures.support(model, node))})",
        ),
    ]
    if model.target.classes:
        counts = [
            (show(label), f"{formatting.weight(node.counts[label])} ({formatting.percent(share)})")
            for label, share in measures.ranked_class_shares(node)[:MAX_LISTED_CLASSES]
        ]
        if node.n:
            rate_class = show(measures.rate_class(model, node))
            statistics.append((f"lift of {rate_class}", f"{measures.lift(model, node):.2f}"))
    elif model.predicts_rates:
        counts = []
        statistics.append(("events", formatting.weight(measures.events(model, node))))
        statistics.append(("rate", formatting.target_value(model, measures.mean(model, node))))
    else:
        counts = []
        statistics.append(("mean", formatting.target_value(model, measures.mean(model, node))))
        statistics.append(("standard deviation", formatting.target_value(model, measures.deviation(model, node))))
    return {"Training rows": statistics, "Classes": counts}


def _asset(name: str) -> str:
    return files("sqltree.report").joinpath(name).read_text(encoding="utf-8")
