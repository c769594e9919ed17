"""What the queries of a level add up."""

from sqlglot import exp

from sqltree.data.encoding import Encoded
from sqltree.data.examples import total_weight
from sqltree.data.outcomes import Classes, Numbers
from sqltree.syntax import alias, balanced_chain, sql


def count_classes(rows: Encoded) -> int:
    return len(rows.outcome.values) if isinstance(rows.outcome, Classes) else 0


def terms_of(rows: Encoded, powers: int) -> dict[str, exp.Expr]:
    """What each row adds to the sums: its weight, unless rows are just counted, and that times the target's powers."""
    terms: dict[str, exp.Expr] = {"w": sql("w")} if rows.weighted else {}
    if isinstance(rows.outcome, Numbers):
        literal, y = rows.engine.dialect.literal, sql("y")
        if rows.outcome.offset:
            y = sql(":y - :offset", y=y, offset=literal(rows.outcome.offset))
        if rows.outcome.unit != 1:
            y = sql(":y / :unit", y=y, unit=literal(rows.outcome.unit))
        for power in range(1, powers):
            factors = [y] if power == 1 else [rows.engine.flush_to_zero(y.copy()) for _ in range(power)]
            terms[f"y{power}"] = balanced_chain(exp.Mul, [sql("w")] * rows.weighted + factors)
    return terms


def sums_of(rows: Encoded, terms: dict[str, exp.Expr]) -> list[exp.Expr]:
    powers = (alias(sql("SUM(:term)", term=term), f"sum_{name}") for name, term in terms.items() if name[0] == "y")
    return [alias(total_weight(rows.weighted), "weight"), *powers]
