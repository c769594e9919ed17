"""The path to each node as a rule, in words and as a WHERE clause. Every row meets the rule of exactly one leaf."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from sqltree.compiler.conditions import Condition, of_children
from sqltree.compiler.predicates import Predicates
from sqltree.dialects import Dialect, dialect_named
from sqltree.model.fitted import Model


def rule_words(model: Model, every_gap: bool = False) -> dict[int, str]:
    """For each node's id, a rule such as `30 < age <= 45 and (plan in {a, b} or missing)`.

    Unless `every_gap`, it does not say where NULL goes in a column that had none in training.
    """

    def words(condition: Condition) -> str:
        if not every_gap and model.features[condition.feature].null_share == 0:
            condition = replace(condition, missing=False, others=condition.others and not condition.named)
        return condition.words()

    def bracketed(words: str) -> str:
        return f"({words})" if words.endswith((" or missing", " or unseen")) else words

    return {
        id: " and ".join(map(bracketed, parts) if len(parts) > 1 else parts) or "all rows"
        for id, parts in _merged(model, words)
    }


def rule_clauses(model: Model, dialect: str | Dialect = "duckdb") -> dict[int, str]:
    """For each node's id, the text of a WHERE clause that selects its rows."""
    predicates = Predicates(model, dialect_named(dialect) if isinstance(dialect, str) else dialect)
    return {id: " AND ".join(parts) or "1 = 1" for id, parts in _merged(model, predicates.text)}


def _merged(model: Model, write: Callable[[Condition], str]) -> Iterator[tuple[int, list[str]]]:
    """Each node's id, in preorder, with one written condition for each column on the way to it."""
    paths: dict[int, dict[str, tuple[Condition, str]]] = {model.root.id: {}}
    for node in model.nodes:
        path = paths.pop(node.id)
        yield node.id, [text for _, text in path.values()]
        for child, condition in zip(node.children, of_children(node), strict=True):
            if condition.feature in path:
                condition &= path[condition.feature][0]
            paths[child.id] = path | {condition.feature: (condition, write(condition))}
