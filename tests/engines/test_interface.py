"""The `Engine` interface, tested directly on each engine."""

from bisect import bisect_left
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from math import inf

import numpy as np
import pyarrow as pa
import pytest
from sqlglot import exp

from sqltree import SQLTreeError
from sqltree.engines.primitives import PRIME, ValueRange
from sqltree.engines.registry import open_engine
from sqltree.model.columns import Kind
from sqltree.syntax import Relation, alias, column, select

NOON = datetime(2024, 2, 29, 12)
VALUES = {
    Kind.BOOLEAN: [False, True],
    Kind.INTEGER: [-(2**63), 0, 2**53, 2**53 + 1, 2**63 - 1],
    Kind.FLOAT: [-inf, -1e300, 5e-324, 0.1, 1.0, 1.0000000000000002, inf],
    Kind.DECIMAL: [Decimal("-1.50"), Decimal("0.10"), Decimal("12345678901234567890.01")],
    Kind.DATE: [date(1850, 1, 1), date(2024, 2, 28), date(2024, 2, 29)],
    Kind.TIME: [time(0), time(12), time(12, 0, 0, 1)],
    Kind.TIMESTAMP: [NOON - timedelta(400), NOON, NOON.replace(microsecond=1)],
    Kind.TIMESTAMPTZ: [NOON.replace(tzinfo=UTC), NOON.replace(microsecond=1, tzinfo=UTC)],
    Kind.TEXT: ["", "5% ? $1 ${x}", "C:\\", "O'Hare", "Tea", "tea", "tea ", "東京"],
}
UNSUPPORTED_KIND = {"sqlite": Kind.DECIMAL, "spark": Kind.TIME}


@pytest.fixture
def engine(database):
    with open_engine(None, database.con) as engine:
        yield engine


def test_each_kind_is_described_fetched_and_encoded(database):
    kinds = {kind: values for kind, values in VALUES.items() if kind != UNSUPPORTED_KIND.get(database.name)}
    padded = {kind: values + [None] * (9 - len(values)) for kind, values in kinds.items()}
    table = exp.to_table(database.load({"i": range(9)} | {str(kind): values for kind, values in padded.items()}))

    with open_engine(None, database.con) as engine:
        fields = engine.describe(select("SELECT * FROM :t", t=table.copy()))
        assert [field.kind for field in fields[1:]] == list(kinds)
        for kind, values in kinds.items():
            value, subset = engine.dialect.value(column(kind, "t"), kind), values[1::2]
            lookups = {"category": engine.category_code(value.copy(), pa.array(subset), "categories")}
            if kind.is_number or kind.is_temporal:
                lookups["bin"] = engine.bin_code(value.copy(), pa.array(subset), "bins")
            codes = [alias(lookup.code, label) for label, lookup in lookups.items()]
            query = select("SELECT :x AS x, :codes FROM :t AS t ORDER BY i", x=value, codes=codes, t=table.copy())
            query.set("joins", [join for lookup in lookups.values() for join in lookup.joins])
            result = engine.fetch(query)

            fetched = engine.convert_values(result["x"].combine_chunks(), kind).to_pylist()
            assert [(type(v), v) for v in fetched] == [(type(v), v) for v in padded[kind]]
            assert result["category"].to_pylist() == [subset.index(v) + 1 if v in subset else 0 for v in padded[kind]]
            if "bin" in lookups:
                expected_bins = [0 if v is None else bisect_left(subset, v) + 1 for v in padded[kind]]
                assert result["bin"].to_pylist() == expected_bins


@pytest.mark.parametrize("shape", ["even", "skewed", "two scales", "infinite"])
def test_values_on_and_beside_many_edges_get_their_bins(database, shape):
    normal = np.random.default_rng(0).normal(size=100)
    shapes = {"skewed": np.exp(4 * normal), "two scales": np.append(normal * 1e-9, normal * 1e9)}
    edges = np.unique(shapes.get(shape, normal))
    x = np.concatenate(
        [edges, np.nextafter(edges, inf), np.nextafter(edges, -inf), [-inf, inf] * (shape == "infinite")]
    )
    table = exp.to_table(database.load({"i": range(len(x) + 1), "x": [*x.tolist(), None]}))
    with open_engine(None, database.con) as engine:
        lookup = engine.bin_code(column("x", "t"), pa.array(edges), "bins", ValueRange(x.min(), x.max()))
        query = select("SELECT :code AS found FROM :t AS t ORDER BY i", code=lookup.code, t=table)
        query.set("joins", list(lookup.joins))
        assert engine.fetch(query)["found"].to_pylist() == [*(edges.searchsorted(x) + 1), 0]


