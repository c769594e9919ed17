"""Formatting of numbers and labels, shared by the text, the diagrams and the HTML page."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import takewhile

from sqltree.model.columns import Value, show
from sqltree.model.fitted import Model
from sqltree.model.nodes import Node
from sqltree.model.splits import SHOWN_VALUES, Split
from sqltree.report.measures import deviation, events, is_visibly_smoothed, mean, probability, rate, rate_class


def weight(n: float) -> str:
    """A number of rows, which weights and missing values can make fractional."""
    if 0 < n < 1:
        return f"{n:.2g}"
    return f"{n:,.0f}" if n >= 100 else f"{n:.1f}".removesuffix(".0")


def rows(n: float) -> str:
    return "1 row" if weight(n) == "1" else f"{weight(n)} rows"


def size(model: Model, node: Node) -> str:
    return rows(node.n) if model.weight_name == "rows" else f"{model.weight_name} {weight(node.n)}"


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
    """A number in the units of a regression target, rounded to about a hundredth of its deviation or mean rate."""
    if math.isnan(value):
        return "-"
    scale = (mean if model.predicts_rates else deviation)(model, model.root) or abs(value) or 1
    decimals = 2 - math.floor(math.log10(scale))
    return f"{value:z,.{max(decimals, 0)}f}" if -10 < decimals < 8 else f"{value:.4g}"


def prediction(model: Model, node: Node) -> str:
    return show(node.prediction) if model.target.classes else target_value(model, node.estimate[0])


def rate_or_sd(model: Model, node: Node) -> str:
    """A node's rate, such as `35.0% true`, or else its events or standard deviation. Empty if it has no rows."""
    if not node.n:
        return ""
    if model.predicts_rates:
        return f"{weight(events(model, node))} events"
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


def short_condition(model: Model, node: Node, fits: Callable[[str], bool]) -> str:
    """The condition with as many of its categories as fit, each shortened. The others are counted."""
    split = None if node.parent is None else model.by_id[node.parent].split
    if fits(condition(node)) or not split or node.branch >= len(split.groups) or split.feature in model.levels:
        return condition(node)
    values = [value for group in split.groups for value in group]
    labels = dict(zip(values, distinct_labels([one_line(show(value)) for value in values], 24), strict=True))
    group, suffix = split.groups[node.branch], " or missing" * (node.branch == split.missing)

    def listing(n_shown: int) -> str:
        shown, rest = ", ".join(labels[value] for value in group[:n_shown]), len(group) - n_shown
        listed = f"= {shown}" if len(group) == 1 else f"in {{{shown}{f' and {rest:,} more' if rest else ''}}}"
        return f"{truncate(one_line(split.feature), 20)} {listed}{suffix}"

    return next(filter(fits, map(listing, range(min(len(group), SHOWN_VALUES), 1, -1))), listing(1))


def class_name(model: Model, label: Value) -> str:
    """A class with the target's name, such as `churn = true`."""
    name = one_line(model.target.name)
    if model.target.is_expression:
        return name if label is True else f"({name}) = {show(label)}"
    return f"{name} = {show(label)}"


def split_remark(model: Model, split: Split | None) -> str:
    """What is to be said of a node's split, beyond its branches: that it was set by hand, or its test."""
    return "split by hand" if split and split.by_hand else significance(model, split)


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


def distinct_labels(texts: Sequence[str], max_length: int) -> list[str]:
    """Truncate each text. Those that would then look alike are shown from the place where they start to differ."""
    alike = defaultdict(set)
    for text in texts:
        alike[truncate(text, max_length)].add(text)
    labels: dict[str, str] = {}
    for label, group in alike.items():
        start = sum(1 for _ in takewhile(lambda letters: len(set(letters)) == 1, zip(*group, strict=False)))
        labels |= {text: f"...{truncate(text[start:], max_length - 3)}" if len(group) > 1 else label for text in group}
    return [labels[text] for text in texts]
