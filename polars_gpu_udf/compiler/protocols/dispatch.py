"""The one dispatcher: from a call, a method or a special method to the code that serves it.

That is a stand-in from `registry`, or a Python function of the user's. A stand-in serves its exact
class, and a subclass only as far as the class's `adopt` hook allows.
"""

from __future__ import annotations

import contextlib
import datetime
import functools
import inspect
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any, Concatenate, NoReturn, ParamSpec, TypeVar

from polars_gpu_udf.compiler.emission import instances
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import reads
from polars_gpu_udf.compiler.guards.readers import class_attribute as class_attribute
from polars_gpu_udf.compiler.interface import hooks, registration
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.protocols import replaced
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.stand_ins import origins, registry
from polars_gpu_udf.compiler.stand_ins.hook import Hook
from polars_gpu_udf.compiler.stand_ins.registry import Entry
from polars_gpu_udf.compiler.values import kinds, texts
from polars_gpu_udf.compiler.values.kinds import (
    NONE,
    Captured,
    Foreign,
    Static,
    Value,
    const,
    describe,
    is_known,
    known,
)
from polars_gpu_udf.compiler.values.objects import Internal, Method, Overridden, raised

P = ParamSpec("P")
R = TypeVar("R")
_SMALL = 4096
_PLAIN_SCALARS = bool, int, float, str, datetime.date, datetime.datetime, datetime.timedelta
_WRITING, _UNREPEATABLE = ("logging", "warnings"), ("random", "secrets", "uuid", "time", "os")
_ALWAYS_ASKED = "__iter__", "__str__", "__repr__", "__format__"  # no built-in has a way round these


def invoke(t: Translator, function: Value | Callable[..., Any], /, *args: Value) -> Value:
    """Call a value, a function that has a stand-in, or a stand-in that is written in Python."""
    return apply(t, function if isinstance(function, Value) else const(function), args, {})


def method(t: Translator, receiver: Value, name: str, /, *args: Value) -> Value:
    return apply(t, const(Method(name)), [receiver, *args], {})


def apply(t: Translator, function: Value, args: Sequence[Value], keywords: Keywords) -> Value:
    if any(isinstance(variant.kind, kinds.Picked) for variant in function.variants):
        function, args = const(Overridden("__call__")), [function, *args]
    return t.cases(lambda callee: call(t, callee, list(args), keywords), function)


def call(t: Translator, callee: Value, args: list[Value], keywords: Keywords) -> Value:
    """For a callee that is not a union."""
    if replacement := replaced.function(t, callee):
        return call(t, replacement, args, keywords)
    if isinstance(callee.kind, Static) and (entry := registry.function_entry(callee.kind.value)):
        t.rely_on(callee.kind.value)
        return call_entry(t, entry, callee.kind.value, args, keywords)
    found = registry.find(registry.SPECIAL_METHODS, callee.actual, "__call__")
    caller = registration.LIBRARY_CALLS.get(origins.of(callee.actual))
    if found and found.entry and found.owner in (callee.actual, type):
        caller = found.entry.implementation
    if caller and (result := caller(t, callee, args, keywords)):
        return result
    if found and not found.entry and (own := _own_function(t, found.owner, "__call__")):
        return apply(t, own, [callee, *args], keywords)
    if callee.is_(NONE):
        t.throw(TypeError)
    raise cannot_call(t, callee)


def cannot_call(t: Translator, callee: Value) -> Unsupported:
    if isinstance(callee.kind, Static):
        return Unsupported(f"calling `{name_of(known(callee))}`", _reason_against(known(callee)))
    if isinstance(callee.kind, Captured):
        name, reason = (t.reads.get(reader, callee.kind) for reader in (name_of, _name_of_reason))
        return Unsupported(f"calling `{name}`", Reason[reason])
    if isinstance(callee.kind, kinds.Unknown):
        return Unsupported("calling an unknown value", Reason.UNKNOWN_CALLEE)
    return Unsupported(f"calling {describe(callee)}", Reason.CALL, advice=Reason.NO_FUNCTION.advice)


