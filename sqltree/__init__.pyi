# Generated from options.py by `python -m tests.stub`. Editors read this to show each option with its default and help.

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import pandas as pd

from sqltree.engines.files import File
from sqltree.ensemble import Ensemble, from_model, load
from sqltree.errors import SQLTreeError
from sqltree.model.nodes import Node
from sqltree.options import ColumnNames, Label, Loss, Missing, Pruning, Selection, Smoothing, Task, WeightType
from sqltree.ranking import plot_entropy
from sqltree.tree import Tree

__all__ = [
    "Ensemble",
    "File",
    "Node",
    "SQLTreeError",
    "Tree",
    "fit",
    "fit_boosted",
    "fit_forest",
    "from_model",
    "load",
    "plot_entropy",
    "rank_features",
]

def fit(
    data: object,
    target: str,
    *,
    features: ColumnNames = None,
    exclude: ColumnNames = None,
    categorical: ColumnNames = None,
    ordered: Mapping[str, Sequence[Any]] | None = None,
    weight: str | None = None,
    weight_type: WeightType | None = None,
    max_bins: int | Literal["auto", "exact"] = "auto",
    scratch: Literal["auto", False] = "auto",
    seed: int = 0,
    con: object = None,
    task: Task | None = None,
    where: str | None = None,
    algorithm: str = "cart",
    criterion: str | None = None,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    min_split: float | None = None,
    min_leaf: float | None = None,
    min_events: float | None = None,
    monotone: Mapping[str, Literal[-1, 0, 1]] | None = None,
    cuts: Mapping[str, float | Sequence[Any]] | None = None,
    min_gain: float = 0.0,
    alpha_merge: float = 0.05,
    alpha_split: float = 0.05,
    first_splits: ColumnNames = None,
    missing: Missing | None = None,
    mix: bool | None = None,
    prune: Pruning | None = None,
    confidence: float = 0.25,
    subtree_raising: bool = True,
    validation: object = None,
    validate_by: str | None = None,
    groups: str | None = None,
    prune_loss: Loss = "impurity",
    select: Selection | None = None,
    smoothing: Smoothing | None = None,
    progress: bool = True,
    class_weight: Literal["balanced"] | Mapping[Any, float] | None = None,
    costs: Mapping[tuple[Any, Any], float] | None = None,
    positive: Label | None = None,
    exposure: str | None = None,
) -> Tree:
    """Learn a decision tree where the data lives.

    Args:
        data: The name of a table or view, a SELECT, a CSV, Parquet or Excel path or glob, a File, a DuckDB relation, or
            a pandas, Polars, Arrow or Spark frame.
        target: A column, or a SQL expression such as "arr_delay > 15", whose columns are left out.
        features: The columns to split on. By default all but the target, the weight and ids.
        exclude: Columns to leave out.
        categorical: Columns to treat as unordered categories, even if they hold numbers.
        ordered: Columns whose categories have an order, each with its levels in that order.
        weight: A column of weights, or a SQL expression.
        weight_type: With "count", a weight or a repeated row is that many independent rows. With "importance", a row is
            one observation, whatever its weight. By default the fit tells from the data.
        max_bins: The most bins of a number, date or time. "exact" tries every threshold. "auto" does so on small
            tables, and uses 255 bins on large ones.
        scratch: With "auto", a fit uses temporary tables where it may. With False, it runs only SELECT statements.
        seed: The seed of the folds, and of the sample from which bins are chosen.
        con: A connection to DuckDB, PostgreSQL, SQLite, Spark or ClickHouse, directly or through SQLAlchemy; or a
            database's file, URL or connection string. Without it, a private DuckDB in memory does the work.
        task: By default classification, unless the target is a number with more than two values.
        where: A SQL condition. Only the rows that meet it are used.
        algorithm: "cart", "c45", "id3" or "chaid".
        criterion: "gini", "twoing", "entropy", "gain_ratio", "chi2" or "error"; for regression "squared_error" or
            "f_test"; for rates "poisson". By default cart uses entropy under cost-complexity pruning, and otherwise
            gini.
        max_depth: The most levels below the root. No limit by default; 3 for chaid.
        max_leaves: Keep only the best splits, up to this many leaves.
        min_split: The least weight of a node that is split. Below 1, it is a share of the total. By default 2; 30 for
            chaid.
        min_leaf: The least weight of a branch, counting the rows whose value is known. Below 1, it is a share of the
            total. By default 1; 2 for c45; 10 for chaid.
        min_events: The least weight of the positive class in a leaf or, for rates, the least number of events.
        monotone: Columns with which the positive class's probability, or the value, never falls (1) or never rises
            (-1).
        cuts: Columns whose thresholds must be multiples of a step, or must come from a list.
        min_gain: The least gain of a split, for each unit of its node's weight.
        alpha_merge: chaid merges two categories whose p-value is above this.
        alpha_split: chaid splits where the adjusted p-value is at most this.
        first_splits: Columns that must make the top levels, in order. Each of their categories gets its own subtree.
        missing: With "fractional", a training row with a NULL goes down every branch with a share of its weight. With
            "branch", NULL takes the best branch or one of its own. That is the default for chaid, and for cart on over
            100,000 rows.
        mix: Whether scoring mixes the branches for a missing or unseen value, instead of sending each row to one leaf.
            By default cart does not, and the others do if missing is "fractional".
        prune: By default "cost_complexity" for cart, "pessimistic" for c45, and "none" for id3 and chaid.
        confidence: For pessimistic pruning. A smaller value prunes more.
        subtree_raising: Whether pessimistic pruning may replace a node with its heaviest child.
        validation: A number of folds, a share to hold out, or separate data. By default 10 folds on a small table, and
            fewer as it grows, down to one share of 0.2.
        validate_by: A date or time column. The latest rows are held out to choose the size, and the tree is grown on
            all.
        groups: A column or SQL expression whose rows stay together in validation. By default an id that repeats.
        prune_loss: What pruning minimizes. "impurity" is validated by the Brier score or, for entropy, the log loss.
        select: The size of least validation loss ("min"), the smallest within one standard error of it ("1se"), or the
            mean of the folds' best sizes ("mean_size"). By default, a middle one of the sizes that do about as well.
        smoothing: How leaf values are smoothed. By default "shrinkage" if validated.
        progress: Whether a long fit shows a progress bar, on a terminal or in a notebook.
        class_weight: "balanced", or a weight for each class. It affects splits, pruning and labels, but not
            probabilities.
        costs: The cost of each (actual, predicted) pair; 1 for a mistake that is not listed. It acts as class weights
            do.
        positive: The class that rates, lift and AUC refer to. Of two classes, by default true or 1, else the rarer.
        exposure: A column or SQL expression, such as the years insured. The tree then predicts events for each unit of
            it.
    """

