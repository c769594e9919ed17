"""What a fit has to tell its user."""

from collections.abc import Iterator, Mapping

from sqltree.induction.sizing import Plan
from sqltree.model.columns import Role, fold_text
from sqltree.model.fitted import Model


def notes_on(
    model: Model, unlabelled: int, leaks: Mapping[str, float], plan: Plan | None, bound: int | None
) -> Iterator[str]:
    """`bound` is the limit on leaves that the fit set itself, if any."""
    if unlabelled:
        rows = "1 row has" if unlabelled == 1 else f"{unlabelled:,} rows have"
        yield f"{rows} no target, and {'was' if unlabelled == 1 else 'were'} left out."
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
        if isinstance(label, str) and (twin := spellings.setdefault(fold_text(label), label)) != label:
            yield f"The classes {twin!r} and {label!r} differ only in case, accents or spaces, but count as two."
            break
    for name, share in leaks.items():
        yield (
            f'"{name}" alone explains {min(share, 1):.0%} of the target: a likely leak. '
            "Exclude it unless it is known before the target is."
        )
    if plan and (plan.scheme.folds or plan.scheme.share):
        used = dict.fromkeys(node.feature for node in model.nodes if node.feature)
        for name in used:
            if model.features[name].kind.is_temporal and model.features[name].kind != "time":
                yield (
                    f'The tree splits on the date "{name}" but was validated on random rows, which flatters it. '
                    f'Try validate_by="{name}".'
                )
    if bound and len(model.leaves) > 0.9 * bound:
        yield f"Growth stopped at {bound:,} leaves, and validation kept nearly all. A larger max_leaves may do better."
