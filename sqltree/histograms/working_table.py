"""`WorkingTable`: the encoded rows as they move down a tree, and when they are stored."""

from dataclasses import replace

from sqlglot import exp

from sqltree.binning.encoding import EncodedRows
from sqltree.errors import SQLTreeError
from sqltree.histograms.routing import Routing, route_rows
from sqltree.syntax import Relation


class WorkingTable:
    """Rows that are routed one level at a time. The steps chain as CTEs, until `store` writes their result.

    Attributes:
        rows: The rows at the current level.
        n_pending: The cost of the steps since the rows were last stored, which every query of `rows` repeats.
    """

    def __init__(self, rows: EncodedRows) -> None:
        self.rows = rows
        self.n_pending = 0
        self._depth = 0
        self._stored: Relation | None = None

    def preview(self, routing: Routing) -> EncodedRows:
        """Return the rows as `advance` would leave them."""
        return route_rows(self.rows, routing, salt=exp.Literal.number(-self._depth - 1))

    def advance(self, routing: Routing) -> None:
        """Move the rows down one level."""
        engine = self.rows.engine
        if not engine.scratch and self._depth == engine.max_depth_without_scratch:
            raise SQLTreeError(
                f"Without temporary tables a tree can grow {self._depth} levels deep, and this one needs more. "
                f"Set max_depth={self._depth} or less, or allow temporary tables."
            )
        self.rows = self.preview(routing)
        self._depth += 1
        self.n_pending += 2 if routing.has_missing.any() else 1  # Dividing rows takes a slower join.

    def is_worth_storing(self, n_queries: int) -> bool:
        """Whether storing the rows costs less than repeating the pending steps in so many queries."""
        return self.n_pending * n_queries >= self.rows.engine.max_pending_steps(self.rows.n_rows)

    def store(self) -> None:
        stored = self.rows.engine.store(self.rows.relation)
        self.close()
        self.rows, self._stored, self.n_pending = replace(self.rows, relation=stored), stored, 0

    def close(self) -> None:
        """Drop the temporary table, if there is one."""
        if self._stored:
            self.rows.engine.release(self._stored)
