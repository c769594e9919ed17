"""Checking an edit against the constraints of the fit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sqltree.arrays import TIE
from sqltree.binning.cuts import is_allowed
from sqltree.editing.estimates import counted_values, monotone_order
from sqltree.errors import SQLTreeError
from sqltree.model.columns import show
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node

LIMITS = ("min_leaf", "min_split", "min_events")


def check_split(model: Model, node: Node) -> None:
    """Raise an error that names the first constraint that the node's split breaks."""
    assert node.split
    options, feature = model.settings.options, node.split.feature
    if _is_below(node.n, "min_split", model):
        raise _broken(model, "min_split", f"node {node.id} has a weight of only {node.n:,.6g}")
    for child in node.children:
        if option := broken_limit(model, child):
            found = f"a weight of {child.n:,.6g}" if option == "min_leaf" else f"{_events(model, child):,.6g} events"
            raise _broken(model, option, f"the leaf with {child.condition} would have {found}")
        if model.predicts_rates and not _events(model, child):
            raise SQLTreeError(f"The leaf with {child.condition} would have no events, and so a rate of 0.")
    for threshold in node.split.cuts if feature in options.get("cuts", {}) else ():
        if not is_allowed(model.features[feature], threshold, options["cuts"][feature]):
            raise _broken(model, "cuts", f"{show(threshold)} is not an allowed threshold")
    children = [child.index for child in node.children]
    values, order = counted_values(model)[children], monotone_order(model)[children]
    for branch in np.flatnonzero(order[:-1] * np.diff(values) < -TIE * np.abs(values).max()):
        first, second = (f"{values[i]:.4g} for {node.children[i].condition}" for i in (branch, branch + 1))
        raise _broken(model, "monotone", f"the rows give {first}, but {second}")


def check_options_of_grow(model: Model, options: Mapping[str, Any]) -> None:
    """A subtree may be grown under stricter constraints than the fit's, but not looser ones."""
    settings = model.settings
    stricter = replace(settings, options={**settings.options, **options})
    for option in LIMITS:
        if stricter.limit(option, model.root.n) < settings.limit(option, model.root.n):
            raise _broken(model, option, f"{options[option]:g} is less")
    for name in options.get("cuts", {}):
        if model.column(name).name in settings.options.get("cuts", {}):
            raise _broken(model, "cuts", f'the thresholds of "{name}" are already fixed')


def broken_limit(model: Model, leaf: Node) -> str | None:
    """Return the option by which a leaf is too small, if any."""
    if _is_below(leaf.n, "min_leaf", model):
        return "min_leaf"
    has_limit = model.settings.options.get("min_events")
    return "min_events" if has_limit and _is_below(_events(model, leaf), "min_events", model) else None


def _is_below(amount: float, option: str, model: Model) -> bool:
    return amount < model.settings.limit(option, model.root.n) * (1 - TIE)


def _events(model: Model, node: Node) -> float:
    if model.predicts_rates:
        return node.n * model.tree.statistics.item(node.index, 0)
    return model.tree.statistics.item(node.index, model.target.positive or 0)


def _broken(model: Model, option: str, reason: str) -> SQLTreeError:
    return SQLTreeError(f"This edit breaks the fit's {option}={model.settings.options[option]!r}: {reason}.")
