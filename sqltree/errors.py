"""sqltree's exception class, and helpers for its messages."""

from collections.abc import Iterable
from difflib import get_close_matches


class SQLTreeError(ValueError):
    """An error that the caller can fix. The message names the cause."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return ` Did you mean "churn"?` for the known name closest to `name`, or an empty string if none is close."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    close = get_close_matches(str(name).lower(), by_lower_case, n=1)
    return f' Did you mean "{by_lower_case[close[0]]}"?' if close else ""


def check_choice(option: str, value: object, choices: Iterable[object]) -> None:
    """Raise an error that lists the choices if `value` is not one of them."""
    allowed = list(choices)
    if value not in allowed:
        raise SQLTreeError(f"{option} must be one of {', '.join(map(repr, allowed))}, not {value!r}.")
