"""The benchmark tables, generated in DuckDB from a hash of the row number."""

SIGNAL = """
    2.2 * u0 - 1.6 * u1 + 0.7 * ln(s1) + 0.3 * i0 - 0.012 * i2 + 0.8 * (c2 IN ('level 0', 'level 3'))::INT
    + 6 * (u2 - 0.5) * (u3 - 0.5) - 0.7
"""
TARGETS = {
    "binary": "chance < 1 / (1 + exp(-signal))",
    "regression": "signal + ln(chance / (1 - chance))",
    "ten classes": "least(greatest(floor(5 + 1.5 * signal + 0.8 * ln(chance / (1 - chance))), 0), 9)::INT::VARCHAR",
}
WITH_NULLS = ["u0", "u2", "u4", "s1", "s3", "i0", "i2", "c1", "c3", "c5"]


def uniform(stream):
    return f"(((hash(i * 1024 + {stream}) >> 12) + 0.5e0) / {2**52})"


def create(con, name, rows, target="binary", missing=0.0, with_nulls=WITH_NULLS, extra=0, levels=0, first=0):
    """10 doubles (5 uniform, 5 skewed), 4 integers, 6 skewed text columns, and a noisy `y` from eight of them.

    Args:
        missing: The share of NULLs in each of the `with_nulls` columns.
        extra: A number of further uniform columns, which are noise.
        levels: If given, a text column with this many levels, which shift the signal a little.
        first: The first row number. Tables that share no row numbers are independent samples.
    """
    columns = {f"u{k}": uniform(k) for k in range(5)}
    for k in range(5):
        normal = f"sqrt(-2 * ln({uniform(10 + k)})) * cos(2 * pi() * {uniform(15 + k)})"
        columns[f"s{k}"] = f"exp({(k + 1) / 2} * {normal})"
    for k, values in enumerate([5, 24, 100, 5000]):
        columns[f"i{k}"] = f"floor({uniform(20 + k)} * {values})::INT"
    for k, values in enumerate([2, 4, 8, 12, 25, 50]):
        columns[f"c{k}"] = f"'level ' || floor(pow({uniform(30 + k)}, 2) * {values})::INT"
    columns |= {f"e{k}": uniform(100 + k) for k in range(extra)}
    signal = SIGNAL
    if levels:
        columns["shop"] = f"'shop ' || floor(pow({uniform(40)}, 2) * {levels})::INT"
        signal += " + (hash(shop) % 100) / 100 - 0.5"
    shown = [
        f"CASE WHEN {uniform(50 + k)} >= {missing} THEN {c} END AS {c}" if missing and c in with_nulls else c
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
