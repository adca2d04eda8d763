"""Calling things. Python functions are inlined; built-in ones are looked up in the library."""

from __future__ import annotations

import datetime as dt
import functools
import inspect
import operator
import sys
import sysconfig
import types
from collections.abc import Callable, Sequence
from typing import Any

from polars_gpu_udf.frontend import attributes, frames, kinds
from polars_gpu_udf.frontend.flow import static
from polars_gpu_udf.frontend.kinds import FALSE, TRUE, Captured, Static, Value, const, describe
from polars_gpu_udf.frontend.library import (
    containers,
    exceptions,
    iteration,
    linked,
    mappings,
    registry,
)
from polars_gpu_udf.frontend.objects import Body, Cell, Function, Generator, Method, Partial
from polars_gpu_udf.frontend.reads import MISSING
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported

Keywords = dict[str, Value]

# The rest of the standard library keeps caches or does I/O, and is not worth looking into.
_PLAIN_MODULES = {"calendar", "colorsys", "string"}
_USUAL_COUNTS = {dt.date: (3,), dt.time: (2, 3), dt.datetime: (3, 5, 6)}  # of arguments


def invoke(t: Translator, function: Value | Callable[..., Any], /, *args: Value) -> Value:
    """Call a value, or a function that the library implements."""
    return apply(t, function if isinstance(function, Value) else const(function), args, {})


def method(t: Translator, receiver: Value, name: str, /, *args: Value) -> Value:
    return apply(t, const(Method(name)), [receiver, *args], {})


def apply(t: Translator, function: Value, args: Sequence[Value], keywords: Keywords) -> Value:
    return t.cases(lambda callee: _apply(t, callee, list(args), keywords), function)


def apply_unpacked(t: Translator, function: Value, items: Value, keywords: Keywords) -> Value:
    """`function(*items)`. If their number varies, rows with an unusual one are not compiled."""
    if (args := iteration.try_unroll(t, items)) is not None:
        return apply(t, function, args, keywords)
    counts = _USUAL_COUNTS.get(static(function, type))
    if counts is None:
        raise Unsupported(f"unpacking {describe(items)} of unknown length")
    items = invoke(t, tuple, items)

    def call_with(count: int, *others: int) -> Value:
        return t.choose(
            t.eq(containers.length(t, items), count),
            lambda: apply(
                t, function, [containers.item_at(t, items, i) for i in range(count)], keywords
            ),
            lambda: call_with(*others) if others else t.give_up(),
        )

    return call_with(*counts)


def _apply(t: Translator, callee: Value, args: list[Value], keywords: Keywords) -> Value:
    if isinstance(callee.kind, Captured):
        return _call_captured(t, callee, args, keywords)
    if not isinstance(callee.kind, Static):
        raise Unsupported(f"calling {describe(callee)}")
    target = callee.kind.value
    if isinstance(target, Function):
        return _inline(t, target, args, keywords)
    if isinstance(target, Partial):
        return apply(t, target.function, [*target.args, *args], target.keywords | keywords)
    if isinstance(target, Method | types.MethodDescriptorType) and args:
        return t.cases(lambda first: _call_method(t, target, [first, *args[1:]], keywords), args[0])
    if entry := registry.function_entry(target):
        return _call_entry(t, entry, target, args, keywords)
    if isinstance(target, types.FunctionType):  # of the prelude, since the user's are `Captured`
        return _inline(t, _trusted(target), args, keywords)
    if isinstance(target, type) and issubclass(target, BaseException):
        return exceptions.create(t, target, keywords)
    if isinstance(target, type) and (names := containers.field_names(target)) is not None:
        return _named_tuple(t, target, names, args, keywords)
    if target is None:
        t.throw(TypeError)
    raise Unsupported(f"calling `{_name(target)}`")


def _name(function: Any) -> str:
    name = getattr(function, "__qualname__", getattr(function, "__name__", type(function).__name__))
    module = getattr(function, "__module__", None)
    return name if module in (None, "builtins", "__main__") else f"{module}.{name}"


