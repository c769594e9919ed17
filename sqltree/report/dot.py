"""The tree in Graphviz's DOT language."""

from sqltree.model.fitted import Model
from sqltree.model.nodes import Node
from sqltree.report import captions, formatting, measures
from sqltree.report.palette import GREY, TEXT, WHITE, Palette

# Graphviz reads backslashes and HTML entities even within quotes.
ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
MAX_LINE_LENGTH = 200
"""A longer line of a label is truncated, since Graphviz does not wrap it."""


def to_dot(model: Model, full: bool = True) -> str:
    """A graph with a box for each node, and wider edges for more rows.

    Unless `full`, a large tree is pruned for display.
    """
    shown = captions.to_show(model, full)
    palette = Palette(shown)
    heading = _quoted(captions.title(model), *captions.remarks(model, shown, "tree.to_dot(full=True)"))
    statements = [
        f'graph [label={heading}, labelloc=t, fontname=Helvetica, ordering=out, fontcolor="{TEXT}"]',
        f'node [shape=box, style="rounded,filled", fontname=Helvetica, fontsize=11, color="{GREY}"]',
        f'edge [arrowhead=none, color="{GREY}"]',
    ]
    for node in shown.nodes:
        fill = palette.fill(node) if node.is_leaf else WHITE
        statements.append(f'{node.id} [label={_node_label(model, node)}, fillcolor="{fill}"]')
        if node.parent is not None:
            width = 1 + 7 * measures.support(model, node)
            statements.append(f"{node.parent} -> {node.id} [penwidth={width:.1f}]")
    return "digraph tree {\n" + "".join(f"  {statement};\n" for statement in statements) + "}\n"


def _node_label(model: Model, node: Node) -> str:
    result = f"{formatting.prediction(model, node)} ({formatting.rate_and_score(model, node) or 'empty'})"
    size = f"#{node.id}, {formatting.size(model, node)}"
    condition = formatting.short_condition(model, node, lambda text: len(text) <= MAX_LINE_LENGTH)
    return _quoted(condition, result, size, formatting.split_remark(model, node.split))


def _quoted(*lines: str) -> str:
    """The non-empty lines as one quoted DOT string."""
    escaped = (
        formatting.truncate(formatting.one_line(line), MAX_LINE_LENGTH).translate(ESCAPES) for line in lines if line
    )
    return '"' + "\\n".join(escaped) + '"'
