"""Default forests and boosted models on the reference sets: `python -m benchmarks.ensembles [--max-rows 1000]`.

Each is set beside the recorded score of scikit-learn's counterpart, on the same five folds.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import duckdb
import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, r2_score

import sqltree
from benchmarks.quality import FOLDS, load
from tests import reference

PEERS = {"fit_forest": "random_forest", "fit_boosted": "hist_gradient_boosting"}


def held_out(name, function):
    table, target, metric, fold = load(name)
    con, about = duckdb.connect(config={"threads": 1}), reference.INDEX[name]
    actual, predicted, seconds = [], [], []
    for k in range(FOLDS):
        start = time.perf_counter()
        model = getattr(sqltree, function)(table.filter(fold != k), target, con=con, task=about["task"], progress=False)
        seconds.append(time.perf_counter() - start)
        actual += table.filter(fold == k)[target].to_pylist()
        predicted += model.predict(table.filter(fold == k), con).tolist()
    score = (r2_score if metric == "R2" else accuracy_score)(actual, predicted)
    return {"set": name, "score": score, "peer": about["holdout"][PEERS[function]], "seconds": np.median(seconds)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--max-rows", type=int, default=10**9, help="Leave out the larger sets.")
    parser.add_argument("--only", choices=PEERS)
    arguments = parser.parse_args()
    names = [name for name, about in reference.INDEX.items() if about["rows"] <= arguments.max_rows]
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for function in [arguments.only] if arguments.only else PEERS:
            results = pd.DataFrame(pool.map(held_out, names, [function] * len(names))).set_index("set")
            results.loc["mean"] = results.mean()
            print(function, results.round(4).to_string(), sep="\n", end="\n\n", flush=True)


if __name__ == "__main__":
    main()
