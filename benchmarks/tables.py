"""The benchmark tables, generated in DuckDB from a hash of the row number."""

from typing import NamedTuple

TARGETS = {
    "binary": "chance < 1 / (1 + exp(-signal))",
    "regression": "signal + ln(chance / (1 - chance))",
    "ten classes": "least(greatest(floor(5 + 1.5 * signal + 0.8 * ln(chance / (1 - chance))), 0), 9)::INT::VARCHAR",
}


class Shape(NamedTuple):
    """The SQL of a table's columns and of its log odds.

    Attributes:
        with_nulls: The columns in which `create` puts the share of NULLs that it is asked for.
        always_missing: The share of NULLs that some columns have in any case.
    """

    columns: dict
    signal: str
    with_nulls: list
    always_missing: dict = {}


def uniform(stream):
    return f"(((hash(i * 1024 + {stream}) >> 12) + 0.5e0) / {2**52})"


def normal(stream):
    return f"sqrt(-2 * ln({uniform(stream)})) * cos(2 * pi() * {uniform(stream + 5)})"


def text(stream, n_levels, prefix="level"):
    return f"'{prefix} ' || floor(pow({uniform(stream)}, 2) * {n_levels})::INT"


def zero_inflated(stream, zeros, value):
    return f"CASE WHEN {uniform(stream)} < {zeros} THEN 0 ELSE {value} END"


SHAPES = {
    # 10 doubles (5 uniform, 5 skewed), 4 integers and 6 skewed text columns.
    "measurements": Shape(
        {f"u{k}": uniform(k) for k in range(5)}
        | {f"s{k}": f"exp({(k + 1) / 2} * {normal(10 + k)})" for k in range(5)}
        | {f"i{k}": f"floor({uniform(20 + k)} * {n})::INT" for k, n in enumerate([5, 24, 100, 5000])}
        | {f"c{k}": text(30 + k, n) for k, n in enumerate([2, 4, 8, 12, 25, 50])},
        """2.2 * u0 - 1.6 * u1 + 0.7 * ln(s1) + 0.3 * i0 - 0.012 * i2 + 0.8 * (c2 IN ('level 0', 'level 3'))::INT
        + 6 * (u2 - 0.5) * (u3 - 0.5) - 0.7""",
        ["u0", "u2", "u4", "s1", "s3", "i0", "i2", "c1", "c3", "c5"],
    ),
    # 8 heavy-tailed amounts in cents (2 of them decimals), 5 zero-inflated counts, 4 flags, 2 dates and 5 text columns.
    "orders": Shape(
        {f"amount{k}": f"round(20 * pow({uniform(k)}, -1 / {1.1 + k / 4}), 2)" for k in range(4)}
        | {f"refund{k}": zero_inflated(4 + k, 0.7, f"round(exp(3 + 1.5 * {normal(10 + k)}), 2)") for k in range(2)}
        | {f"price{k}": f"exp(2 + {1 + k} * {normal(12 + k)})::DECIMAL(14, 2)" for k in range(2)}
        | {
            f"count{k}": zero_inflated(20 + k, 0.3 + 0.15 * k, f"ceil(-{3**k} * ln({uniform(25 + k)}))::INT")
            for k in range(5)
        }
        | {f"flag{k}": f"{uniform(200 + k)} < {share}" for k, share in enumerate([0.5, 0.2, 0.05, 0.01])}
        | {f"day{k}": f"DATE '2026-01-01' - (sqrt({uniform(210 + k)}) * {n})::INT" for k, n in enumerate([730, 9000])}
        | {f"c{k}": text(30 + k, n) for k, n in enumerate([3, 6, 15, 52, 200])},
        """0.8 * ln(amount0 / 20) - 0.25 * ln(1 + refund0) + 0.3 * ln(1 + price1) * flag0::INT + 0.5 * ln(1 + count1)
        + 1.2 * flag2::INT + (DATE '2026-01-01' - day0) / 500 - 0.9 * (c2 IN ('level 1', 'level 4'))::INT - 2.6""",
        ["amount0", "refund0", "price1", "count1", "flag0", "flag2", "day0", "c2"],
    ),
    # 4 signed balances, 3 ratios that are often 0 or 1, 5 integers, a timestamp, 2 flags and 3 text columns. The
    # positive class is about a tenth, and two columns that matter always have NULLs.
    "accounts": Shape(
        {f"balance{k}": f"round(500 * sinh(1 + {1 + k / 3} * {normal(10 + k)}), 2)" for k in range(4)}
        | {f"ratio{k}": f"least(greatest(1.6 * {uniform(k)} - 0.4, 0), 1)" for k in range(3)}
        | {"score": f"(680 + 60 * {normal(14)})::INT", "age": f"(18 + 70 * {uniform(20)} * {uniform(21)})::INT"}
        | {"months": f"floor(120 * {uniform(22)})::INT", "lines": f"floor(-3 * ln({uniform(23)}))::INT"}
        | {"income": f"(round(exp(4 + 0.7 * {normal(220)})) * 1000)::BIGINT"}
        | {"opened": f"TIMESTAMP '2026-01-01' - to_seconds(floor(-6e7 * ln({uniform(24)})))"}
        | {f"flag{k}": f"{uniform(200 + k)} < {share}" for k, share in enumerate([0.4, 0.1])}
        | {f"c{k}": text(30 + k, n) for k, n in enumerate([4, 10, 40])},
        """(680 - score) / 70 + 1.5 * ratio0 * ratio0 - 0.2 * asinh(balance1 / 500) - months / 100 - age / 50
        - 0.5 * ln(income / 5e4 + 0.1) + 0.6 * (c1 = 'level 2')::INT + 0.7 * flag1::INT - 1.9""",
        ["score", "ratio0", "balance1", "months", "age", "income", "c1", "flag1"],
        {"score": 0.08, "months": 0.4},
    ),
}


