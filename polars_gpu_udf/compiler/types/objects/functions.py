"""Things to call: Python functions, and methods."""

from __future__ import annotations

import functools
import inspect
import types
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from polars_gpu_udf.compiler.calls import branches, frames, inlining
from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import readers
from polars_gpu_udf.compiler.guards.reads import MISSING
from polars_gpu_udf.compiler.interface import hooks, kernel, registration
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.interface.registration import special_method
from polars_gpu_udf.compiler.protocols import attributes, dispatch, iteration, logic
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.stand_ins import origins, registry
from polars_gpu_udf.compiler.types.collections import containers, iterators
from polars_gpu_udf.compiler.types.objects import population
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import (
    NONE,
    TRUE,
    Captured,
    Foreign,
    Outside,
    Picked,
    Static,
    Value,
    const,
    known,
)
from polars_gpu_udf.compiler.values.objects import (
    Body,
    Cell,
    Function,
    Internal,
    Kept,
    Method,
    Partial,
)

_IN_CODE = {"__name__": "co_name", "__qualname__": "co_qualname"}


def inline(t: Translator, function: Function, args: list[Value], keywords: Keywords) -> Value:
    code = function.code
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise Unsupported("an `async` function")
    arguments = _bind(t, function, args, keywords)
    if not code.co_flags & inspect.CO_GENERATOR:
        return inlining.run(t, function, arguments)

    if function.is_stand_in and "iterable" in arguments:  # built-ins check it before any item
        arguments["iterable"] = iteration.start(t, arguments["iterable"])

    def run(body: Body, arguments: Keywords = arguments) -> None:
        with t.effects.scope():
            frames.Frame(t, function, body).run(arguments)

    if not (function.is_stand_in or code.co_name == "<genexpr>"):
        return iterators.make(t, run, None)
    source = arguments.get("iterable") or arguments.get(".0")
    made = iterators.make(t, run, source, started=kinds.pack(*arguments.values()))
    if ".0" not in arguments or arguments[".0"].cls not in (set, frozenset):
        return made

    def unordered(body: Body) -> None:
        run(body, {".0": dispatch.invoke(t, kernel.in_any_order, arguments[".0"])})

    return const(replace(known(made), unordered=unordered)) if known(made).unused else made


def _bind(t: Translator, function: Function, args: list[Value], keywords: Keywords) -> Keywords:
    code = function.code
    count, names = code.co_argcount, code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    stars = iter(code.co_varnames[len(names) :])
    mismatch = Unsupported(
        f"calling `{code.co_name}` with arguments that do not match it", Reason.MISMATCHED_ARGUMENTS
    )
    bound = dict(zip(names[:count], args, strict=False))
    extra = {k: v for k, v in keywords.items() if k not in names[code.co_posonlyargcount :]}
    if code.co_flags & inspect.CO_VARARGS:
        bound[next(stars)] = kinds.pack(*args[count:])
    elif len(args) > count:
        raise mismatch
    if code.co_flags & inspect.CO_VARKEYWORDS:
        bound[next(stars)] = dispatch.dict_display(t, list(map(const, extra)), [*extra.values()])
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


def _function(code: types.CodeType, look: Callable[..., Value], *, is_stand_in: bool) -> Function:
    """A function whose surroundings are seen through `look(reader, key)`."""

    def require(name: str, reader: Callable[..., Any], key: Any) -> Value:
        value = look(reader, key)
        if value.is_(const(MISSING)):
            raise Unsupported(f"the undefined name `{name}`", Reason.UNDEFINED_NAME)
        return value

    def default(key: int | str) -> Value | None:
        value = look(readers.default_of, key)
        return None if value.is_(const(MISSING)) else value

    cells = tuple(
        const(Cell(functools.partial(require, name, readers.cell_of, index)))
        for index, name in enumerate(code.co_freevars)
    )
    return Function(
        code, lambda name: require(name, readers.global_of, name), cells, default, is_stand_in
    )


