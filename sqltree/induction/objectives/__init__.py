"""The objectives, by the name that the option `criterion` takes. To add one, list its class here."""

import numpy as np

from sqltree.induction.objectives.base import Objective
from sqltree.induction.objectives.class_criteria import Entropy, GainRatio, Gini, Misclassification, Twoing
from sqltree.induction.objectives.poisson import Poisson
from sqltree.induction.objectives.regression import SquaredError
from sqltree.induction.objectives.significance import ChiSquare, FTest
from sqltree.model.fitted import Model
from sqltree.model.target import Target

OBJECTIVES: dict[str, type[Objective]] = {
    "gini": Gini,
    "twoing": Twoing,
    "entropy": Entropy,
    "gain_ratio": GainRatio,
    "chi2": ChiSquare,
    "error": Misclassification,
    "squared_error": SquaredError,
    "f_test": FTest,
    "poisson": Poisson,
}


def default_objective(target: Target) -> type[Objective]:
    return Gini if target.classes else SquaredError


def objective_of(model: Model) -> Objective:
    """Return the objective of a finished tree, for its losses. A criterion that is not known gives the default one."""
    default = default_objective(model.target)
    found = OBJECTIVES.get(model.criterion, default)
    class_totals = model.tree.statistics[0] if model.target.classes else np.empty(0)
    mean = 0.0 if model.target.classes else model.tree.statistics.item(0, 0)
    return (found if found.task == default.task else default)(model.target, class_totals, (mean, mean))
