"""Where each node goes in a drawing: the tidy layout of Reingold and Tilford (1981)."""

import numpy as np

from sqltree.arrays import Floats
from sqltree.model.fitted import Model

Contour = Floats
"""The outermost place that a subtree takes at each of its levels."""


def places(model: Model) -> dict[int, float]:
    """Each node's place across the drawing, from 0. Neighbours are 1 or more apart, and a parent is in the middle."""
    offsets: dict[int, float] = {}
    contours: dict[int, tuple[Contour, Contour]] = {}
    for node in reversed(model.nodes):
        left = right = np.empty(0)
        starts = []
        for child in node.children:
            child_left, child_right = contours.pop(child.id)
            shared = min(len(right), len(child_left))
            starts.append(start := float((right[:shared] - child_left[:shared]).max()) + 1 if shared else 0.0)
            left = np.concatenate([left, child_left[len(left) :] + start])
            right = np.concatenate([child_right + start, right[len(child_right) :]])
        middle = starts[-1] / 2 if starts else 0
        offsets |= {child.id: start - middle for child, start in zip(node.children, starts, strict=True)}
        contours[node.id] = np.append(0, left - middle), np.append(0, right - middle)

    found = {0: -float(contours[0][0].min())}
    for node in model.nodes:
        found |= {child.id: found[node.id] + offsets[child.id] for child in node.children}
    return found