@special_method(types.FunctionType, "__call__")
def _call_function(
    t: Translator, callee: Value, args: list[Value], keywords: Keywords
) -> Value | None:
    """A constant is a stand-in. A user's function is captured, with all that it looks at."""
    if isinstance(callee.kind, Picked):
        return _call_picked(t, callee, args, keywords)
    is_stand_in = isinstance(callee.kind, Static)
    target = known(callee) if is_stand_in else t.object_of(callee)
    if serve := registration.GENERATED.get(target.__code__):
        return serve(t, callee, args, keywords)
    # Its fingerprint has its module, which is all that counts unless that is a library's.
    needs_asking = not is_stand_in and origins.is_known(origins.of(target))
    is_readable = not needs_asking or t.reads.get(origins.is_readable, callee.kind)
    if not (
        is_readable or (branches.may_watch(t) and t.reads.get(origins.may_be_pure, callee.kind))
    ):
        return None

    def look(reader: Callable[..., Any], key: Any) -> Value:
        return const(reader(target, key)) if is_stand_in else t.capture(reader, callee.kind, key)

    function = _function(target.__code__, look, is_stand_in=is_stand_in)
    return inline(t, replace(function, source=callee.kind), args, keywords)


def _call_picked(t: Translator, callee: Value, args: list[Value], keywords: Keywords) -> Value:
    """One of a group of functions, which differ only in their cells and defaults."""
    first = population.of(t).first_of(t, callee)
    code = t.object_of(first).__code__
    if code in registration.GENERATED or not t.reads.get(origins.is_readable, first.kind):
        raise dispatch.cannot_call(t, first)

    def of_row(row: Value) -> Function:
        def look(reader: Callable[..., Any], key: Any) -> Value:
            value = t.look(reader, first if reader is readers.global_of else row, key)
            is_mixed = isinstance(value.kind, kinds.Union)
            return attributes.or_else(t, value, t.give_up) if is_mixed else value

        function = _function(code, look, is_stand_in=False)
        return replace(function, source=callee.kind, row=(row, of_row))

    return inline(t, of_row(callee), args, keywords)


@special_method(types.FunctionType, "__get__")
def _bind_method(t: Translator, function: Value, instance: Value, cls: Value) -> Value:
    if instance.is_(NONE):
        return function
    made = const(Partial(function, (instance,)))
    if isinstance(function.kind, Captured) and isinstance(instance.kind, Captured):
        key = types.MethodType, function.kind, instance.kind  # a list of such is of one kind
        return Value(t.outputs.tables.setdefault(key, made.kind))
    return made


special_method(Function, "__call__")(
    lambda t, callee, args, keywords: inline(t, known(callee), args, keywords)
)


@special_method(Kept, "__call__")
def _call_kept(t: Translator, callee: Value, args: list[Value], keywords: Keywords) -> Value:
    construct = "calling a function that was made here and kept in a list which changes"
    if branches.may_watch(t):
        branches.give_up(t, construct)
    raise Unsupported(construct, Reason.CALL, advice="keep them in a tuple")


special_method([Function, Partial, Kept], "__bool__")(lambda t, value: TRUE)
registration.comparisons([Function, Partial])(lambda t, relation, a, b: None)


def _label(name: str, t: Translator, function: Value) -> Value:
    """What a function is called, where it is from or what it does. A method has its function's."""
    if function.cls is types.MethodType:
        return attributes.get(t, t.look(getattr, function, "__func__"), name)
    if isinstance(function.kind, Picked):
        return attributes.or_else(t, t.look(getattr, function, name, MISSING), t.give_up)
    if (bound := static(function, Partial)) and isinstance(bound.function.kind, Captured):
        return attributes.get(t, bound.function, name)
    if (own := static(function, Function)) and not own.is_stand_in and name in _IN_CODE:
        return const(getattr(own.code, _IN_CODE[name]))
    if not static(function, Internal):
        source = function.kind if isinstance(function.kind, Captured) else known(function)
        if not (found := t.capture(getattr, source, name, MISSING)).is_(const(MISSING)):
            return found
    raise Unsupported(f"the attribute `{name}` of this function", Reason.NO_ATTRIBUTE)


@hooks.get_attribute.register(types.FunctionType)
def _own_attribute(t: Translator, function: Value, name: str) -> Value | None:
    """One that was set on it, as people do with a pattern or a table."""
    if not isinstance(function.kind, Captured) or registry.defines(types.FunctionType, name):
        return None
    held = t.capture(readers.in_dict, function.kind, name)
    t.throw_if(t.catcher is not None and held.is_(const(MISSING)), AttributeError)
    return None if held.is_(const(MISSING)) else held


def register_labels(*classes: type) -> None:
    for name in *_IN_CODE, "__module__", "__doc__":
        registration.attribute(classes, name, functools.partial(_label, name))


