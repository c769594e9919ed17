"""Other libraries' models, fitted on generated rows, and the rows that test their every threshold."""

import math

import numpy as np
import pandas as pd
import pytest

CITIES = ["Oslo", "Lima", "O'Hare", "Pune", "Kobe", "Cork"]


def table(n=500, seed=0, nulls=True, categories=False):
    """Return X and a numeric signal. Only some columns have NULLs, since libraries treat the others differently."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "a": rng.normal(size=n),
            "b": rng.exponential(size=n) * 1e6,
            "c": rng.integers(-3, 4, n).astype(float),
            "d": rng.random(n).round(1),
        }
    )
    signal = X.a + np.log(X.b / 1e6) / 2 + (X.c == 0) + X.d * X.c + rng.normal(size=n) / 2
    if nulls:
        X["a"], X["d"] = X.a.mask(signal > 2), X.d.mask(rng.random(n) < 0.2)
    if categories:
        X.insert(1, "city", pd.Categorical(rng.choice(CITIES, n), CITIES))
        X["shop"] = pd.Categorical(rng.choice([30, 10, 20, 50, 70], n))
        signal += 2 * X.city.isin(["Lima", "Cork"]) - 2 * (X.shop == 20)
        X["city"] = X.city.mask(rng.random(n) < 0.1)
    return X, signal.to_numpy()


def target(signal, kind):
    if kind in (2, 3):
        return np.digitize(signal, np.quantile(signal, np.arange(1, kind) / kind))
    return np.exp(signal / 3) if kind == "positive" else signal + 20


def edge_rows(ensemble, X, nulls=True, unseen=True):
    """Training rows with one value moved onto, just below or just above a threshold, or made missing or unseen."""
    changes = set()
    for node in (node for tree in ensemble.trees for node in tree.nodes if node.threshold is not None):
        single = np.float32(node.threshold)
        near = [node.threshold, math.nextafter(node.threshold, math.inf), math.nextafter(node.threshold, -math.inf)]
        near += [single, np.nextafter(single, np.float32(np.inf)), np.nextafter(single, np.float32(-np.inf))]
        changes |= {(node.feature, float(value)) for value in near if abs(value) < 1e30}
    rng, parts = np.random.default_rng(0), [X]
    for name in X:
        values = sorted(value for feature, value in changes if feature == name) * 4 + [np.nan] * 40 * nulls
        rows = X.iloc[rng.integers(len(X), size=len(values))]
        parts.append(rows.assign(**{name: pd.Series(values, rows.index, X[name].dtype)}))
    rows = pd.concat(parts, ignore_index=True)
    if unseen and "city" in X:
        rows["city"] = rows.city.cat.add_categories("Nowhere").mask(rng.random(len(rows)) < 0.1, "Nowhere")
    return rows


def library(name):
    return pytest.importorskip(name)
