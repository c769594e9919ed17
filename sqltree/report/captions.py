"""A report's title, subtitle and footer: what the tree is, how much of it is shown, and its validation score."""

from sqltree.model.fitted import Model, SizeScore
from sqltree.pruning.resizing import summary_subtree, validation_result
from sqltree.report.formatting import leaves, one_line, percent, rows


def to_show(model: Model, full: bool) -> Model:
    """The whole tree or, unless `full`, no more of it than can be read at a glance."""
    return model if full else summary_subtree(model)


def title(model: Model) -> str:
    return f"{'Classification' if model.target.classes else 'Regression'} tree for {one_line(model.target.name)}"


def subtitle(model: Model) -> str:
    depth = max(leaf.depth for leaf in model.leaves)
    return f"{leaves(len(model.leaves))}, depth {depth}, {rows(model.root.n)}, {model.algorithm} with {model.criterion}"


def remarks(model: Model, shown: Model, call: str) -> list[str]:
    """What a reader should know about `shown`, a part of `model`. `call` is the way to see all of it."""
    sentences, versions = [], [model]
    if len(shown.leaves) < len(model.leaves):
        sentences.append(f"Showing the best {len(shown.leaves):,} of {leaves(len(model.leaves))}; {call} shows all.")
        versions.append(shown)
    if validation := model.validation:
        scores = [_score(model, result, validation.loss_name) for result in map(validation_result, versions) if result]
        sentences.append(f"Validation ({validation.method}): {'; '.join(scores) or 'no score for this very tree'}.")
    return sentences


def _score(model: Model, result: SizeScore, loss_name: str) -> str:
    """One validation result in words. Accuracy says little without its baseline, least of all for a rare class."""
    if not model.target.classes:
        return f"R2 {result.score:z.3f} with {leaves(result.n_leaves)}"
    auc = "" if result.auc is None else f"AUC {result.auc:.3f}, "
    baseline = max(model.root.counts.values()) / model.root.n
    accuracy = f"accuracy {percent(result.score)} (baseline {percent(baseline)})"
    return f"{auc}{accuracy}, {loss_name} {result.loss:.3g} with {leaves(result.n_leaves)}"
