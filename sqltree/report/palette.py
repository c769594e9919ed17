"""Colours that colour-blind readers can tell apart, and what they mean in a given tree."""

from typing import NamedTuple

from sqltree.model.columns import Value, show
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node
from sqltree.report import formatting, measures

TEXT, MUTED_TEXT, GRID, GREY, WHITE = "#1f2933", "#5f6b7a", "#dde2e8", "#b4bcc6", "#ffffff"
BLUE, ORANGE, SKY, RED = "#0072b2", "#e69f00", "#56b4e9", "#d55e00"
CLASS_COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", SKY, RED, "#f0e442", "#332288")
"""Okabe and Ito's seven colour-blind-safe colours, and an indigo."""


class BarSegment(NamedTuple):
    """One part of a node's stacked bar. The whole bar runs from 0 to 1."""

    start: float
    width: float
    colour: str


class Palette:
    """The colours of one tree. The most common classes have a colour each, and any others share a grey.

    Attributes:
        low: The rate or mean that gets the palest colour: 0 for a rate, else the lowest mean of any node.
        high: The highest rate or mean of any node.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.class_colours = _assign_class_colours(model)
        values = [self._rate_or_mean(node) for node in model.nodes if node.n]
        self.low = 0 if model.target.classes else min(values)
        self.high = max(values)

    def class_colour(self, label: Value) -> str:
        return self.class_colours.get(label, GREY)

    def legend(self) -> list[tuple[str, str]]:
        """The legend's entries, as (text, colour)."""
        if not self.model.target.classes:
            low, high = (formatting.target_value(self.model, end) for end in (self.low, self.high))
            what = "rate" if self.model.predicts_rates else "mean"
            return [(f"{what} {low}", sequential_colour(0)), (f"{what} {high}", sequential_colour(1))]
        n_others = len(self.model.target.classes) - len(self.class_colours)
        entries = [(show(label), colour) for label, colour in self.class_colours.items()]
        return [*entries, (f"{n_others:,} more", GREY)] if n_others else entries

    def class_segments(self, node: Node) -> list[BarSegment]:
        """A segment for each class's share. Regression gives one full segment, in the colour of the node's mean."""
        if not node.n:
            return []
        if not self.model.target.classes:
            return [BarSegment(0, 1, sequential_colour(self._normalized(node)))]
        total = sum(node.counts.values())
        segments, start = [], 0.0
        for label, colour in self.class_colours.items():
            if share := node.counts[label] / total:
                segments.append(BarSegment(start, share, colour))
                start += share
        if start < 1 - 1e-9:  # The rest belongs to the classes with no colour of their own.
            segments.append(BarSegment(start, 1 - start, GREY))
        return segments

    def bar(self, node: Node) -> list[BarSegment]:
        """The node's bar: `class_segments`, except that for regression the bar's length shows the mean too."""
        length = 1 if self.model.target.classes or not node.n else 0.03 + 0.97 * self._normalized(node)
        return [segment._replace(width=segment.width * length) for segment in self.class_segments(node)]

    def fill(self, node: Node) -> str:
        """A pale background for dark text. A higher rate or mean gives a stronger colour."""
        if not node.n:
            return WHITE
        if not self.model.target.classes:
            return blend(WHITE, sequential_colour(self._normalized(node)), 0.25)
        colour = self.class_colour(measures.rate_class(self.model, node))
        return blend(WHITE, colour, 0.03 + 0.22 * self._normalized(node))

    def _rate_or_mean(self, node: Node) -> float:
        return measures.rate(self.model, node) if self.model.target.classes else measures.mean(self.model, node)

    def _normalized(self, node: Node) -> float:
        """The node's rate or mean on a scale where `low` is 0 and `high` is 1."""
        return (self._rate_or_mean(node) - self.low) / ((self.high - self.low) or 1)


def _assign_class_colours(model: Model) -> dict[Value, str]:
    """Colours for the positive class and the most common others, for as many as there are colours."""
    classes, positive = model.target.classes, model.target.positive
    if len(classes) == 2 and positive is not None:
        return {classes[positive]: RED, classes[1 - positive]: SKY}
    by_priority = sorted(range(len(classes)), key=lambda i: (i != positive, -model.root.counts[classes[i]]))
    coloured = sorted(by_priority[: len(CLASS_COLOURS)])
    return {classes[i]: colour for i, colour in zip(coloured, CLASS_COLOURS, strict=False)}


def sequential_colour(value: float) -> str:
    """The colour of a number from 0 to 1, on a scale that darkens from pale gold through teal to navy."""
    gold, teal, navy = "#f3d05b", "#3aa6a0", "#1d3c78"
    return blend(gold, teal, 2 * value) if value < 0.5 else blend(teal, navy, 2 * value - 1)


def blend(first: str, second: str, fraction: float) -> str:
    """Interpolate between two `#rrggbb` colours. A fraction of 0 gives the first, and 1 the second."""
    channels = zip(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * fraction) for a, b in channels).hex()
