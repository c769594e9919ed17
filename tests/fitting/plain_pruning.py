"""Cost-complexity pruning and best-first growth as the textbooks give them, in plain Python."""

import heapq


def weakest_link_sequence(tree, loss):
    """Yield the alpha and the leaves of each subtree of a `TreeArrays`, by cutting the weakest link again and again."""
    children = tree.children.tolist()

    def leaves_below(node):
        return [leaf for child in children[node] for leaf in leaves_below(child)] or [node]

    def inner_nodes(node):
        return [node, *(below for child in children[node] for below in inner_nodes(child))] if children[node] else []

    def link(node):
        leaves = leaves_below(node)
        return float(f"{(loss[node] - loss[leaves].sum()) / (len(leaves) - 1):.10g}"), len(leaves), node

    yield 0.0, leaves_below(0)
    while children[0]:
        alpha, _, node = min(map(link, inner_nodes(0)))
        children[node] = []
        yield alpha, leaves_below(0)


def best_first_nodes(tree, gain, root, max_leaves):
    """Return the nodes that growth with a priority queue splits."""
    children, room, split = tree.children.tolist(), max_leaves - 1, set()
    queue = [(-gain[root], root)]
    while queue:
        _, node = heapq.heappop(queue)
        if children[node] and len(children[node]) - 1 <= room:
            room -= len(children[node]) - 1
            split.add(node)
            for child in children[node]:
                heapq.heappush(queue, (-gain[child], child))
    return split
