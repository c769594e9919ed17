"""A report's title, subtitle and footer: what the tree is, how much of it is shown, and its validation score."""

from sqltree.model.fitted import Model, SizeScore
from sqltree.pruning.resizing import summary_subtree, validation_result
from sqltree.report.formatting import leaves, one_line, percent, size


def to_show(model: Model, full: bool) -> Model:
    """The whole tree or, unless `full`, no more of it than can be read at a glance."""
    return model if full else summary_subtree(model)


def title(model: Model) -> str:
    kind = "Classification" if model.target.classes else "Rate" if model.predicts_rates else "Regression"
    per = f" per unit of {model.exposure}" if model.exposure else ""
    return one_line(f"{kind} tree for {model.target.name}{per}")


def subtitle(model: Model) -> str:
    depth = max(leaf.depth for leaf in model.leaves)
    method = "imported" if model.algorithm == "imported" else f"{model.algorithm} with {model.criterion}"
    return f"{leaves(len(model.leaves))}, depth {depth}, {size(model, model.root)}, {method}"


def remarks(model: Model, shown: Model, call: str) -> list[str]:
    """What a reader should know about `shown`, a part of `model`. `call` is the way to see all of it."""
    sentences, versions = [], [model]
    if len(shown.leaves) < len(model.leaves):
        sentences.append(f"Showing the best {len(shown.leaves):,} of {leaves(len(model.leaves))}; {call} shows all.")
        versions.append(shown)
    if validation := model.validation:
        scores = [_score(model, result, validation.loss_name) for result in map(validation_result, versions) if result]
        sentences.append(f"Validation ({validation.method}): {'; '.join(scores) or 'no score for this very tree'}.")
    if model.is_edited:
        sentences.append("This tree was edited, so it has no validation score. Evaluate it on other rows.")
    return sentences


def _score(model: Model, result: SizeScore, loss_name: str) -> str:
    """One validation result in words. Accuracy says little without its baseline, least of all for a rare class."""
    if model.predicts_rates:
        return f"{result.score:z.2%} of the deviance explained with {leaves(result.n_leaves)}"
    if not model.target.classes:
        return f"R2 {result.score:z.3f} with {leaves(result.n_leaves)}"
    auc = "" if result.auc is None else f"AUC {result.auc:.3f}, "
    baseline = max(model.root.counts.values()) / model.root.n
    accuracy = f"accuracy {percent(result.score)} (baseline {percent(baseline)})"
    return f"{auc}{accuracy}, {loss_name} {result.loss:.3g} with {leaves(result.n_leaves)}"
