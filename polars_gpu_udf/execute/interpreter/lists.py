"""Telling functions that want a list from those written for the Series of `map_elements`."""

from __future__ import annotations

import dis
import itertools
from typing import Any, NoReturn

import polars as pl

from polars_gpu_udf.errors import UsageError

AMBIGUOUS = (
    "has two meanings: `gpu_udf.map` passes a Python list, where it would concatenate or repeat, "
    "and `map_elements` passes a Series, where it works on each element. Write `list(xs) + ...` "
    "for the first, or `[x + ... for x in xs]` for the second"
)


class WantsSeries(BaseException):
    """Not an Exception, so that the function's own `except` lets it through."""


class AmbiguousOperator(BaseException):
    def error(self) -> UsageError:
        return UsageError(f"`+` or `*` on a list argument {AMBIGUOUS}")


def _is_series_only(name: str) -> bool:
    return not hasattr(list, name) and not name.startswith("_") and hasattr(pl.Series, name)


class ListArgument(list[Any]):
    """A list that objects when it is treated as a Series."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        raise WantsSeries if _is_series_only(name) else AttributeError(f"'list' has no {name!r}")

    def _ambiguous(self, other: Any) -> NoReturn:
        raise AmbiguousOperator

    def _elementwise(self, *other: Any) -> NoReturn:
        raise WantsSeries

    __add__ = __radd__ = __iadd__ = __mul__ = __rmul__ = __imul__ = _ambiguous
    __sub__ = __rsub__ = __truediv__ = __rtruediv__ = __floordiv__ = __mod__ = _elementwise
    __pow__ = __neg__ = __abs__ = _elementwise


def uses_series_attributes(function: Any) -> bool:
    """Whether its code plainly does, as in `xs.sum()`."""
    code = getattr(function, "__code__", None)
    if code is None:
        return False
    parameters = code.co_varnames[: code.co_argcount]
    for load, use in itertools.pairwise(dis.get_instructions(code)):
        if "LOAD_FAST" in load.opname and use.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            name = load.argval[-1] if isinstance(load.argval, tuple) else load.argval
            if name in parameters and _is_series_only(use.argval):
                return True
    return False
