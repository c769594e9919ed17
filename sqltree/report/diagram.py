"""The tree as a diagram: a card for each node, joined by ribbons whose widths are proportional to their rows."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.collections import PolyCollection
lazy from matplotlib.figure import Figure

from sqltree.arrays import Floats
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node
from sqltree.report import captions, cards, figures, layout
from sqltree.report.palette import GREY, MUTED_TEXT, WHITE, BarSegment, Palette, blend

# Lengths are in inches.
MARGIN = 0.25
HEADER_HEIGHT = 1.05
LEVEL_GAP = 0.5
NEIGHBOUR_GAP = 0.12
MIN_WIDTH = 6.5
"""Leaves room for the subtitle and the footer, however small the tree."""
MIN_RIBBON_WIDTH = 0.02
"""Keeps the ribbon to a node with very few rows visible."""
MAX_TOP_DOWN_WIDTH = 13
"""A wider tree is drawn from left to right if that is narrower, since cards stack more tightly that way."""
MAX_LABELLED_SIZE = 500
"""A larger drawing could not be rendered legibly. It is drawn with no text, and shrunk to `UNLABELLED_SIZE`."""
UNLABELLED_SIZE = 16


class Polygon(NamedTuple):
    """A shape with (n_vertices, 2) vertices, and its fill and edge colours."""

    vertices: Floats
    fill: str
    edge: str = "none"


@dataclass(frozen=True)
class DiagramGeometry:
    """Where the cards go, in inches. The y axis points down.

    To serve both orientations, positions are measured `along` the direction from root to leaves and `across` it.

    Attributes:
        positions: The result of `layout.node_positions`.
        top_down: Whether the root is at the top. Otherwise it is at the left.
    """

    positions: dict[int, float]
    depth: int
    card_width: float
    card_height: float
    top_down: bool

    @property
    def card_along(self) -> float:
        return self.card_height if self.top_down else self.card_width

    @property
    def card_across(self) -> float:
        return self.card_width if self.top_down else self.card_height

    @property
    def size(self) -> Floats:
        """The width and height of the whole drawing."""
        along = self.depth * (self.card_along + LEVEL_GAP) + self.card_along
        across = max(self.positions.values()) * (self.card_across + NEIGHBOUR_GAP) + self.card_across
        return self.to_xy(along, across)

    def to_xy(self, along: float | Floats, across: float | Floats) -> Floats:
        """Convert to page coordinates: shape (2,) for one point, and (n, 2) for arrays of n."""
        return np.array([across, along] if self.top_down else [along, across]).T

    def centre(self, node: Node) -> tuple[float, float]:
        """The centre of a node's card, as (along, across)."""
        along = node.depth * (self.card_along + LEVEL_GAP) + self.card_along / 2
        across = self.positions[node.id] * (self.card_across + NEIGHBOUR_GAP) + self.card_across / 2
        return along, across

    def top_left(self, node: Node, height: float) -> list[float]:
        """The (x, y) of the top left corner of a node's card, given that card's own height."""
        x, y = self.to_xy(*self.centre(node))
        return [x - self.card_width / 2, y - height / 2]


@figures.styled()
def plot_tree(model: Model, full: bool = False, title: str | None = None) -> Figure:
    """The tree, with each node's class shares and size. Unless `full`, a large tree is pruned for display."""
    shown = captions.to_show(model, full)
    palette = Palette(shown)
    node_cards = {node.id: cards.card_for(model, node) for node in shown.nodes}
    geometry = _choose_geometry(shown, node_cards)
    remarks = captions.remarks(model, shown, "tree.plot(full=True)")
    labelled = geometry.size.max() <= MAX_LABELLED_SIZE
    if not labelled:
        remarks.append("This tree is too large to label; tree.to_html() shows every node.")

    inches = geometry.size if labelled else geometry.size.clip(max=UNLABELLED_SIZE)
    figure, axes = _create_figure(model, title or captions.title(model), palette, remarks, geometry.size, inches)
    ribbons = [polygon for node in shown.nodes for polygon in _ribbons(node, geometry, palette, node_cards)]
    boxes = [polygon for node in shown.nodes for polygon in _card_box(node, geometry, palette, node_cards[node.id])]
    _draw_polygons(axes, ribbons + boxes, edge_width=0.7 if labelled else 0.2)
    if labelled:
        for node in shown.nodes:
            x, y = geometry.top_left(node, node_cards[node.id].height)
            cards.draw_text(axes, node_cards[node.id], x, y, geometry.card_width)
    return figure


def _choose_geometry(model: Model, node_cards: dict[int, cards.Card]) -> DiagramGeometry:
    """Lay the tree out from the top down or, if that is too wide, from left to right."""
    positions = layout.node_positions(model)
    depth = max(leaf.depth for leaf in model.leaves)
    width = max(card.width for card in node_cards.values())
    height = max(card.height for card in node_cards.values())
    top_down = DiagramGeometry(positions, depth, width, height, top_down=True)
    left_to_right = DiagramGeometry(positions, depth, width, height, top_down=False)
    return top_down if top_down.size[0] <= max(MAX_TOP_DOWN_WIDTH, left_to_right.size[0]) else left_to_right


