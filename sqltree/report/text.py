"""The tree as text: a line for each node, with its size and its rates."""

import sys
from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import combining, east_asian_width

from sqltree.model.columns import show
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node
from sqltree.report import captions, formatting, measures

MAX_CLASS_COLUMNS = 5
"""A column for each of more classes would be too wide, so each line lists its own most common classes instead."""
MAX_INDENT = 30
"""Deeper nodes state their depth and indent no further. Otherwise the text would grow with the square of the depth."""
MAX_CONDITION_WIDTH = 84
"""A wider column of conditions goes last, since it would push the statistics off the screen."""


class TextColumn(NamedTuple):
    heading: str
    cells: list[str]
    align_right: bool = True


def as_text(model: Model, full: bool = False) -> str:
    """The tree, its validation score and the fit's notes. Unless `full`, a large tree is pruned for display."""
    shown = captions.to_show(model, full)
    heading = f"{captions.title(model)}: {captions.subtitle(model)}"
    footer = captions.remarks(model, shown, "tree.to_text(full=True)") + [f"Note: {note}" for note in model.notes]
    return "\n\n".join(filter(None, [heading, _format_table(_columns(model, shown)), "\n".join(footer)]))


def _columns(model: Model, shown: Model) -> list[TextColumn]:
    """The table's columns for the nodes of `shown`, which is `model` or a copy that was pruned for display."""
    nodes = shown.nodes
    is_regression = not model.target.classes
    legend = "* leaf" if len(nodes) == len(model.nodes) else "* leaf, ... more below"
    conditions = TextColumn(f"condition ({legend})", list(_indented_conditions(model, shown)), align_right=False)
    columns = [
        TextColumn("node", [str(node.id) for node in nodes]),
        TextColumn(model.weight_name, [formatting.weight(node.n) for node in nodes]),
        TextColumn("share", [formatting.percent(measures.support(model, node)) for node in nodes]),
        *(_regression_columns(shown) if is_regression else _class_columns(shown)),
        TextColumn("prediction", [formatting.prediction(model, node) for node in nodes], align_right=is_regression),
    ]
    if any(formatting.scored(model, node) for node in nodes):
        scores = [formatting.percent(measures.probability(model, node)) if node.is_leaf else "" for node in nodes]
        columns.insert(len(columns) - (model.target.positive is not None), TextColumn("scored", scores))
    tests = [formatting.significance(model, node.split) for node in nodes]
    if any(tests):
        columns.append(TextColumn("test of its split (p adjusted)", tests, align_right=False))
    if max(map(len, conditions.cells)) <= MAX_CONDITION_WIDTH:
        columns.insert(1, conditions)
    else:
        columns.append(conditions)
    return columns


def _indented_conditions(model: Model, shown: Model) -> Iterator[str]:
    """Yield each node's condition after the lines that connect it to its parent, as in `│  ├─ plan = basic *`."""
    tee, elbow, vertical = _connectors()
    child_indents = {0: ""}
    for node in shown.nodes:
        prefix = ""
        if node.parent is not None:
            indent = child_indents[node.parent]
            if node.depth > MAX_INDENT:
                prefix = f"{indent}(depth {node.depth}) "
                child_indents[node.id] = indent
            elif node is shown.by_id[node.parent].children[-1]:
                prefix = indent + elbow
                child_indents[node.id] = indent + "   "
            else:
                prefix = indent + tee
                child_indents[node.id] = indent + vertical
        suffix = ""
        if node.is_leaf:
            suffix = " *" if model.by_id[node.id].is_leaf else " ..."
        elif node.split and node.split.by_hand:
            suffix = " (then split by hand)"
        yield prefix + formatting.condition(node) + suffix


def _connectors() -> tuple[str, str, str]:
    """Box-drawing characters, or ASCII if standard output cannot encode them, as when it is a file on Windows."""
    can_encode = "├".encode(getattr(sys.stdout, "encoding", None) or "utf-8", errors="ignore")
    return ("├─ ", "└─ ", "│  ") if can_encode else ("|- ", "`- ", "|  ")


def _class_columns(model: Model) -> list[TextColumn]:
    """The share of the positive class or, without one, of every class. Many classes get one column for them all."""
    classes, positive = model.target.classes, model.target.positive
    if positive is not None:
        headings = {classes[positive]: formatting.class_name(model, classes[positive])}
    elif len(classes) <= MAX_CLASS_COLUMNS:
        headings = {label: show(label) for label in classes}
    else:
        return [TextColumn("commonest classes", [_top_classes(node) for node in model.nodes], align_right=False)]
    columns = []
    for label, heading in headings.items():
        shares = [formatting.percent(measures.class_share(node, label)) for node in model.nodes]
        columns.append(TextColumn(formatting.truncate(heading, 24), shares))
    return columns


def _top_classes(node: Node) -> str:
    """The node's three most common classes, with their shares."""
    top = measures.ranked_class_shares(node)[:3]
    return ", ".join(f"{show(label)} {formatting.percent(share)}" for label, share in top)


def _regression_columns(model: Model) -> list[TextColumn]:
    """The standard deviation and, with shrinkage, the mean. Without shrinkage the mean is the prediction."""
    if model.predicts_rates:
        return [
            TextColumn("events", [formatting.weight(measures.events(model, node)) for node in model.nodes]),
            TextColumn("rate", [formatting.target_value(model, measures.mean(model, node)) for node in model.nodes]),
        ]
    statistics = {"mean": measures.mean} if model.shrinkage else {}
    statistics["sd"] = measures.deviation
    return [
        TextColumn(heading, [formatting.target_value(model, statistic(model, node)) for node in model.nodes])
        for heading, statistic in statistics.items()
    ]


def _format_table(columns: list[TextColumn]) -> str:
    return "\n".join("  ".join(cells).rstrip() for cells in zip(*map(_padded, columns), strict=True))


def _padded(column: TextColumn) -> list[str]:
    """The heading and the cells, padded to one display width."""
    cells = [column.heading, *column.cells]
    widths = [_display_width(cell) for cell in cells]
    widest = max(widths)
    pad = str.rjust if column.align_right else str.ljust
    return [pad(cell, len(cell) + widest - width) for cell, width in zip(cells, widths, strict=True)]


def _display_width(text: str) -> int:
    """The width of text in a terminal, where a wide East Asian character takes 2 columns and a combining mark none."""
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(c) in "WF" else not combining(c) for c in text)
