"""The public calls that learn a model."""

from sqltree.ensemble import Ensemble
from sqltree.ensembles.boosting import learn_boosted
from sqltree.ensembles.forest import learn_forest
from sqltree.learning import learn
from sqltree.option_fields import takes_fields_of
from sqltree.options import BoostingArguments, FitArguments, ForestArguments
from sqltree.tree import Tree


@takes_fields_of(FitArguments)
def fit(arguments: FitArguments) -> Tree:
    """Learn a decision tree where the data lives."""
    return Tree(learn(arguments))


@takes_fields_of(ForestArguments)
def fit_forest(arguments: ForestArguments) -> Ensemble:
    """Learn a random forest where the data lives."""
    return Ensemble(learn_forest(arguments))


@takes_fields_of(BoostingArguments)
def fit_boosted(arguments: BoostingArguments) -> Ensemble:
    """Learn gradient-boosted trees where the data lives."""
    return Ensemble(learn_boosted(arguments))