def _call_method(t: Translator, target: Any, args: list[Value], keywords: Keywords) -> Value:
    if isinstance(target, Method):
        name, cls = target.name, containers.method_class(args[0], target.name)
    else:  # such as `dict.update`, which is a dict's even on a Counter
        name, cls = target.__name__, containers.builtin_class(args[0])
    if cls is types.NoneType:
        t.throw(TypeError)
    entry = registry.METHODS.get((cls, name))
    if entry is None or getattr(target, "__objclass__", cls) is not cls:
        raise Unsupported(f"`{args[0].cls.__name__}.{name}`")
    return _call_entry(t, entry, getattr(cls, name, None), args, keywords)


def _call_entry(
    t: Translator, entry: registry.Entry, real: Any, args: list[Value], keywords: Keywords
) -> Value:
    """Call the library's stand-in for `real`, or `real` itself if all arguments are known."""
    if entry.folds and all(map(kinds.is_known, [*args, *keywords.values()])):
        result = registry.fold(t, real, args, keywords)
        if result is not None:
            return result
    if entry.inlined:
        return _inline(t, _trusted(entry.implementation), args, keywords)
    try:
        entry.signature.bind(t, *args, **keywords)
    except TypeError:
        raise Unsupported(f"calling `{_name(real)}` with these arguments") from None

    def run(*values: Value) -> Value:
        named = dict(zip(keywords, values[len(args) :], strict=True))
        return entry.implementation(t, *values[: len(args)], **named)  # type: ignore[no-any-return]

    values = [*args, *keywords.values()]
    return t.cases(run, *values) if entry.splits else run(*values)


# Python functions


def _inline(t: Translator, function: Function, args: list[Value], keywords: Keywords) -> Value:
    code = function.code
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise Unsupported("an `async` function")
    arguments = _bind(t, function, args, keywords)
    if not code.co_flags & inspect.CO_GENERATOR:
        return frames.Frame(t, function).run(arguments)

    handler = getattr(t.catcher, "handler", None)
    may_get_none = any(isinstance(value.kind, kinds.Union) for value in args)

    def run(body: Body) -> None:
        # Python rejects an iterable that is None when the iterator is made, not when it is used.
        if may_get_none and getattr(t.catcher, "handler", None) is not handler:
            raise Unsupported("an iterator that is made and used under different `try` blocks")
        with t.sharing.scope():
            frames.Frame(t, function, body).run(arguments)

    unused = t.site("generator")
    t.env[unused] = TRUE
    return const(Generator(run, unused))


def consume(t: Translator, generator: Generator, body: Body) -> None:
    if not t.env.get(generator.unused, FALSE).is_(TRUE):
        raise Unsupported("an iterator that is used twice, or made on one path only")
    t.env[generator.unused] = FALSE
    generator.run(body)


def _bind(t: Translator, function: Function, args: list[Value], keywords: Keywords) -> Keywords:
    code = function.code
    count, names = code.co_argcount, code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    stars = iter(code.co_varnames[len(names) :])
    mismatch = Unsupported(f"calling `{code.co_name}` with arguments that do not match it")
    bound = dict(zip(names[:count], args, strict=False))
    extra = {k: v for k, v in keywords.items() if k not in names[code.co_posonlyargcount :]}
    if code.co_flags & inspect.CO_VARARGS:
        bound[next(stars)] = kinds.pack(*args[count:])
    elif len(args) > count:
        raise mismatch
    if code.co_flags & inspect.CO_VARKEYWORDS:
        bound[next(stars)] = mappings.dict_display(t, list(map(const, extra)), [*extra.values()])
    elif extra:
        raise mismatch
    for index, name in enumerate(names):
        given = keywords.get(name) if name not in extra else None
        if name not in bound:
            value = given or function.default(index - count if index < count else name)
            if value is None:
                raise mismatch
            bound[name] = value
        elif given is not None:
            raise mismatch
    return bound


def _global_of(function: Any, name: str) -> Any:
    found = function.__globals__.get(name, MISSING)
    return function.__builtins__.get(name, MISSING) if found is MISSING else found


def _cell_of(function: Any, index: int) -> Any:
    try:
        return function.__closure__[index].cell_contents
    except ValueError:
        return MISSING


def _default_of(function: types.FunctionType, key: int | str) -> Any:
    if isinstance(key, str):
        return (function.__kwdefaults__ or {}).get(key, MISSING)
    defaults = function.__defaults__ or ()
    return defaults[key] if -key <= len(defaults) else MISSING


