"""The options of a fit. Each is declared here once, with its type, default, check and help.

`fit`, `rank_features`, the command line and the estimators all take their options from these classes. Nothing heavy is
imported here, so that `sqltree --help` is instant.
"""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields
from datetime import date, time
from decimal import Decimal
from typing import Any, Literal

from sqltree.option_fields import Range, option

Task = Literal["classification", "regression"]
Pruning = Literal["cost_complexity", "pessimistic", "reduced_error", "none"]
Loss = Literal["impurity", "error"]
Selection = Literal["min", "1se", "mean_size"]
Missing = Literal["fractional", "branch"]
Smoothing = Literal["none", "laplace", "shrinkage"]
WeightType = Literal["count", "importance"]
Label = bool | int | float | Decimal | date | time | str
ColumnNames = str | Sequence[str] | None


@dataclass(kw_only=True, eq=False, repr=False)
class DataOptions:
    """How the data is read and binned. `fit` and `rank_features` share these."""

    features: ColumnNames = option(None, "The columns to split on. By default all but the target, the weight and ids.")
    exclude: ColumnNames = option(None, "Columns to leave out.")
    categorical: ColumnNames = option(None, "Columns to treat as unordered categories, even if they hold numbers.")
    ordered: Mapping[str, Sequence[Any]] | None = option(
        None, "Columns whose categories have an order, each with its levels in that order."
    )
    weight: str | None = option(None, "A column of weights, or a SQL expression.")
    weight_type: WeightType | None = option(
        None,
        'With "count", a weight or a repeated row is that many independent rows. With "importance", a row is one '
        "observation, whatever its weight. By default the fit tells from the data.",
    )
    max_bins: int | Literal["auto", "exact"] = option(
        "auto",
        'The most bins of a number, date or time. "exact" tries every threshold. "auto" does so on small tables, '
        "and uses 255 bins on large ones.",
        Range(2),
    )
    scratch: Literal["auto", False] = option(
        "auto", 'With "auto", a fit uses temporary tables where it may. With False, it runs only SELECT statements.'
    )
    seed: int = option(0, "The seed of the folds, and of the sample from which bins are chosen.", Range(0, 2**32 - 1))


