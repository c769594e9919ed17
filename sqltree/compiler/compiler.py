"""The expressions that a tree compiles to. All scoring, here or in exported SQL, is made of these."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np
from sqlglot import exp

from sqltree.arrays import Floats, Mask
from sqltree.compiler.outline import Fork, Outline
from sqltree.compiler.plain import PlainCase
from sqltree.compiler.predicates import Predicates
from sqltree.compiler.routes import write_route
from sqltree.compiler.weighted import SharedSum, WeightedSum
from sqltree.dialects import Dialect
from sqltree.errors import SQLTreeError, suggestion
from sqltree.model.columns import Kind, Value, show
from sqltree.model.fitted import Model
from sqltree.model.target import TIE
from sqltree.syntax import alias, select, sql

SOURCE = "source"
PLACE = "sqltree_leaf"
MOST_REPEATED = 1000
"""Past this many leaves times scores, a whole query finds the place of a row's leaf once, in a subquery."""
MOST_INLINE = 5000
"""Past this many leaves times classes, a whole query computes the weight of each branch once, in a subquery."""


class Compiler:
    """Each expression is `COALESCE(plain CASE, weighted form)`, or the plain CASE alone where no row can mix."""

    def __init__(
        self,
        model: Model,
        dialect: Dialect,
        table: exp.Expr | None = None,
        found: Mapping[str, Kind | None] | None = None,
    ) -> None:
        """With a `table` the expressions are for `select`; without, each stands alone. `Predicates` takes `found`."""
        self.model, self.dialect, self.outline = model, dialect, Outline(model)
        self.test = Predicates(model, dialect, SOURCE if table else None, found)
        self._mixed = np.ones(len(model.leaves), dtype=bool)
        self._table = table
        self._shared: dict[str, exp.Expr] = {}
        self._by_place = False

    def select(self, columns: Sequence[exp.Expr], star: bool = False) -> exp.Select:
        """A query of these columns from the table, after all of the table's own if `star`."""
        assert self._table
        rows = self._table.copy()
        if self._shared:
            named = [alias(value.copy(), name) for name, value in self._shared.items()]
            rows = select("SELECT *, :named FROM :rows AS source", named=named, rows=rows)
        own = [exp.Star(except_=[*map(exp.column, self._shared)])] if star else []
        return select("SELECT :columns FROM :rows AS source", columns=[*own, *columns], rows=rows)

    def select_named(self, columns: Mapping[str, exp.Expr]) -> exp.Select:
        return self.select([alias(value, name) for name, value in columns.items()])

    def mix_among(self, leaves: Mask) -> None:
        """From here on, the weighted form holds only these leaves. A row that needs others gets NULL."""
        self._mixed, self._shared = leaves, {}

    def expect(self, scores: int) -> None:
        """Say how many scores each query will hold. Where they are many, it finds each row's leaf only once."""
        self._by_place = self.dialect.picks_at_once and scores > 1 and scores * len(self.model.leaves) > MOST_REPEATED

    def prediction(self) -> exp.Expr:
        classes = self.model.target.classes
        return self._label(classes) if classes else self.estimate(0)

    def coded(self) -> exp.Expr:
        """The prediction with each class written as its place in `classes`, which every driver fetches unchanged."""
        classes = self.model.target.classes
        return self._label(range(len(classes))) if classes else self.estimate(0)

    def estimate(self, place: int) -> exp.Expr:
        """The probability of the class at this place or, for regression, the value."""
        values = self._estimates[:, place]
        return self._answer(values.tolist(), lambda: self._mix(values))

    def leaf(self) -> exp.Expr:
        ids = [leaf.id for leaf in self.model.leaves]
        return PlainCase(self.outline, self.test, ids, None).write(self.model.root)

    def last_node(self) -> exp.Expr:
        """The id of the last node that a row reaches whole: its leaf, or the first node that has no branch for it."""
        ids = [leaf.id for leaf in self.model.leaves]
        return PlainCase(self.outline, self.test, ids, lambda node: self.dialect.literal(node.id)).write(
            self.model.root
        )

    def route(self) -> exp.Expr:
        """The text that `read_route` reads."""
        ids = [str(leaf.id) for leaf in self.model.leaves]
        return self._answer(ids, lambda: write_route(self._root, self.test, self._mixed))

    def _answer(self, answers: Sequence[Value], mixed: Callable[[], exp.Expr]) -> exp.Expr:
        if self._by_place:
            place, has_gaps = self._place
            self._shared[PLACE] = exp.Var(this=place)
            plain = self.dialect.pick(exp.column(PLACE), [*map(self.dialect.literal, answers)])
        else:
            plain, has_gaps = self._plain(answers)
        if not (has_gaps and self._mixed.any()):
            return plain
        plain.add_comments(["or, for a missing or unseen value, a mix of the branches:"])
        mix = mixed()
        if not self._mixed.all():
            mix = sql(
                "CASE WHEN :covered = 1 THEN :mix END", covered=self._plain((self._mixed * 1).tolist())[0], mix=mix
            )
        return exp.Coalesce(this=plain, expressions=[mix])

    def _plain(self, answers: Sequence[Value]) -> tuple[exp.Expr, bool]:
        """The plain CASE, and whether it can give NULL."""
        stuck = (lambda _: exp.Null()) if self.model.missing == "fractional" else None
        case = PlainCase(self.outline, self.test, answers, stuck)
        return case.write(self.model.root), case.has_gaps

    @cached_property
    def _place(self) -> tuple[str, bool]:
        case, has_gaps = self._plain(range(1, len(self.model.leaves) + 1))
        return self.dialect.render(case), has_gaps

    def _mix(self, values: Floats) -> exp.Expr:
        values, leaves, classes = np.where(self._mixed, values, 0), self._mixed.sum(), self._estimates.shape[1]
        if self._table and self.dialect.star_except and classes > 2 and leaves * classes > MOST_INLINE:
            return SharedSum(self.test, values.tolist(), self._shared).write(self._root)
        return WeightedSum(self.test, values.tolist()).write(self._root)

    def _label(self, labels: Sequence[Value]) -> exp.Expr:
        answers = [labels[place] for place in self.model.target.labels(self._estimates)]
        return self._answer(answers, lambda: self._mixed_label([*map(self.dialect.literal, labels)]))

    def _mixed_label(self, labels: list[exp.Expr]) -> exp.Expr:
        if (threshold := self._threshold()) is None:
            return self.dialect.pick(self._best_place(), labels[::-1])
        second = sql(":p > :threshold", p=self._mix(self._estimates[:, 1]), threshold=self.dialect.literal(threshold))
        return exp.Case(ifs=[exp.If(this=second, true=labels[1])], default=labels[0])

    def _threshold(self) -> float | None:
        """With two classes, the probability of the second above which it is the label."""
        if len(self.model.target.classes) != 2:
            return None
        lead_at_0, lead_at_1 = self.model.target.merits(np.eye(2)) @ [-1, 1 - TIE]
        return float(f"{lead_at_0 / (lead_at_0 - lead_at_1):.12g}") if lead_at_0 <= 0 < lead_at_1 else None

    def _best_place(self) -> exp.Expr:
        """The place of the label of most merit, counted from the last class.

        Comparing the merits in pairs would write each many times. Instead each is written once, as a large whole number
        with its place for a remainder, and a little smaller for each class before it so that the first wins a tie.
        """
        merits = self.model.target.merits(self._estimates)
        count = merits.shape[1]
        unit = min(1e15, 4e18 / count) / merits.max()
        keys = []
        for place, merit in enumerate(merits.T):
            scale = self.dialect.literal(float(f"{unit * (1 - TIE) ** place:.12g}"))
            whole = self.dialect.cast(sql(":mix * :scale", mix=self._mix(merit), scale=scale), Kind.INTEGER)
            keys.append(sql(":whole * :count + :remainder", whole=whole, count=count, remainder=count - 1 - place))
        return sql(":best % :count + 1", best=self.dialect.greatest(keys), count=count)

    @cached_property
    def _estimates(self) -> Floats:
        return np.array([leaf.estimate for leaf in self.model.leaves])

    @property
    def _root(self) -> Fork:
        return self.outline.forks[self.model.root.id]


def place_of(model: Model, label: object, option: str) -> int:
    """The place in `classes` of the class that an option names; True stands for the positive class."""
    target = model.target
    if not target.classes:
        raise SQLTreeError(f"{option} needs classes, but this is a regression tree.")
    if label is True and target.kind is not Kind.BOOLEAN and target.positive is not None:
        return target.positive
    if label in target.classes:
        return target.classes.index(label)
    shown = [*map(show, target.classes)]
    hint = suggestion(label, shown) if isinstance(label, str) and target.kind is Kind.TEXT else ""
    listed = ", ".join(map(repr, target.classes[:10])) + (", ..." if shown[10:] else "")
    raise SQLTreeError(f"{option} must be one of the classes ({listed}), not {label!r}.{hint}")
