"""The path to each node as a rule, in words and as a WHERE clause. Every row meets the rule of exactly one leaf."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from sqltree.compiler.conditions import Condition, child_conditions
from sqltree.compiler.operands import Operands
from sqltree.compiler.predicates import PredicateBuilder
from sqltree.dialects import Dialect, dialect_named
from sqltree.model.fitted import Model


def rule_descriptions(model: Model, always_show_missing: bool = False) -> dict[int, str]:
    """Each node's rule in words, by node id: `30 < age <= 45 and (plan in {a, b} or missing)`.

    Args:
        always_show_missing: Add "or missing" even for a feature that had no missing values in training.
    """

    def describe(condition: Condition) -> str:
        if not always_show_missing and model.features[condition.feature].null_share == 0:
            allows_others = condition.allows_others and not condition.included  # This drops "or unseen" too.
            condition = replace(condition, missing=False, allows_others=allows_others)
        return condition.describe(model.levels.get(condition.feature))

    def join(parts: list[str]) -> str:
        if len(parts) > 1:
            parts = [f"({part})" if part.endswith((" or missing", " or unseen")) else part for part in parts]
        return " and ".join(parts) or "all rows"

    return {node_id: join(parts) for node_id, parts in _path_conditions(model, describe)}


def rule_clauses(model: Model, dialect: str | Dialect = "duckdb") -> dict[int, str]:
    """Each node's rule as a WHERE clause, by node id: `("age" > 30 OR "age" IS NULL) AND "calls" > 2`."""
    predicates = PredicateBuilder(Operands(model, dialect_named(dialect) if isinstance(dialect, str) else dialect))
    return {node_id: " AND ".join(parts) or "1 = 1" for node_id, parts in _path_conditions(model, predicates.render)}


def _path_conditions(model: Model, render: Callable[[Condition], str]) -> Iterator[tuple[int, list[str]]]:
    """Yield each node's id, in preorder, with the rendered conditions on its path, merged into one per feature."""
    paths: dict[int, dict[str, tuple[Condition, str]]] = {model.root.id: {}}
    for node in model.nodes:
        path = paths.pop(node.id)
        yield node.id, [text for _, text in path.values()]
        for child, condition in zip(node.children, child_conditions(node), strict=True):
            if condition.feature in path:
                condition &= path[condition.feature][0]
            paths[child.id] = path | {condition.feature: (condition, render(condition))}
