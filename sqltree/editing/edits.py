"""`Tree.split`, `Tree.grow` and `Tree.refit`. The first two fit a tree on one node's rows, and graft it on."""

from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np

from sqltree.editing.constraints import LIMITS, broken_limit, check_options_of_grow, check_split
from sqltree.editing.estimates import bounds_below, with_estimates
from sqltree.editing.given_split import as_counted, branch_of_each_code, given_split
from sqltree.editing.grafting import graft
from sqltree.editing.recount import recount, with_gains_of_counts
from sqltree.errors import SQLTreeError, suggestion
from sqltree.induction.configuration import with_algorithm_defaults
from sqltree.learning import learn
from sqltree.model.columns import Column, Role, listed
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node
from sqltree.option_fields import check_options
from sqltree.options import GROW_OPTIONS, FitArguments, TreeOptions
from sqltree.pruning.resizing import without_pruned_branches
from sqltree.training import Subtree

ONE_LEVEL: dict[str, Any] = {"max_depth": 1, "prune": "none", "min_gain": 0.0, "alpha_split": 1.0, "progress": False}
NOT_VALIDATED: dict[str, Any] = dict.fromkeys(["validation", "validate_by", "groups", "max_leaves", "select"])
TOO_SMALL = "These leaves are now below the fit's"


def split(model: Model, node_id: int, on: str, data: object, con: object, at: Any) -> Model:
    model, node = _editable(model, node_id)
    column = _as_feature(model.column(on))
    arguments = replace(_arguments(model, [column], data, con), **{**ONE_LEVEL, **NOT_VALIDATED})
    if model.algorithm == "c45":  # It would refuse a split that saves no error.
        arguments = replace(arguments, algorithm="id3", criterion=None)
    part = Subtree(model, node.id, bounds_below(model, node.index))
    if at is None:
        subtree = learn(arguments, part)
        if not (chosen := subtree.root.split):
            constraints = [name for name in (*LIMITS, "monotone", "cuts") if name in model.settings.options]
            within = f" within the fit's {' and '.join(constraints)}" if constraints else ""
            raise SQLTreeError(f'The rows of node {node.id} have no split on "{column.name}"{within}.')
    else:
        given = given_split(column, at, (arguments.ordered or {}).get(column.name, ()))
        unconstrained = replace(arguments, min_leaf=0, min_split=0, min_events=None, monotone=None, algorithm="id3")
        unconstrained.cuts = {column.name: given.cuts} if given.cuts else None
        unconstrained.criterion = {"twoing": "gini", "gain_ratio": "entropy"}.get(model.criterion, model.criterion)
        subtree = learn(unconstrained, replace(part, branches=partial(branch_of_each_code, given)))
        chosen = as_counted(given, subtree.root.split, column)
    edited = _with_subtree(model, node, replace(subtree, splits=(replace(chosen, by_hand=True),)), data, con)
    if at is not None:
        check_split(edited, edited.by_id[node.id])
    return edited


def grow(model: Model, node_id: int, data: object, con: object, options: dict[str, Any]) -> Model:
    model, node = _editable(model, node_id)
    for name in options.keys() - GROW_OPTIONS:
        is_known = name in {declared.name for declared in fields(FitArguments)}
        problem = (
            "is the same for the whole tree." if is_known else f"is not an option.{suggestion(name, GROW_OPTIONS)}"
        )
        raise SQLTreeError(f"grow cannot take {name}: it {problem}")
    options = {
        name: value for name, value in options.items() if value is not None or name in ("max_depth", "max_leaves")
    }
    check_options(TreeOptions(**options))
    check_options_of_grow(model, options)

    excluded = {model.column(name).name for name in listed(options.pop("exclude", None))}
    columns = map(model.column, listed(options.pop("features", model.features)))
    arguments = _arguments(model, [_as_feature(c) for c in columns if c.name not in excluded], data, con)
    if options.get("algorithm", model.algorithm) != model.algorithm:
        criterion = model.criterion if model.predicts_rates else None
        arguments = replace(arguments, criterion=criterion, missing="fractional" if model.mix else None, prune=None)
    options["cuts"] = {**(arguments.cuts or {}), **options.get("cuts", {})}
    arguments = replace(arguments, **options)
    if (arguments.criterion == "poisson") != model.predicts_rates:
        raise SQLTreeError('grow cannot change to or from criterion="poisson". Fit a new tree.')

    subtree = without_pruned_branches(
        learn(_below(model, node, arguments), Subtree(model, node.id, bounds_below(model, node.index)))
    )
    if node.parent is None and model.smoothing == subtree.smoothing:
        model = replace(model, shrinkage=subtree.shrinkage)
    return _with_subtree(model, node, subtree, data, con)


