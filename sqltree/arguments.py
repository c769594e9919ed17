"""Checking the arguments of a public call against their annotations, so that an error names the argument."""

import inspect
import os
import reprlib
from annotationlib import Format
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache, wraps
from numbers import Integral, Real
from types import NoneType, SimpleNamespace, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from sqltree.errors import SQLTreeError

TYPE_WORDS = {
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "text",
    os.PathLike: "a path",
}


def check_argument(name: str, value: object, annotation: Any) -> None:
    if not _matches(value, annotation):
        raise SQLTreeError(f"{name} must be {_in_words(annotation)}, not {reprlib.repr(value)}.")


def check_fields(instance: Any) -> None:
    """Check the fields of a dataclass."""
    for name, declared in instance.__dataclass_fields__.items():
        check_argument(name, getattr(instance, name), declared.type)


def checked[**Parameters, Result](function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Make a function check its arguments."""

    @cache
    def parameter_types() -> dict[str, Any]:
        """The type of the result is never evaluated, since that could import Matplotlib."""
        parameters = inspect.signature(function, annotation_format=Format.STRING).parameters.values()
        texts = {each.name: "object" if each.annotation is each.empty else each.annotation for each in parameters}
        return get_type_hints(SimpleNamespace(__annotations__=texts), function.__globals__)

    @wraps(function)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        for name, value in [*zip(parameter_types(), args, strict=False), *kwargs.items()]:
            check_argument(name, value, parameter_types().get(name, object))
        return function(*args, **kwargs)

    return call


def with_checked_methods[Class: type](cls: Class) -> Class:
    """Make every public method of a class check its arguments."""
    for name, member in list(vars(cls).items()):
        if inspect.isfunction(member) and not name.startswith("_"):
            setattr(cls, name, checked(member))
    return cls


def _matches(value: Any, annotation: Any) -> bool:
    """Like `isinstance`, but a NumPy scalar counts as Python's, and any iterable as a list."""
    origin, parts = get_origin(annotation) or annotation, get_args(annotation)
    if hasattr(type(value), "item") and getattr(value, "ndim", None) == 0:
        value = value.item()
    if origin in (Union, UnionType):
        return any(_matches(value, part) for part in parts)
    if origin is Literal:
        return any(isinstance(value, type(choice)) and value == choice for choice in parts)
    if origin in (int, float):
        return isinstance(value, Integral if origin is int else Real) and not isinstance(value, bool)
    if origin is Mapping:
        return isinstance(value, Mapping) and all(
            all(map(_item_matches, item, parts, strict=True)) for item in value.items()
        )
    if origin is tuple:
        return (
            isinstance(value, tuple) and len(value) == len(parts) and all(map(_item_matches, value, parts, strict=True))
        )
    if parts and issubclass(origin, Iterable):
        if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
            return False
        # Looking at the items of an iterator would use them up.
        return not isinstance(value, Collection) or all(_item_matches(item, parts[0]) for item in value)
    return origin is Any or isinstance(value, origin)


def _item_matches(item: object, annotation: Any) -> bool:
    """In a list or dict of names, a whole number stands for the column of a frame that has that label."""
    return _matches(item, str | int if annotation is str else annotation)


def _in_words(annotation: Any) -> str:
    origin, parts = get_origin(annotation) or annotation, get_args(annotation)
    if origin in (Union, UnionType):
        return " or ".join(dict.fromkeys(_in_words(part) for part in parts if part is not NoneType))
    if origin is Literal:
        return " or ".join(map(repr, parts))
    if origin is Mapping:
        keys = "each key is a pair and " if get_origin(parts[0]) is tuple else ""
        return f"a dict in which {keys}each value is {_in_words(parts[1])}"
    if origin not in TYPE_WORDS and parts:
        return "a list" if parts[0] is Any else f"a list in which each item is {_in_words(parts[0])}"
    return TYPE_WORDS.get(origin, f"a {origin.__name__.lower()}")
