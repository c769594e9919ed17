"""Detect that the data changed during a fit, where the engine offers no snapshot."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlglot import exp

from sqltree.engines.base import Engine
from sqltree.errors import SQLTreeError
from sqltree.model.columns import Kind
from sqltree.syntax import column, select


@contextmanager
def fail_if_changed(checksum: Callable[[], object], advice: str) -> Iterator[Callable[[], None]]:
    """Raise an error on exit if the checksum differs from its value on entry.

    Args:
        checksum: Computes a checksum of the data.
        advice: The end of the error message, which says what to do.

    Yields:
        The check, so that the caller can also run it earlier.
    """
    before = checksum()

    def check() -> None:
        if checksum() != before:
            raise SQLTreeError(f"The data changed during the fit, so its counts do not add up to one tree. {advice}")

    try:
        yield check
    except SQLTreeError:
        raise
    except Exception:
        check()  # Inconsistent counts can crash the split search. If the data changed, report that instead.
        raise
    check()


@contextmanager
def compare_checksums(engine: Engine, rows: exp.Expr) -> Iterator[None]:
    """Compare `SELECT COUNT(*), SUM(<hash of a, b, ...>)` over the rows on entry and on exit."""
    fields = engine.describe(select("SELECT * FROM :rows AS source", rows=rows.copy()))
    row_hash = engine.row_hash([column(field.name, "source") for field in fields if field.kind is not Kind.OTHER])
    checksum = select("SELECT COUNT(*) AS n, SUM(:hash) AS total FROM :rows AS source", hash=row_hash, rows=rows.copy())
    with fail_if_changed(lambda: engine.fetch(checksum.copy()), "Fit on a copy of it, or on one version of the table."):
        yield
