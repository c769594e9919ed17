"""The comments of exported SQL: what the model is, and the size and rate of each leaf."""

import re

from sqltree.model.columns import show
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node
from sqltree.report import captions, formatting
from sqltree.report.formatting import one_line, target_value, truncate
from sqltree.report.measures import mean, rate, rate_class

UNSAFE_CHARACTERS = re.compile(r"[{}%$?;\\]")
"""Jinja, Spark's variables, a driver's placeholders or a script runner would act on these, even inside a comment."""


def heading(model: Model) -> str:
    """Return the comment that starts the SQL, with its `--`."""
    by_hand = [str(node.id) for node in model.nodes if node.split and node.split.by_hand]
    edited = f", split by hand at node {', '.join(by_hand)}" if by_hand else ""
    return as_comment(f"{captions.title(model)}: {captions.subtitle(model)}{edited}")


def as_comment(text: str) -> str:
    return f"-- {_as_text(text)}"


def node_comments(model: Model) -> dict[int, str]:
    """Return a comment for each node, by id, such as `leaf 4: 20 rows, yes rate 0.6`."""
    return {node.id: _describe(model, node) for node in model.nodes}


def _describe(model: Model, node: Node) -> str:
    size = f"{'leaf' if node.is_leaf else 'node'} {node.id}: {formatting.size(model, node)}"
    if not node.n:
        return size
    if model.predicts_rates:
        return f"{size}, {formatting.rate_or_sd(model, node)}, rate {target_value(model, mean(model, node))}"
    if not model.target.classes:
        return f"{size}, mean {target_value(model, mean(model, node))}"
    share = rate(model, node)
    digits = f"{share:.3g}" if share < 0.9995 or share == 1 else "over 0.999"
    return f"{size}, {_as_text(truncate(show(rate_class(model, node)), 30))} rate {digits}"


def _as_text(text: str) -> str:
    """Write the user's text so that it cannot end the comment, or mean anything to a program that reads the SQL."""
    return one_line(UNSAFE_CHARACTERS.sub(lambda found: f"\\x{ord(found[0]):02x}", text))
