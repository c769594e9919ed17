"""The first steps of every fit: open the engine, describe the data, and set up the splitter."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple, NoReturn
from warnings import catch_warnings

import msgspec
import pyarrow as pa
from tqdm import TqdmWarning

with catch_warnings(action="ignore", category=TqdmWarning):  # It warns in a notebook that has no widgets.
    from tqdm.auto import tqdm

from sqltree.arrays import Ints
from sqltree.binning.description import DataDescription, describe_data
from sqltree.binning.features import LARGE_TABLE_ROWS, BinningRule
from sqltree.binning.mapper import BinMapper
from sqltree.binning.value_counts import ValueCounts
from sqltree.compiler.rules import rule_clauses
from sqltree.dialects import Dialect
from sqltree.engines.registry import open_engine
from sqltree.errors import SQLTreeError
from sqltree.induction.configuration import make_splitter, make_target, task_of, with_algorithm_defaults
from sqltree.induction.splitters import SPLITTERS
from sqltree.induction.splitters.base import Splitter
from sqltree.induction.splitters.given import GivenSplitter
from sqltree.model.columns import Role, listed
from sqltree.model.fitted import Model
from sqltree.model.settings import KEPT_OPTIONS, Settings
from sqltree.notes import notes_on_categories, notes_on_rows
from sqltree.options import FitArguments, TreeOptions
from sqltree.sources.expectations import expected_by_model
from sqltree.sources.roles import ColumnRequest
from sqltree.validation.plan import separate_validation_data


@dataclass(frozen=True)
class Subtree:
    """What an edit adds to a fit, to learn from the rows of one node of a tree.

    Attributes:
        bounds: The values that `monotone` allows below the node.
        branches: For a split that is given in full, returns the branch of each code of the one feature.
    """

    model: Model
    node_id: int
    bounds: tuple[float, float]
    branches: Callable[[BinMapper], Ints] | None = None


class Training(NamedTuple):
    """A fit that is ready to encode its rows.

    Attributes:
        options: The arguments, with the algorithm's defaults filled in.
        notes: Those on the rows and their categories.
        release_source: Ends the snapshot of the user's tables early, once only the working table will be read.
    """

    description: DataDescription
    options: FitArguments
    splitter: Splitter
    settings: Settings
    notes: list[str]
    release_source: Callable[[], None]


@contextmanager
def start_training(
    arguments: FitArguments, subtree: Subtree | None = None, binning: BinningRule | None = None
) -> Iterator[Training]:
    """`binning` replaces the rule that follows from the arguments."""
    options = with_algorithm_defaults(arguments)
    data, task, binning = options.data, task_of(options.task, options.criterion), binning or _binning_rule(options)
    with open_engine(data, options.con, options.scratch is not False) as engine, ExitStack() as reading_source:
        request = ColumnRequest.of(options)
        if subtree:
            request = _request_for_node(request, subtree, engine.dialect)
            binning = replace(binning, table_size=subtree.model.root.n / subtree.model.settings.weight_unit)
        description = reading_source.enter_context(
            describe_data(engine, data, request, task, binning, options.seed, separate_validation_data(options))
        )
        rows, settings = description.rows, settings_of(arguments, description)
        if not engine.scratch and options.max_depth is None:
            options = replace(options, max_depth=engine.max_depth_without_scratch)
        if rows.size > LARGE_TABLE_ROWS and arguments.missing is None and not options.mix:
            options = replace(options, missing=SPLITTERS[options.algorithm].missing_when_large or options.missing)
        if subtree:
            description = _with_classes_of(subtree.model, description)
            splitter = make_splitter(options, description, subtree.model.target, settings, subtree.model.root.n)
            if subtree.branches:
                splitter = GivenSplitter(splitter, subtree.branches(description.mappers[0]))
        else:
            target = make_target(description, options)
            splitter = make_splitter(options, description, target, settings, rows.total_weight * rows.weight_unit)
            _check_weights_allow_a_split(description, splitter.options)
        may_be_classes = task is None and not splitter.objective.target.classes
        notes = [*notes_on_rows(description, may_be_classes), *notes_on_categories(description)]
        release_source = reading_source.close if engine.scratch else lambda: None
        yield Training(description, options, splitter, settings, notes, release_source)


def settings_of(arguments: FitArguments, description: DataDescription) -> Settings:
    """Keep the user's options, with columns spelled as in the data, and with what the fit decided for them."""
    roles, rows = description.roles, description.rows
    options = {name: getattr(arguments, name) for name in KEPT_OPTIONS}
    options |= {str(role): value.text for role, value in roles.values.items() if role in options}
    levels = {m.column.name: m.python_values for m in description.mappers if m.column.role is Role.ORDERED}
    options |= {"ordered": levels or None, "monotone": roles.monotone or None, "cuts": roles.cuts or None}
    options["weight_type"] = description.weight_type or arguments.weight_type
    if description.group and arguments.validate_by is None:
        options["groups"] = rows.columns[description.group].name
    if separate_validation_data(arguments) is not None:
        options["validation"] = None
    defaults = FitArguments(None, "")
    given = {name: value for name, value in options.items() if value != getattr(defaults, name)}
    as_json = msgspec.json.encode(
        given, enc_hook=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)
    )
    return Settings(msgspec.json.decode(as_json), rows.weight_unit)


def _request_for_node(request: ColumnRequest, subtree: Subtree, dialect: Dialect) -> ColumnRequest:
    model = subtree.model
    return replace(
        request,
        rule=rule_clauses(model, dialect)[subtree.node_id] if subtree.node_id else None,
        expected=expected_by_model(model, labelled=True, also=listed(request.features)),
        weight_unit=model.settings.weight_unit,
        not_sql=model.not_sql,
    )


def _with_classes_of(model: Model, description: DataDescription) -> DataDescription:
    """A node may lack some of its tree's classes, but its counts must have a place for each."""
    if description.classes is None:
        return description
    model.target.indexes_of(description.classes.values.to_pylist())
    weights = model.tree.statistics[0] / model.settings.weight_unit
    return replace(description, classes=ValueCounts(pa.array(model.target.classes), weights))


def _binning_rule(options: TreeOptions) -> BinningRule:
    splitter = SPLITTERS[options.algorithm]
    return BinningRule(
        options.max_bins, splitter.equal_weight_bins, splitter.thresholds_at_values, options.is_pruned_by_validation
    )


def progress_bar(total: int | None, is_wanted: bool, unit: str = " levels") -> tqdm[NoReturn]:
    """The bar appears after two seconds, and only on a terminal or in a notebook."""
    disable = None if is_wanted else True
    return tqdm(desc="Growing", total=total, unit=unit, delay=2, leave=False, disable=disable)


def _check_weights_allow_a_split(description: DataDescription, options: TreeOptions) -> None:
    n_rows, weight = description.rows.n_rows, description.rows.total_weight
    needed = max(options.min_split or 0, 2 * (options.min_leaf or 0))
    if weight < needed <= n_rows and n_rows >= 10:
        raise SQLTreeError(
            f"The weights of the {n_rows:,} rows add up to {weight:g}, and a split needs {needed:g}. "
            'Rescale them, or say weight_type="importance".'
        )