@pytest.mark.parametrize("rows", [1, 100_000])
def test_a_constant_table_round_trips_exactly(engine, rows):
    table = pa.table({"i": np.arange(rows) - 1, "share": np.random.default_rng(0).random(1000)[np.arange(rows) % 1000]})
    result = engine.fetch(select("SELECT * FROM :c AS c ORDER BY i", c=engine.constant_table(table)))
    assert result.to_pydict() == table.to_pydict()


def test_row_hash_is_uniform_at_any_scale(database):
    steps = np.arange(1, 4001)
    columns = {
        "small": steps,
        "large": steps * 2**50,
        "tiny": steps * 1e-200,
        "huge": steps * -1e200,
        "near": 1 + steps * 1e-7,
        "day": [date(2000, 1, 1) + timedelta(int(step)) for step in steps],
        "moment": [NOON + timedelta(microseconds=int(step)) for step in steps],
    }
    table = exp.to_table(database.load(columns))
    with open_engine(None, database.con) as engine:
        hashes = [
            alias(engine.row_hash([column(name, "t"), exp.Literal.number(seed)]), f"{name}{seed}")
            for name in columns
            for seed in (0, 1)
        ]
        result = engine.fetch(select("SELECT :hashes FROM :t AS t", hashes=hashes, t=table))
    for name in columns:
        first, second = (result[f"{name}{seed}"].to_numpy() / PRIME for seed in (0, 1))
        assert len(set(first)) > 3990, name
        assert np.histogram(first, 10, (0, 1))[0] == pytest.approx(400, abs=80), name
        assert abs(np.corrcoef(first, second)[0, 1]) < 0.06, name


def test_a_scratch_table_is_dropped_when_the_session_ends(database):
    table = database.load({"x": [1, 2, 3]})
    with open_engine(None, database.con) as engine:
        with engine.snapshot():
            stored = engine.store(Relation(exp.to_table(table)))
        assert engine.fetch(select("SELECT COUNT(*) AS n FROM :t", t=stored.table)).to_pylist() == [{"n": 3}]
        assert len(database.tables()) == 2
    assert database.tables() == [table]


def test_is_table_and_exists_tell_tables_from_views(database):
    table = database.load({"x": [1]})
    with open_engine(None, database.con, writes=True) as engine:
        engine.write_table(exp.to_table("permanent"), select("SELECT * FROM :t", t=exp.to_table(table)), replace=False)
    database.run("CREATE TEMPORARY VIEW temp_view AS SELECT DISTINCT x FROM permanent")
    with open_engine(None, database.con) as engine:
        assert [engine.is_table(exp.to_table(name)) for name in ("permanent", "temp_view")] == [True, False]
        assert [engine.exists(exp.to_table(name)) for name in ("permanent", "temp_view", "nope")] == [True, True, False]


def test_write_table_is_atomic(database):
    source = database.load({"x": [1, 2, -(2**63)]})

    def write(query, replace):
        with open_engine(None, database.con, writes=True) as engine:
            engine.write_table(exp.to_table("scores"), select(query), replace)

    absolute = "accurateCast(ABS(x), 'Int64')" if database.name == "clickhouse" else "ABS(x)"  # Its ABS is unsigned.
    overflowing = f"SELECT {absolute} AS x FROM {source}"
    with pytest.raises(SQLTreeError, match=r"(?i)overflow|out of range|safely converted"):
        write(overflowing, replace=False)
    assert database.tables() == [source]

    write(f"SELECT x FROM {source} WHERE x > 0", replace=False)
    with pytest.raises(SQLTreeError, match="replace=True"):
        write("SELECT 0 AS x", replace=False)
    with pytest.raises(SQLTreeError, match=r"(?i)overflow|out of range|safely converted"):
        write(overflowing, replace=True)
    write("SELECT x * 10 AS x FROM scores", replace=True)
    assert sorted(database.run("SELECT * FROM scores")) == [(10,), (20,)]
    assert database.tables() == ["scores", source]
