"""Helpers that are translated once for each combination of argument kinds, and then called.

Every call is inlined at first. A helper whose copies add up to much code becomes a function of the
kernel, unless it changes its caller's variables or gives more than data.
"""

from __future__ import annotations

import operator as op
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from polars_gpu_udf.compiler.calls import outcomes
from polars_gpu_udf.compiler.emission.flow import Env
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir import code, regions
from polars_gpu_udf.compiler.ir.code import Block, Guard, Op, Var
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.effects import Effects
from polars_gpu_udf.compiler.values.inference import widen
from polars_gpu_udf.compiler.values.kinds import NONE, Heap, Kind, Static, Union, Unrolled, Value
from polars_gpu_udf.compiler.values.objects import Function, Raised

Arguments = dict[str, Value]
Run = Callable[[Arguments], Value]

# In `Builder.weight`: the least that is worth a call, and how much repeated code is put up with
_LARGE, _SPARE = 60, 500


@dataclass
class _Subroutine:
    function: Function
    parameters: list[Value]
    outcome: Kind | None
    surroundings: Env  # the caller's variables that it read, which must be the same at each call
    effects: Effects
    body: code.Function | None = None  # None in a pass that only learns
    exits: dict[int, Block] = field(default_factory=dict)


@dataclass
class _Use:
    """What one pass has seen of the calls that could share a body."""

    kinds: list[Kind]  # a constant stays one while all calls agree on it
    copies: int = 0
    subroutine: _Subroutine | None = None


def _general(kind: Kind) -> Kind:
    is_plain = isinstance(kind, Static) and kind.actual in (int, float, str)
    return widen(kinds.runtime_kind(kind) if is_plain else kind)


def _sites(t: Translator, kind: Kind) -> set[Hashable]:
    held = outcomes.within(t, kind)
    return {site for each in held if isinstance(each, Unrolled | Heap) for site in each.sites}


def _key(t: Translator, function: Function, arguments: Arguments) -> tuple[Hashable, bool]:
    """What calls with one body have in common, and whether their constants may differ."""
    given = [value.kind for value in arguments.values()]
    context = t.catcher is None, t.uncaught, t.is_exact, t.barriers_passed
    start = function.code, function.source, context, tuple(arguments)
    loose = start, tuple(map(_general, given)), "loose"
    if function.is_stand_in or loose in t.choices.inlined or any(_sites(t, k) for k in given):
        return (start, tuple(map(widen, given))), False
    return loose, True


def call(t: Translator, function: Function, arguments: Arguments, run: Run) -> Value:
    """`run(arguments)`, either here or in a function of the kernel."""
    values = list(arguments.values())
    if (function.is_stand_in and any(value.origin for value in values)) or not all(
        outcomes.is_data(t, value.kind) for value in values
    ):
        return run(arguments)
    inference, (key, is_loose) = t.inference, _key(t, function, arguments)
    if key in t.choices.inlined:
        return run(arguments)
    given = [widen(value.kind) for value in values]
    use = t.helpers.setdefault(key, _Use(inference.parameters.get(key, given)))
    use.kinds = [a if a == b else _general(a) for a, b in zip(use.kinds, given, strict=True)]
    if key not in inference.parameters:
        before = t.weight
        result = run(arguments)
        use.copies, weight = use.copies + 1, t.weight - before
        if weight >= _LARGE and (use.copies - 1) * weight >= _SPARE:
            inference.parameters[key], inference.changed = use.kinds, True
        return result
    if use.kinds != inference.parameters[key]:
        inference.parameters[key], inference.changed, use.subroutine = use.kinds, True, None
    if use.subroutine is None:
        parameters = dict(zip(arguments, map(t.fresh, use.kinds), strict=True))
        is_loose &= any(a != b for a, b in zip(use.kinds, given, strict=True))
        use.subroutine = _translate(t, function, parameters, run, is_loose=is_loose)
        if use.subroutine is None:
            t.choices.inlined.add(key)
            return call(t, function, arguments, run)
        for site in _sites(t, use.subroutine.outcome or NONE.kind) & use.subroutine.effects.made:
            t.effects.watch(site, lambda: _always_inline(t, key))  # the calls' lists could differ
    if not _serves(t, use.subroutine, function):
        return run(arguments)
    return _call(t, use.subroutine, values)


