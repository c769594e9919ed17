"""Choosing a tree's size, and the strength of its shrinkage, by the rows that were held out."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sqltree.arrays import TINY, Floats, Ints
from sqltree.data.outcomes import Numbers, Outcome
from sqltree.induction.criteria import CRITERIA, shares
from sqltree.induction.settings import Settings
from sqltree.induction.stakes import has_rare_class
from sqltree.induction.weakest_link import Path, node_losses, weakest_links
from sqltree.model.fitted import Loss, Model, SizeScore, Validation
from sqltree.model.target import TIE

STRENGTHS = (0.0, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0, 1024.0, 4096.0)


class HeldLoss(NamedTuple):
    """For each node as a leaf, sums over its held-out rows: of the loss, its square, and the plain errors."""

    total: Floats
    squares: Floats
    errors: Floats


@dataclass(frozen=True)
class Trial:
    """Trees grown without some rows, as one model, and those rows' sums at each of its records."""

    forest: Model
    held: Floats
    outcome: Outcome
    method: str

    @property
    def roots(self) -> Ints:
        return np.flatnonzero(self.forest.lineage[1] == 0)

    @property
    def held_weight(self) -> float:
        at_roots = self.held[self.roots]
        return float(at_roots[:, 0].sum() if isinstance(self.outcome, Numbers) else at_roots.sum())

    def losses(self, loss: Loss, strength: float) -> HeldLoss:
        """By impurity the loss is a proper score, which rewards good probabilities; for regression, squared error."""
        estimates, target = self.forest.estimates(strength), self.forest.target
        if isinstance(self.outcome, Numbers):
            m, (s0, s1, s2, s3, s4) = (estimates[:, 0] - self.outcome.offset) / self.outcome.unit, self.held.T
            total = np.maximum(s2 - 2 * m * s1 + m * m * s0, 0)
            return HeldLoss(total, s4 - 4 * m * s3 + 6 * m**2 * s2 - 4 * m**3 * s1 + m**4 * s0, total)
        labels = target.labels(estimates)
        if loss == "error":
            each = target.penalties.T[labels]
        else:
            impurity = CRITERIA[self.forest.criterion].impurity
            assert impurity
            steered = shares((estimates * self.forest.steering).T).T
            each = impurity.score(steered) * self.forest.steering
        wrong = self.held.sum(axis=1) - self.held[np.arange(len(labels)), labels]
        return HeldLoss((self.held * each).sum(axis=1), (self.held * each**2).sum(axis=1), wrong)


def validate(model: Model, trial: Trial, settings: Settings, same_tree: bool) -> Model:
    """The model with its validation results and its shrinkage and, under cost-complexity pruning, its size.

    Each subtree on the model's path is matched with the trial trees' subtrees at the same price of a leaf, unless
    the trial is of this `same_tree`.
    """
    loss, path = settings.prune_loss, weakest_links(model, settings.prune_loss)
    weights = trial.forest.weights[trial.roots]
    tree = np.cumsum(trial.forest.lineage[1] == 0) - 1
    trial_path = weakest_links(trial.forest, loss, (model.records[0].n / np.maximum(weights, TINY))[tree])
    prices = np.append(np.sqrt(path.alpha[:-1]) * np.sqrt(path.alpha[1:]), np.inf)
    match = np.arange(len(prices)) if same_tree else trial_path.subtree_at(prices)

    strengths = STRENGTHS if model.smoothing == "shrinkage" else (0.0,)
    # Shrinkage is for the probabilities, so a proper score chooses it even where errors choose the size.
    curves = np.array([trial_path.over_leaves(trial.losses("impurity", s).total)[match] for s in strengths])
    sizes = path.sizes()
    subtree = int(np.abs(sizes - len(model.leaves)).argmin())
    if settings.prune == "cost_complexity":
        strength = strengths[_least(curves.min(axis=1), last=False)]
        subtree = _select(sizes, trial, trial_path, match, tree, trial.losses(loss, strength), settings)
        if settings.select is None and sizes[subtree] > 1 and has_rare_class(model.values[0]):
            # Splits among low risks rank the rows, but few held-out positives fall there to vouch for them.
            subtree = int((sizes > 2 * sizes[subtree]).sum())
        model = replace(model, pruned=path.pruned(subtree))
    strength = strengths[_least(curves[:, subtree], last=False)]

    on_path = settings.prune in ("cost_complexity", "none")
    held = HeldLoss(*(trial_path.over_leaves(sums)[match] for sums in trial.losses(loss, strength)))
    scores = _scores(model, path, held, trial) if on_path else ()
    impurity = CRITERIA[model.criterion].impurity
    name = "squared error" if not impurity else impurity.score_name if loss == "impurity" else "error"
    return replace(model, shrinkage=strength, validation=Validation(trial.method, name, scores))