@dataclass(kw_only=True, eq=False, repr=False)
class TreeOptions(DataOptions):
    """How any tree is grown, pruned and validated."""

    where: str | None = option(None, "A SQL condition. Only the rows that meet it are used.")
    algorithm: str = option("cart", '"cart", "c45", "id3" or "chaid".')
    criterion: str | None = option(
        None,
        '"gini", "twoing", "entropy", "gain_ratio", "chi2" or "error"; for regression "squared_error" or "f_test"; '
        'for rates "poisson". '
        "By default cart uses entropy under cost-complexity pruning, and otherwise gini.",
    )
    max_depth: int | None = option(None, "The most levels below the root. No limit by default; 3 for chaid.", Range(0))
    max_leaves: int | None = option(None, "Keep only the best splits, up to this many leaves.", Range(1))
    min_split: float | None = option(
        None,
        "The least weight of a node that is split. Below 1, it is a share of the total. By default 2; 30 for chaid.",
        Range(0),
    )
    min_leaf: float | None = option(
        None,
        "The least weight of a branch, counting the rows whose value is known. Below 1, it is a share of the total. "
        "By default 1; 2 for c45; 10 for chaid.",
        Range(0),
    )
    min_events: float | None = option(
        None, "The least weight of the positive class in a leaf or, for rates, the least number of events.", Range(0)
    )
    monotone: Mapping[str, Literal[-1, 0, 1]] | None = option(
        None, "Columns with which the positive class's probability, or the value, never falls (1) or never rises (-1)."
    )
    cuts: Mapping[str, float | Sequence[Any]] | None = option(
        None, "Columns whose thresholds must be multiples of a step, or must come from a list."
    )
    min_gain: float = option(0.0, "The least gain of a split, for each unit of its node's weight.", Range(0))
    alpha_merge: float = option(0.05, "chaid merges two categories whose p-value is above this.", Range(1e-300, 1))
    alpha_split: float = option(0.05, "chaid splits where the adjusted p-value is at most this.", Range(1e-300, 1))
    first_splits: ColumnNames = option(
        None, "Columns that must make the top levels, in order. Each of their categories gets its own subtree."
    )
    missing: Missing | None = option(
        None,
        'With "fractional", a training row with a NULL goes down every branch with a share of its weight. With '
        '"branch", NULL takes the best branch or one of its own. That is the default for chaid, and for cart on '
        "over 100,000 rows.",
    )
    mix: bool | None = option(
        None,
        "Whether scoring mixes the branches for a missing or unseen value, instead of sending each row to one leaf. "
        'By default cart does not, and the others do if missing is "fractional".',
    )
    prune: Pruning | None = option(
        None, 'By default "cost_complexity" for cart, "pessimistic" for c45, and "none" for id3 and chaid.'
    )
    confidence: float = option(0.25, "For pessimistic pruning. A smaller value prunes more.", Range(1e-9, 0.5))
    subtree_raising: bool = option(True, "Whether pessimistic pruning may replace a node with its heaviest child.")
    validation: object = option(
        None,
        "A number of folds, a share to hold out, or separate data. By default 10 folds on a small table, and fewer "
        "as it grows, down to one share of 0.2.",
    )
    validate_by: str | None = option(
        None, "A date or time column. The latest rows are held out to choose the size, and the tree is grown on all."
    )
    groups: str | None = option(
        None, "A column or SQL expression whose rows stay together in validation. By default an id that repeats."
    )
    prune_loss: Loss = option(
        "impurity", 'What pruning minimizes. "impurity" is validated by the Brier score or, for entropy, the log loss.'
    )
    select: Selection | None = option(
        None,
        'The size of least validation loss ("min"), the smallest within one standard error of it ("1se"), or the '
        'mean of the folds\' best sizes ("mean_size"). By default, a middle one of the sizes that do about as well.',
    )
    smoothing: Smoothing | None = option(None, 'How leaf values are smoothed. By default "shrinkage" if validated.')
    progress: bool = option(True, "Whether a long fit shows a progress bar, on a terminal or in a notebook.")

    @property
    def is_pruned_by_validation(self) -> bool:
        return self.prune in ("cost_complexity", "reduced_error")


@dataclass(kw_only=True, eq=False, repr=False)
class ClassOptions:
    """The options that only classification has."""

    class_weight: Literal["balanced"] | Mapping[Any, float] | None = option(
        None, '"balanced", or a weight for each class. It affects splits, pruning and labels, but not probabilities.'
    )
    costs: Mapping[tuple[Any, Any], float] | None = option(
        None,
        "The cost of each (actual, predicted) pair; 1 for a mistake that is not listed. It acts as class weights do.",
    )
    positive: Label | None = option(
        None, "The class that rates, lift and AUC refer to. Of two classes, by default true or 1, else the rarer."
    )


@dataclass(kw_only=True, eq=False, repr=False)
class RateOptions:
    """The option that only regression has."""

    exposure: str | None = option(
        None,
        "A column or SQL expression, such as the years insured. The tree then predicts events for each unit of it.",
    )


@dataclass(eq=False, repr=False)
class DataArguments(DataOptions):
    """The data and the target of a call, with the options for reading them."""

    data: object = option(
        MISSING,
        "The name of a table or view, a SELECT, a CSV, Parquet or Excel path or glob, a File, a DuckDB relation, "
        "or a pandas, Polars, Arrow or Spark frame.",
    )
    target: str = option(MISSING, 'A column, or a SQL expression such as "arr_delay > 15", whose columns are left out.')
    con: object = option(
        None,
        "A connection to DuckDB, PostgreSQL, SQLite, Spark or ClickHouse, directly or through SQLAlchemy; or a "
        "database's file, URL or connection string. Without it, a private DuckDB in memory does the work.",
        kw_only=True,
    )
    task: Task | None = option(
        None, "By default classification, unless the target is a number with more than two values.", kw_only=True
    )


@dataclass(eq=False, repr=False)
class FitArguments(RateOptions, ClassOptions, TreeOptions, DataArguments):
    """The arguments of `fit`."""


