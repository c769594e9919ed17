"""The default choice of a size: the middle of the sizes that validation cannot tell apart.

With shrinkage the validation loss is nearly flat past the right size, so its least value lies anywhere by chance. A
weighted median of the sizes is stable, and scores as well.
"""

import numpy as np

from sqltree.arrays import TIE, TINY, Floats
from sqltree.pruning.cost_complexity import PruningPath

BEST_OF_NOISE = 8
"""In training, the best of many splits of noise gains about this many times as much as one given split."""


def median_subtree(path: PruningPath, loss: Floats, standard_error: float, noise_gain: float, share: float) -> int:
    """Return the weighted median of the subtrees that the validated gain can pay for.

    On held-out rows, noise seldom gains half of `BEST_OF_NOISE`. A tree must gain that, and a quarter for each split.

    Args:
        loss: (n_subtrees,) the total validation loss.
        standard_error: That of the least loss.
        noise_gain: What one given split of noise gains, in the units of the loss.
        share: The weight of the held-out rows over that of the training rows.
    """
    noise, gain = max(BEST_OF_NOISE * noise_gain, TINY), loss[-1] - loss.min()
    if gain <= noise / 2:
        return len(loss) - 1
    is_affordable = (path.n_leaves - path.n_leaves[-1]) * noise / 4 * min(share, 1) <= gain
    excess = np.where(is_affordable, loss - loss[is_affordable].min(), np.inf)
    likelihood = np.exp(-excess / (standard_error / 4 + TIE * loss.max()))
    cumulative = np.cumsum(likelihood * _prior(path, noise))
    return int(cumulative.searchsorted(cumulative[-1] / 2))


def _prior(path: PruningPath, noise: float) -> Floats:
    """Return (n_subtrees,) how likely each subtree is before validation. Every doubling of the size counts alike.

    A subtree gets more if its weakest split is far stronger than the next. It gets much more if that next one might be
    noise, since the signal then has an evident end.
    """
    log_size, log_alpha = np.log(path.n_leaves), np.log(np.maximum(path.alpha, noise))
    by_size, gap = -np.diff(log_size, prepend=np.log(path.n_leaves[0] + 1)), np.diff(log_alpha, append=log_alpha[-1])
    gap_to_noise = np.maximum(gap - np.log(2), 0) * (path.alpha < 3 * noise)
    return np.asarray(by_size + gap / 2 + 3 * gap_to_noise)
