"""The public `fit`."""

from sqltree.learning import learn
from sqltree.options import FitArguments, takes_fields_of
from sqltree.tree import Tree


@takes_fields_of(FitArguments)
def fit(arguments: FitArguments) -> Tree:
    """Learn a decision tree where the data lives."""
    return Tree(learn(arguments))
