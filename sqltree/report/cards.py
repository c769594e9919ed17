"""A node in the tree diagram: a card with its condition, a bar of its class shares, its prediction and its size."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from matplotlib.axes import Axes

from sqltree.arrays import Floats
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node
from sqltree.report import formatting
from sqltree.report.figures import text_width
from sqltree.report.palette import MUTED_TEXT, TEXT

# Lengths are in inches, and font sizes in points.
PADDING = 0.08
LINE_HEIGHT = 0.16
BAR_HEIGHT = 0.13
TEXT_GAP = 0.12
"""The least space between the left and right texts of a line."""
CORNER_RADIUS = 0.06
LARGE_FONT = 8.5
SMALL_FONT = 7.5

# The layout gives every node the space of the largest card, so a long condition is wrapped and then truncated.
LINE_LENGTH = 28
MAX_LINES = 3
WRAPPED_LINE = re.compile(rf".{{1,{LINE_LENGTH}}}(?:$|(?<=[ _])(?<![<>=] )(?<! or ))|.{{{LINE_LENGTH}}}")
"""Matches one line of a condition. It breaks after a space or an underscore if it can, but not after an operator."""


class Card(NamedTuple):
    """The text on a card.

    Attributes:
        condition: The wrapped lines of the node's condition.
        details: The lines at the bottom, each as a left-aligned and a right-aligned text.
    """

    condition: list[str]
    prediction: str
    rate_or_sd: str
    details: list[tuple[str, str]]

    @property
    def width(self) -> float:
        widths = [
            *(text_width(line, LARGE_FONT) for line in self.condition),
            text_width(self.prediction, LARGE_FONT, bold=True) + TEXT_GAP + text_width(self.rate_or_sd, SMALL_FONT),
            *(text_width(left + right, SMALL_FONT) + TEXT_GAP for left, right in self.details),
        ]
        return max(widths) + 2 * PADDING

    @property
    def height(self) -> float:
        return (len(self.condition) + 1 + len(self.details)) * LINE_HEIGHT + BAR_HEIGHT + 1.5 * PADDING

    @property
    def bar_top(self) -> float:
        """The distance from the top of the card to the top of its bar."""
        return 0.75 * PADDING + len(self.condition) * LINE_HEIGHT + BAR_HEIGHT / 5


def card_for(model: Model, node: Node) -> Card:
    """The card of a node, which may belong to a copy of `model` that was pruned for display."""
    lines = WRAPPED_LINE.findall(
        formatting.short_condition(model, node, lambda text: len(WRAPPED_LINE.findall(text)) <= MAX_LINES)
    )
    if len(lines) > MAX_LINES:
        lines[MAX_LINES - 1 :] = [formatting.truncate("".join(lines[MAX_LINES - 1 :]), LINE_LENGTH)]
    has_hidden_children = node.is_leaf and not model.by_id[node.id].is_leaf
    details = [(formatting.size(model, node), f"#{node.id} …" if has_hidden_children else f"#{node.id}")]
    if scored := formatting.scored(model, node):
        details.insert(0, ("", scored))
    if remark := formatting.split_remark(model, node.split):
        details.append((remark, ""))
    prediction = formatting.truncate(formatting.prediction(model, node), 20)
    return Card(lines, prediction, formatting.rate_or_sd(model, node), details)


def draw_text(axes: Axes, card: Card, x: float, y: float, width: float) -> None:
    """Draw the text of a card whose top left corner is at (x, y)."""

    def draw(text: str, at: float, size: float, colour: str = TEXT, align: str = "left", bold: bool = False) -> None:
        """Draw on the current line, whose baseline is `y`."""
        if text:
            axes.text(at, y, text, size=size, color=colour, ha=align, weight="bold" if bold else "normal")

    left, right = x + PADDING, x + width - PADDING
    y += 0.75 * PADDING - LINE_HEIGHT / 4
    for line in card.condition:
        y += LINE_HEIGHT
        draw(line, left, LARGE_FONT)
    y += BAR_HEIGHT + LINE_HEIGHT
    draw(card.prediction, left, LARGE_FONT, bold=True)
    draw(card.rate_or_sd, right, SMALL_FONT, align="right")
    for left_text, right_text in card.details:
        y += LINE_HEIGHT
        draw(left_text, left, SMALL_FONT, MUTED_TEXT)
        draw(right_text, right, SMALL_FONT, MUTED_TEXT, align="right")


def rounded_rectangle(top_left: Sequence[float], width: float, height: float) -> Floats:
    """The (24, 2) vertices of a rectangle with round corners: six on the arc of each corner."""
    angles = (np.arange(4)[:, None] + np.linspace(0, 1, 6)) * np.pi / 2  # (4, 6)
    inner_size = (width - 2 * CORNER_RADIUS, height - 2 * CORNER_RADIUS)
    centres = np.array([[1, 1], [0, 1], [0, 0], [1, 0]]) * inner_size + CORNER_RADIUS + top_left  # (4, 2)
    arcs = CORNER_RADIUS * np.stack([np.cos(angles), np.sin(angles)], axis=-1)  # (4, 6, 2)
    return np.reshape(centres[:, None] + arcs, (-1, 2))