def reduced_error_pruning(trial: Trial) -> frozenset[int]:
    """Bottom up, make a node a leaf where that does not raise the error on the held-out rows."""
    records, depth = trial.forest.records, trial.forest.lineage[1]
    as_leaf = trial.losses("error", 0.0).total.tolist()
    best, pruned = list(as_leaf), set()
    for node in reversed(range(len(records))):
        if records[node].children:
            best[node] = sum(best[child] for child in records[node].children)
            if (
                as_leaf[node] <= best[node] * (1 + TIE) + 1e-12 * as_leaf[node]
                and depth[node] >= trial.forest.forced_depth
            ):
                best[node] = as_leaf[node]
                pruned.add(node)
    return frozenset(pruned)


def _select(
    sizes: Ints, trial: Trial, trial_path: Path, match: Ints, tree: Ints, held: HeldLoss, settings: Settings
) -> int:
    if settings.select == "mean_size":
        best_sizes = [
            trial_path.over_leaves((tree == t).astype(float))[_least(trial_path.over_leaves(held.total * (tree == t)))]
            for t in range(len(trial.roots))
        ]
        return _least(np.abs(sizes - np.mean(best_sizes)))
    total, squares = (trial_path.over_leaves(sums)[match] for sums in held[:2])
    best = _least(total)
    error = _standard_error(total, squares, trial.held_weight)[best]
    # With shrinkage the loss is nearly flat past the right size, so its least value is found too far out by chance.
    negligible = max(4 * total[best] / trial.held_weight, min(error / 2, (total[-1] - total[best]) / 100))
    leeway = {"min": 0.0, "1se": error, None: negligible}[settings.select]
    return int(np.flatnonzero(total <= total[best] + leeway + TIE * total.max())[-1])


def _least(values: Floats, last: bool = True) -> int:
    """The index of the least value. Along a path, the last of those that tie is the smallest tree."""
    return int(np.flatnonzero(values <= values.min() + TIE * np.abs(values).max())[-1 if last else 0])


def _standard_error(total: Floats, squares: Floats, weight: float) -> Floats:
    """Of the total loss."""
    return np.sqrt(np.maximum(squares - total**2 / weight, 0))


@np.errstate(over="ignore", invalid="ignore")
def _scores(model: Model, path: Path, held: HeldLoss, trial: Trial) -> tuple[SizeScore, ...]:
    weight, training = trial.held_weight, node_losses(model, model.prune_loss)
    if isinstance(trial.outcome, Numbers):
        s0, s1, s2 = trial.held[trial.roots].sum(axis=0)[:3]
        spread, unit = s2 - s1 * s1 / s0, trial.outcome.unit * trial.outcome.unit
        score = 1 - held.errors / spread if spread > 1e-12 * s2 else np.where(held.errors > 0, 0.0, 1.0)
    else:
        score, unit = 1 - held.errors / weight, 1.0
    columns = (
        path.over_leaves(training) / model.records[0].n * unit,
        held.total / weight * unit,
        _standard_error(held.total, held.squares, weight) / weight * unit,
        score,
    )
    return tuple(map(SizeScore, path.sizes().tolist(), *(np.nan_to_num(column).tolist() for column in columns)))
