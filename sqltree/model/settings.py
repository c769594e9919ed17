"""What a model remembers of its fit's options, so that an edit can keep to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

EXPRESSIONS = ("weight", "exposure", "where", "groups", "validate_by")
"""The options that may hold SQL."""
KEPT_OPTIONS = (
    *EXPRESSIONS,
    *("ordered", "monotone", "cuts", "max_depth", "max_leaves", "min_split", "min_leaf", "min_events", "min_gain"),
    *("alpha_merge", "alpha_split", "prune", "confidence", "subtree_raising", "validation", "select"),
    *("weight_type", "max_bins", "scratch", "seed"),
)


@dataclass(frozen=True)
class Settings:
    """The options of a fit that the rest of its model does not show.

    Attributes:
        options: Those of the `KEPT_OPTIONS` that differ from their defaults, as JSON values.
        weight_unit: What the fit divided the weights by. Limits that are not shares are in that unit.
        not_sql: The texts among the options that came from a file and are not safe to run.
    """

    options: Mapping[str, Any] = field(default_factory=dict)
    weight_unit: float = 1.0
    not_sql: frozenset[str] = frozenset()

    def limit(self, option: str, total_weight: float) -> float:
        """Return `min_leaf`, `min_split` or `min_events` in the units of the nodes' weights; 0 if it was not given."""
        value = float(self.options.get(option, 0))
        if option == "min_events":
            return value if "exposure" in self.options else value * self.weight_unit
        return value * (total_weight if value < 1 else self.weight_unit)
