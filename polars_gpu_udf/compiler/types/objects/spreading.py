"""How many arguments a callee usually takes, for `callee(*items)` with a number that varies."""

from __future__ import annotations

import inspect
import string
import types
from collections.abc import Sequence

from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.values.kinds import Captured, Unrolled, Value, known
from polars_gpu_udf.compiler.values.objects import Function, Method, Partial

Counts = Sequence[int] | None
_MOST_OPTIONAL = 2  # each number is one more copy of the call


def _given_to_caller(t: Translator) -> int | None:
    """The number of `*args` that the calling function has itself."""
    caller = t.calls[-1].function if t.calls else None
    if caller is None or not (code := caller.code).co_flags & inspect.CO_VARARGS:
        return None
    rest = t.calls[-1].arguments[code.co_varnames[code.co_argcount + code.co_kwonlyargcount]]
    return len(rest.items) if isinstance(rest.kind, Unrolled) else None


def _of_code(t: Translator, code: types.CodeType, optional: int, named: set[str]) -> Counts:
    if code.co_flags & inspect.CO_VARARGS:  # the caller may pass on one for each of its own
        given = _given_to_caller(t)
        return None if given is None else [code.co_argcount + given]
    places = range(code.co_posonlyargcount, code.co_argcount)
    most = next((at for at in places if code.co_varnames[at] in named), code.co_argcount)
    return range(min(code.co_argcount - optional, most), most + 1)[: 1 + _MOST_OPTIONAL]


def _after(taken: int, counts: Counts) -> Counts:
    return [count - taken for count in counts or () if count >= taken]


def _optional(function: types.FunctionType) -> int:
    return len(function.__defaults__ or ())


@hooks.argument_counts.register(types.FunctionType)
def _of_function(t: Translator, callee: Value, named: set[str]) -> Counts:
    if not isinstance(callee.kind, Captured):
        return None
    return _of_code(t, t.object_of(callee).__code__, t.reads.get(_optional, callee.kind), named)


@hooks.argument_counts.register(Function)
def _of_nested(t: Translator, callee: Value, named: set[str]) -> Counts:
    code, default = known(callee).code, known(callee).default
    optional = sum(default(~index) is not None for index in range(code.co_argcount))
    return _of_code(t, code, optional, named)


@hooks.argument_counts.register(Partial)
def _of_bound(t: Translator, callee: Value, named: set[str]) -> Counts:
    function, args = known(callee).function, known(callee).args
    if static(function, Method) == Method("format") and (template := static(args[0], str)):
        names = [part[1] for part in string.Formatter().parse(template) if part[1] is not None]
        return [max([names.count(""), *(int(name) + 1 for name in names if name.isdecimal())])]
    named = {*named, *known(callee).keywords}
    return _after(len(args), dispatch.ask(t, function, hooks.argument_counts, named))


@hooks.argument_counts.register(type)
def _of_class(t: Translator, callee: Value, named: set[str]) -> Counts:
    cls = known(callee)
    if own := hooks.constructor_counts.get(cls):
        return own()
    maker = t.capture(getattr, cls, "__new__" if issubclass(cls, tuple) else "__init__")
    return _after(1, dispatch.ask(t, maker, hooks.argument_counts, named))
