"""The context that an interpreted row would see.

Polars runs some rows on the calling thread, which has the caller's context, and others on its own
threads, which start from `DefaultContext`. Which it will be is not known when a query is planned.
So where the two differ, a kernel vouches only for results on which they agree.
"""

from __future__ import annotations

import decimal
from typing import Any, NamedTuple

from polars_gpu_udf.compiler.emission.translator import CONTEXT, Translator
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.decimal import decimals
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Value

ROUNDINGS = {
    decimal.ROUND_DOWN: decimals.DOWN,
    decimal.ROUND_UP: decimals.UP,
    decimal.ROUND_FLOOR: decimals.FLOOR,
    decimal.ROUND_CEILING: decimals.CEILING,
    decimal.ROUND_HALF_UP: decimals.HALF_UP,
    decimal.ROUND_HALF_DOWN: decimals.HALF_DOWN,
    decimal.ROUND_HALF_EVEN: decimals.HALF_EVEN,
    decimal.ROUND_05UP: decimals.UP_FROM_0_OR_5,
}
_EVERYDAY_SIGNALS = decimal.Inexact, decimal.Rounded, decimal.FloatOperation


class Rules(NamedTuple):
    precision: int
    mode: int


def _contexts() -> tuple[decimal.Context, decimal.Context]:
    return decimal.getcontext(), decimal.DefaultContext


def _setting(index: int, name: str) -> Any:
    return getattr(_contexts()[index], name)


def _are_usual() -> bool:
    """Whether no other setting bears on a number that a kernel can hold."""
    return all(
        min(context.Emax, -context.Emin) > 2 * decimals.MAX_EXPONENT
        and (context.capitals, context.clamp) == (1, 0)
        and not any(context.traps[signal] for signal in _EVERYDAY_SIGNALS)
        for context in _contexts()
    )


def _is_trapped(signal: Any) -> bool:
    return all(context.traps[signal] for context in _contexts())


def local_settings(t: Translator) -> dict[str, Value]:
    """What `localcontext` has set, with None for what it has not. See `local_contexts`."""
    t.effects.read([CONTEXT])
    values = [NONE, NONE] if t.env[CONTEXT].is_(NONE) else t.env[CONTEXT].items[1:]
    return dict(zip(("prec", "rounding"), values, strict=True))


def _possible(t: Translator, name: str, local: Value) -> set[Any]:
    if local.is_(NONE):
        return {t.reads.get(_setting, index, name) for index in (0, 1)}
    return {kinds.known(local, f"`{name}`")}


def rules(t: Translator) -> Rules:
    if not t.reads.get(_are_usual):
        raise Unsupported(
            "this decimal context",
            advice="leave its exponent limits, `capitals`, `clamp` and traps at their defaults",
        )
    precisions, roundings = (_possible(t, *setting) for setting in local_settings(t).items())
    precision = min(*precisions, decimals.DIGITS)
    mode = ROUNDINGS[min(roundings)] | decimals.ANY_ROUNDING * (len(roundings) > 1)
    return Rules(precision, mode | decimals.MORE_PRECISION * (precision < max(precisions)))


def is_trapped(t: Translator, signal: type[Exception]) -> bool:
    return bool(t.reads.get(_is_trapped, signal))


def signal_if(t: Translator, condition: Operand, signal: type[Exception]) -> None:
    """Without its trap the result is a NaN or an infinity, which is left to the interpreter."""
    if is_trapped(t, signal):
        t.throw_if(condition, signal)
    else:
        t.give_up_if(condition)
