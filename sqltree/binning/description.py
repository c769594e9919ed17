"""The first step of a fit or a ranking: from the user's data to all that is needed to encode it."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from sqltree.binning.classes import find_classes
from sqltree.binning.copies import weights_are_counts
from sqltree.binning.features import BinningRule, fit_bin_mappers
from sqltree.binning.ids import repeats
from sqltree.binning.mapper import BinMapper
from sqltree.binning.value_counts import ValueCounts
from sqltree.engines.base import Engine
from sqltree.engines.files import Expected
from sqltree.model.columns import Column, Role, listed
from sqltree.options import WeightType
from sqltree.sources.inspection import inspect_source, reads_in_place
from sqltree.sources.roles import ColumnRequest, Roles, assign_roles
from sqltree.sources.row_values import row_filter
from sqltree.sources.source import attach
from sqltree.sources.training_rows import TrainingRows
from sqltree.syntax import verbatim


@dataclass(frozen=True)
class DataDescription:
    """The training rows, their classes and the bins of their features.

    Attributes:
        classes: The classes with their weights; None for regression.
        columns: Every column of the source, with its role and what was counted of it.
        is_large: Whether the table is above `LARGE_TABLE_ROWS` and may be binned from a sample.
        weight_type: How the weights are read; None if there are none.
        group: The alias of the column whose rows stay together in validation, if there is one.
        source_notes: What was left out of a file.
    """

    rows: TrainingRows
    roles: Roles
    classes: ValueCounts | None
    mappers: list[BinMapper]
    columns: tuple[Column, ...]
    is_large: bool
    weight_type: WeightType | None
    group: str | None
    source_notes: tuple[str, ...]


@contextmanager
def describe_data(
    engine: Engine,
    data: object,
    request: ColumnRequest,
    task: str | None,
    binning: BinningRule,
    seed: int,
    validation_data: object = None,
) -> Iterator[DataDescription]:
    """Describe the data. Until the block ends, all queries see the user's tables in one state."""
    declared = dict.fromkeys([*listed(request.categorical), *(request.ordered or ())], Expected(is_categorical=True))
    source = attach(engine, data, {**declared, **request.expected})
    for name in (name for name, expected in request.expected.items() if expected.kind):
        source.column(name)
    roles = assign_roles(source, request, engine.dialect.name)
    unused = (Role.EXCLUDED, Role.UNSUPPORTED, Role.ID)
    used = {c.name: Expected(c.kind, c.notation) for c in roles.columns if c.role not in unused}
    for name in (name for name in used if name not in roles.declared_categorical):
        source.check_type(name)
    conditions = [verbatim(request.rule)] if request.rule else []
    if request.where is not None:
        conditions.append(row_filter(request.where, source, engine.dialect.name, request.not_sql))
    validation_source = None
    if validation_data is not None:
        validation_source = attach(engine, validation_data, used, "validation, if it is data,")

    with ExitStack() as stack:
        stack.enter_context(engine.snapshot())
        if not engine.scratch or reads_in_place(source, validation_source):  # The sources are read more than once.
            for each in filter(None, [source, validation_source]):
                stack.enter_context(engine.detect_changes(each.table))
        rows = inspect_source(engine, source, roles, tuple(conditions), validation_source)
        engine.prepare_to_group(rows.n_rows)
        weight_type = _weight_type(rows, request)
        if weight_type == "importance" or request.exposure is not None:
            rows = rows.with_weight_unit(request.weight_unit or rows.total_weight / rows.n_rows)
        classes = find_classes(rows, task or ("classification" if roles.target.text in source.categorical else None))
        n_classes = len(classes.values) if classes else 0
        mappers, ids = fit_bin_mappers(rows, roles, binning, n_classes, seed)

        counted = {c.name: c for c in [*rows.columns.values(), *ids.values(), *(mapper.column for mapper in mappers)]}
        if target := next((c for c in roles.columns if c.name == roles.target.text), None):
            null_share = rows.n_unlabelled / (rows.n_rows + rows.n_unlabelled)
            counted[target.name] = replace(target, distinct=n_classes or None, null_share=null_share)
        columns = tuple(counted.get(column.name, column) for column in roles.columns)
        is_large, group = binning.is_large(rows.size), _group(rows, ids)
        yield DataDescription(rows, roles, classes, mappers, columns, is_large, weight_type, group, source.notes)


def _weight_type(rows: TrainingRows, request: ColumnRequest) -> WeightType | None:
    if request.weight is None:
        return None
    if request.exposure is not None:
        return request.weight_type or "importance"
    return request.weight_type or ("count" if weights_are_counts(rows) else "importance")


def _group(rows: TrainingRows, ids: Mapping[str, Column]) -> str | None:
    """Return the alias of the user's `groups` column or else, of the ids that repeat, the one with the most values."""
    repeating = [x for x, column in ids.items() if repeats(column, rows.n_rows)]
    default = max(repeating, key=lambda x: ids[x].distinct or 0, default=None)
    return next((x for x, column in rows.columns.items() if column.role is Role.GROUPS), default)
