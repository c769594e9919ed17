"""Detect that the data changed during a fit, where the engine offers no snapshot."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqltree.errors import SQLTreeError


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
