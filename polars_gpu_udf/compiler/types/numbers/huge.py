"""Constants that are too large for two words, as limits, moduli and masks.

No integer of a kernel is that large, so most answers are plain. They are still worked out from the
other operand, since its check for an overflow is made only if it is used.
"""

from __future__ import annotations

import math
import operator as op
import sys

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.protocols.operators import mirrored
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.values.kinds import WIDE_MAX, WIDE_MIN, Value, const, is_known, known


def is_huge(value: Value) -> bool:
    return value.cls is int and is_known(value) and not WIDE_MIN <= known(value) <= WIDE_MAX


def within_reach(relation: Operator, a: Value, b: Value) -> tuple[Operator, Value, Value]:
    """The same comparison, without such a constant."""
    if is_huge(a):
        relation, a, b = mirrored(relation), b, a
    if not is_huge(b):
        return relation, a, b
    limit = known(b)
    nearest: float = WIDE_MAX if limit > 0 else WIDE_MIN
    if a.cls is float:
        nearest = float(min(max(limit, -sys.float_info.max), sys.float_info.max))
        if nearest == limit:
            return relation, a, const(nearest)
        if relation in (op.eq, op.ne):
            return relation, a, const(math.nan)
    if relation in (op.eq, op.ne):  # it equals the limit as seldom as it is beyond it
        relation = op.gt if (relation is op.eq) == (limit > 0) else op.lt
    # Nothing lies between `nearest` and the limit.
    below, above = (op.le, op.gt) if nearest < limit else (op.lt, op.ge)
    return below if relation in (op.lt, op.le) else above, a, const(nearest)


def arithmetic(t: Translator, operator: Operator, a: Value, b: Value) -> Value | None:
    """`//` and `%` by such a constant, and `&` with a mask of all ones. None for anything else."""
    if operator is op.and_ and is_huge(a):
        a, b = b, a
    if not is_huge(b) or is_huge(a) or known(b) < 0:
        return None
    is_mask = operator is op.and_ and known(b) & WIDE_MAX == WIDE_MAX
    if not (is_mask or operator in (op.floordiv, op.mod)):
        return None
    number = integers.exact(t, integers.of(t, a))
    if operator is op.floordiv:
        return integers.shift_right(t, number, integers.of(t, const(127)))
    t.give_up_if(integers.is_negative(number))
    return number
