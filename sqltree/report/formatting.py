"""Formatting of numbers and labels, shared by the text, the diagrams and the HTML page."""

import math

from sqltree.model.columns import Value, show
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node
from sqltree.model.splits import Split
from sqltree.report.measures import deviation, is_visibly_smoothed, probability, rate, rate_class


def weight(n: float) -> str:
    """A number of rows, which weights and missing values can make fractional."""
    if 0 < n < 1:
        return f"{n:.2g}"
    return f"{n:,.0f}" if n >= 100 else f"{n:.1f}".removesuffix(".0")


def rows(n: float) -> str:
    return "1 row" if weight(n) == "1" else f"{weight(n)} rows"


def leaves(number: int) -> str:
    return "1 leaf" if number == 1 else f"{number:,} leaves"


def percent(share: float) -> str:
    """A share as a percentage. Only exactly 0 and 1 are shown as 0% and 100%."""
    if math.isnan(share):
        return "-"
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1:
        return ">99.9%"
    return f"{share:.0%}" if share in (0, 1) else f"{share:.1%}"


def target_value(model: Model, value: float) -> str:
    """A number in the units of a regression target, rounded to about a hundredth of the target's standard deviation."""
    if math.isnan(value):
        return "-"
    scale = deviation(model, model.root) or abs(value) or 1
    decimals = 2 - math.floor(math.log10(scale))
    return f"{value:z,.{max(decimals, 0)}f}" if -10 < decimals < 8 else f"{value:.4g}"


def prediction(model: Model, node: Node) -> str:
    return show(node.prediction) if model.target.classes else target_value(model, node.estimate[0])


def rate_or_sd(model: Model, node: Node) -> str:
    """A node's rate, such as `35.0% true`, or for regression its standard deviation. Empty if it has no rows."""
    if not node.n:
        return ""
    if not model.target.classes:
        return f"sd {target_value(model, deviation(model, node))}"
    suffix = "" if model.target.positive is None else f" {truncate(show(rate_class(model, node)), 12)}"
    return percent(rate(model, node)) + suffix


def scored(model: Model, node: Node) -> str:
    """A leaf's probability, such as `scored 4.2%`, if it differs visibly from its rate. Otherwise empty."""
    differs = node.is_leaf and model.target.classes and is_visibly_smoothed(model, node)
    return f"scored {percent(probability(model, node))}" if differs else ""


def rate_and_score(model: Model, node: Node) -> str:
    return ", ".join(filter(None, [rate_or_sd(model, node), scored(model, node)]))


def condition(node: Node) -> str:
    return one_line(node.condition) or "all rows"


def class_name(model: Model, label: Value) -> str:
    """A class with the target's name, such as `churn = true`."""
    name = one_line(model.target.name)
    if model.target.is_expression:
        return name if label is True else f"({name}) = {show(label)}"
    return f"{name} = {show(label)}"


def significance(model: Model, split: Split | None) -> str:
    """A split's test statistic and adjusted p-value; empty if the criterion is not a significance test."""
    if split is None or split.statistic is None or split.log_p is None:
        return ""
    return f"{'chi2' if model.target.classes else 'F'} = {split.statistic:,.1f}, p = {p_value(split.log_p)}"


def p_value(log_p: float) -> str:
    """A p-value from its logarithm, since it may be too small for a double."""
    if log_p > -700 or math.isinf(log_p):
        return f"{math.exp(log_p):.2g}"
    return f"1e{round(log_p / math.log(10))}"


def one_line(text: str) -> str:
    """Text with its line breaks and control characters written as escape sequences."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def truncate(text: str, max_length: int) -> str:
    """Shorten text to `max_length` characters. The middle is cut, since long names tend to differ at their ends."""
    tail = max_length // 3
    return text if len(text) <= max_length else f"{text[: max_length - tail - 3]}...{text[-tail:]}"
