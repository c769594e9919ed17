"""An option as a field of a dataclass: declaring it, checking its value, and showing it in `help()`."""

import inspect
import math
from collections.abc import Callable, Iterator
from dataclasses import MISSING, Field, field, fields
from functools import update_wrapper
from numbers import Integral, Real
from textwrap import fill
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin

from sqltree.arguments import check_argument
from sqltree.errors import SQLTreeError


class Range(NamedTuple):
    """The numbers that an option accepts, both ends included."""

    low: float
    high: float = math.inf


def option(default: object, help: str, within: Range | None = None, kw_only: Any = MISSING) -> Any:
    """Declare an option. `check_options` checks a number against `within`, and a `Literal` against its choices."""
    return field(default=default, kw_only=kw_only, metadata={"help": help, "within": within})


def alternatives(declared: Field[Any]) -> tuple[list[Any], list[Any]]:
    """Split the type of an option into its literal choices and its other types.

    `int | Literal["auto"] | None` gives `(["auto", None], [int])`.
    """
    is_union = get_origin(declared.type) in (Union, UnionType)
    choices: list[Any] = []
    types: list[Any] = []
    for member in get_args(declared.type) if is_union else [declared.type]:
        if get_origin(member) is Literal:
            choices += get_args(member)
        elif member is bool:
            choices += [True, False]
        elif member is NoneType:
            choices.append(None)
        else:
            types.append(member)
    return choices, types


def check_options(options: Any) -> None:
    """Refuse a value of the wrong type, or a number that is out of its range.

    Options that name columns or classes are checked later, against the data.
    """
    for declared in fields(options):
        value, within = getattr(options, declared.name), declared.metadata["within"]
        choices, types = alternatives(declared)
        if within and not (isinstance(value, str | None) and value in choices):
            words = "".join(f'"{choice}" or ' for choice in choices if choice)
            check_number(declared.name, value, within, whole=int in types, other_choices=words)
        check_argument(declared.name, value, declared.type)


def check_number(name: str, value: Any, within: Range, whole: bool = False, other_choices: str = "") -> None:
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and within.low <= value <= within.high):
        low = "above 0" if 0 < within.low < 1e-6 else f"from {within.low:g}"
        limits = low if within.high == math.inf else f"{low} up to {within.high:.10g}"
        raise SQLTreeError(f"{name} must be {other_choices}a {'whole ' * whole}number {limits}, not {value!r}.")


def takes_fields_of[**Parameters, Options, Result](
    arguments_class: Callable[Parameters, Options],
) -> Callable[[Callable[[Options], Result]], Callable[Parameters, Result]]:
    """Turn a function of one dataclass into a function whose parameters are the fields of that dataclass.

    The arguments are checked before the call. `help()` sees the fields through the signature and the docstring that
    are set here. Editors see them in `__init__.pyi`, which is generated from those.
    """

    def decorate(function: Callable[[Options], Result]) -> Callable[Parameters, Result]:
        signature = inspect.signature(arguments_class)

        def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
            try:
                arguments = arguments_class(*args, **kwargs)
            except TypeError as error:  # Its message names the dataclass, which the caller has never seen.
                raise TypeError(f"{function.__name__}() {str(error).partition('() ')[2]}") from None
            check_options(arguments)
            return function(arguments)

        update_wrapper(call, function)
        call.__doc__ = f"{inspect.getdoc(function)}\n\n{describe_options(arguments_class, 'Args')}"
        call.__annotations__ = {name: parameter.annotation for name, parameter in signature.parameters.items()}
        vars(call)["__signature__"] = signature.replace(return_annotation=inspect.signature(function).return_annotation)
        return call

    return decorate


def declared_options(options_class: Any) -> Iterator[Field[Any]]:
    """Yield the fields of a class of options, in the order of its signature."""
    return (options_class.__dataclass_fields__[name] for name in inspect.signature(options_class).parameters)


def describe_options(options_class: Any, heading: str) -> str:
    """Write a section of a docstring with the help of every option."""
    entries = (f"{declared.name}: {declared.metadata['help']}" for declared in declared_options(options_class))
    lines = (fill(entry, 116, initial_indent=" " * 4, subsequent_indent=" " * 8) for entry in entries)
    return "\n".join([f"{heading}:", *lines])