def rank_features(
    data: object,
    target: str,
    con: object = None,
    criterion: str | None = None,
    where: str | None = None,
    *,
    features: ColumnNames = None,
    exclude: ColumnNames = None,
    categorical: ColumnNames = None,
    ordered: Mapping[str, Sequence[Any]] | None = None,
    weight: str | None = None,
    weight_type: WeightType | None = None,
    max_bins: int | Literal["auto", "exact"] = "auto",
    scratch: Literal["auto", False] = "auto",
    seed: int = 0,
    task: Task | None = None,
) -> pd.DataFrame:
    """Rank the columns by the gain of one split on each: a branch for each category, or the best threshold.

    The frame has `feature`, `gain`, `threshold` and the `split` in words. Under a test it also has `statistic` and
    `p_value`. Twoing scores the best two subsets of categories.

    Args:
        data: The name of a table or view, a SELECT, a CSV, Parquet or Excel path or glob, a File, a DuckDB relation, or
            a pandas, Polars, Arrow or Spark frame.
        target: A column, or a SQL expression such as "arr_delay > 15", whose columns are left out.
        con: A connection to DuckDB, PostgreSQL, SQLite, Spark or ClickHouse, directly or through SQLAlchemy; or a
            database's file, URL or connection string. Without it, a private DuckDB in memory does the work.
        criterion: Any criterion of a fit. By default "entropy", or "squared_error" for regression.
        where: A SQL condition. Only the rows that meet it are used.
        features: The columns to split on. By default all but the target, the weight and ids.
        exclude: Columns to leave out.
        categorical: Columns to treat as unordered categories, even if they hold numbers.
        ordered: Columns whose categories have an order, each with its levels in that order.
        weight: A column of weights, or a SQL expression.
        weight_type: With "count", a weight or a repeated row is that many independent rows. With "importance", a row is
            one observation, whatever its weight. By default the fit tells from the data.
        max_bins: The most bins of a number, date or time. "exact" tries every threshold. "auto" does so on small
            tables, and uses 255 bins on large ones.
        scratch: With "auto", a fit uses temporary tables where it may. With False, it runs only SELECT statements.
        seed: The seed of the folds, and of the sample from which bins are chosen.
        task: By default classification, unless the target is a number with more than two values.
    """

