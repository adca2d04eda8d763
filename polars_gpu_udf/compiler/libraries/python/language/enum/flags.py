"""Combinations of flags. Each is a captured object, as a member is."""

from __future__ import annotations

import enum
import itertools
import operator as op
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.guards.reads import MISSING
from polars_gpu_udf.compiler.interface import registration
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.protocols import attributes, dispatch, operators
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import MAX_VARIANTS, Value, const, known


def _combination(cls: Any, bits: int) -> Any:
    try:
        return cls(bits)
    except ValueError:
        return MISSING


def of_value(t: Translator, cls: type, value: Value, mask: int | None = None) -> Value:
    """`cls(value)`. A row runs again if it has bits beyond `mask`, which defaults to all flags."""
    if value.actual is cls:
        return value
    has_hook = dispatch.class_attribute(cls, "_missing_") is not vars(enum.Flag)["_missing_"]
    if has_hook or value.actual is not int:
        raise Unsupported(
            f"calling `{cls.__name__}` with {kinds.describe(value)}", Reason.CALL_OPTIONS
        )

    def of(bits: int) -> Value:
        found = t.capture(_combination, cls, bits)
        return t.throw(ValueError) if found.is_(const(MISSING)) else found

    def among(bits: int, *others: int) -> Value:
        return t.choose(
            t.eq(word, bits), lambda: of(bits), lambda: among(*others) if others else t.give_up()
        )

    if kinds.is_known(value):
        return of(known(value))
    mask = t.reads.get(getattr, cls, "_flag_mask_") if mask is None else mask
    if not 0 <= mask <= kinds.MAX or 2 ** mask.bit_count() > MAX_VARIANTS:
        raise Unsupported(
            f"a `{cls.__name__}` that may be any of so many combinations",
            advice="test the integer against the `value` of each flag",
        )
    word = integers.word(t, value)
    singles = [(0, 1 << place) for place in range(mask.bit_length()) if mask >> place & 1]
    return among(*map(sum, itertools.product(*singles)))


@registration.generated(enum.Flag.__and__)
def _masked(t: Translator, _: Value, args: list[Value], keywords: Keywords) -> Value | None:
    """The result has no bits but the flag's own, however many flags its class has."""

    def masked(flag: Value, other: Value) -> Value:
        cls = flag.actual
        if other.actual is not cls and not (other.actual is int and issubclass(cls, int)):
            raise Unsupported(f"`&` between {kinds.describe(flag)} and {kinds.describe(other)}")
        bits = other if other.actual is int else attributes.get(t, other, "_value_")
        mask = attributes.get(t, flag, "_value_")
        return of_value(t, cls, operators.binary(t, op.and_, mask, bits), known(mask))

    return t.cases(masked, *args) if len(args) == 2 and not keywords else None
