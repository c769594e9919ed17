"""The notes of a fit: what it left out, and what it found suspicious."""

from collections.abc import Iterator, Mapping

from sqltree.model.columns import Kind, Role, fold_text
from sqltree.model.fitted import Model
from sqltree.validation.plan import ValidationPlan


def notes_on_data(model: Model, n_unlabelled: int, leaks: Mapping[str, float]) -> Iterator[str]:
    """`leaks` gives each column that alone nearly explains the target, with the share that it explains."""
    if n_unlabelled:
        rows = "1 row has" if n_unlabelled == 1 else f"{n_unlabelled:,} rows have"
        yield f"{rows} no target, and {'was' if n_unlabelled == 1 else 'were'} left out."
    for column in model.columns:
        if column.role is Role.ID:
            yield (
                f'"{column.name}" looks like an id ({column.distinct:,} different values) and was set aside. '
                "Name it in features or categorical to use it."
            )
        elif column.role is Role.UNSUPPORTED:
            yield f'"{column.name}" is of a type that cannot be split, and was set aside.'
    spellings: dict[str, str] = {}
    for label in model.target.classes:
        if isinstance(label, str) and (first := spellings.setdefault(fold_text(label), label)) != label:
            yield f"The classes {first!r} and {label!r} differ only in case, accents or spaces, but count as two."
            break
    for name, share in leaks.items():
        yield (
            f'"{name}" alone explains {min(share, 1):.0%} of the target: a likely leak. '
            "Exclude it unless it is known before the target is."
        )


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
