"""Saving and loading: strict JSON with a format version. docs/saved-format.md describes the fields."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import msgspec

from sqltree.errors import SQLTreeError
from sqltree.model.ensemble import AnyModel
from sqltree.model.expressions import with_safe_sql
from sqltree.model.formats import version1, version2

FORMAT = "sqltree"
VERSION = 2
DOCUMENTS: dict[int, type[version1.Document1 | version2.Document2]] = {1: version1.Document1, 2: version2.Document2}
"""The schema of each version that can be read."""

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def dumps(model: AnyModel) -> str:
    """Return the model as JSON, in the current format version."""
    document = {"format": FORMAT, "version": VERSION, **msgspec.to_builtins(version2.write_document(model))}
    return _lay_out(document) + "\n"


def _lay_out(item: Any, indent: str = "") -> str:
    """Write JSON with a line for each array, column and split, so that two files can be compared line by line."""
    inner = indent + "  "
    if isinstance(item, dict) and ("trees" in item or "splits" in item):
        lines = [f'{inner}"{key}": {_lay_out(value, inner)}' for key, value in item.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(item, list) and item and isinstance(item[0], dict):
        return "[\n" + ",\n".join(inner + _lay_out(part, inner) for part in item) + f"\n{indent}]"
    return _encode(item)


def loads(text: str | bytes, name: str = "The text") -> AnyModel:
    """Read a model from text in which nothing is trusted. Error messages call it `name`."""
    return with_safe_sql(parse(text, name))


def parse(text: str | bytes, name: str = "The text") -> AnyModel:
    """Read a model of any format version, with any SQL in it as it stands."""
    try:
        document = json.loads(text, parse_constant=_not_json)
    except (ValueError, RecursionError) as error:
        raise SQLTreeError(f"{name} is damaged, or is not a saved tree: it is not valid JSON ({error}).") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise SQLTreeError(f'{name} is not a saved tree: it lacks "format": "{FORMAT}".')
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise SQLTreeError(f"{name} is damaged: {version!r} is not a format version.")
    if version > VERSION:
        raise SQLTreeError(f"{name} has format version {version}, which is newer than {VERSION}. Upgrade sqltree.")
    try:
        return msgspec.convert(document, DOCUMENTS[version]).read()
    except (ValueError, msgspec.ValidationError) as error:
        raise SQLTreeError(f"{name} is damaged: {error}.") from error


def save(model: AnyModel, path: str | os.PathLike[str]) -> None:
    with atomically(path) as draft:
        draft.write_bytes(dumps(model).encode())


def load(path: str | os.PathLike[str]) -> AnyModel:
    try:
        text = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise SQLTreeError(f"Cannot read {path}: {error.strerror}.") from error
    return loads(text, str(path))


@contextmanager
def atomically(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary file to write. It replaces `path` only if the block ends without an error."""
    final = Path(path).expanduser().resolve()
    if final.exists() and not final.is_file():
        raise SQLTreeError(f"Cannot write {path}: it is not a file.")
    draft = final.with_name(f".sqltree_{secrets.token_hex(8)}{final.suffix}")
    try:
        draft.touch(exist_ok=False)
        try:
            if final.exists():
                shutil.copymode(final, draft)
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SQLTreeError(f"Cannot write {path}: {error.strerror or error}.") from error


def _not_json(constant: str) -> NoReturn:
    raise ValueError(f"it holds a bare {constant}")
