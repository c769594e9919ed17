"""Time a fit on each engine beside the usual way to get a tree from it.

python -m benchmarks.engines [ENGINE ...] [--scale 0.1] [--runs 3] [--cluster]

The peers grow one tree of depth 8. sqltree does that too, and then its default fit.
"""

import argparse
import io
import logging
import re
import warnings
from functools import partial
from logging.handlers import BufferingHandler
from unittest.mock import patch

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from sklearn.tree import DecisionTreeClassifier

import sqltree
from benchmarks import peers, tables
from benchmarks.timing import machine, race
from tests.engines import databases

BINS = 255
HELD_OUT = 100_000
FITS = {"depth 8": {"max_depth": peers.DEPTH, "max_bins": BINS, "prune": "none"}, "default": {}}


def generate(rows, first=0):
    with duckdb.connect() as con:
        tables.create(con, "bench", rows, first=first)
        return con.sql("FROM bench").to_arrow_table()


def with_sqltree(database, options, statements):
    """Each rival fits a tree, and gives a function that finds its accuracy on an Arrow table."""
    log, recorder = logging.getLogger("sqltree.sql"), BufferingHandler(capacity=10**6)
    log.setLevel(logging.DEBUG)
    with patch.object(log, "handlers", [recorder]):
        tree = sqltree.fit("bench", "y", con=database.con, progress=False, **options)
    statements[:] = [record.getMessage() for record in recorder.buffer]
    return lambda rows: tree.evaluate(rows).accuracy


def count_scans(statements):
    """The mentions of the source in the statements that read its rows. A UNION ALL may have several."""
    reading = [text for text in statements if not re.search(r"^EXPLAIN|LIMIT 0$|FROM system\.tables", text)]
    return sum(len(re.findall(r'FROM [`"]bench[`"]', text)) for text in reading)


def with_scikit_learn(database):
    with warnings.catch_warnings(action="ignore"):  # pandas would like SQLAlchemy, which is slower.
        frame = pd.read_sql("SELECT * FROM bench", database.con)
    levels = {name: pd.Index(frame[name].unique()).sort_values() for name in frame.select_dtypes(["object", "string"])}

    def matrix(frame):
        codes = {name: known.get_indexer(frame[name]) for name, known in levels.items()}
        return frame.drop(columns="y").assign(**codes).to_numpy("float32")

    tree = DecisionTreeClassifier(max_depth=peers.DEPTH, random_state=0).fit(matrix(frame), frame["y"])
    return lambda rows: tree.score(matrix(rows.to_pandas()), rows["y"])


def with_lightgbm(database):
    if database.name == "clickhouse":
        query = "SELECT * FROM bench SETTINGS output_format_arrow_compression_method = 'none'"
        stream = database.con.query(query, "ArrowStream")
        table = pa.ipc.open_stream(stream.bytes()).read_all()
    else:
        with database.con.cursor().copy("COPY bench TO STDOUT (FORMAT CSV, HEADER)") as copy:
            text = io.BytesIO(b"".join(map(bytes, copy)))
        table = pyarrow.csv.read_csv(text, convert_options=pa.csv.ConvertOptions(true_values=["t"], false_values=["f"]))
    peer = peers.fit_lightgbm(None, table)
    return lambda rows: peer.score(None, rows)


def with_mllib(database):
    from pyspark.ml import Pipeline, classification, feature

    def labelled(frame):
        return frame.withColumn("label", frame["y"].cast("double")).drop("y")

    frame = labelled(database.con.table("bench"))
    texts = [name for name, type in frame.dtypes if type == "string"]
    indexed = [f"{name}_index" for name in texts]
    numbers = [name for name in frame.columns if name not in [*texts, "label"]]
    stages = [
        feature.StringIndexer(inputCols=texts, outputCols=indexed),
        feature.VectorAssembler(inputCols=numbers + indexed, outputCol="features"),
        classification.DecisionTreeClassifier(maxDepth=peers.DEPTH, maxBins=BINS),
    ]
    model = Pipeline(stages=stages).fit(frame)

    def accuracy(rows):
        scored = model.transform(labelled(database.con.table(database.load(rows))))
        return scored.where("prediction = label").count() / len(rows)

    return accuracy


ENGINES = {
    "postgres": (1_000_000, {"read_sql and scikit-learn": with_scikit_learn, "COPY and LightGBM": with_lightgbm}),
    "sqlite": (200_000, {"read_sql and scikit-learn": with_scikit_learn}),
    "spark": (2_000_000, {"MLlib": with_mllib}),
    "clickhouse": (10_000_000, {"Arrow and LightGBM": with_lightgbm}),
}


def compare(engine, scale, runs, master):
    n_rows, rivals = int(ENGINES[engine][0] * scale), ENGINES[engine][1]
    with databases.temporary(engine, master=master, settings={"spark.driver.memory": "8g"}) as database:
        database.load(generate(n_rows), "bench")
        statements = {name: [] for name in FITS}
        calls = {name: partial(with_sqltree, database, options, statements[name]) for name, options in FITS.items()}
        calls |= {name: partial(peer, database) for name, peer in rivals.items()}
        results = dict(zip(calls, race(*calls.values(), runs=runs, warm_up=False), strict=True))
        held_out = generate(HELD_OUT, n_rows)
        for name, (seconds, accuracy) in results.items():
            cells = [engine, f"{n_rows:,}", name, f"{seconds:.1f}", f"{accuracy(held_out):.4f}"]
            if name in FITS:
                cells += [", ".join(f"{results[peer][0] / seconds:.2f}" for peer in rivals)]
                cells += [len(statements[name]), count_scans(statements[name])]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "engines", nargs="*", default=list(ENGINES), help=f"any of {', '.join(ENGINES)}; all by default"
    )
    parser.add_argument("--scale", type=float, default=1, help="multiply the number of rows by this")
    parser.add_argument("--runs", type=int, default=3, help="the median of this many runs is reported")
    parser.add_argument("--cluster", action="store_true", help="give Spark two executors in processes of their own")
    options = parser.parse_args()
    print(machine("sqltree", "scikit-learn"), end="\n\n")
    print("| Engine | Rows | Fit | Seconds | Accuracy | Times as fast | Statements | Scans |\n" + "|---" * 8 + "|")
    for engine in options.engines:
        compare(engine, options.scale, options.runs, "local-cluster[2,1,4096]" if options.cluster else "local[*]")


if __name__ == "__main__":
    main()
