"""From the options of a fit to its target, objective and splitter. Options that do not go together are refused."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sqltree.arrays import TIE, Floats
from sqltree.binning.description import DataDescription
from sqltree.errors import SQLTreeError, check_choice
from sqltree.induction.constraints import Constraints
from sqltree.induction.objectives import OBJECTIVES
from sqltree.induction.objectives.base import Objective
from sqltree.induction.splitters import SPLITTERS
from sqltree.induction.splitters.base import Splitter
from sqltree.model.columns import Value
from sqltree.model.settings import Settings
from sqltree.model.target import Target, find_class
from sqltree.option_fields import Range, check_number
from sqltree.options import ClassOptions, RateOptions, Task, TreeOptions


def with_algorithm_defaults[Options: TreeOptions](options: Options) -> Options:
    """Check the names of the algorithm and the criterion, and fill in the options that were left to the algorithm."""
    check_choice("algorithm", options.algorithm, SPLITTERS)
    check_choice("criterion", options.criterion, [*OBJECTIVES, None])
    if isinstance(options, RateOptions) and options.exposure is not None:
        if options.criterion not in (None, "poisson"):
            raise SQLTreeError(f'exposure goes with criterion="poisson", not "{options.criterion}".')
        options = replace(options, criterion="poisson")
    defaults = SPLITTERS[options.algorithm].defaults
    options = replace(options, **{name: value for name, value in defaults.items() if getattr(options, name) is None})
    can_mix = options.missing == "fractional"
    if options.mix and not can_mix:
        raise SQLTreeError(f'mix=True needs missing="fractional". With "{options.missing}", each row has one branch.')
    return replace(options, mix=can_mix) if options.mix is None else options


def task_of(task: Task | None, criterion: str | None) -> Task | None:
    """Counts of events may be only 0 and 1, which would otherwise be taken for classes."""
    return task or ("regression" if criterion == "poisson" else None)


def make_splitter(
    options: TreeOptions,
    description: DataDescription,
    target: Target,
    settings: Settings | None = None,
    total_weight: float = 0.0,
) -> Splitter:
    """Create the splitter and its objective. Its `options` name the criterion, and give the limits as weights.

    Args:
        settings: The user's own options, with the constraints among them.
        total_weight: What shares refer to, in the user's unit.
    """
    splitter_class, class_totals = SPLITTERS[options.algorithm], _class_totals(description)
    task: Task = "classification" if target.classes else "regression"
    hint = "" if target.classes else ' If the numbers are classes, say task="classification".'
    if task not in splitter_class.criteria:
        raise SQLTreeError(f"{options.algorithm} does not do {task}. Use cart or chaid.{hint}")
    criterion = options.criterion or splitter_class.default_criterion(options, task)
    objective_class = OBJECTIVES[criterion]
    if objective_class.task != task:
        raise SQLTreeError(f"The {criterion} criterion is for {objective_class.task}, but this is {task}.{hint}")
    _check_combination(options, splitter_class, criterion, objective_class)
    if not target.classes and (options.prune == "pessimistic" or options.smoothing == "laplace"):
        option = 'prune="pessimistic"' if options.prune == "pessimistic" else 'smoothing="laplace"'
        raise SQLTreeError(f"{option} works on counts of classes, but this is regression.{hint}")
    objective, settings = objective_class.for_rows(target, class_totals, description.rows), settings or Settings()
    limits: dict[str, Any] = {
        name: settings.limit(name, total_weight) / settings.weight_unit
        for name in ("min_leaf", "min_split")
        if 0 < settings.options.get(name, 0) < 1
    }
    constraints = _constraints(settings, objective, description)
    return splitter_class(replace(options, criterion=criterion, **limits), objective, description.mappers, constraints)


def _constraints(settings: Settings, objective: Objective, description: DataDescription) -> Constraints:
    given, monotone = settings.options, description.roles.monotone
    directions = np.array([monotone.get(mapper.column.name, 0) for mapper in description.mappers], np.int64)
    if directions.any() and len(objective.target.classes) > 2:
        raise SQLTreeError(f"monotone needs two classes or a number, not {len(objective.target.classes)} classes.")
    min_events = settings.limit("min_events", 0) / settings.weight_unit / objective.bin_aggregates.unit
    if min_events:
        objective.events(objective.node_aggregates.empty(1).T)  # This raises if the objective has none.
    return Constraints(
        min_events=max(min_events, objective.least_events),
        limits_every_branch=0 < given.get("min_leaf", 0) < 1,
        has_user_limits="min_leaf" in given or "min_split" in given,
        directions=directions if directions.any() and len(objective.target.classes) != 1 else directions[:0],
    )


def make_target(description: DataDescription, options: ClassOptions) -> Target:
    """Describe the target, with the user's positive class, class weights and costs."""
    rows = description.rows
    is_expression = description.roles.target.is_expression
    target = Target(rows.target_name, rows.target_kind, is_expression, has_nulls=rows.n_unlabelled > 0)
    if description.classes is None:
        for option in ("positive", "class_weight", "costs"):
            if getattr(options, option) is not None:
                raise SQLTreeError(f"{option} refers to classes, but this is regression.")
        return target
    classes, totals = tuple(description.classes.values.to_pylist()), description.classes.weights
    return replace(
        target,
        classes=classes,
        positive=_positive_class(options.positive, classes, totals),
        class_weight=_class_weights(options.class_weight, classes, totals),
        costs=_cost_matrix(options.costs, classes),
    )


