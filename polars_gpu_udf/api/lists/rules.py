"""What each use of a tracked value says: list, Series or either, and whether it may be changed."""

from __future__ import annotations

import numbers
import sys
import types
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from polars_gpu_udf.api.lists.values import (
    FROM_NUMPY,
    LISTS,
    Items,
    Known,
    Method,
    Role,
    Tracked,
    number_like,
    role_of,
    tracked_in,
)
from polars_gpu_udf.execute.interpreter import lists, rows
from polars_gpu_udf.execute.interpreter.values import is_array

_IN_PLACE = {"sort": "sorts", "reverse": "reverses", "clear": "empties"}
_READERS = {"count", "index", "copy", "get", "keys", "values", "items"}
_WIDEST = pl.Int64, pl.Float64, pl.String, pl.Boolean
_SORT_KEYWORDS = {"key", "reverse"}


class Ambiguity(NamedTuple):
    what: str
    on_list: str
    on_series: str
    place: tuple[str, int]


class Rules:
    """Each method gives what is known of the operation's result."""

    def __init__(self, *, follows_tests: bool) -> None:
        self.follows_tests = follows_tests  # take only the branch of `isinstance` that a list takes
        self.has_tests = self.names_series = False  # the second by an attribute of a Series alone
        self.place = "", 0
        self.needs_series = self.needs_list = False
        self._uses_nothing = self._tests_nothing = False
        self._suits_series = False  # as in `xs == 2` or `xs > limit()`, seldom meant for a list
        self._meets_array = self._takes_spread = False  # as in `xs - CENTRE`, and its `.std()`
        self.feeds_numpy = False  # with a list, which unlike a Series has no dtype and no NaN
        self.unseen = False  # a list went to code that the trace cannot follow
        self.only_peeks = True  # at a length, a slice, or an item whose index is a constant
        self.changed: set[int] = set()  # the arguments that may be changed
        self.ambiguities: list[Ambiguity] = []
        self.operators: list[Ambiguity] = []  # `+` and `*` on the argument itself

    @property
    def wants_series(self) -> bool:
        """A test of the None, as in `xs.sort() or xs`, shows that its author expected it."""
        uses_nothing = self._uses_nothing and not self._tests_nothing
        prefers = self._suits_series or (self._meets_array and not self._takes_spread)
        return self.needs_series or uses_nothing or (prefers and not self.needs_list)

    def _ambiguous(self, value: Any, what: str, on_list: str, on_series: str) -> None:
        if role_of(value) not in (None, Role.PLAIN):
            self.ambiguities.append(Ambiguity(what, on_list, on_series, self.place))

    def touch(self, *values: Any) -> None:
        self.only_peeks &= not any(t.role is not Role.PLAIN for v in values for t in tracked_in(v))

    def give(self, result: Any) -> None:
        """The function's result. A list of these items makes the same column as their Series."""
        self.use(result)
        if role_of(result) not in LISTS or result.dtype.inner not in _WIDEST:
            self.touch(result)

    def change(self, *values: Any) -> None:
        self.changed.update(found.argument for value in values for found in tracked_in(value))

    def use(self, *values: Any) -> None:
        """They are wanted for their values, as the None of `xs.sort()` never is."""
        self._uses_nothing |= any(t.role is Role.NOTHING for v in values for t in tracked_in(v))

    def lose(self, *values: Any) -> Any:
        """They go out of sight, and nothing is known of what comes back."""
        for value in values:
            if isinstance(value, Items):  # an iterator gives away the items alone
                self.read(value)
                continue
            for found in tracked_in(value):
                self.use(found)
                self.touch(found)
                self.change(found)
                self.unseen |= found.role in LISTS

    def read(self, value: Any) -> None:
        """Something reads its items, and may hand them to anyone."""
        self.lose(self.item(value.owner if isinstance(value, Items) else value, None))

    def truth(self, value: Any) -> None:
        self.needs_list |= role_of(value) not in (None, Role.PLAIN)
        self._tests_nothing |= role_of(value) is Role.NOTHING

    def elementwise(self, value: Any) -> Any:
        self.needs_series |= role_of(value) in (*LISTS, Role.NOTHING)
        return value if role_of(value) is Role.ARRAY else None

    def text(self, value: Any) -> Any:
        self._ambiguous(value, "turning it into text", "gives `[1, 2]`", "gives a table")

    def test_class(self, value: Any, what: str) -> None:
        self._ambiguous(value, what, "finds a list", "does not")

    def item(self, owner: Any, index: Any) -> Any:
        self.needs_series |= role_of(index) in (*LISTS, Role.TRUTH) and role_of(owner) in LISTS
        if not isinstance(owner, Tracked):
            return self.lose(owner)
        self.needs_series |= owner.role in (Role.NOTHING, Role.TRUTH)
        key = index.value if isinstance(index, Known) else None
        self.needs_series |= owner.role in LISTS and isinstance(key, list | range)
        if type(key) not in (int, slice):
            self.touch(owner, index)
        if isinstance(key, slice):
            return _part(owner)
        parts = rows.parts_of(owner.dtype)
        if type(owner.dtype) is pl.Struct and isinstance(key, str):
            parts = [field.dtype for field in owner.dtype.fields if field.name == key]
        nested = [part for part in parts if part.is_nested()]
        if len(nested) > 1:
            self.change(owner)
        if not nested:
            return number_like(parts[0]) if len(parts) == 1 else None
        role = Role.PART if owner.role in LISTS and rows.is_list(nested[0]) else Role.PLAIN
        return Tracked(owner.argument, nested[0], role)

    def attribute(self, owner: Any, name: str) -> Any:
        if not isinstance(owner, Tracked):
            return self.lose(owner)
        if owner.role is not Role.PLAIN:
            others = {Role.NOTHING: types.NoneType, Role.TRUTH: bool}
            cls = sys.modules["numpy"].ndarray if owner.role is Role.ARRAY else list
            has, series_has = hasattr(others.get(owner.role, cls), name), hasattr(pl.Series, name)
            self.names_series |= series_has and not has
            self.needs_series |= series_has and not has
            self.needs_list |= has and not series_has
        return Method(owner, name)

    def method(self, method: Method, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
        owner, name = method
        self.touch(*args, *keywords.values())
        if owner.role is Role.ARRAY and name in ("std", "var") and "ddof" not in keywords:
            self._takes_spread = True
            self._ambiguous(owner, f"`.{name}()`", "is NumPy's, with ddof=0", "has ddof=1")
        if name not in _READERS:
            self.change(owner)
            self.lose(*args, *keywords.values())
        elif name != "count" and name != "index":
            self.read(owner)
        if owner.role not in LISTS or lists.is_series_only(name):
            return None
        if name == "count":
            self.needs_list |= bool(args)
            self.needs_series |= not args
        elif name in ("append", "extend") and args and role_of(args[0]) not in LISTS:
            self.needs_list = True
        elif name == "sort" and keywords:
            self.needs_list |= _SORT_KEYWORDS.issuperset(keywords)
            self.needs_series |= not _SORT_KEYWORDS.issuperset(keywords)
        elif name in _IN_PLACE:
            self._ambiguous(owner, f"`.{name}()`", f"{_IN_PLACE[name]} it", "leaves it as it is")
        if name in (*_IN_PLACE, "append", "extend"):
            return owner._replace(role=Role.NOTHING)
        return None

    def binary(self, symbol: str, left: Any, right: Any) -> Any:
        self.use(left, right)
        if symbol.endswith("="):
            self.change(left)
        symbol = symbol.rstrip("=")
        own, other = (left, right) if role_of(left) in LISTS else (right, left)
        if role_of(own) not in LISTS:
            arrays = [value for value in (left, right) if role_of(value) is Role.ARRAY]
            for value in (left, right):
                if role_of(value) is Role.PLAIN:
                    self.read(value)
            return arrays[0] if arrays else None
        known = other.value if isinstance(other, Known) else None
        if symbol == "%" and other is left and isinstance(known, str):
            return self.text(own)
        is_column = hasattr(type(known), "__array__")
        if _is_numpy(other):
            self._meets_array = True  # NumPy takes a list too
            self._suits_series |= symbol in ("+", "*") and role_of(left) is Role.ARGUMENT
            return own._replace(role=Role.ARRAY)
        if symbol == "+":
            for_series = is_column or isinstance(known, numbers.Number | str)
        elif symbol == "*":
            for_series = is_column or role_of(other) in LISTS or isinstance(known, float)
        else:
            for_series = True
        self.needs_series |= for_series
        meaning = "concatenates" if symbol == "+" else "repeats"
        found = Ambiguity(f"`{symbol}`", meaning, "works on each element", self.place)
        whole = Role.ARGUMENT in (role_of(left), role_of(right))
        (self.operators if whole else self.ambiguities).append(found)
        self.read(other)
        return _part(own)

    def compare(self, symbol: str, left: Any, right: Any) -> Any:
        self.use(left, right)
        own, other = (left, right) if role_of(left) in LISTS else (right, left)
        if role_of(own) not in LISTS or other == Known(None):
            return next((value for value in (left, right) if role_of(value) is Role.ARRAY), None)
        if _is_numpy(other):
            self._meets_array = True
            return own._replace(role=Role.ARRAY)
        if isinstance(other, Known) and not isinstance(other.value, list | tuple):
            self._suits_series = True
            self.needs_series |= symbol[0] in "<>"
        self._suits_series |= symbol[0] in "<>" and other is None
        self._ambiguous(own, f"`{symbol}`", "gives one bool", "compares each element")
        return Tracked(own.argument, pl.List(pl.Boolean), Role.TRUTH)


def _is_numpy(value: Any) -> bool:
    is_captured = isinstance(value, Known) and is_array(type(value.value))
    return is_captured or value == FROM_NUMPY or role_of(value) is Role.ARRAY


def _part(value: Tracked) -> Tracked:
    return value._replace(role=Role.PART) if value.role is Role.ARGUMENT else value
