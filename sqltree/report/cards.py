"""A node in the tree diagram: a card with its condition, a bar of its class shares, its prediction and its size."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sqltree.arrays import Floats
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node
from sqltree.report import wording
from sqltree.report.figures import text_width
from sqltree.report.palette import INK, MUTED

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Lengths are in inches, and sizes of type in points.
PADDING, LINE, BAR, GAP, RADIUS = 0.08, 0.16, 0.13, 0.12, 0.06
LARGE, SMALL = 8.5, 7.5
LINE_LENGTH, MOST_LINES = 28, 3
LINE_OF_WORDS = re.compile(rf".{{1,{LINE_LENGTH}}}(?:$|(?<=[ _])(?<![<>=] )(?<! or ))|.{{{LINE_LENGTH}}}")
"""As much as fits on a line: up to a space or an underscore if possible, but not after an operator."""


class Card(NamedTuple):
    """The words on a card. Each of the `details` is a line with something at either end."""

    condition: list[str]
    prediction: str
    outcome: str
    details: list[tuple[str, str]]

    @property
    def width(self) -> float:
        widths = [
            *(text_width(line, LARGE) for line in self.condition),
            text_width(self.prediction, LARGE, bold=True) + GAP + text_width(self.outcome, SMALL),
            *(text_width(left + right, SMALL) + GAP for left, right in self.details),
        ]
        return max(widths) + 2 * PADDING

    @property
    def height(self) -> float:
        return (len(self.condition) + 1 + len(self.details)) * LINE + BAR + 1.5 * PADDING

    @property
    def bar_top(self) -> float:
        """How far down the card its bar begins."""
        return 0.75 * PADDING + len(self.condition) * LINE + BAR / 5


def card_for(model: Model, node: Node) -> Card:
    """The card of a node of `model`, or of a smaller tree pruned from it."""
    lines = LINE_OF_WORDS.findall(wording.condition(node))
    if len(lines) > MOST_LINES:
        lines[MOST_LINES - 1 :] = [wording.clip("".join(lines[MOST_LINES - 1 :]), LINE_LENGTH)]
    continues = node.is_leaf and not model.by_id[node.id].is_leaf
    details = [(wording.rows(node.n), f"#{node.id}{' …' * continues}")]
    if test := wording.significance(model, node.split):
        details.append((test, ""))
    return Card(lines, wording.clip(wording.prediction(model, node), 20), wording.outcome(model, node), details)


def write(axes: Axes, card: Card, x: float, y: float, width: float) -> None:
    """Write a card's words, given its top left corner."""

    def put(text: str, across: float, size: float, colour: str = INK, side: str = "left", bold: bool = False) -> None:
        if text:
            axes.text(across, y, text, size=size, color=colour, ha=side, weight="bold" if bold else "normal")

    left, right = x + PADDING, x + width - PADDING
    y += 0.75 * PADDING - LINE / 4
    for line in card.condition:
        y += LINE
        put(line, left, LARGE)
    y += BAR + LINE
    put(card.prediction, left, LARGE, bold=True)
    put(card.outcome, right, SMALL, side="right")
    for first, last in card.details:
        y += LINE
        put(first, left, SMALL, MUTED)
        put(last, right, SMALL, MUTED, side="right")


def rounded(corner: Sequence[float], width: float, height: float) -> Floats:
    """The outline of a rectangle with round corners."""
    angles = (np.arange(4)[:, None] + np.linspace(0, 1, 6)) * np.pi / 2
    centres = np.array([[1, 1], [0, 1], [0, 0], [1, 0]]) * (width - 2 * RADIUS, height - 2 * RADIUS) + RADIUS + corner
    return np.reshape(centres[:, None] + RADIUS * np.stack([np.cos(angles), np.sin(angles)], axis=-1), (-1, 2))