def _always_inline(t: Translator, key: Hashable) -> None:
    t.choices.inlined.add(key)
    t.inference.forget_kinds()


def _serves(t: Translator, subroutine: _Subroutine, function: Function) -> bool:
    is_same = function.source is not None or function is subroutine.function
    seen = subroutine.surroundings.items()
    return is_same and all(key in t.env and t.env[key].is_(value) for key, value in seen)


def _has_one_dtype(t: Translator, outcome: Kind) -> bool:
    """If not, a constant argument might have ruled out some of the results."""
    return all(
        sum(kind != NONE.kind and kind.cls is not Raised for kind in each.variants) < 2
        for each in outcomes.within(t, outcome)
        if isinstance(each, Union)
    )


def _translate(
    t: Translator, function: Function, parameters: Arguments, run: Run, *, is_loose: bool
) -> _Subroutine | None:
    caller, barriers, mark = t.suspend(), t.barriers_passed, t.effects.mark()
    first, entry, allowed = t.variable_count, Block(), t.may_skip_branches
    t.block, t.may_skip_branches = entry, allowed and not is_loose
    origins, missed, is_in_a_loop = [], t.scratch.missed_memos, bool(t.scratch.loops)

    def body() -> Value:
        result = run(parameters)
        origins.append(result.origin)
        return result

    try:
        with t.inside("subroutine"), t.scratch.elsewhere():
            outcome = outcomes.of(t, body, catches=t.catcher is not None)
        assert t.barriers_passed == barriers, "a body with a barrier has a key for each call"
        effects = t.effects.since(mark)
        if is_in_a_loop and t.scratch.missed_memos > missed:
            return None
        if not effects.written.isdisjoint(caller.env) or (function.is_stand_in and any(origins)):
            return None
        if outcome is not None and not (
            all(t.env.get(key, value).is_(value) for key, value in caller.env.items())
            and outcomes.is_data(t, outcome.kind)
            and (not is_loose or _has_one_dtype(t, outcome.kind))
        ):
            return None
        kind = outcome.kind if outcome else None
        seen = {key: caller.env[key] for key in effects.read if key in caller.env}
        made = _Subroutine(function, [*parameters.values()], kind, seen, effects)
        if not t.inference.changed:
            name, parts = f"helper.{next(t.helper_numbers)}", outcome.parts if outcome else None
            made.body, made.exits = regions.outline(t, name, entry, first, parts, t.exits())
        return made
    except Unsupported as problem:
        if t.inference.changed or problem.reason is Reason.TOO_LARGE:
            raise
        return None  # inlined, it knows more about its arguments
    finally:
        t.resume(caller)
        t.may_skip_branches = allowed


def _call(t: Translator, subroutine: _Subroutine, values: list[Value]) -> Value:
    t.effects.repeat(subroutine.effects)
    t.size, t.weight = t.size + 1, t.weight + _LARGE // 2
    outcome = t.fresh(subroutine.outcome or kinds.NONE.kind)
    if (body := subroutine.body) is not None:
        given = {
            var: operand
            for parameter, value in zip(subroutine.parameters, values, strict=True)
            for var, operand in zip(parameter.parts, t.convert(value, parameter.kind), strict=True)
        }
        status = Var(t, int)
        results = status, *outcome.parts, *body.outputs[1 + len(outcome.parts) :]
        t.block.steps.append(Op(body, tuple(given.get(var, var) for var in body.inputs), results))
        for number, target in subroutine.exits.items():
            t.block.steps.append(Guard(t.binary(op.eq, status, number), target))
    t.scratch.after_call(subroutine.effects.written - subroutine.effects.made)
    if subroutine.outcome is None:
        t.give_up(raises=True)  # the guards have taken every row
    return outcomes.deliver(t, outcome)
