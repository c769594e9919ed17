"""An ensemble as text: its size and its main features."""

from sqltree.model.ensemble import EnsembleModel
from sqltree.report.formatting import leaves, one_line, percent
from sqltree.report.frames import importances

SHOWN_FEATURES = 10


def title(model: EnsembleModel) -> str:
    trees = "1 tree" if len(model.trees) == 1 else f"{len(model.trees):,} trees"
    task = "Classification" if model.target.classes else "Regression"
    return one_line(f"{task} ensemble for {model.target.name}: {trees}, {leaves(model.n_leaves)}, from {model.method}")


def as_text(model: EnsembleModel) -> str:
    used = importances(model).query("splits > 0")
    names = ["feature", *map(one_line, used["feature"][:SHOWN_FEATURES])]
    shares = ["importance", *map(percent, used["importance"][:SHOWN_FEATURES])]
    width = max(map(len, names))
    lines = [f"{name:<{width}}  {share:>10}" for name, share in zip(names, shares, strict=True)]
    lines += [f"and {len(used) - SHOWN_FEATURES:,} more"] * (len(used) > SHOWN_FEATURES)
    footer = [f"Note: {note}" for note in model.notes]
    if model.validation:
        method, name, value = model.validation
        footer.insert(0, f"Validation ({method}): {name} {percent(value) if name == 'accuracy' else f'{value:.4g}'}.")
    return "\n\n".join(filter(None, [title(model), "\n".join(lines), "\n".join(footer)]))
