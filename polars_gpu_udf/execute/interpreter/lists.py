"""List or Series: how the interpreter passes a List value, and its check on code never seen."""

from __future__ import annotations

import enum
from typing import Any, NoReturn

import polars as pl

from polars_gpu_udf.errors import UsageError

TWO_MEANINGS = (
    "has two meanings: on a Python list it would concatenate or repeat, and on the Series that "
    '`map_elements` passes it works on each element. Say which with lists="list" or lists="series"'
)


class Passing(enum.Enum):
    LIST = enum.auto()
    SERIES = enum.auto()
    PEEKED = enum.auto()  # either: the code only picks, slices or measures, so take the cheaper
    WATCHED = enum.auto()  # a list, until code that planning could not see fails for want of more
    MENDED = enum.auto()  # a list, but a Series for a row whose nulls or emptiness trip NumPy up


class AmbiguousOperator(BaseException):
    """Not an Exception, so that the function's own `except` lets it through."""

    def error(self) -> UsageError:
        return UsageError(f"`+` or `*` on a list argument {TWO_MEANINGS}")


class Watched(list[Any]):
    """A list that refuses the operators that mean something else for a Series."""

    __slots__ = ()

    def _refuse(self, other: Any) -> NoReturn:
        raise AmbiguousOperator

    __add__ = __radd__ = __iadd__ = __mul__ = __rmul__ = __imul__ = _refuse


Watched.__name__ = "list"  # for the messages of Python's own errors


def is_series_only(name: str) -> bool:
    return not hasattr(list, name) and not name.startswith("_") and hasattr(pl.Series, name)


def asks_for_series(error: BaseException) -> bool:
    """Whether a call may have failed only because it got a list."""
    if isinstance(error, AttributeError):
        return isinstance(error.obj, list) and is_series_only(error.name or "")
    return isinstance(error, TypeError) and "'list'" in str(error)
