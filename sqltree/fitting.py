"""`fit`, which reads as the method does: describe, encode, grow, prune."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Literal, NoReturn
from warnings import catch_warnings

from tqdm import TqdmWarning

with catch_warnings(action="ignore", category=TqdmWarning):  # A notebook may lack widgets, and needs no telling.
    from tqdm.auto import tqdm

from sqltree.data.codebooks import Binning
from sqltree.data.encoding import encode
from sqltree.data.folds import deal, latest_rows
from sqltree.data.outcomes import Classes
from sqltree.data.preparation import Described, described
from sqltree.engines.registry import open_engine
from sqltree.errors import SQLTreeError, check_choice
from sqltree.induction.growth import grow
from sqltree.induction.leaks import LeakWatch
from sqltree.induction.notes import notes_on
from sqltree.induction.search import Search
from sqltree.induction.settings import ALGORITHMS, Pruning, Selection, Settings
from sqltree.induction.sizing import Plan, bounds_for, finish, is_separate_data, plan_validation
from sqltree.induction.stakes import ClassWeight, Costs, describe_target, has_rare_class
from sqltree.model.columns import Names, Value
from sqltree.model.fitted import Loss, Missing, Model, Smoothing
from sqltree.model.target import Target
from sqltree.sources.roles import ColumnRequest
from sqltree.tree import Tree


def fit(
    data: object,
    target: str,
    *,
    con: object = None,
    features: Names = None,
    exclude: Names = None,
    categorical: Names = None,
    ordered: Mapping[str, Sequence[Value]] | None = None,
    task: Literal["classification", "regression"] | None = None,
    algorithm: str = "cart",
    criterion: str | None = None,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    min_split: float | None = None,
    min_leaf: float | None = None,
    min_gain: float = 0.0,
    alpha_merge: float = 0.05,
    alpha_split: float = 0.05,
    prune: Pruning | None = None,
    confidence: float = 0.25,
    subtree_raising: bool = True,
    validation: object = None,
    validate_by: str | None = None,
    prune_loss: Loss = "impurity",
    select: Selection | None = None,
    missing: Missing | None = None,
    weight: str | None = None,
    class_weight: ClassWeight = None,
    costs: Costs = None,
    positive: Value | None = None,
    smoothing: Smoothing | None = None,
    max_bins: int | Literal["auto", "exact"] = "auto",
    first_splits: Names = None,
    scratch: Literal["auto", False] = "auto",
    seed: int = 0,
    progress: bool = True,
) -> Tree:
    """Learn a decision tree where the data lives. An option left at None takes the algorithm's default.

    Args:
        data: A table or view name, a SELECT, a CSV or Parquet path or glob, a DuckDB relation, or a pandas, Polars,
            Arrow or Spark frame.
        target: A column, or a SQL expression such as `arr_delay > 15`, whose columns are then no features.
        con: A DuckDB, psycopg or sqlite3 connection, a SparkSession, a database file or a `postgresql://` URL.
            Without it, a private in-memory DuckDB does the work.
        features: The columns to split on; by default all but the target, the weight and ids.
        exclude: Columns to leave out.
        categorical: Columns to treat as unordered, even if they hold numbers.
        ordered: Columns whose categories have an order, each with its levels in that order.
        task: By default classification, unless the target is a number with more than two values.
        algorithm: `"cart"`, `"c45"`, `"id3"` or `"chaid"`.
        criterion: `"gini"`, `"twoing"`, `"entropy"`, `"gain_ratio"`, `"chi2"` or `"error"`; for regression
            `"squared_error"` or `"f_test"`. cart uses Gini, or entropy when it prunes for a class of under 10%.
        max_depth: The root has depth 0. No limit by default; 3 for chaid.
        max_leaves: Keep only the best splits, up to this many leaves.
        min_split: The least weight of a node that is split: 2; 30 for chaid.
        min_leaf: The least weight of a branch, counting the rows whose value is known: 1; 2 for c45; 10 for chaid.
        min_gain: The least gain of a split, for each unit of its node's weight.
        alpha_merge: chaid merges two categories whose p-value is above this.
        alpha_split: chaid splits where the adjusted p-value is at most this.
        prune: `"cost_complexity"` (cart), `"pessimistic"` (c45), `"reduced_error"` or `"none"` (id3, chaid).
        confidence: For pessimistic pruning; a smaller value prunes more.
        subtree_raising: Whether pessimistic pruning may put a node's heaviest child in its place.
        validation: A number of folds, a share to hold out, or separate data. By default 10 folds up to 20,000 rows,
            and a share of 0.2 above.
        validate_by: A date or time column: hold out the latest rows, choose the size on them, then refit on all.
        prune_loss: `"impurity"`, validated by the Brier score (for entropy, the log loss), or `"error"`.
        select: The size of least validation loss (`"min"`), the smallest within one standard error of that
            (`"1se"`), or the mean of the folds' best sizes (`"mean_size"`). By default, the smallest whose loss is
            negligibly above the least.
        missing: `"fractional"`: a row goes down every branch with a share of its weight; or `"branch"` (chaid): NULL
            is a value that takes the best branch or its own.
        weight: A column of frequency weights.
        class_weight: `"balanced"` or `{class: weight}`. It steers splits, pruning and labels, never probabilities.
        costs: `{(actual, predicted): cost}`, with 1 for a mistake that is not listed. It steers the same.
        positive: The class that rates, lift and AUC speak of. Of two classes, by default true or 1, else the rarer.
        smoothing: `"none"`, `"laplace"` or `"shrinkage"`; by default shrinkage where validation runs.
        max_bins: `"auto"` tries every cut up to 100,000 rows and 255 bins above; or a number; or `"exact"`.
        first_splits: Columns that must make the top levels, in order. Each category of one gets its own subtree.
        scratch: `"auto"` uses temporary tables where the connection allows; False runs SELECT statements only.
        seed: For folds and for the sample from which bins are chosen.
        progress: Whether a long fit shows a progress bar, on a terminal or in a notebook.
    """
    check_choice("algorithm", algorithm, ALGORITHMS)
    check_choice("scratch", scratch, ["auto", False])
    preset = ALGORITHMS[algorithm]
    settings = Settings(
        algorithm=preset,
        task=task,
        criterion=criterion,
        missing=preset.missing if missing is None else missing,
        max_depth=preset.max_depth if max_depth is None else max_depth,
        max_leaves=max_leaves,
        min_split=preset.min_split if min_split is None else min_split,
        min_leaf=preset.min_leaf if min_leaf is None else min_leaf,
        min_gain=min_gain,
        alpha_merge=alpha_merge,
        alpha_split=alpha_split,
        prune=preset.prune if prune is None else prune,
        prune_loss=prune_loss,
        select=select,
        confidence=confidence,
        subtree_raising=subtree_raising,
        smoothing=smoothing,
        max_bins=max_bins,
        seed=seed,
    )
    request = ColumnRequest(target, features, exclude, categorical, ordered, weight, validate_by, first_splits)
    binning = Binning(max_bins, preset.equal_bins, preset.cut_at_values)
    held_data = validation if is_separate_data(validation) else None

    with open_engine(data, con, scratch is not False) as engine, ExitStack() as reading:
        table = reading.enter_context(described(engine, data, request, task, binning, seed, held_data))
        examples = table.examples
        goal = describe_target(examples, table.outcome, table.roles.target is None, positive, class_weight, costs)
        search = _search(table, goal, settings)
        plan = plan_validation(settings, validation, validate_by is not None, examples.size, len(goal.classes))
        bounds = bounds_for(settings, _forced(table), examples.size, len(goal.classes))
        _check_weights_can_split(table, settings)

        held = latest_rows(examples, plan.latest, seed) if plan and plan.latest else None
        encoded = encode(examples, table.codebooks, table.outcome, table.sampled, held)
        if engine.scratch:
            reading.close()  # From here on, only the working table is read.
        rows = deal(encoded, plan.scheme if plan else None, seed)

        leaks = LeakWatch(search)
        with _progress_bar(settings.max_depth, progress) as bar:
            roots = grow(rows, search, bounds, on_root=leaks, on_level=bar.update)

        model = finish(_blank_model(table, goal, search, plan, len(bounds.first_splits)), roots, rows, plan, search)

    notes = notes_on(model, examples.unlabelled, leaks.found, plan, None if max_leaves else bounds.max_leaves)
    return Tree(replace(model, notes=(*notes, *model.notes)))


def _progress_bar(levels: int | None, wanted: bool) -> "tqdm[NoReturn]":
    """It appears after two seconds, and only on a terminal or in a notebook."""
    return tqdm(desc="Growing", total=levels, unit=" levels", delay=2, leave=False, disable=None if wanted else True)


def _search(table: Described, target: Target, settings: Settings) -> Search:
    if not isinstance(table.outcome, Classes):
        return Search(settings, settings.criterion_for("regression"), table.codebooks, unit=table.unit)
    weights = table.outcome.weights
    steering = target.steering(weights) if target.class_weight or target.costs else None
    return Search(
        settings, settings.criterion_for("classification", has_rare_class(weights)), table.codebooks, steering
    )


def _blank_model(table: Described, target: Target, search: Search, plan: Plan | None, forced_depth: int) -> Model:
    settings = search.settings
    return Model(
        target=target,
        columns=table.columns,
        records=(),
        algorithm=settings.algorithm.name,
        criterion=search.criterion.name,
        missing=settings.missing,
        smoothing=settings.smoothing or ("shrinkage" if plan else "none"),
        prune_loss=settings.prune_loss,
        forced_depth=forced_depth,
    )


def _forced(table: Described) -> list[int]:
    features = [codebook.column.name for codebook in table.codebooks]
    for name in table.roles.first_splits:
        if name not in features:
            raise SQLTreeError(f'first_splits names "{name}", which is not a feature.')
    return [features.index(name) for name in table.roles.first_splits]


def _check_weights_can_split(table: Described, settings: Settings) -> None:
    rows, weight, needed = table.examples.rows, table.examples.weight, max(settings.min_split, 2 * settings.min_leaf)
    if weight < needed <= rows and rows >= 10:
        raise SQLTreeError(
            f"The weights of the {rows:,} rows add up to {weight:g}, and a split needs {needed:g}. Weights count rows: "
            "rescale them to a mean of about 1."
        )
