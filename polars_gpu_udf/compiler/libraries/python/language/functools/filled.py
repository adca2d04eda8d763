"""Whether a captured cache holds what its function would give now.

Rows call the function, where Python would find an older result. So each result that a row could
find is worked out once more, which translation has shown to have no effect. That is remembered for
as long as the function reads the same things, and a query then checks only the newer entries.
"""

from __future__ import annotations

import functools
import gc
import operator as op
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from polars_gpu_udf.compiler.calls.outcomes import within
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards import reads, watch
from polars_gpu_udf.compiler.guards.checks import Remade
from polars_gpu_udf.compiler.guards.contents import Content
from polars_gpu_udf.compiler.guards.reads import MISSING
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.refusals import Location, Unsupported
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Captured, Kind, Static, Unrolled, Value

CACHED: Any = type(functools.cache(abs))
_SECONDS = 1.0  # of working results out, for one query. The next goes on from there.
_CHANGED = "a cached function whose cache holds other results than it gives now"
_UNCHECKED = "a cached function whose cache holds results that cannot be checked"
_MIXED = "passing numbers of several types to a cached function, which takes equal ones as one,"

_Objects = dict[Kind, Any]  # what the captured arguments are, in this query


class _Call(NamedTuple):
    """The kinds of one call's arguments, of which the last have names."""

    kinds: tuple[Kind, ...]
    names: tuple[str, ...]


def entries(cached: Any) -> tuple[Sequence[Any], Sequence[Any]]:
    """Its keys and results. It shows them only to the garbage collector."""
    _, *held = gc.get_referents(cached)
    if cached.cache_parameters()["maxsize"] is None:
        table = held[0].copy()
        return list(table), list(table.values())
    end = next(at for at in range(0, len(held), 3) if type(held[at]) is dict)
    return held[0:end:3], held[1:end:3]


def _as_passed(objects: _Objects, kind: Kind, value: Any) -> Any:
    """An object of that kind which is equal to the value, or `MISSING`."""
    convert = functools.partial(_as_passed, objects)
    if isinstance(kind, Static | Captured):
        passed = kind.value if isinstance(kind, Static) else objects[kind]
        is_equal = kinds.is_scalar(passed) and kinds.is_scalar(value) and passed == value
        return passed if is_equal or passed is value else MISSING
    if isinstance(kind, kinds.Union):
        variants = sorted(kind.variants, key=lambda variant: variant.actual is not type(value))
        return next((v for k in variants if (v := convert(k, value)) is not MISSING), MISSING)
    if isinstance(kind, Unrolled) and issubclass(kind.cls, tuple) and isinstance(value, tuple):
        items = list(map(convert, kind.items, value))
        fits = len(value) == len(kind.items) and not any(item is MISSING for item in items)
        return tuple.__new__(kind.cls, items) if fits else MISSING
    if isinstance(kind, kinds.Number) and kinds.is_scalar(value):
        try:
            number = kind.actual(value)
        except (ArithmeticError, TypeError, ValueError):
            return MISSING
        is_inside = not isinstance(kind, kinds.Int) or kind.low <= number <= kind.high
        return number if is_inside and number == value else MISSING
    return value if isinstance(value, kind.stands_for or kind.actual) else MISSING


def _arguments(objects: _Objects, call: _Call, key: Any, *, typed: bool) -> list[Any] | None:
    """Those with which the call would find a key, if there are any."""
    parts, count = list(key) if type(key) is tuple else [key], len(call.kinds) - len(call.names)
    if typed:
        parts = parts[: len(parts) - len(call.kinds)]
    if call.names:  # a mark, and then each name before its value
        if [part for part in parts[count + 1 :: 2] if type(part) is str] != list(call.names):
            return None
        parts = parts[:count] + parts[count + 2 :: 2]
    given = list(map(functools.partial(_as_passed, objects), call.kinds, parts))
    if len(parts) != len(call.kinds) or any(value is MISSING for value in given):
        return None
    if typed:
        return given if all(map(op.is_, map(type, given), map(type, parts))) else None
    is_own_key = len(given) == count == 1 and type(given[0]) in (int, str)
    return given if is_own_key == (type(key) is not tuple) else None


def is_typed(cached: Any) -> bool:
    return bool(cached.cache_parameters()["typed"])


class _CannotCheck(Exception):
    """It would take too long, or might have effects."""


@dataclass
class _Checked:
    """What is known of one cache, for as long as the function is given and reads the same."""

    given: list[Any]
    # By a key's identity: the key, and what the calls that would find it give now
    results: dict[int, tuple[Any, list[Any]]] = field(default_factory=dict)
    sound: Any = None  # the keys and the facts of the results, when all last agreed


