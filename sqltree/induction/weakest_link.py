"""Cost-complexity pruning (Breiman et al. 1984): the sequence of subtrees that cutting the weakest link gives."""

import heapq
from dataclasses import dataclass
from itertools import chain

import numpy as np

from sqltree.arrays import Floats, Ints
from sqltree.induction.criteria import CRITERIA
from sqltree.model.fitted import Loss, Model
from sqltree.model.target import TIE


@dataclass(frozen=True)
class Path:
    """Subtree 0 is the whole tree, and subtree i + 1 is what step i leaves.

    Attributes:
        alpha: For each subtree, the least price of a leaf at which it is the best.
        link: For each step, the node that it makes a leaf.
        step: For each node, the step that undoes its split; the number of steps if none does.
        parent: For each node; a root is its own.
        loss: For each node, as a leaf.
    """

    alpha: Floats
    link: Ints
    step: Ints
    parent: Ints
    loss: Floats

    def over_leaves(self, figure: Floats) -> Floats:
        """For each subtree, the sum over its leaves of a figure that is given for each node."""
        is_child = self.parent != np.arange(len(figure))
        below = np.bincount(self.parent[is_child], figure[is_child], len(figure))
        is_leaf = np.bincount(self.parent[is_child], minlength=len(figure)) == 0
        change = np.bincount(self.step[~is_leaf], (figure - below)[~is_leaf], len(self.alpha))
        return np.cumsum(np.append(figure[is_leaf].sum(), change[:-1]))

    def sizes(self) -> Ints:
        return self.over_leaves(np.ones(len(self.parent))).round().astype(np.int64)

    def subtree_at(self, alpha: Floats | float) -> Ints:
        """The smallest of the subtrees that are best at this price."""
        return np.asarray(np.searchsorted(self.alpha, alpha * (1 + TIE), side="right") - 1)

    def pruned(self, subtree: int) -> frozenset[int]:
        return frozenset(self.link[:subtree].tolist())


def node_losses(model: Model, loss: Loss) -> Floats:
    """Each record's training loss as a leaf: its impurity or the cost of its errors; for regression, squared error."""
    impurity = CRITERIA[model.criterion].impurity
    if not impurity:
        return np.array([record.sse for record in model.records])
    if loss == "error":
        return np.asarray((model.values @ model.target.penalties).min(axis=1))
    return impurity.total((model.values * model.steering).T)


def weakest_links(model: Model, loss: Loss, scale: Floats | float = 1.0, leaves: frozenset[int] = frozenset()) -> Path:
    """The path of the model's records, which may hold several trees.

    From the bottom up, a node's step takes in each step below it that would come later than its own. This gives the
    sequence of the textbook in n log n time.

    Args:
        scale: A factor on each record's loss.
        leaves: Records to take for leaves. What lies below them is undone in their steps.
    """
    records, (parent, depth) = model.records, model.lineage
    losses = node_losses(model, loss) * scale
    own = losses.tolist()
    size, owner = [1] * len(records), list(range(len(records)))
    steps: dict[int, list[tuple[float, int, float, int]]] = {}  # Heaps of (-alpha, node, loss added, leaves saved).
    for node in reversed(range(len(records))):
        if not (children := records[node].children):
            continue
        size[node] = sum(size[child] for child in children)
        heap, *others = sorted((steps.pop(child, []) for child in children), key=len, reverse=True)
        for entry in chain(*others):
            heapq.heappush(heap, entry)
        steps[node] = heap
        if depth[node] < model.forced_depth:
            continue
        added, saved = own[node] - sum(own[child] for child in children), len(children) - 1
        added = added if added > 1e-12 * own[node] and node not in leaves else 0.0
        while heap and (node in leaves or -heap[0][0] > added / saved * (1 + TIE)):
            _, below, more_added, more_saved = heapq.heappop(heap)
            added, saved, owner[below] = added + more_added, saved + more_saved, node
        heapq.heappush(heap, (1.0, node, 0.0, 0) if node in leaves else (-added / saved, node, added, saved))

    found = sorted((-negative, node) for heap in steps.values() for negative, node, *_ in heap)
    alpha, link = np.array([a for a, _ in found], dtype=float), np.array([node for _, node in found], dtype=np.int64)
    tie = np.cumsum(np.diff(alpha, prepend=-np.inf) > TIE * np.abs(alpha))
    link = link[np.lexsort((link, np.array(size)[link], tie))]  # On a tie, the smaller branch goes first.
    step = np.full(len(records), len(link))
    step[link] = np.arange(len(link))
    for node, above in enumerate(owner):
        step[node] = step[above]
    return Path(np.append(0, np.maximum(alpha, 0)), link, step, parent, losses)