def create(con, name, rows, target="binary", missing=0.0, shape=SHAPES["measurements"], extra=0, levels=0, first=0):
    """Create a table of this shape, with a noisy `y` that depends on eight of its columns.

    Args:
        missing: The share of NULLs in each of the shape's `with_nulls` columns.
        extra: A number of further uniform columns, which are noise.
        levels: If given, a text column with this many levels, which shift the signal a little.
        first: The first row number. Tables that share no row numbers are independent samples.
    """
    columns, signal = shape.columns | {f"e{k}": uniform(300 + k) for k in range(extra)}, shape.signal
    if levels:
        columns["shop"] = text(40, levels, "shop")
        signal += " + (hash(shop) % 100) / 100 - 0.5"
    nulls = {c: max(missing * (c in shape.with_nulls), shape.always_missing.get(c, 0)) for c in columns}
    shown = [
        f"CASE WHEN {uniform(50 + k)} >= {nulls[c]} THEN {c} END AS {c}" if nulls[c] else c
        for k, c in enumerate(columns)
    ]
    con.execute(f"""
        CREATE OR REPLACE TABLE {name} AS
        SELECT {", ".join(shown)}, {TARGETS[target]} AS y
        FROM (
            SELECT *, {signal} AS signal, {uniform(45)} AS chance
            FROM (SELECT i, {", ".join(f"{sql} AS {c}" for c, sql in columns.items())}
                  FROM range({first}, {first + rows}) t(i))
        )
    """)


def create_smooth(con, name, rows, regression=False, missing=0.0, first=0):
    """12 uniform doubles, and a `y` from five of them with little noise (Friedman 1991), for which trees grow large."""
    columns = {f"u{k}": uniform(k) for k in range(12)}
    signal = f"10 * sin(pi() * u0 * u1) + 20 * pow(u2 - 0.5, 2) + 10 * u3 + 5 * u4 + 3 * {uniform(45)}"
    shown = [f"CASE WHEN {uniform(50 + k)} >= {missing} THEN {c} END AS {c}" for k, c in enumerate(columns)]
    con.execute(f"""
        CREATE OR REPLACE TABLE {name} AS
        SELECT {", ".join(shown)}, {signal} {"" if regression else "> 16"} AS y
        FROM (SELECT i, {", ".join(f"{sql} AS {c}" for c, sql in columns.items())}
              FROM range({first}, {first + rows}) t(i))
    """)
