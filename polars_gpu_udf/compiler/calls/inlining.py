"""What becomes of a call of a Python function: it is inlined, shared, or a recursion."""

from __future__ import annotations

import operator as op
from collections.abc import Hashable
from dataclasses import dataclass

from polars_gpu_udf.compiler.calls import subroutines
from polars_gpu_udf.compiler.calls.frames import Frame
from polars_gpu_udf.compiler.calls.recursion import Recursion
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.refusals import Restart
from polars_gpu_udf.compiler.values.effects import Effects
from polars_gpu_udf.compiler.values.kinds import Captured, Kind, Value
from polars_gpu_udf.compiler.values.objects import Function

_MAX_INLINED = 3  # calls of a function within itself. Constant arguments may end it by then.


@dataclass
class _Active:
    """A call of a user's function that is being translated."""

    function: Function
    arguments: dict[str, Value]
    site: Hashable
    recursion: Recursion | None = None


def _is_same(t: Translator, a: Kind | None, b: Kind | None) -> bool:
    return isinstance(a, Captured) and isinstance(b, Captured) and bool(t.reads.get(op.is_, a, b))


def _descends(t: Translator, outer: _Active, arguments: dict[str, Value]) -> bool:
    """Whether it has left a captured object, as in a walk over a tree that is known now."""
    pairs = ((outer.arguments[name].kind, value.kind) for name, value in arguments.items())
    return any(isinstance(a, Captured) and not _is_same(t, a, b) for a, b in pairs)


def run(t: Translator, function: Function, arguments: dict[str, Value]) -> Value:
    """Call a function that is no generator."""

    def body(arguments: dict[str, Value]) -> Value:
        return Frame(t, function).run(arguments)

    may_share = t.recursion is None and not t.options.finds_blockers
    if function.is_stand_in:
        return subroutines.call(t, function, arguments, body) if may_share else body(arguments)
    around: list[_Active] = [
        call
        for call in t.calls
        if call.function is function
        or (
            call.function.code == function.code
            and _is_same(t, call.function.source, function.source)
        )
    ]
    if around and around[0].recursion is not None:
        return around[0].recursion.call(arguments)
    if sum(not _descends(t, call, arguments) for call in around) > _MAX_INLINED:
        t.choices.recursive[around[0].site] = Effects()
        t.inference.changed = True
        raise Restart

    def active(arguments: dict[str, Value]) -> Value:
        call = _Active(function, arguments, t.site(("call", function.code)))
        t.calls.append(call)
        try:
            if call.site not in t.choices.recursive:
                return body(arguments)
            call.recursion = Recursion(t, call.site, function.code.co_name, arguments)
            return call.recursion.run(body)
        finally:
            t.calls.pop()

    if around or not may_share:
        return active(arguments)
    return subroutines.call(t, function, arguments, active)
