"""Where each node goes in a drawing: the tidy layout of Reingold and Tilford (1981)."""

import numpy as np

from sqltree.arrays import Floats
from sqltree.model.fitted import Model

Contour = Floats
"""(n_levels,) The leftmost, or rightmost, position at each level of a subtree, relative to the subtree's root."""


def node_positions(model: Model) -> dict[int, float]:
    """Each node's position across the drawing, by node id, starting at 0.

    Nodes on one level are at least 1 apart, and a parent is midway between its first and last children.
    """
    offsets: dict[int, float] = {}  # Each node's position relative to its parent.
    contours: dict[int, tuple[Contour, Contour]] = {}
    for node in reversed(model.nodes):  # Children before parents.
        left = right = np.empty(0)
        shifts = []
        for child in node.children:
            # Put each subtree as far left as the subtrees before it allow.
            child_left, child_right = contours.pop(child.id)
            common = min(len(right), len(child_left))
            shift = float((right[:common] - child_left[:common]).max()) + 1 if common else 0.0
            shifts.append(shift)
            left = np.concatenate([left, child_left[len(left) :] + shift])
            right = np.concatenate([child_right + shift, right[len(child_right) :]])
        middle = shifts[-1] / 2 if shifts else 0
        offsets |= {child.id: shift - middle for child, shift in zip(node.children, shifts, strict=True)}
        contours[node.id] = np.append(0, left - middle), np.append(0, right - middle)

    root_left, _ = contours[0]
    positions = {0: -float(root_left.min())}
    for node in model.nodes:
        positions |= {child.id: positions[node.id] + offsets[child.id] for child in node.children}
    return positions