def _reason_against(function: Any) -> Reason:
    """For a function that has no stand-in, by where it is from."""
    if reads.can_change(type(function)) and not isinstance(function, type):
        return Reason.NO_FUNCTION  # asking it anything could run the user's code
    owner = getattr(function, "__self__", None)
    module = str(getattr(function, "__module__", None) or type(owner).__module__)
    library = origins.named(module)
    if library in _WRITING or any(function is each for each in (print, input, open)):
        return Reason.INPUT_OUTPUT
    is_clock = getattr(function, "__name__", None) in ("now", "today")
    if library in _UNREPEATABLE or module.startswith("numpy.random") or is_clock:
        return Reason.UNREPEATABLE
    return Reason.NO_FUNCTION


def _name_of_reason(function: Any) -> str:
    return _reason_against(function).name  # a read of a string is compared by its value


def name_of(function: Any) -> str:
    if reads.can_change(type(function)) and not isinstance(function, type):
        return type(function).__name__  # asking for a name could run the user's code
    name = getattr(function, "__qualname__", getattr(function, "__name__", type(function).__name__))
    module = getattr(function, "__module__", None)
    return name if module in (None, "builtins", "__main__") else f"{module}.{name}"


def call_entry(
    t: Translator, entry: Entry, real: Any, args: list[Value], keywords: Keywords
) -> Value:
    """Call the stand-in for `real`, or `real` itself if all arguments are known."""
    result = _call_entry(t, entry, real, args, keywords)
    may_trace = t.inference.traces_texts and entry.folds and not (keywords or entry.grows)
    return texts.made(result, real, args) if may_trace else result


def _call_entry(
    t: Translator, entry: Entry, real: Any, args: list[Value], keywords: Keywords
) -> Value:
    values = [*args, *keywords.values()]
    foldable = entry.folds and all(map(is_known, values))
    if foldable and not (entry.grows and any(map(is_large, values))):
        result = fold(t, real, args, keywords)
        if result is not None:
            return result
    leading = [] if entry.inlined else [t]
    try:
        bound = entry.signature.bind(*leading, *args, **keywords)
        if signature := _published_signature(real):  # it may take less, and vary by version
            signature.bind(*args, **keywords)
    except TypeError:
        advice = "check the number and the names of the arguments, or do without an option"
        raise Unsupported(
            f"calling `{name_of(real)}` with these arguments", Reason.CALL_OPTIONS, advice=advice
        ) from None
    if entry.inlined:
        for name, check in entry.checks.items():
            if given := bound.arguments.get(name):
                bound.arguments[name] = invoke(t, check, given)
        return apply(t, const(entry.implementation), bound.args, bound.kwargs)

    def run(*values: Value) -> Value:
        named = dict(zip(keywords, values[len(args) :], strict=True))
        return entry.implementation(t, *values[: len(args)], **named)  # type: ignore[no-any-return]

    return t.cases(run, *values) if entry.splits else run(*values)


@functools.lru_cache(maxsize=1024)
def _published_signature(real: Any) -> inspect.Signature | None:
    """Only the standard library's. Other libraries publish some that leave out what they take."""
    library = origins.of(getattr(real, "__objclass__", real))
    if library in sys.stdlib_module_names and not inspect.ismethod(real):  # it may be any library's
        with contextlib.suppress(TypeError, ValueError):
            return inspect.signature(real)
    return None


def is_large(constant: Value) -> bool:
    return constant.cls is int and known(constant) > _SMALL


def fold(
    t: Translator, real: Callable[..., Any], args: Sequence[Value], keywords: dict[str, Value]
) -> Value | None:
    """Call `real` now. None if its result is not a constant that a kernel can hold."""
    named = {name: kinds.known(value) for name, value in keywords.items()}
    positional = list(map(kinds.known, args))
    try:
        result = kinds.const(real(*positional, **named))
    except Exception as error:
        said = kinds.const(error.args)
        t.raise_(raised(type(error), said if is_known(said) and not t.in_stand_in else NONE))
    return result if is_known(result) else None


def wrong_type(t: Translator, value: Value, wanted: str) -> NoReturn:
    """An argument is not of the type that a built-in takes."""
    if value.cls is types.NoneType:
        t.throw(TypeError)
    raise Unsupported(f"{kinds.describe(value)} in place of {wanted}", kinds.reason_for(value))


# Special methods