def _as_in(options_class: type, name: str) -> Any:
    """Declare an option that another class has too."""
    (declared,) = (each for each in fields(options_class) if each.name == name)
    return field(default=declared.default, metadata=declared.metadata)


@dataclass(eq=False, repr=False)
class RankArguments(DataArguments):
    """The arguments of `rank_features`, which also takes `con` by position."""

    con: object = _as_in(DataArguments, "con")
    criterion: str | None = option(
        None, 'Any criterion of a fit. By default "entropy", or "squared_error" for regression.'
    )
    where: str | None = _as_in(TreeOptions, "where")


@dataclass(kw_only=True, eq=False, repr=False)
class EnsembleOptions(DataOptions):
    where: str | None = _as_in(TreeOptions, "where")
    groups: str | None = _as_in(TreeOptions, "groups")
    cuts: Mapping[str, float | Sequence[Any]] | None = _as_in(TreeOptions, "cuts")
    subsample: float | None = option(
        None, "The share of the rows that each tree learns from. By default all of a small table.", Range(1e-9, 1)
    )
    progress: bool = _as_in(TreeOptions, "progress")


@dataclass(kw_only=True, eq=False, repr=False)
class ForestOptions(EnsembleOptions):
    n_trees: int = option(100, "The number of trees.", Range(1, 5000))
    max_features: float | None = option(
        None,
        "How many random features compete at each node. Below 1, it is a share of them. By default the square root of "
        "their number or, for regression, half.",
        Range(1e-9),
    )
    max_depth: int | None = option(None, "The most levels below the root. No limit by default.", Range(0))
    max_leaves: int | None = option(None, "The most leaves of a tree. By default 50,000 for all together.", Range(1))
    min_leaf: float | None = option(None, "The least weight of a leaf. Below 1, it is a share of the total.", Range(0))


@dataclass(kw_only=True, eq=False, repr=False)
class BoostingOptions(EnsembleOptions):
    n_trees: int | None = option(
        None,
        "The most rounds, each with a tree for each of three classes or more. By default 100; 50 on a large table.",
        Range(1, 10_000),
    )
    learning_rate: float | None = option(
        None, "The factor on each tree's values. By default 0.1; 0.25 on a large table.", Range(1e-9, 1)
    )
    max_features: float = option(
        0.5, "How many random features compete at each node. Below 1, it is a share of them.", Range(1e-9)
    )
    max_depth: int | None = option(None, "The most levels below the root. By default 6; 8 on a large table.", Range(1))
    max_leaves: int | None = option(None, "The most leaves of a tree. By default 31; 64 on a large table.", Range(2))
    min_leaf: float | None = option(
        None, "The least hessian of a leaf: rows for squared error, and about a quarter of them for classes.", Range(1)
    )
    monotone: Mapping[str, Literal[-1, 0, 1]] | None = _as_in(TreeOptions, "monotone")
    validation: float = option(0.2, "The share of the rows to hold out, for stopping early; 0 for none.", Range(0, 0.9))
    patience: int = option(20, "Stop after this many rounds that do not lower the held-out loss.", Range(1))


@dataclass(kw_only=True, eq=False, repr=False)
class PositiveOption:
    positive: Label | None = _as_in(ClassOptions, "positive")


@dataclass(kw_only=True, eq=False, repr=False)
class BoostedRateOptions(RateOptions):
    criterion: Literal["squared_error", "poisson"] | None = option(None, 'For regression; "squared_error" by default.')


@dataclass(eq=False, repr=False)
class ForestArguments(PositiveOption, ForestOptions, DataArguments):
    """The arguments of `fit_forest`."""


@dataclass(eq=False, repr=False)
class BoostingArguments(BoostedRateOptions, PositiveOption, BoostingOptions, DataArguments):
    """The arguments of `fit_boosted`."""


GROW_OPTIONS = {
    declared.name: declared
    for declared in fields(TreeOptions)
    if declared.name not in ("weight", "weight_type", "where", "monotone", "categorical", "ordered", "mix", "smoothing")
}
"""The options that `Tree.grow` takes. The others apply to the whole tree."""