register_labels(types.FunctionType, types.BuiltinFunctionType, types.MethodDescriptorType)
register_labels(types.MethodType, Function, Partial)


@special_method(Partial, "__call__")
def _call_partial(t: Translator, callee: Value, args: list[Value], keywords: Keywords) -> Value:
    target = known(callee)
    return dispatch.apply(t, target.function, [*target.args, *args], target.keywords | keywords)


@special_method([Method, types.MethodDescriptorType], "__call__")
def _call_method(
    t: Translator, callee: Value, args: list[Value], keywords: Keywords
) -> Value | None:
    target = known(callee)

    def call(receiver: Value) -> Value:
        if receiver.is_(NONE):
            t.throw(TypeError)
        is_bound = isinstance(target, Method)
        # An unbound one, such as `dict.update`, is a dict's even on a Counter.
        name, cls = (
            (target.name, receiver.actual) if is_bound else (target.__name__, target.__objclass__)
        )
        found = (
            None
            if isinstance(receiver.kind, Foreign)
            else registry.find(registry.METHODS, cls, name)
        )
        if found and found.entry:
            served = dispatch.plain(t, receiver)
            if is_bound or _is_exactly(served, cls, name):
                real = getattr(served.actual if is_bound else cls, name, None)
                return dispatch.call_entry(t, found.entry, real, [served, *args[1:]], keywords)
        if cls is dict and name in ("__contains__", "__getitem__") and len(args) == 2:
            served = dispatch.plain(t, receiver)  # as a subclass calls the method that it overrides
            if not (is_bound or keywords) and _is_exactly(served, cls, name):
                return dispatch.special(t, served, name, "a dict", args[1])
        if is_bound and found and not found.entry and name.startswith("__") and not keywords:
            return dispatch.call_special(t, found, name, receiver, *args[1:])
        raise Unsupported(f"`{receiver.cls.__name__}.{name}`")

    return t.cases(call, args[0]) if args else None


def _is_exactly(value: Value, cls: type, name: str) -> bool:
    """Whether the method of `cls` sees it as kernels hold it, which is in its own order."""
    if value.actual is OrderedDict and name in vars(OrderedDict):
        return False
    return issubclass(value.actual, cls) and containers.builtin_class(value) is cls


@special_method(types.MethodType, "__call__")
def _call_bound(t: Translator, callee: Value, args: list[Value], keywords: Keywords) -> Value:
    function, receiver = (t.look(getattr, callee, name) for name in ("__func__", "__self__"))
    return dispatch.apply(t, function, [receiver, *args], keywords)


def _is_same_method(bound: Any) -> bool:
    """Whether looking its name up on its object gives it again, as `super()` might not."""
    stored = dispatch.class_attribute(cls := type(bound.__self__), bound.__name__)
    is_built_in = type(stored) in (types.MethodDescriptorType, types.WrapperDescriptorType)
    return isinstance(bound.__self__, type) or (  # without the class, `__get__` may crash CPython
        is_built_in and stored.__get__(bound.__self__, cls) == bound
    )


def _is_method_named(bound: Any, name: str) -> bool:
    return bound.__name__ == name and _is_same_method(bound)


@special_method([*population.BUILT_IN_METHODS, types.MethodWrapperType], "__call__")
def _call_built_in(
    t: Translator, callee: Value, args: list[Value], keywords: Keywords
) -> Value | None:
    """One that is bound to an object or a class."""
    if not isinstance(callee.kind, Outside):
        return None
    one = population.of(t).first_of(t, callee) if isinstance(callee.kind, Picked) else callee
    if not t.reads.get(_is_same_method, one.kind):
        return None
    name = t.capture(getattr, one.kind, "__name__")
    t.give_up_if(t.not_(logic.truth(t, t.look(_is_method_named, callee, known(name)))))
    receiver = t.look(getattr, callee, "__self__")
    found = registry.find(registry.METHODS, receiver.variants[0].actual, known(name))
    is_operator = known(name) in attributes.OPERATORS and dispatch.is_served(receiver.variants[0])
    if not (static(receiver, type) or (found and found.entry) or is_operator):
        return None
    bound = attributes.get(t, receiver, known(name))
    return None if isinstance(bound.kind, Captured) else dispatch.apply(t, bound, args, keywords)