def is_served(value: Value) -> bool:
    """Whether its exact class has stand-ins."""
    origins.load_for(value.actual)
    return value.actual in registry.SERVED


def plain(t: Translator, value: Value) -> Value:
    """An instance of a built-in's subclass as that built-in's code sees it. Others stay."""
    if is_served(value):
        return value
    base = next((base for base in value.actual.__mro__ if base in registry.SERVED), None)
    if base is None:
        return value
    adopt = hooks.adopt.get(base)
    if adopt and (adopted := adopt(t, value)):
        return adopted
    raise Unsupported(f"using {describe(value)}, a subclass of `{base.__name__}`, in this way")


def find_special(value: Value, name: str) -> registry.Found | None:
    """What serves a special method. None says that Python would find nothing either."""
    if isinstance(value.kind, Foreign):
        raise Unsupported(f"using {describe(value)}", kinds.reason_for(value))
    found = registry.find(registry.SPECIAL_METHODS, value.actual, name)
    if issubclass(value.actual, Internal) and not (found and found.entry):
        raise Unsupported(f"using a {value.actual.__name__.lower()} object in this way")
    return found


def is_inherited(found: registry.Found | None) -> bool:
    """Whether the class leaves the method to `object`, or has none."""
    return found is None or found.owner is object


def _own_function(t: Translator, cls: type, name: str) -> Value | None:
    if not reads.can_change(cls) or type(vars(cls)[name]) is not types.FunctionType:
        return None
    return t.capture(class_attribute, cls, name)


def call_special(
    t: Translator, found: registry.Found, name: str, value: Value, *args: Value
) -> Value:
    """Call what `find_special` found."""
    if found.entry is None:
        # A stand-in's Python is like the built-in's C only for operands that behave as usual.
        is_usual = name in _ALWAYS_ASKED and instances.is_plain_class(
            value.actual, but_for_new=True
        )
        is_usual |= instances.is_generated(value.actual, name)
        may_call = is_usual or name == "__get__" or not t.in_stand_in
        own = _own_function(t, found.owner, name) if may_call else None
        if own is None:
            raise Unsupported(f"`{value.actual.__name__}.{name}`")
        return apply(t, own, [value, *args], {})
    value = receiver(t, found, value)
    if found.entry.inlined:
        return invoke(t, found.entry.implementation, value, *args)
    result: Value = found.entry.implementation(t, value, *args)
    return result


def receiver(t: Translator, found: registry.Found, value: Value) -> Value:
    """The value as the stand-in that was found takes it."""
    t.rely_on(found.owner)
    return value if found.owner is value.actual else plain(t, value)


def special(t: Translator, value: Value, name: str, wanted: str, *args: Value) -> Value:
    """Call a special method that the value must have, to be `wanted`."""
    found = find_special(value, name)
    if found is None or found.owner is object:
        t.throw_if(t.catcher is not None and value.actual in _PLAIN_SCALARS, TypeError)
        wrong_type(t, value, wanted)
    return call_special(t, found, name, value, *args)


def own_special(cls: type, name: str) -> Callable[..., Value] | None:
    """The stand-in for a special method of exactly this class."""
    origins.load_for(cls)
    entry = registry.SPECIAL_METHODS.get((cls, name))
    return entry.implementation if entry else None


# Hooks


def ask(
    t: Translator,
    value: Value,
    hook: Hook[Concatenate[Translator, Value, P], R],
    /,
    *args: P.args,
    **keywords: P.kwargs,
) -> R | None:
    """Call a hook. None if the value's class has none, or inherits one that cannot serve it."""
    if (found := hook.find(value.actual)) is None:
        return None
    owner, implementation = found
    if owner is not value.actual:
        adopt = hooks.adopt.get(owner)
        if adopt is None or adopt(t, value) is not value:
            return None
    return implementation(t, value, *args, **keywords)


def display(t: Translator, cls: type, items: list[Value]) -> Value:
    """What `[a, b]`, `{a, b}` or the parts of an f-string make."""
    result = hooks.display[cls](t, items)
    return texts.made(result, _joined, items) if t.inference.traces_texts else result


def _joined(*parts: str) -> str:
    return "".join(parts)


def dict_display(t: Translator, keys: list[Value], values: list[Value]) -> Value:
    return hooks.mapping_display[dict](t, keys, values)
