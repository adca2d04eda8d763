"""Caches that a package makes by hand: a dict with a function's results, by its arguments.

A row with a new key works its result out, and stores nothing. That gives Python's answer, whatever
rows came before, if these hold:

- The key is made of all the arguments that vary, so any row would have stored the same for it.
- The call gives the same when it finds what it has stored. The kernel runs it again to see that.
- Nothing else looks at the dict, and no row is seen to change anything else.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from types import FunctionType, NoneType
from typing import Any, NoReturn

from polars_gpu_udf.compiler.calls import branches, outcomes
from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import watch
from polars_gpu_udf.compiler.guards.reads import MISSING
from polars_gpu_udf.compiler.protocols import dispatch, logic
from polars_gpu_udf.compiler.refusals import Reason, Restart
from polars_gpu_udf.compiler.stand_ins import origins
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.inference import widen
from polars_gpu_udf.compiler.values.kinds import Captured, Union, Unrolled, Value, const
from polars_gpu_udf.compiler.values.objects import Function, Internal

Arguments = dict[str, Value]

_NOTHING, _MISSED = const(MISSING), const(Internal())
_KEYS = str, bytes, int, NoneType, tuple  # equal ones of these classes are the same


class _Call:
    """One of the function that keeps a table. The environment has what it has stored."""

    def __init__(self, t: Translator, function: Function, arguments: Arguments) -> None:
        self.code, self.table = function.code, t.choices.memos[function.code]
        self.slot = t.site("memo")
        self.arguments, self.is_second = arguments, False
        self.key: Value | None = None


def _abandon(t: Translator, code: Any) -> NoReturn:
    t.choices.memos[code], t.inference.changed = None, True
    t.outputs.final_checks.pop(code, None)
    raise Restart


def _is_same(a: Any, b: Any) -> Any:
    return type(a) is type(b) and a == b


def _holds_only(t: Translator, value: Value, allows: Callable[[type], bool]) -> bool:
    return all(isinstance(k, Union) or allows(k.actual) for k in outcomes.within(t, value.kind))


def _cannot_change(t: Translator, value: Value) -> bool:
    return _holds_only(t, value, lambda cls: cls is tuple or kinds.is_scalar_class(cls))


def call(
    t: Translator, function: Function, arguments: Arguments, run: Callable[[], Value]
) -> Value:
    """`run()`, for a function that may keep a table."""
    if t.choices.memos.get(code := function.code) is None:
        return run()
    shape: Hashable = function.source, tuple(widen(value.kind) for value in arguments.values())
    if code in t.frames or t.memo_shapes.setdefault(code, shape) != shape:
        _abandon(t, code)
    active = _Call(t, function, arguments)
    t.outputs.final_checks[code] = lambda t: _check_other_uses(t, active)
    t.effects.make(active.slot)

    def confirmed(result: Value, stored: Value) -> Value:
        if stored.is_(_MISSED):
            _give_up(t)
        if not stored.is_(_NOTHING):
            t.env[active.slot], active.is_second = stored, True
            is_same = logic.truth(t, dispatch.invoke(t, _is_same, result, run()))
            t.choose(is_same, lambda: result, lambda: _give_up(t))
        return result

    t.env[active.slot], t.outputs.is_watched = _NOTHING, True
    t.memo_calls.append(active)
    try:
        with t.errors_give_up():
            result = run()
            if not _cannot_change(t, result):
                _abandon(t, code)
            result = t.cases(lambda stored: confirmed(result, stored), t.env[active.slot])
    finally:
        t.memo_calls.pop()
    del t.env[active.slot]
    return result


def _give_up(t: Translator) -> NoReturn:
    branches.give_up(t, "a key that a table has yet to load")


def _is_named_elsewhere(t: Translator, active: _Call, table: Any) -> bool:
    """By another function that rows run, whose branches may be left to the interpreter."""
    functions = (x for x in t.reads.objects if type(x) is FunctionType)
    others = (function for function in functions if function.__code__ is not active.code)
    return any(f.__globals__.get(name) is table for f in others for name in f.__code__.co_names)


def _check_other_uses(t: Translator, active: _Call) -> None:
    table = t.reads.objects[active.table.index]
    has_changes = any(problem.reason is Reason.OUTSIDE_CHANGE for problem in t.skipped)
    is_nested = id(table) in t.outputs.nested_growing
    if (
        has_changes
        or is_nested
        or t.choices.scratch_fields
        or _is_named_elsewhere(t, active, table)
    ):
        _abandon(t, active.code)
    for read in t.reads.log:
        found = (t.reads.objects[each.index] for each in read.args if type(each) is Captured)
        if read.reader not in (watch.hits, watch.grows) and any(x is table for x in found):
            _abandon(t, active.code)


def _is_whole(t: Translator, key: Value, arguments: Arguments) -> bool:
    varying = {id(part) for value in arguments.values() for part in value.parts}
    if not (varying <= {*map(id, key.parts)} and _holds_only(t, key, _KEYS.__contains__)):
        return False
    return all(_is_only_its_parts(t, value) for value in arguments.values())


def _is_only_its_parts(t: Translator, value: Value) -> bool:
    """Unlike a closure or an instance that the row has made, which holds more than it shows."""
    if isinstance(value.kind, Captured) or static(value, type):
        return True
    if isinstance(value.kind, Unrolled):
        return all(_is_only_its_parts(t, item) for item in value.items)
    return _cannot_change(t, value)


def _using(t: Translator, table: Value, key: Value) -> _Call | None:
    """The call whose table it is. Any other use of that, or another key, ends its being one."""
    for code, kept in t.choices.memos.items():
        if kept is not None and t.reads.objects[kept.index] is t.object_of(table):
            active: _Call | None = next((c for c in t.memo_calls if c.code is code), None)
            if not (active and key.is_(active.key or key) and _is_whole(t, key, active.arguments)):
                _abandon(t, code)
            active.key = key
            t.effects.read([active.slot])
            return active
    return None


def recall(t: Translator, table: Value, key: Value) -> Value | None:
    """What this call has stored under the key, or `MISSING`. None if the table is no such cache.

    It is for a growing table, and takes that for a cache until something shows otherwise.
    """
    if active := _using(t, table, key):
        return t.cases(lambda each: _NOTHING if each.is_(_MISSED) else each, t.env[active.slot])
    if t.calls and table.actual is dict:
        function, arguments = t.calls[-1].function, t.calls[-1].arguments
        is_new = function.source is not None and function.code not in t.choices.memos
        is_package = origins.is_third_party(origins.of_code(function.code))
        if is_new and is_package and key.parts and _is_whole(t, key, arguments):
            t.choices.memos[function.code], t.inference.changed = table.kind, True
            raise Restart
    return None


def note_miss(t: Translator, table: Value, key: Value) -> None:
    """Unless the call goes on to store the key, other code may do so, and the row gives up."""
    active = _using(t, table, key)
    assert active is not None
    t.effects.write([active.slot])
    t.env[active.slot] = _MISSED


def store(t: Translator, table: Value, key: Value, value: Value) -> bool:
    """Whether `table[key] = value` is a store in such a cache, and has been dealt with."""
    if not isinstance(table.kind, Captured) or (active := _using(t, table, key)) is None:
        return False
    if active.is_second:
        _give_up(t)
    if not _cannot_change(t, value):
        _abandon(t, active.code)
    t.effects.write([active.slot])
    t.env[active.slot] = value
    return True
