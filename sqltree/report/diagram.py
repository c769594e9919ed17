"""The tree as a picture: a card for each node, joined by ribbons as wide as the rows that flow down them."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sqltree.arrays import Floats
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node
from sqltree.report import captions, cards, figures, layout
from sqltree.report.palette import GREY, MUTED, WHITE, Band, Palette, blend

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Lengths are in inches.
MARGIN, HEADER, NARROWEST = 0.25, 1.05, 6.5
BETWEEN_LEVELS, BETWEEN_NEIGHBOURS, THINNEST_RIBBON = 0.5, 0.12, 0.02
WIDEST_UPRIGHT = 13
"""A tree that would be wider than this grows to the right, where its cards stack closer."""
LONGEST_LABELLED, UNLABELLED = 500, 16
"""A drawing longer than the first, which could not be rendered legibly, is shrunk to the second."""


class Shape(NamedTuple):
    outline: Floats
    fill: str
    edge: str = "none"


@dataclass(frozen=True)
class Plan:
    """Where the cards go, on a page whose y runs downwards."""

    places: dict[int, float]
    depth: int
    card_width: float
    card_height: float
    upright: bool

    @property
    def length(self) -> float:
        """A card's extent in the direction of growth."""
        return self.card_height if self.upright else self.card_width

    @property
    def breadth(self) -> float:
        return self.card_width if self.upright else self.card_height

    @property
    def size(self) -> Floats:
        along = self.depth * (self.length + BETWEEN_LEVELS) + self.length
        return self.point(along, max(self.places.values()) * (self.breadth + BETWEEN_NEIGHBOURS) + self.breadth)

    def point(self, along: float | Floats, across: float | Floats) -> Floats:
        return np.array([across, along] if self.upright else [along, across]).T

    def centre(self, node: Node) -> tuple[float, float]:
        """How far along and across the middle of a node's card is."""
        along = node.depth * (self.length + BETWEEN_LEVELS) + self.length / 2
        return along, self.places[node.id] * (self.breadth + BETWEEN_NEIGHBOURS) + self.breadth / 2

    def corner(self, node: Node, height: float) -> list[float]:
        """The top left of a card of this height."""
        x, y = self.point(*self.centre(node))
        return [x - self.card_width / 2, y - height / 2]


@figures.styled()
def plot_tree(model: Model, full: bool = False) -> Figure:
    """The tree, with each node's class shares and size. Unless `full`, a large tree is cut short."""
    shown = captions.to_show(model, full)
    palette = Palette(shown)
    deck = {node.id: cards.card_for(model, node) for node in shown.nodes}
    plan = _plan(shown, deck)
    remarks = captions.remarks(model, shown, "tree.plot(full=True)")
    if not (labelled := plan.size.max() <= LONGEST_LABELLED):
        remarks.append("This tree is too large to label; tree.to_html() shows every node.")

    figure, axes = _page(model, palette, remarks, plan.size, plan.size if labelled else plan.size.clip(max=UNLABELLED))
    ribbons = [shape for node in shown.nodes for shape in _ribbons(node, plan, palette, deck)]
    boxes = [shape for node in shown.nodes for shape in _box(node, plan, palette, deck[node.id])]
    _paint(axes, ribbons + boxes, edge_width=0.7 if labelled else 0.2)
    for node in shown.nodes if labelled else ():
        x, y = plan.corner(node, deck[node.id].height)
        cards.write(axes, deck[node.id], x, y, plan.card_width)
    return figure


def _plan(model: Model, deck: dict[int, cards.Card]) -> Plan:
    places, depth = layout.places(model), max(leaf.depth for leaf in model.leaves)
    width, height = max(card.width for card in deck.values()), max(card.height for card in deck.values())
    upright, sideways = (Plan(places, depth, width, height, upright) for upright in (True, False))
    return upright if upright.size[0] <= max(WIDEST_UPRIGHT, sideways.size[0]) else sideways