def _create_figure(
    model: Model, title: str, palette: Palette, remarks: list[str], extent: Floats, inches: Floats
) -> tuple[Figure, Axes]:
    """A figure with its title, legend and footer, and empty axes for the drawing.

    Args:
        extent: (2,) The width and height of the drawing in its own coordinates.
        inches: (2,) Its width and height on the page.
    """
    title = figures.short_label(title, 100)
    legend = palette.legend()
    legend_width = sum(figures.text_width(figures.short_label(text, 28), 9) + 0.45 for text, _ in legend)
    inner_width = max(inches[0], MIN_WIDTH, legend_width, figures.text_width(title, 13, bold=True))
    footer = [line for remark in remarks for line in textwrap.wrap(remark, int(inner_width * 15))]
    width = inner_width + 2 * MARGIN
    height = HEADER_HEIGHT + inches[1] + 2 * MARGIN + len(footer) * cards.LINE_HEIGHT

    # From here on, positions are fractions of the figure, measured from its bottom left.
    figure = figures.new_figure(width, height, manual_layout=True)
    left = MARGIN / width
    figure.text(left, 1 - 0.38 / height, title, size=13, weight="bold")
    figure.text(left, 1 - 0.6 / height, captions.subtitle(model), size=9, color=MUTED_TEXT)
    figure.text(left, 0.7 * MARGIN / height, "\n".join(footer), size=8.5, color=MUTED_TEXT, va="bottom")
    anchor = ((MARGIN - 0.18) / width, 1 - 0.6 / height)
    figures.add_legend(figure, legend, loc="upper left", bbox_to_anchor=anchor, ncols=len(legend), fontsize=9)
    axes_left = (width - inches[0]) / 2 / width
    axes_bottom = 1 - (HEADER_HEIGHT + inches[1]) / height
    rectangle = (axes_left, axes_bottom, inches[0] / width, inches[1] / height)
    axes = figure.add_axes(rectangle, xlim=(0, extent[0]), ylim=(extent[1], 0))
    axes.set_axis_off()
    return figure, axes


def _ribbons(
    node: Node, geometry: DiagramGeometry, palette: Palette, node_cards: dict[int, cards.Card]
) -> Iterator[Polygon]:
    """Yield the ribbons from a node to its children. Each ribbon has one polygon for each class."""
    if not node.children:
        return
    total = palette.model.root.n
    widths = [max(child.n / total * geometry.card_across * 0.6, MIN_RIBBON_WIDTH) for child in node.children]
    along, across = geometry.centre(node)
    card_edge = along + (node_cards[node.id].height if geometry.top_down else geometry.card_width) / 2
    # Ribbons leave the card next to each other, and overlap if they would not fit on it.
    compression = min(1, 0.8 * geometry.card_across / sum(widths))
    origin = across - compression * sum(widths) / 2
    steps = np.linspace(0, 1, 24)
    smoothstep = steps**2 * (3 - 2 * steps)
    for child, width in zip(node.children, widths, strict=True):
        # A ribbon runs straight out of the card, curves over the gap between the levels, and runs into the child.
        child_along, child_across = geometry.centre(child)
        curve_along = np.array([card_edge, *(along + geometry.card_along / 2 + LEVEL_GAP * steps), child_along])
        curve_across = origin + (child_across - width / 2 - origin) * np.array([0, *smoothstep, 1])
        for start, share, colour in palette.class_segments(child) or [BarSegment(0, 1, GREY)]:
            first_edge = geometry.to_xy(curve_along, curve_across + width * start)
            second_edge = geometry.to_xy(curve_along, curve_across + width * (start + share))
            fill = blend(WHITE, colour, 0.65)
            edge = fill if share * width > 0.003 else "none"  # An edge line would exaggerate a very thin strip.
            yield Polygon(np.concatenate([first_edge, second_edge[::-1]]), fill, edge)
        origin += width * compression


def _card_box(node: Node, geometry: DiagramGeometry, palette: Palette, card: cards.Card) -> Iterator[Polygon]:
    """Yield the background of a node's card, which is tinted for a leaf, and then the segments of its bar."""
    x, y = geometry.top_left(node, card.height)
    fill = palette.fill(node) if node.is_leaf else WHITE
    yield Polygon(cards.rounded_rectangle([x, y], geometry.card_width, card.height), fill, GREY)
    bar_width = geometry.card_width - 2 * cards.PADDING
    unit_square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    background = BarSegment(0, 1, blend(fill, GREY, 0.3))
    for start, share, colour in [background, *palette.bar(node)]:
        top_left = x + cards.PADDING + start * bar_width, y + card.bar_top
        yield Polygon(unit_square * (share * bar_width, 0.6 * cards.BAR_HEIGHT) + top_left, colour)


def _draw_polygons(axes: Axes, polygons: list[Polygon], edge_width: float) -> None:
    vertices, fills, edges = zip(*polygons, strict=True)
    collection = PolyCollection(vertices, facecolors=fills, edgecolors=edges, linewidths=edge_width, clip_on=False)
    axes.add_collection(collection, autolim=False)
