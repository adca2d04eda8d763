"""What a function can be seen to change, from a quick look at its code.

It follows plain names, attributes and items from the function's globals, closure, defaults and
arguments, and goes into the user's own helpers. Nothing runs, and the compiler is not imported.
Code that it cannot follow counts as changing nothing, so no kernel may rest on its answer.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import inspect
import sys
import types
from collections.abc import Iterator, MutableMapping, MutableSequence, MutableSet, Sequence
from typing import Any, NamedTuple

from polars_gpu_udf.compiler.bytecode import versions
from polars_gpu_udf.compiler.stand_ins import origins

_OURS = __name__.partition(".")[0]
_WRAPPING = f"{_OURS}.planning", f"{_OURS}.acceleration"  # they put functions around the user's
_UNKNOWN = object()
_MOST_CALLS, _MOST_SPREAD = 200, 8
_MUTABLE = MutableSequence, MutableMapping, MutableSet
_WRITERS = {"write", "writerow", "writerows", "put", "put_nowait", "send", "execute"}
_MUTATORS = _WRITERS | {
    *("append", "appendleft", "extend", "extendleft", "insert", "add", "setdefault", "subtract"),
    *("pop", "popleft", "popitem", "remove", "discard", "clear", "sort", "reverse", "rotate"),
    *("update", "move_to_end", "__setitem__", "__delitem__", "__next__"),
}
_ITEM_GETTERS = {"get", "values", "items"}
_CHANGE_THEIR_FIRST = {"next", "setattr", "delattr", "shuffle", "insort_left", "insort_right"}
_CHANGE_THEIR_FIRST |= {"heappush", "heappop", "heapify", "heappushpop", "heapreplace"}
_STORES = {"STORE_ATTR": 1, "DELETE_ATTR": 1, "STORE_SUBSCR": 2, "DELETE_SUBSCR": 2}
_STORES |= {"STORE_SLICE": 3}  # each with the depth of what it changes
_GIVE_NOTHING = ("POP_", "JUMP", "NOP", "KW_NAMES", "MAKE_CELL", "END_FOR", "DELETE_")
_KEEP_THEIR_OPERAND = "GET_ITER", "BINARY_SUBSCR", "BINARY_SLICE", "FOR_ITER", "UNPACK_SEQUENCE"


class _Shared(NamedTuple):
    """An object that outlives the call, or a part of one."""

    argument: int | None  # which it came with, or None if it is from outside
    thing: Any = _UNKNOWN
    method: str | None = None  # it is this method of `thing`


Item = _Shared | None  # None for all that the call itself has made


def has_state(function: Any, *, in_packages: bool = False) -> bool:
    """Whether one call leaves something behind that a later call could notice."""
    return None in _changed_by(function, [], in_packages=in_packages)


def changes_argument(function: Any, position: int) -> bool:
    return position in _changed_by(function, [None] * position + [_Shared(position)])


def _changed_by(
    function: Any, arguments: list[Item], *, in_packages: bool = False
) -> set[int | None]:
    scan = _Scan(in_packages=in_packages)
    with contextlib.suppress(Exception):  # such as the bytecode of an unknown Python
        scan.call(_Shared(None, function), arguments)
    return scan.changed


def _changes_with_use(thing: Any) -> bool:
    """Iterators, files and random generators, but for the streams that are only printed to."""
    thing = getattr(thing, "__self__", thing) if inspect.isroutine(thing) else thing
    cls = type(thing)
    if cls is collections.defaultdict and (make := thing.default_factory):
        code = getattr(make, "__code__", None)  # one that numbers its keys reads some name
        return not isinstance(make, type) and (not code or bool(code.co_names + code.co_freevars))
    is_random = any(base.__name__ in ("Random", "RandomState", "Generator") for base in cls.__mro__)
    is_printed_to = thing is sys.stdout or thing is sys.stderr
    return is_random or (issubclass(cls, Iterator) and not is_printed_to)


@functools.lru_cache(maxsize=1024)
def _instructions(code: types.CodeType) -> list[versions.Instruction]:
    return versions.decode(code)[0]


class _Scan:
    def __init__(self, *, in_packages: bool) -> None:
        self.changed: set[int | None] = set()
        self._calls: list[Any] = []
        self._in_packages = in_packages

    def _follows(self, function: types.FunctionType) -> bool:
        if origins.of(function) == _OURS:  # wherever this package is installed
            return bool(function.__globals__["__name__"].startswith(_WRAPPING))
        library = origins.of_code(function.__code__)
        if library is None or not self._in_packages:
            return library is None
        return origins.is_third_party(library) and not origins.is_known(library)

    def _change(self, item: Item) -> None:
        if item is not None:
            self.changed.add(item.argument)

    def _outside(self, thing: Any) -> Item:
        if _changes_with_use(thing):
            self.changed.add(None)
        return _Shared(None, thing)

    def _attribute(self, owner: Item, name: str) -> Item:
        if owner is None:
            return None
        found = _UNKNOWN
        if owner.thing is not _UNKNOWN:
            found = inspect.getattr_static(owner.thing, name, _UNKNOWN)
        if isinstance(found, staticmethod | classmethod):
            is_static, function = isinstance(found, staticmethod), found.__func__
            return _Shared(None, function if is_static else types.MethodType(function, owner.thing))
        if inspect.ismodule(owner.thing) or inspect.isclass(owner.thing):
            return self._outside(found)
        if inspect.isfunction(found) and self._follows(found):
            return _Shared(None, types.MethodType(found, owner.thing))
        is_method = found is _UNKNOWN or hasattr(type(found), "__get__")
        return owner._replace(method=name) if is_method else self._outside(found)

    def call(self, callee: Item, arguments: Sequence[Item]) -> Item:
        if callee is None:
            return None
        thing = callee.thing
        if callee.method is not None:
            is_container = thing is _UNKNOWN or isinstance(thing, _MUTABLE)
            is_container |= hasattr(type(thing), "hexdigest")
            if callee.method in (_MUTATORS if is_container else _WRITERS):
                self._change(callee)
            return _Shared(callee.argument) if callee.method in _ITEM_GETTERS else None
        if isinstance(thing, functools.partial):
            bound = [self._outside(one) for one in (*thing.args, *thing.keywords.values())]
            given = len(thing.args)
            self.call(self._outside(thing.func), [*bound[:given], *arguments, *bound[given:]])
        elif inspect.ismethod(thing):
            self.call(_Shared(None, thing.__func__), [self._outside(thing.__self__), *arguments])
        elif inspect.isfunction(thing) and self._follows(thing):
            self._enter(thing, arguments)
        elif inspect.isbuiltin(thing) and isinstance(thing.__self__, _MUTABLE):
            self.call(_Shared(None, thing.__self__, thing.__name__), arguments)
        elif inspect.isroutine(thing) and thing.__name__ in _CHANGE_THEIR_FIRST:
            self._change(next(iter(arguments), None))
        elif wrapped := inspect.getattr_static(thing, "__wrapped__", None):
            self.call(_Shared(None, wrapped), arguments)
        elif not inspect.isclass(thing) and inspect.ismethod(thing.__call__):
            self.call(self._attribute(callee, "__call__"), arguments)
        return None

    def _enter(self, function: types.FunctionType, arguments: Sequence[Item]) -> None:
        key = id(function), [item and (item.argument, id(item.thing)) for item in arguments]
        if key in self._calls or len(self._calls) > _MOST_CALLS:
            return
        self._calls.append(key)
        code = function.__code__
        parameters = code.co_varnames[: code.co_argcount]
        known = dict(zip(parameters[::-1], (function.__defaults__ or ())[::-1], strict=False))
        known |= function.__kwdefaults__ or {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # it is empty
                known[name] = cell.cell_contents
        names = {name: self._outside(thing) for name, thing in known.items()}
        if code.co_flags & inspect.CO_VARARGS and (rest := next(filter(None, arguments), None)):
            varargs = code.co_varnames[code.co_argcount + code.co_kwonlyargcount]
            names[varargs] = _Shared(rest.argument)
        self._read(function, code, names | dict(zip(parameters, arguments, strict=False)))

    def _read(self, function: Any, code: types.CodeType, names: dict[str, Item]) -> None:
        """One pass in the order of the code. Only the top of the stack is ever exact."""
        stack: list[Item] = []
        at_jumps: dict[int, list[Item]] = {}
        for instruction in _instructions(code):
            stack = at_jumps.pop(instruction.offset, stack)
            is_test = "JUMP_IF_" in instruction.name
            effect = -1 if is_test else versions.stack_effect(instruction)
            stack = [None] * (abs(effect) + instruction.arg % 256 + 3 - len(stack)) + stack
            stack = self._step(function, instruction, stack, effect, names)
            if instruction.target is not None and instruction.name != "FOR_ITER":
                at_jumps[instruction.target] = stack
        for constant in code.co_consts:
            if isinstance(constant, types.CodeType):
                self._read(function, constant, {n: names.get(n) for n in constant.co_freevars})

    def _step(
        self,
        function: Any,
        instruction: versions.Instruction,
        stack: list[Item],
        effect: int,
        names: dict[str, Item],
    ) -> list[Item]:
        name, value, height = instruction.name, instruction.value, len(stack) + effect
        kept, pushed = min(height, len(stack)) - 1, list[Item]()
        if name in ("LOAD_FAST", "LOAD_DEREF"):
            kept, pushed = len(stack), [names.get(value)]
        elif name == "LOAD_GLOBAL":
            found = function.__globals__.get(value, function.__builtins__.get(value))
            kept, pushed = len(stack), [*[None] * (effect - 1), self._outside(found)]
        elif name in ("LOAD_ATTR", "LOAD_METHOD"):
            pushed = [self._attribute(stack[-1], value)] * (1 + effect)
        elif name in ("CALL", "CALL_KW", "CALL_FUNCTION_EX"):
            arguments = stack[kept + 2 : kept + 2 + instruction.arg]
            if name == "CALL_FUNCTION_EX":  # any of them may be what the tuple holds
                arguments = [stack[kept + 2]] * _MOST_SPREAD if stack[kept + 2] else []
            with contextlib.suppress(AttributeError):
                pushed = [self.call(stack[kept] or stack[kept + 1], arguments)]
        elif name in _KEEP_THEIR_OPERAND:
            part = stack[kept] and _Shared(stack[kept].argument)  # type: ignore[union-attr]
            pushed = [part] * (height - kept)
        elif name == "COPY":
            kept, pushed = len(stack), [stack[-instruction.arg]]
        elif name == "SWAP":
            kept = len(stack) - instruction.arg
            pushed = [stack[-1], *stack[kept + 1 : -1], stack[kept]]
        elif name.startswith("STORE_") or name in _STORES:
            kept = height
            if name in _STORES:
                self._change(stack[-_STORES[name]])
            elif name == "STORE_GLOBAL" or value in function.__code__.co_freevars:
                self.changed.add(None)
            else:
                names[value] = stack[-1]
        elif name == "BINARY_OP" and instruction.text.endswith("="):
            if (target := stack[-2]) and isinstance(target.thing, _MUTABLE):
                self._change(target)
        elif effect > 0 or name.startswith(_GIVE_NOTHING):
            kept += 1
        return [*stack[:kept], *pushed, *[None] * (height - kept - len(pushed))]
