"""The style and helpers that all figures share. Matplotlib is optional, so it is imported only when used."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from io import BytesIO
from typing import Any

lazy from matplotlib import rc_context
lazy from matplotlib.figure import Figure
lazy from matplotlib.font_manager import FontProperties, get_font_names
lazy from matplotlib.lines import Line2D
lazy from matplotlib.textpath import text_to_path

from sqltree.errors import SQLTreeError
from sqltree.report.formatting import distinct_labels, one_line, truncate
from sqltree.report.palette import GRID, MUTED_TEXT, TEXT, WHITE

DPI = 130
# A large figure gets a lower DPI, to bound the memory of its image and stay within Matplotlib's size limit.
MAX_PIXELS = 40e6
MAX_SIDE_PIXELS = 30_000

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # So that a name such as $x$ stays text.
    "text.usetex": False,
    "text.color": TEXT,
    "font.size": 9.5,
    "figure.facecolor": WHITE,
    "axes.facecolor": WHITE,
    "axes.edgecolor": GRID,
    "axes.labelcolor": MUTED_TEXT,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 8),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 11.5,
    "axes.titlepad": 10,
    "date.converter": "concise",
    "grid.color": GRID,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "xtick.color": GRID,
    "ytick.color": GRID,
    "xtick.labelcolor": MUTED_TEXT,
    "ytick.labelcolor": MUTED_TEXT,
}
FALLBACK_FONTS = ("Noto Sans CJK JP", "Hiragino Sans", "Microsoft YaHei", "Arial Unicode MS", "WenQuanYi Zen Hei")
"""Common fonts for Chinese, Japanese and Korean characters, which Matplotlib's own font lacks."""


@contextmanager
def styled() -> Iterator[None]:
    """Apply the shared style within a block or a decorated function, and restore Matplotlib's settings afterwards."""
    try:
        style = rc_context({**STYLE, "font.family": _fonts()})
    except ImportError as error:
        raise SQLTreeError('Pictures need Matplotlib, the "plot" extra: pip install matplotlib') from error
    with style:
        yield


def new_figure(width: float, height: float, manual_layout: bool = False) -> Figure:
    """A figure of this size in inches, with constrained layout unless `manual_layout`.

    It is not registered with pyplot, so a notebook shows it once, as a cell's result, and it need not be closed.
    """
    dpi = min(DPI, (MAX_PIXELS / (width * height)) ** 0.5, MAX_SIDE_PIXELS / max(width, height))
    figure = Figure((width, height), dpi=dpi)
    figure.set_layout_engine("none" if manual_layout else "constrained")
    vars(figure)["_repr_png_"] = partial(_png, figure)  # Lets a notebook show it without pyplot.
    return figure


def short_labels(texts: Iterable[str], max_length: int) -> list[str]:
    """Shorten labels that stand side by side, so that they can still be told apart."""
    return distinct_labels([*map(one_line, texts)], max_length)


def short_label(text: str, max_length: int = 40) -> str:
    """A column name or a value, on one line and truncated for an axis or a legend."""
    return truncate(one_line(text), max_length)


def add_legend(figure: Figure, entries: Sequence[tuple[str, str]], **options: Any) -> None:
    """Add a legend of (text, colour) entries. The options go to `Figure.legend`."""
    handles = [Line2D([], [], color=colour, marker="s", markersize=8, linestyle="") for _, colour in entries]
    labels = [f" {label}" for label in short_labels((text for text, _ in entries), 28)]
    figure.legend(handles, labels, handletextpad=0, columnspacing=1, **options)


def text_width(text: str, size: float, bold: bool = False) -> float:
    """The width in inches of one line at a font size in points, plus 3% to allow for font hinting."""
    return sum(_character_width(character, bold) for character in text) * size / 72 * 1.03


@cache
def _character_width(character: str, bold: bool) -> float:
    """The width in points that one character adds to a line, at a font size of 1."""
    font = FontProperties(family=_fonts(), weight="bold" if bold else "normal", size=1)
    # Measured between two bars, so that the blank space on either side of the character counts.
    with_bars = text_to_path.get_text_width_height_descent(f"|{character}|", font, False)[0]
    bars_alone = text_to_path.get_text_width_height_descent("||", font, False)[0]
    return with_bars - bars_alone


@cache
def _fonts() -> list[str]:
    """Matplotlib's own font, then those of the fallback fonts that are installed."""
    return ["DejaVu Sans", *sorted(set(FALLBACK_FONTS) & set(get_font_names()))]


def _png(figure: Figure) -> bytes:
    image = BytesIO()
    figure.savefig(image, format="png")
    return image.getvalue()