class _Audit(Remade):
    """The calls of one cached function in one translation."""

    def __init__(
        self,
        cached: Kind,
        calls: Sequence[_Call] = (),
        passed: Sequence[Kind] = (),
        has_effects: bool = False,
    ) -> None:
        self.cached, self.has_effects, self.location = cached, has_effects, Location("", 0)
        self.is_trusted = False  # it is a package's own, and checking it could have effects
        self.calls = dict.fromkeys(calls)
        self._passed = list(passed)  # the captured objects among their arguments
        self._checked = _Checked([])

    def recipe(self) -> tuple[Any, ...]:
        return self.cached, list(self.calls), self._passed, self.has_effects

    def __call__(self, t: Translator) -> None:
        """Floats are the only things that the function may find changed, in the same program."""
        held = (kind for call in self.calls for each in call.kinds for kind in within(t, each))
        self._passed = [kind for kind in dict.fromkeys(held) if isinstance(kind, Captured)]
        found = enumerate(t.reads.objects)
        floats = [Captured(at, type(value)) for at, value in found if reads.is_parameter(value)]
        if self._mixes_numbers() and not t.reads.get(is_typed, self.cached):
            problem = Unsupported(_MIXED, advice="pass `typed=True` to `lru_cache`")
        elif self.is_trusted:
            return
        elif construct := t.reads.get(_Audit.fault, self, self.cached, *self._passed, *floats):
            problem = Unsupported(construct, advice="call its `cache_clear()` first")
        else:
            return
        problem.locations.append(self.location)
        raise problem

    def _mixes_numbers(self) -> bool:
        """Whether a row could get the result for `1.0` from a call with `1`, or the reverse."""
        classes: dict[Any, set[type]] = defaultdict(set)
        for call in self.calls:
            is_single = len(call.kinds) == 1 and not call.names  # then an `int` is its own key
            for place, kind in enumerate(call.kinds):
                numbers = (v.actual for v in kinds.variants_of(kind) if v.cls in (bool, int, float))
                classes[len(call.kinds), call.names, place] |= {*numbers} - {is_single and int}
        return any(len(found) > 1 for found in classes.values())

    def _now(self, cached: Any, objects: _Objects, key: Any) -> list[Any]:
        results, typed = {}, is_typed(cached)
        for call in self.calls:
            given = _arguments(objects, call, key, typed=typed)
            if given is not None and (classes := tuple(map(type, given))) not in results:
                if self.has_effects:
                    raise _CannotCheck
                split = len(given) - len(call.names)
                named = dict(zip(call.names, given[split:], strict=True))
                results[classes] = cached.__wrapped__(*given[:split], **named)
        return list(results.values())

    def fault(self, cached: Any, *found: Any) -> str | None:
        """A reader. It takes the captured arguments, and then the floats."""
        objects, floats = dict(zip(self._passed, found, strict=False)), found[len(self._passed) :]
        given = [*map(reads.Same, (cached, *objects.values())), repr(floats)]
        if (checked := self._checked).given != given:
            checked = self._checked = _Checked(given)
        keys, held = entries(cached)
        state = list(map(id, keys)), Content(held).facts
        if state == checked.sound and state[1] is not None:
            return None
        known, deadline = checked.results, time.thread_time() + _SECONDS
        try:
            for key in (key for key in keys if id(key) not in known):
                if time.thread_time() > deadline:
                    raise _CannotCheck
                known[id(key)] = key, self._now(cached, objects, key)
        except _CannotCheck:
            return _UNCHECKED
        except Exception:
            return _CHANGED
        pairs = [(old, new) for at, old in zip(state[0], held, strict=True) for new in known[at][1]]
        old, new = (Content([pair[side] for pair in pairs]).facts for side in (0, 1))
        if old is None or old != new:
            return _UNCHECKED if old is None else _CHANGED
        self._checked = _Checked(given, {at: known[at] for at in state[0]}, state)
        return None


watch.COSTLY.add(_Audit.fault)


def audit_for(t: Translator, cached: Value, args: list[Value], keywords: Keywords) -> _Audit:
    """Note a call, so that the cache is checked when translation ends."""
    audit = t.outputs.final_checks.setdefault(cached.kind, _Audit(cached.kind))
    assert isinstance(audit, _Audit)
    audit.calls[_Call(tuple(v.kind for v in (*args, *keywords.values())), tuple(keywords))] = None
    audit.location = t.location
    return audit
