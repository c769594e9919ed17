"""Telling what a `con` is, without importing its driver, and keeping its password out of errors."""

import os
import re
from pathlib import Path
from urllib.parse import unquote


def is_from_package(value: object, package: str) -> bool:
    """Return whether the value's class, or a base class, is defined in a package, without importing the package."""
    # Extension modules count too: DuckDB's classes are defined in `_duckdb`.
    return any(base.__module__.partition(".")[0].lstrip("_") == package for base in type(value).__mro__)


def url_scheme(con: object) -> str | None:
    """Return the start of a URL, such as `postgresql+psycopg2`, or None if `con` is no URL."""
    found = re.match(r"([\w+.-]+)://", con) if isinstance(con, str) else None
    return found[1] if found else None


def is_libpq_string(con: object) -> bool:
    """True for text such as `host=db dbname=crm`, unless a file has that name."""
    keys = "host|hostaddr|port|dbname|user|password|passfile|service|options|application_name|connect_timeout|ssl\\w+"
    return isinstance(con, str) and bool(re.match(rf"\s*({keys})\s*=", con)) and not os.path.isfile(con)  # noqa: PTH113


def is_duckdb_address(con: object) -> bool:
    """True for text that DuckDB resolves by itself, such as `md:crm`."""
    return isinstance(con, str) and bool(re.match("(md|motherduck|ducklake):|:memory:.", con))


def is_file(con: object, header: bytes = b"") -> bool:
    """Return whether `con` is a path rather than a URL. With `header`, the file must exist and start with it."""
    if not isinstance(con, str | os.PathLike) or "://" in str(con):
        return False
    try:
        with Path(con).expanduser().open("rb") as file:
            return file.read(len(header)) == header
    except OSError, ValueError:
        return not header


def without_secrets(message: str, address: str) -> str:
    """Replace the password or token of an address with `***` in a driver's message.

    A driver quotes the parts of an address that it cannot parse. So each piece of the secret between delimiters is
    replaced, both as written and percent-decoded.
    """
    secrets = re.findall(r"(?s)://[^:]*:(.*)@", address) + re.findall(r"(?s)(?:password|token)\s*=(.*)", address)
    pieces = {piece for text in secrets for piece in re.split(r"[@/:?&=,'\s\[\]]", f"{text}/{unquote(text)}") if piece}
    for piece in sorted(pieces, key=len, reverse=True):
        message = re.sub(rf"(?<!\w){re.escape(piece)}(?!\w)", "***", message)
    return message