def _page(model: Model, palette: Palette, remarks: list[str], extent: Floats, inches: Floats) -> tuple[Figure, Axes]:
    """A figure with its heading, key and remarks, and axes that give so many `inches` to the drawing's `extent`."""
    title, key = figures.label(captions.title(model), 70), palette.legend()
    key_width = sum(figures.text_width(figures.label(text, 28), 9) + 0.45 for text, _ in key)
    inner = max(inches[0], NARROWEST, key_width, figures.text_width(title, 13, bold=True))
    footer = [line for remark in remarks for line in textwrap.wrap(remark, int(inner * 15))]
    width, height = inner + 2 * MARGIN, HEADER + inches[1] + 2 * MARGIN + len(footer) * cards.LINE

    figure = figures.new_figure(width, height, fixed=True)
    left = MARGIN / width
    figure.text(left, 1 - 0.38 / height, title, size=13, weight="bold")
    figure.text(left, 1 - 0.6 / height, captions.subtitle(model), size=9, color=MUTED)
    figure.text(left, 0.7 * MARGIN / height, "\n".join(footer), size=8.5, color=MUTED, va="bottom")
    anchor = ((MARGIN - 0.18) / width, 1 - 0.6 / height)
    figures.add_legend(figure, key, loc="upper left", bbox_to_anchor=anchor, ncols=len(key), fontsize=9)
    box = (width - inches[0]) / 2 / width, 1 - (HEADER + inches[1]) / height, inches[0] / width, inches[1] / height
    axes = figure.add_axes(box, xlim=(0, extent[0]), ylim=(extent[1], 0))
    axes.set_axis_off()
    return figure, axes


def _ribbons(node: Node, plan: Plan, palette: Palette, deck: dict[int, cards.Card]) -> Iterator[Shape]:
    """The ribbons from a node to its children, each with a strand for each class."""

    def reach(node: Node) -> float:
        return (deck[node.id].height if plan.upright else plan.card_width) / 2

    widths = [max(child.n / palette.model.root.n * plan.breadth * 0.6, THINNEST_RIBBON) for child in node.children]
    along, across = plan.centre(node)
    squeeze = min(1, 0.8 * plan.breadth / sum(widths)) if widths else 1
    source = across - squeeze * sum(widths) / 2
    steps = np.linspace(0, 1, 24)
    ease = steps**2 * (3 - 2 * steps)
    for child, width in zip(node.children, widths, strict=True):
        child_along, child_across = plan.centre(child)
        run = np.array([along + reach(node), *(along + plan.length / 2 + BETWEEN_LEVELS * steps), child_along])
        side = source + (child_across - width / 2 - source) * np.array([0, *ease, 1])
        for start, share, colour in palette.bands(child) or [Band(0, 1, GREY)]:
            near, far = (plan.point(run, side + width * edge) for edge in (start, start + share))
            pale = blend(WHITE, colour, 0.65)
            yield Shape(np.concatenate([near, far[::-1]]), pale, pale if share * width > 0.003 else "none")
        source += width * squeeze


def _box(node: Node, plan: Plan, palette: Palette, card: cards.Card) -> Iterator[Shape]:
    """A node's card, without its words. Leaves are tinted."""
    x, y = corner = plan.corner(node, card.height)
    fill = palette.fill(node) if node.is_leaf else WHITE
    yield Shape(cards.rounded(corner, plan.card_width, card.height), fill, GREY)
    room, square = plan.card_width - 2 * cards.PADDING, np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    for start, share, colour in [Band(0, 1, blend(fill, GREY, 0.3)), *palette.bar(node)]:
        top_left = x + cards.PADDING + start * room, y + card.bar_top
        yield Shape(square * (share * room, 0.6 * cards.BAR) + top_left, colour)


def _paint(axes: Axes, shapes: list[Shape], edge_width: float) -> None:
    from matplotlib.collections import PolyCollection

    outlines, fills, edges = zip(*shapes, strict=True)
    polygons = PolyCollection(outlines, facecolors=fills, edgecolors=edges, linewidths=edge_width, clip_on=False)
    axes.add_collection(polygons, autolim=False)