def _function(code: types.CodeType, look: Callable[..., Value]) -> Function:
    """A function whose surroundings are seen through `look(reader, key)`."""

    def require(name: str, reader: Callable[..., Any], key: Any) -> Value:
        value = look(reader, key)
        if value.is_(const(MISSING)):
            raise Unsupported(f"the undefined name `{name}`")
        return value

    def default(key: int | str) -> Value | None:
        value = look(_default_of, key)
        return None if value.is_(const(MISSING)) else value

    cells = tuple(
        const(Cell(functools.partial(require, name, _cell_of, index)))
        for index, name in enumerate(code.co_freevars)
    )
    return Function(code, lambda name: require(name, _global_of, name), cells, default)


def _trusted(function: Any) -> Function:
    return _function(function.__code__, lambda reader, key: const(reader(function, key)))


def _is_opaque(function: types.FunctionType) -> bool:
    file = function.__code__.co_filename
    standard = file.startswith((sysconfig.get_path("stdlib"), "<frozen"))
    module = str(function.__globals__.get("__name__")).partition(".")[0]
    if standard and module in sys.stdlib_module_names:
        return module not in _PLAIN_MODULES
    return module in ("numpy", "polars")


def _library_twin(function: Any) -> Any:
    """A name by which the library knows a function that is not a built-in."""
    return f"{getattr(function, '__module__', '')}.{getattr(function, '__name__', '')}"


def _made_with(getter: Any) -> Any:
    return getter.__reduce__()[1]


def _call_captured(t: Translator, callee: Value, args: list[Value], keywords: Keywords) -> Value:
    source, cls = callee.kind, callee.cls
    target = t.object_of(callee)

    def part(name: str) -> Value:
        return t.capture(getattr, source, name)

    if linked.is_external(cls):
        return linked.call(t, callee, args, keywords)
    if cls is types.FunctionType and not _is_opaque(target):
        function = _function(target.__code__, lambda reader, key: t.capture(reader, source, key))
        return _inline(t, function, args, keywords)
    if cls is types.FunctionType or cls.__module__.startswith("numpy"):
        name = t.reads.get(_library_twin, source)
        if entry := registry.FUNCTIONS.get(name):
            return _call_entry(t, entry, target, args, keywords)
        raise Unsupported(f"calling `{name}`")
    if cls is functools.partial:
        fixed = mappings.keywords_of(t, part("keywords"))
        return apply(t, part("func"), [*iteration.unroll(t, part("args")), *args], fixed | keywords)
    if cls in (operator.itemgetter, operator.attrgetter):
        getter = invoke(t, cls, *iteration.unroll(t, t.capture(_made_with, source)))
        return apply(t, getter, args, keywords)
    if cls is types.MethodType:
        return apply(t, part("__func__"), [part("__self__"), *args], keywords)
    if cls is types.BuiltinFunctionType:  # bound to an object or a class
        bound = attributes.get(t, part("__self__"), kinds.known(part("__name__")))
        if isinstance(bound.kind, Captured):
            raise Unsupported(f"calling `{_name(target)}`")
        return apply(t, bound, args, keywords)
    if cls.__module__.startswith("numba") and hasattr(target, "py_func"):
        return apply(t, part("py_func"), args, keywords)
    if isinstance(inspect.getattr_static(cls, "__call__", None), types.FunctionType):
        return apply(t, t.capture(getattr, cls, "__call__"), [callee, *args], keywords)
    raise Unsupported(f"calling `{_name(target)}`")


def _named_tuple(
    t: Translator, cls: Any, names: tuple[str, ...], args: list[Value], keywords: Keywords
) -> Value:
    values = dict(zip(names, args, strict=False))
    constructor = t.capture(getattr, cls, "__new__").kind
    for index, name in enumerate(names[len(args) :], len(args) - len(names)):
        values[name] = keywords.get(name) or t.capture(_default_of, constructor, index)
    unknown = set(keywords).difference(names[len(args) :])
    if unknown or len(args) > len(names) or any(v.is_(const(MISSING)) for v in values.values()):
        raise Unsupported(f"calling `{cls.__name__}` with arguments that do not match it")
    return kinds.fixed(cls, values.values())