def fit_forest(
    data: object,
    target: str,
    *,
    features: ColumnNames = None,
    exclude: ColumnNames = None,
    categorical: ColumnNames = None,
    ordered: Mapping[str, Sequence[Any]] | None = None,
    weight: str | None = None,
    weight_type: WeightType | None = None,
    max_bins: int | Literal["auto", "exact"] = "auto",
    scratch: Literal["auto", False] = "auto",
    seed: int = 0,
    con: object = None,
    task: Task | None = None,
    where: str | None = None,
    groups: str | None = None,
    cuts: Mapping[str, float | Sequence[Any]] | None = None,
    subsample: float | None = None,
    progress: bool = True,
    n_trees: int = 100,
    max_features: float | None = None,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    min_leaf: float | None = None,
    positive: Label | None = None,
) -> Ensemble:
    """Learn a random forest where the data lives.

    Args:
        data: The name of a table or view, a SELECT, a CSV, Parquet or Excel path or glob, a File, a DuckDB relation, or
            a pandas, Polars, Arrow or Spark frame.
        target: A column, or a SQL expression such as "arr_delay > 15", whose columns are left out.
        features: The columns to split on. By default all but the target, the weight and ids.
        exclude: Columns to leave out.
        categorical: Columns to treat as unordered categories, even if they hold numbers.
        ordered: Columns whose categories have an order, each with its levels in that order.
        weight: A column of weights, or a SQL expression.
        weight_type: With "count", a weight or a repeated row is that many independent rows. With "importance", a row is
            one observation, whatever its weight. By default the fit tells from the data.
        max_bins: The most bins of a number, date or time. "exact" tries every threshold. "auto" does so on small
            tables, and uses 255 bins on large ones.
        scratch: With "auto", a fit uses temporary tables where it may. With False, it runs only SELECT statements.
        seed: The seed of the folds, and of the sample from which bins are chosen.
        con: A connection to DuckDB, PostgreSQL, SQLite, Spark or ClickHouse, directly or through SQLAlchemy; or a
            database's file, URL or connection string. Without it, a private DuckDB in memory does the work.
        task: By default classification, unless the target is a number with more than two values.
        where: A SQL condition. Only the rows that meet it are used.
        groups: A column or SQL expression whose rows stay together in validation. By default an id that repeats.
        cuts: Columns whose thresholds must be multiples of a step, or must come from a list.
        subsample: The share of the rows that each tree learns from. By default all of a small table.
        progress: Whether a long fit shows a progress bar, on a terminal or in a notebook.
        n_trees: The number of trees.
        max_features: How many random features compete at each node. Below 1, it is a share of them. By default the
            square root of their number or, for regression, half.
        max_depth: The most levels below the root. No limit by default.
        max_leaves: The most leaves of a tree. By default 50,000 for all together.
        min_leaf: The least weight of a leaf. Below 1, it is a share of the total.
        positive: The class that rates, lift and AUC refer to. Of two classes, by default true or 1, else the rarer.
    """

