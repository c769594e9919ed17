"""Trino, which compiles each expression to a JVM method of at most 64 KB."""

from collections.abc import Mapping
from decimal import Decimal
from typing import ClassVar

from sqlglot import exp

from sqltree.dialects.base import INT64_RANGE, Dialect, cast, null_when, number
from sqltree.model.columns import Kind
from sqltree.syntax import call

MAX_METHOD_SIZE = 1500
"""The most operators and operands to leave in one method. Trino fails from about 5,000."""
CALL_SIZE = 30
"""The size of a call to another method, which passes on each column that the method reads."""
MAX_WHENS = 100
"""Trino nests each WHEN of a searched CASE in the one before, and its stack overflows before 1,000."""
OPERATIONS = (exp.Binary, exp.Unary, exp.Func, exp.In)
"""The nodes whose operands may move to other methods. sqlglot counts CASE, WHEN and CAST as functions."""


class TrinoDialect(Dialect):
    name = "trino"
    lateral_join = "CROSS JOIN LATERAL"
    types: ClassVar[Mapping[Kind, str]] = {
        **Dialect.types,
        Kind.TIME: "TIME(6)",
        Kind.TIMESTAMP: "TIMESTAMP(6)",
        Kind.TIMESTAMPTZ: "TIMESTAMP(6) WITH TIME ZONE",
        Kind.TEXT: "VARCHAR",
    }

    def within_limits(self, expression: exp.Expr) -> exp.Expr:
        """Wrap parts of a large expression in `TRY(...)`, whose argument Trino compiles to a method of its own."""
        _split_into_methods(expression)
        return expression

    def _nan_as_null(self, column: exp.Expr, kind: Kind) -> exp.Expr:
        return null_when("IS_NAN", column)

    def _decimal_literal(self, value: Decimal) -> exp.Expr:
        """Cast a large whole number from text, since a bare one must fit in a BIGINT."""
        text = f"{value:f}"
        if "." in text or int(text) in INT64_RANGE:
            return number(text)
        return cast(exp.Literal.string(text), "DECIMAL(38, 0)")


def _split_into_methods(node: exp.Expr) -> int:
    """Move the largest operands of a node to other methods until it fits in one, and return the size that is left."""
    if isinstance(node, exp.Var):
        return node.name.count(" ") + 1  # Rendered SQL.
    if isinstance(node, exp.Column | exp.DataType):
        return 1
    if isinstance(node, exp.Case) and not node.this and len(node.args["ifs"]) > MAX_WHENS:
        _group_whens(node)
    operands = [(child, _split_into_methods(child)) for child in list(node.iter_expressions())]
    if isinstance(node, exp.Anonymous) and node.name == "TRY":
        return CALL_SIZE
    size = 1 + sum(operand_size for _, operand_size in operands)
    if size <= MAX_METHOD_SIZE or not isinstance(node, OPERATIONS):
        return size
    if isinstance(node, exp.Case):
        return _split_case(node)
    return _move_largest(operands, size)


def _group_whens(case: exp.Case) -> None:
    """Search a long list of WHENs in two levels: first for the group that has a match, and then within it.

    CASE WHEN CASE WHEN a THEN TRUE WHEN b THEN TRUE END THEN CASE WHEN a THEN 1 WHEN b THEN 2 END WHEN ... END
    """
    whens, size = case.args["ifs"], MAX_WHENS // 2

    def for_group(group: list[exp.If]) -> exp.If:
        has_match = exp.Case(ifs=[exp.If(this=when.this.copy(), true=exp.true()) for when in group])
        return exp.If(this=has_match, true=exp.Case(ifs=group))

    case.set("ifs", [for_group(whens[start : start + size]) for start in range(0, len(whens), size)])


def _split_case(case: exp.Case) -> int:
    """Fit a CASE, each of whose operands fits, and return its size.

    First its large results move to other methods. If it has too many WHENs even so, it continues in its ELSE:

        CASE WHEN a THEN 1 WHEN b THEN 2 ELSE TRY(CASE WHEN c THEN 3 WHEN d THEN 4 ELSE 5 END) END
    """
    whens = case.args["ifs"]
    operands = [case.this, case.args.get("default"), *(part for when in whens for part in when.iter_expressions())]
    sizes = [(operand, _split_into_methods(operand)) for operand in operands if operand]
    size = _move_largest(sizes, 1 + len(whens) + sum(operand_size for _, operand_size in sizes))
    if size <= MAX_METHOD_SIZE:
        return size
    kept = max(1, len(whens) * MAX_METHOD_SIZE // size // 2)
    rest = exp.Case(this=case.this and case.this.copy(), ifs=whens[kept:], default=case.args.get("default"))
    case.set("ifs", whens[:kept])
    case.set("default", call("TRY", rest))
    return _split_into_methods(case)


def _move_largest(operands: list[tuple[exp.Expr, int]], size: int) -> int:
    """Wrap operands in `TRY(...)`, the largest first, until their node's size fits. Return the size that is left."""
    for operand, operand_size in sorted(operands, key=lambda pair: -pair[1]):
        if size > MAX_METHOD_SIZE and operand_size > CALL_SIZE:
            operand.replace(call("TRY")).set("expressions", [operand.unnest()])
            size -= operand_size - CALL_SIZE
    return size
