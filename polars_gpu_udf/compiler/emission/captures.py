"""The value that an object from outside the function becomes."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from polars_gpu_udf.compiler.emission import parameters
from polars_gpu_udf.compiler.guards import reads
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.stand_ins.hook import Hook
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Captured, Foreign, Value

if TYPE_CHECKING:
    from polars_gpu_udf.compiler.emission.translator import Translator

# What an object from outside becomes, from the value that it would be otherwise
captured: Hook[[Translator, Value], Value] = Hook()
# These two are for `object`, and answered where tables are laid out: what a reader finds for an
# object that the data has picked, and what one of `Inference.pooled` becomes.
column: Hook[[Translator, Value, Callable[..., Any], tuple[Any, ...]], Value] = Hook()
pooled: Hook[[Translator, Value], Value] = Hook()


def value_of(t: Translator, index: int) -> Value:
    """For what the read with this index found."""
    found = t.reads.objects[index]
    if reads.is_inscrutable(found):
        return Value(Foreign("a class with this metaclass, or its instance,"))
    if reads.is_parameter(found):
        operand = t.call(p.bits_float, t.slot(parameters.PARAMETER_BASE + index))
        return Value(kinds.runtime_kind(kinds.const(found).kind), (operand,))
    cls = type(found)
    becomes = captured.get(cls)
    if cls in registry.SERVED:
        t.rely_on(cls)
    if reads.is_fixed_object(found) or kinds.is_scalar(found):
        value = parameters.value_of(t, index)
        return becomes(t, value) if becomes and cls in kinds.SCALARS else value
    if cls in kinds.SCALARS:  # such as a datetime with a `tzinfo` of unknown behaviour
        return Value(Foreign(f"this `{cls.__name__}`"))
    value = Value(Captured(index, cls))
    if t.inference.pooled and not (becomes or t.inference.pooled.isdisjoint([cls, value.kind])):
        becomes = pooled[object]
    return becomes(t, value) if becomes else value
