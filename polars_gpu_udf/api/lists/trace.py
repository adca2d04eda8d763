"""Following a function's nested arguments through its code and its helpers, without running it."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import sysconfig
import types
from collections.abc import Sequence
from typing import Any

from polars_gpu_udf.api.lists import library
from polars_gpu_udf.api.lists.frame import Frame
from polars_gpu_udf.api.lists.rules import Rules
from polars_gpu_udf.api.lists.values import Bound, Closure, Holder, Known, Method, Pack, tracked_in

_MAX_STEPS, _MAX_DEPTH = 50_000, 12


@functools.lru_cache(maxsize=256)
def _is_library(filename: str) -> bool:
    own = "site-packages" not in filename and filename.startswith(sysconfig.get_path("stdlib"))
    known = ("numpy", "polars", "pandas", "scipy")
    return own or any(f"site-packages/{name}/" in filename for name in known)


class Trace:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.steps_left = _MAX_STEPS
        self._active: list[types.CodeType] = []

    def call(self, callee: Any, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
        if isinstance(callee, Method):
            return self.rules.method(callee, args, keywords)
        if isinstance(callee, Closure):
            return self._enter(callee, args, keywords, {})
        if isinstance(callee, Bound):
            return self.call(Known(callee.function), [callee.owner, *args], keywords)
        if isinstance(callee, Holder):
            return self.call(self.attribute(callee, "__call__"), args, keywords)
        function = callee.value if isinstance(callee, Known) else None
        if isinstance(function, type) and (made := self._construct(function, args, keywords)):
            return made
        if not any(map(tracked_in, (*args, *keywords.values()))):
            return library.made_by(function)
        if isinstance(function, functools.partial):
            given = {name: Known(value) for name, value in function.keywords.items()}
            args = [*map(Known, function.args), *args]
            return self.call(Known(function.func), args, given | keywords)
        if isinstance(function, types.MethodType):
            return self.call(Known(function.__func__), [Known(function.__self__), *args], keywords)
        if isinstance(function, types.FunctionType):
            if not _is_library(function.__code__.co_filename):
                return self._enter(_closure_of(function), args, keywords, _defaults_of(function))
        elif isinstance(method := getattr(type(function), "__call__", None), types.FunctionType):  # noqa: B004
            return self.call(Known(method), [callee, *args], keywords)
        return library.call(self.rules, function, args, keywords)

    def attribute(self, owner: Holder, name: str) -> Any:
        found = inspect.getattr_static(owner.cls, name, None)
        if isinstance(found, property | functools.cached_property):
            getter = found.fget if isinstance(found, property) else found.func
            return self.call(Known(getter), [owner], {})
        if name not in owner.fields and isinstance(found, types.FunctionType):
            return Bound(found, owner)
        return owner.fields.get(name)

    def _construct(self, cls: type, args: Sequence[Any], keywords: dict[str, Any]) -> Holder | None:
        """An instance of a plain class, a dataclass or a named tuple, or None for another class."""
        made, start = Holder(cls), inspect.getattr_static(cls, "__init__")
        is_written = isinstance(start, types.FunctionType)
        if issubclass(cls, tuple):
            names = inspect.getattr_static(cls, "_fields", None)
        elif inspect.getattr_static(cls, "__new__") is not object.__new__:
            return None
        elif (
            is_written
            and dataclasses.is_dataclass(cls)
            and start.__code__.co_filename == "<string>"
        ):
            names = start.__code__.co_varnames[1:]
        else:
            names = ()
            if is_written:
                self.call(Bound(start, made), args, keywords)
        if names is None:
            return None
        self.rules.lose(*args, *keywords.values())
        if names:
            for name, value in (dict(zip(names, args, strict=False)) | keywords).items():
                made.put(name, value)
            self.call(self.attribute(made, "__post_init__"), (), {})
        return made

    def _enter(
        self,
        closure: Closure,
        args: Sequence[Any],
        keywords: dict[str, Any],
        defaults: dict[str, Any],
    ) -> Any:
        code = closure.code
        if code in self._active or len(self._active) >= _MAX_DEPTH:
            return self.rules.lose(*args, *keywords.values(), *closure.cells.values())
        named = code.co_argcount + code.co_kwonlyargcount
        positional = dict(zip(code.co_varnames[: code.co_argcount], args, strict=False))
        variables = closure.cells | defaults | positional
        if code.co_flags & inspect.CO_VARARGS:
            variables[code.co_varnames[named]] = Pack(tuple(args[code.co_argcount :]))
        for name, value in keywords.items():
            if name in code.co_varnames[:named]:
                variables[name] = value
            else:
                self.rules.lose(value)
        self._active.append(code)
        place = self.rules.place
        result = Frame(self, closure).run(variables)
        self.rules.place = place
        self._active.pop()
        return result


def _closure_of(function: types.FunctionType) -> Closure:
    cells: dict[str, Any] = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            cells[name] = Known(cell.cell_contents)
        except ValueError:  # it is not assigned yet
            cells[name] = None
    return Closure(function.__code__, function.__globals__, cells)


def _defaults_of(function: types.FunctionType) -> dict[str, Any]:
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    defaults = dict(zip(reversed(names), reversed(function.__defaults__ or ()), strict=False))
    return {name: Known(v) for name, v in (defaults | (function.__kwdefaults__ or {})).items()}
