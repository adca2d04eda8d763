"""How messages name a function and its arguments."""

from __future__ import annotations

import reprlib
from collections.abc import Sequence
from typing import Any

LIST_ADVICE = (
    "A List value is a Series, as in `map_elements`. If the function needs a plain list, pass "
    'lists="list"'
)

_short = reprlib.Repr()
_short.maxstring = _short.maxother = _short.maxlong = 120
_short.maxdict = _short.maxlist = 12


def show(value: Any) -> str:
    return _short.repr(list(value) if isinstance(value, list) else value)


def name_of(function: Any) -> str:
    inner = getattr(function, "func", function)
    return str(getattr(inner, "__qualname__", getattr(inner, "__name__", type(inner).__name__)))


def where(names: Sequence[str], values: Sequence[Any]) -> str:
    return ", ".join(f"column {n!r} = {show(v)}" for n, v in zip(names, values, strict=True))