def _class_totals(description: DataDescription) -> Floats:
    return np.empty(0) if description.classes is None else description.classes.weights


def _check_combination(options: TreeOptions, splitter: type[Splitter], name: str, objective: type[Objective]) -> None:
    if objective.needs_binary_splits and not splitter.makes_binary_splits:
        raise SQLTreeError(f"The {name} criterion scores two branches, so it goes with cart alone.")
    if not issubclass(objective, splitter.required_objective):
        usable = " or ".join(key for key, other in OBJECTIVES.items() if issubclass(other, splitter.required_objective))
        raise SQLTreeError(f"{options.algorithm} needs the criterion {usable}, and cannot use {name}.")


def _positive_class(given: Value | None, classes: tuple[Value, ...], totals: Floats) -> int | None:
    """Return the index of the user's class or, of two classes, that of true or 1, else that of the rarer."""
    if given is not None:
        return find_class(given, classes, "positive")
    if len(classes) != 2:
        return None
    return classes.index(1) if 1 in classes else int(totals[1] <= totals[0] * (1 + TIE))


def _class_weights(
    given: str | Mapping[Value, float] | None, classes: tuple[Value, ...], totals: Floats
) -> tuple[float, ...] | None:
    if given is None:
        return None
    if isinstance(given, str):
        return tuple((totals.mean() / totals).tolist())
    weights = [1.0] * len(classes)
    for label, weight in given.items():
        check_number(f"The weight of class {label!r}", weight, Range(0, 1e100))
        weights[find_class(label, classes, "class_weight")] = float(weight)
    if not any(weights):
        raise SQLTreeError("class_weight is zero for every class.")
    return tuple(weights)


def _cost_matrix(
    given: Mapping[tuple[Value, Value], float] | None, classes: tuple[Value, ...]
) -> tuple[tuple[float, ...], ...] | None:
    """A mistake that is not listed costs 1, and a right answer costs nothing."""
    if given is None:
        return None
    matrix = 1 - np.eye(len(classes))
    for pair, cost in given.items():
        check_number(f"The cost of {pair!r}", cost, Range(0, 1e100))
        matrix[tuple(find_class(label, classes, "costs") for label in pair)] = cost
    return tuple(map(tuple, matrix.tolist()))
