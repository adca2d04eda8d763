"""What becomes of a call of a Python function: it is inlined, shared, or a recursion."""

from __future__ import annotations

import operator as op
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import NoReturn

from polars_gpu_udf.compiler.calls import memos, subroutines
from polars_gpu_udf.compiler.calls.frames import Frame
from polars_gpu_udf.compiler.calls.recursion import Recursion
from polars_gpu_udf.compiler.calls.subroutines import Run
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.refusals import Restart
from polars_gpu_udf.compiler.values.effects import Effects
from polars_gpu_udf.compiler.values.kinds import Captured, Kind, Picked, Value
from polars_gpu_udf.compiler.values.objects import Function

_MAX_INLINED = 3  # calls of a function within itself. Constant arguments may end it by then.
_MAX_DESCENTS, _MAX_DEPTH = 64, 12  # of calls that walk down a captured graph, each with its code
_ROW = ".row"


@dataclass
class _Active:
    """A call of a user's function that is being translated."""

    function: Function | None
    arguments: dict[str, Value]
    site: Hashable
    recursion: Recursion | None = None
    targets: frozenset[Hashable] = frozenset()  # see `run_any`


def _is_same(t: Translator, a: Kind | None, b: Kind | None) -> bool:
    if isinstance(a, Picked):
        return a == b
    return isinstance(a, Captured) and isinstance(b, Captured) and bool(t.reads.get(op.is_, a, b))


def _left(t: Translator, outer: _Active, arguments: dict[str, Value]) -> list[Kind]:
    """The captured objects that it has left, as in a walk over a tree that is known now."""
    pairs = ((outer.arguments[name].kind, value.kind) for name, value in arguments.items())
    return [a for a, b in pairs if isinstance(a, Captured) and not _is_same(t, a, b)]


def _make_recursive(t: Translator, call: _Active) -> NoReturn:
    t.choices.recursive[call.site] = Effects()
    t.inference.changed = True
    raise Restart


def _enter(t: Translator, call: _Active, name: str, body: Run) -> Value:
    t.calls.append(call)
    try:
        if call.site not in t.choices.recursive:
            return body(call.arguments)
        call.recursion = Recursion(t, call.site, name, call.arguments)
        return call.recursion.run(body)
    finally:
        t.calls.pop()


def run_any(
    t: Translator, name: str, targets: Iterable[Hashable], arguments: dict[str, Value], body: Run
) -> Value:
    """Call one of several functions, as `body` chooses.

    If they call each other, as the nodes of a tree do, the recursion starts here. Starting it in
    each would copy the others into it, in every order.
    """
    targets = frozenset((name, target, *arguments) for target in targets)
    outer: _Active | None = next((call for call in t.calls if call.targets & targets), None)
    if outer is None:
        return _enter(t, _Active(None, arguments, t.site(name), targets=targets), name, body)
    if outer.recursion is None:
        _make_recursive(t, outer)
    return outer.recursion.call(arguments)


def run(t: Translator, function: Function, arguments: dict[str, Value]) -> Value:
    """Call a function that is no generator."""

    def body(arguments: dict[str, Value]) -> Value:
        picked = function.row[1](arguments[_ROW]) if function.row else function
        return memos.call(t, picked, arguments, lambda: Frame(t, picked).run(arguments))

    if function.row:  # an argument may differ between calls that share a body
        arguments = {**arguments, _ROW: function.row[0]}
    may_share = t.recursion is None and not t.options.finds_blockers
    if function.is_stand_in:
        return subroutines.call(t, function, arguments, body) if may_share else body(arguments)
    around: list[_Active] = [
        call
        for call in t.calls
        if call.function is function
        or (
            call.function is not None
            and call.function.code == function.code
            and _is_same(t, call.function.source, function.source)
        )
    ]
    if around and around[0].recursion is not None:
        return around[0].recursion.call(arguments)
    left = [_left(t, call, arguments) for call in around]
    t.descents += any(left)
    if any(left) and (t.descents > _MAX_DESCENTS or len(around) > _MAX_DEPTH):
        t.inference.pool(next(filter(None, left)))
    if left.count([]) > _MAX_INLINED:
        _make_recursive(t, around[0])

    def active(arguments: dict[str, Value]) -> Value:
        call = _Active(function, arguments, t.site(("call", function.code)))
        return _enter(t, call, function.code.co_name, body)

    if around or not may_share:
        return active(arguments)
    return subroutines.call(t, function, arguments, active)
