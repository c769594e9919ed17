"""Helpers that read the text of a rendered figure."""

from itertools import combinations

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text


def drawn_texts(figure):
    """(text, bounding box) for each text that the figure really draws."""
    drawn, canvas = [], FigureCanvasAgg(figure)
    canvas.draw()
    renderer = canvas.get_renderer()
    renderer.draw_text = lambda *args, mtext=None, **options: drawn.append(mtext)
    figure.draw(renderer)
    placed = [text for parent in (figure, *figure.axes) for text in parent.texts]  # These may span lines.
    texts = [text for text in drawn if isinstance(text, Text)] + placed
    return [(text.get_text(), text.get_window_extent(renderer)) for text in dict.fromkeys(texts) if text.get_text()]


def legible_texts(figure):
    """The figure's texts, after asserting that none runs off the page or overlaps another."""
    boxes = drawn_texts(figure)
    page = figure.bbox.padded(1)
    assert [text for text, box in boxes if not (page.contains(*box.min) and page.contains(*box.max))] == []
    assert [(a, b) for (a, one), (b, other) in combinations(boxes, 2) if one.padded(-1).overlaps(other)] == []
    return [text.strip() for text, _ in boxes]
