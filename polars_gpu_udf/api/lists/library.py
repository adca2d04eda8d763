"""What the functions of Python, NumPy and Polars do with a list or a Series."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from polars_gpu_udf.api.lists.rules import Rules
from polars_gpu_udf.api.lists.values import A_LIST, FROM_NUMPY, LISTS, Known, Role, role_of
from polars_gpu_udf.execute.interpreter.lists import is_series_only

# What only reads the lists that it is given
_READING_MODULES = {
    *("collections", "copy", "itertools", "json", "logging", "math", "numpy", "statistics"),
}
_READING_NAMES = {"bisect", "bisect_left", "bisect_right", "join", "nlargest", "nsmallest"}
_READING_BUILTINS = {
    *("all", "any", "bytes", "dict", "enumerate", "filter", "frozenset", "iter", "list", "map"),
    *("max", "min", "reversed", "set", "sorted", "sum", "tuple", "zip"),
}
# NumPy hands these to the method of that name, with arguments that a Series' method does not take.
_NUMPY_LIST_ONLY = {"all", "amax", "amin", "any", "max", "mean", "min", "std", "sum", "var"}
_NUMPY_MAKERS = {"array", "asarray", "mean", "median", "norm", "std", "var"}
_LIST_ONLY_MODULES = {"_heapq", "heapq", "json"}


def call(rules: Rules, function: Any, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """A call of code that the trace does not enter, or with None, does not know."""
    given = [*args, *keywords.values()]
    name = str(getattr(function, "__name__", ""))
    module = str(getattr(function, "__module__", "")).partition(".")[0]
    if function is not len:
        rules.touch(*given)
    is_format = name == "format" and isinstance(getattr(function, "__self__", None), str)
    if is_format or (module == "builtins" and name in _BUILTINS):
        return _BUILTINS[name](rules, *given)
    if role_of(given[0]) in LISTS:
        list_only = name in _NUMPY_LIST_ONLY if module == "numpy" else module in _LIST_ONLY_MODULES
        rules.needs_list |= list_only and name not in _READING_NAMES
        rules.needs_series |= getattr(pl.Series, name, rules) is function
    elif role_of(given[0]) is Role.ARRAY:
        rules.needs_list |= module == "numpy" and name in _NUMPY_LIST_ONLY
    is_ufunc = type(function).__name__ == "ufunc"
    rules.feeds_numpy |= (is_ufunc or module == "numpy") and any(role_of(v) in LISTS for v in given)
    reads = is_ufunc or name in _READING_NAMES or (module in _READING_MODULES and name != "shuffle")
    if not reads and not (module == "builtins" and name in _READING_BUILTINS):
        return rules.lose(*given)
    for value in given:
        rules.read(value)
    if function is sorted or function is list:
        return A_LIST
    columns = [value for value in args if role_of(value) in (*LISTS, Role.ARRAY)]
    return columns[0]._replace(role=Role.ARRAY) if is_ufunc and columns else made_by(function)


def made_by(function: Any) -> Known | None:
    """What is known of a library function's result, whatever it is given."""
    is_numpy = str(getattr(function, "__module__", "")).partition(".")[0] == "numpy"
    return FROM_NUMPY if is_numpy and getattr(function, "__name__", "") in _NUMPY_MAKERS else None


def _text(rules: Rules, *values: Any) -> None:
    for value in values:
        rules.text(value)


def _len(rules: Rules, value: Any) -> None:
    rules.needs_series |= role_of(value) in (Role.TRUTH, Role.NOTHING)


def _getattr(rules: Rules, owner: Any, name: Any, *default: Any) -> Any:
    return rules.attribute(owner, name.value) if isinstance(name, Known) else rules.lose(owner)


def _hasattr(rules: Rules, owner: Any, name: Any) -> None:
    asks = isinstance(name, Known) and is_series_only(name.value)
    rules.needs_series |= asks and role_of(owner) in LISTS


def _isinstance(rules: Rules, value: Any, classes: Any) -> Known | None:
    items = getattr(classes, "items", [classes])
    known = tuple(item.value for item in items if isinstance(item, Known))
    as_list, as_series = isinstance([], known), isinstance(pl.Series(), known)
    rules.needs_series |= as_series and not as_list and role_of(value) in LISTS
    if as_list and not as_series:
        rules.test_class(value, "`isinstance`")
    is_settled = role_of(value) in LISTS and len(known) == len(items)
    rules.has_tests |= is_settled
    return Known(as_list) if is_settled and rules.follows_tests else None


_BUILTINS: dict[str, Callable[..., Any]] = {
    **{"len": _len, "getattr": _getattr, "hasattr": _hasattr, "isinstance": _isinstance},
    **{"str": _text, "repr": _text, "format": _text, "print": Rules.use},
    **{"bool": Rules.truth, "abs": Rules.elementwise},
    "type": lambda rules, value, *_: rules.test_class(value, "`type`"),
}
