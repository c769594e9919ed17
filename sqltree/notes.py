"""The notes of a fit: what it left out, and what it found suspicious."""

from collections.abc import Iterable, Iterator, Mapping

from sqltree.binning.classes import may_hold_codes
from sqltree.binning.description import DataDescription
from sqltree.binning.ids import MAX_ID_CATEGORIES
from sqltree.model.columns import Kind, Role, Value, fold_text
from sqltree.model.fitted import BaseModel, Model
from sqltree.model.tree_arrays import TreeArrays
from sqltree.validation.plan import ValidationPlan


def notes_on_rows(description: DataDescription, may_be_classes: bool) -> Iterator[str]:
    """`may_be_classes` is true if the fit chose regression itself."""
    rows = description.rows
    yield from description.source_notes
    if rows.n_unlabelled:
        subject = "1 row has" if rows.n_unlabelled == 1 else f"{rows.n_unlabelled:,} rows have"
        yield f"{subject} no target, and {'was' if rows.n_unlabelled == 1 else 'were'} left out."
    if may_be_classes and may_hold_codes(rows):
        yield 'The target holds only a few whole numbers. If they are the codes of classes, say task="classification".'
    if description.weight_type == "count":
        yield 'The weights were read as counts of rows. If each row is one observation, say weight_type="importance".'
    elif description.weight_type:
        yield 'Each row was read as one observation, whatever its weight. If they count rows, say weight_type="count".'


def notes_on_folds(description: DataDescription, plan: ValidationPlan, n_copies: float) -> Iterator[str]:
    """Say which rows stayed together in validation. A few copies are too common to mention."""
    rows = description.rows
    if plan.share and description.group:
        yield from notes_on_groups(description)
    elif n_copies > rows.size / 10:
        yield (
            f"{n_copies / rows.size:.0%} of the rows repeat another, and stayed with it in validation. "
            'If they are independent observations, say weight_type="count".'
        )


def notes_on_groups(description: DataDescription) -> Iterator[str]:
    if description.group:
        yield f'Rows with the same "{description.rows.columns[description.group].name}" stayed together in validation.'


def notes_on_columns(model: BaseModel, n_rows: int) -> Iterator[str]:
    for column in model.columns:
        if column.role is Role.ID:
            what = f"an id ({column.distinct:,} different values)" if column.distinct else "a saved row index"
            yield f'"{column.name}" looks like {what} and was set aside. Name it in features or categorical to use it.'
        elif (
            column.role is Role.NUMERIC
            and column.kind is Kind.INTEGER
            and column.distinct == n_rows > MAX_ID_CATEGORIES
        ):
            yield f'"{column.name}" has a different whole number in every row. If it is an id, exclude it.'
        elif column.role is Role.UNSUPPORTED:
            yield f'"{column.name}" is of a type that cannot be split, and was set aside.'
    if pair := _similar_spellings(model.target.classes):
        yield f"The classes {pair} differ only in case, accents, spaces or a dot, but count as two."


def notes_on_depth(description: DataDescription, grown: TreeArrays, max_depth: int | None) -> Iterator[str]:
    """`max_depth` is the user's own limit."""
    engine = description.rows.engine
    if max_depth is None and not engine.scratch and grown.depth.max() == engine.max_depth_without_scratch:
        yield (
            f"Growth stopped at depth {engine.max_depth_without_scratch}, the limit without temporary tables. "
            "Allow those to grow deeper."
        )


def notes_on_leaks(description: DataDescription, suspects: Mapping[int, float]) -> Iterator[str]:
    """`suspects` is as in `LeakDetector`."""
    for feature, share in suspects.items():
        name = description.mappers[feature].column.name
        yield (
            f'"{name}" alone explains {min(share, 1):.0%} of the target: a likely leak. '
            "Exclude it unless it is known before the target is."
        )


def notes_on_categories(description: DataDescription) -> Iterator[str]:
    for mapper in description.mappers:
        is_few_words = mapper.column.kind is Kind.TEXT and len(mapper.values) <= MAX_ID_CATEGORIES
        if is_few_words and (pair := _similar_spellings(mapper.python_values)):
            yield f'In "{mapper.column.name}", {pair} differ only in case, accents, spaces or a dot, but count as two.'


def _similar_spellings(values: Iterable[Value]) -> str | None:
    """Name two values that may be one word, typed in two ways."""
    spellings: dict[str, str] = {}
    for value in values:
        if isinstance(value, str) and (first := spellings.setdefault(fold_text(value).rstrip("."), value)) != value:
            return f"{first!r} and {value!r}"
    return None


def notes_on_validation(model: Model, plan: ValidationPlan, leaf_limit: int | None) -> Iterator[str]:
    """`leaf_limit` is the limit on leaves that the fit set itself, if any."""
    if plan.share:
        for name in dict.fromkeys(node.feature for node in model.nodes if node.feature):
            if model.features[name].kind.is_temporal and model.features[name].kind is not Kind.TIME:
                yield (
                    f'The tree splits on the date "{name}" but was validated on random rows, which flatters it. '
                    f'Try validate_by="{name}".'
                )
    if leaf_limit and len(model.leaves) > 0.9 * leaf_limit:
        yield (
            f"Growth stopped at {leaf_limit:,} leaves, and validation kept nearly all. "
            "A larger max_leaves may do better."
        )
    if model.validation is None:
        yield "Too few rows were held out to validate on, so the tree is not pruned by validation."