def fit_boosted(
    data: object,
    target: str,
    *,
    features: ColumnNames = None,
    exclude: ColumnNames = None,
    categorical: ColumnNames = None,
    ordered: Mapping[str, Sequence[Any]] | None = None,
    weight: str | None = None,
    weight_type: WeightType | None = None,
    max_bins: int | Literal["auto", "exact"] = "auto",
    scratch: Literal["auto", False] = "auto",
    seed: int = 0,
    con: object = None,
    task: Task | None = None,
    where: str | None = None,
    groups: str | None = None,
    cuts: Mapping[str, float | Sequence[Any]] | None = None,
    subsample: float | None = None,
    progress: bool = True,
    n_trees: int | None = None,
    learning_rate: float | None = None,
    max_features: float = 0.5,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    min_leaf: float | None = None,
    monotone: Mapping[str, Literal[-1, 0, 1]] | None = None,
    validation: float = 0.2,
    patience: int = 20,
    positive: Label | None = None,
    exposure: str | None = None,
    criterion: Literal["squared_error", "poisson"] | None = None,
) -> Ensemble:
    """Learn gradient-boosted trees where the data lives.

    Args:
        data: The name of a table or view, a SELECT, a CSV, Parquet or Excel path or glob, a File, a DuckDB relation, or
            a pandas, Polars, Arrow or Spark frame.
        target: A column, or a SQL expression such as "arr_delay > 15", whose columns are left out.
        features: The columns to split on. By default all but the target, the weight and ids.
        exclude: Columns to leave out.
        categorical: Columns to treat as unordered categories, even if they hold numbers.
        ordered: Columns whose categories have an order, each with its levels in that order.
        weight: A column of weights, or a SQL expression.
        weight_type: With "count", a weight or a repeated row is that many independent rows. With "importance", a row is
            one observation, whatever its weight. By default the fit tells from the data.
        max_bins: The most bins of a number, date or time. "exact" tries every threshold. "auto" does so on small
            tables, and uses 255 bins on large ones.
        scratch: With "auto", a fit uses temporary tables where it may. With False, it runs only SELECT statements.
        seed: The seed of the folds, and of the sample from which bins are chosen.
        con: A connection to DuckDB, PostgreSQL, SQLite, Spark or ClickHouse, directly or through SQLAlchemy; or a
            database's file, URL or connection string. Without it, a private DuckDB in memory does the work.
        task: By default classification, unless the target is a number with more than two values.
        where: A SQL condition. Only the rows that meet it are used.
        groups: A column or SQL expression whose rows stay together in validation. By default an id that repeats.
        cuts: Columns whose thresholds must be multiples of a step, or must come from a list.
        subsample: The share of the rows that each tree learns from. By default all of a small table.
        progress: Whether a long fit shows a progress bar, on a terminal or in a notebook.
        n_trees: The most rounds, each with a tree for each of three classes or more. By default 100; 50 on a large
            table.
        learning_rate: The factor on each tree's values. By default 0.1; 0.25 on a large table.
        max_features: How many random features compete at each node. Below 1, it is a share of them.
        max_depth: The most levels below the root. By default 6; 8 on a large table.
        max_leaves: The most leaves of a tree. By default 31; 64 on a large table.
        min_leaf: The least hessian of a leaf: rows for squared error, and about a quarter of them for classes.
        monotone: Columns with which the positive class's probability, or the value, never falls (1) or never rises
            (-1).
        validation: The share of the rows to hold out, for stopping early; 0 for none.
        patience: Stop after this many rounds that do not lower the held-out loss.
        positive: The class that rates, lift and AUC refer to. Of two classes, by default true or 1, else the rarer.
        exposure: A column or SQL expression, such as the years insured. The tree then predicts events for each unit of
            it.
        criterion: For regression; "squared_error" by default.
    """