def refit(model: Model, data: object, con: object, where: str | None) -> Model:
    model, _ = _editable(model, model.root.id)
    if where is not None:
        settings = model.settings
        settings = replace(settings, options={**settings.options, "where": where}, not_sql=settings.not_sql - {where})
        model = replace(model, settings=settings)
    return _finished(with_gains_of_counts(replace(recount(model, data, con), notes=())))


def _editable(model: Model, node_id: int) -> tuple[Model, Node]:
    """Drop what an edit would make stale: the pruned branches and the validation."""
    if model.algorithm in ("imported", "boosted"):
        raise SQLTreeError("A tree of a boosted or imported model cannot be edited.")
    model = replace(without_pruned_branches(model), validation=None, is_edited=True)
    return model, model.node(node_id)


def _as_feature(column: Column) -> Column:
    if column.role in (Role.EXCLUDED, Role.ID):
        is_ordered = column.kind.is_number or column.kind.is_temporal
        return replace(column, role=Role.NUMERIC if is_ordered else Role.CATEGORICAL)
    if not column.role.is_feature:
        raise SQLTreeError(f'Column "{column.name}" cannot be split on: its role in the fit is {column.role}.')
    return column


def _arguments(model: Model, features: list[Column], data: object, con: object) -> FitArguments:
    """Return the arguments that the tree was fitted with, for these features alone."""
    options, names = dict(model.settings.options), [column.name for column in features]
    options["ordered"] = {**model.levels, **options.get("ordered", {})}
    for option in ("ordered", "monotone", "cuts"):
        options[option] = {name: value for name, value in options.get(option, {}).items() if name in names}
    for column in features:
        if column.role is Role.ORDERED and column.name not in options["ordered"]:
            raise SQLTreeError(f'This file does not hold the levels of "{column.name}". Leave it out, or fit again.')
    if options.get("groups") in names:
        del options["groups"]
    return FitArguments(
        data,
        model.target.name,
        con=con,
        task="classification" if model.target.classes else "regression",
        features=names,
        categorical=[column.name for column in features if column.role is Role.CATEGORICAL],
        algorithm=model.algorithm,
        criterion=model.criterion,
        missing=model.missing,
        mix=model.mix,
        prune_loss=model.prune_loss,
        **options,
    )


def _below(model: Model, node: Node, arguments: FitArguments) -> FitArguments:
    """Turn the limits on the whole tree's depth and leaves into limits on a node's subtree."""
    max_depth = with_algorithm_defaults(arguments).max_depth
    if max_depth is not None:
        if max_depth <= node.depth:
            raise SQLTreeError(
                f"Node {node.id} is at depth {node.depth}, and max_depth is {max_depth}. Pass a larger one."
            )
        arguments = replace(arguments, max_depth=max_depth - node.depth)
    if arguments.max_leaves is not None:
        is_inside = model.tree.in_subtrees(np.arange(len(model.tree)) == node.index)
        room = arguments.max_leaves - int((model.tree.is_leaf & ~is_inside).sum())
        if room < 2:
            raise SQLTreeError(f"max_leaves={arguments.max_leaves} leaves no room for a split. Pass a larger one.")
        arguments = replace(arguments, max_leaves=room)
    return arguments


def _with_subtree(model: Model, node: Node, subtree: Model, data: object, con: object) -> Model:
    """Graft the subtree on. Unless its root has the node's own rows, the whole tree must be counted again."""
    own, new = model.tree[np.array([node.index])], subtree.tree
    is_same = np.allclose([*own.statistics[0], own.weight[0]], [*new.statistics[0], new.weight[0]], 1e-7, 0)
    edited = graft(model, node, subtree)
    if not is_same or model.whole_rows or subtree.whole_rows:
        edited = recount(edited, data, con)
    if not np.isclose(edited.root.n, model.root.n):
        note = "An edit was given other rows than the fit, so every node was counted again on those."
        edited = replace(edited, notes=tuple(dict.fromkeys([*edited.notes, note])))
    return _finished(edited)


def _finished(model: Model) -> Model:
    """Estimate the values, and note the leaves that other rows have left too small."""
    model = with_estimates(model)
    notes = [note for note in model.notes if not note.startswith(TOO_SMALL)]
    for option in LIMITS:
        if small := [
            str(leaf.id) for leaf in model.leaves if leaf.n < model.root.n and broken_limit(model, leaf) == option
        ]:
            notes.append(f"{TOO_SMALL} {option}={model.settings.options[option]:g}: {', '.join(small)}.")
    return replace(model, notes=tuple(notes))
