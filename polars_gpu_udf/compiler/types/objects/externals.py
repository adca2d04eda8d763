"""Calls of external device code."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.hooks import Keywords
from polars_gpu_udf.compiler.interface.registration import special_method
from polars_gpu_udf.compiler.ir import externals
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.protocols import dispatch, logic
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.runtime.core.routines import Effect, Routine
from polars_gpu_udf.compiler.types.numbers import floats, integers
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value


def _limits(code: str) -> tuple[int, int]:
    bits = int(code[1:])
    return (0, 2**bits - 1) if code[0] == "u" else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def _argument(t: Translator, value: Value, code: str) -> Operand:
    def convert(variant: Value) -> Value:
        if code[0] == "f":
            return kinds.real(floats.of(t, variant))
        number = integers.of(t, variant if code != "b" else logic.truth_value(t, variant))
        number = integers.exact(t, number) if code == "u64" else number
        t.give_up_if(code != "b" and integers.outside(t, number, *_limits(code)))
        return Value(kinds.Int(), (number.operand,))

    return t.cases(convert, value).operand


def call(
    t: Translator,
    callee: Value,
    args: list[Value],
    keywords: Keywords,
    reader: Callable[[Any], externals.DeviceCode] = externals.device_code,
) -> Value:
    code: externals.DeviceCode = t.reads.get(reader, callee.kind)
    python = t.capture(getattr, callee.kind, "python", None)
    if python.is_(kinds.NONE):
        t.outputs.needs_device = code.name
    elif not t.options.gpu:
        return dispatch.apply(t, python, args, keywords)
    if keywords or len(args) != len(code.parameters):
        raise Unsupported(
            f"calling `{code.name}` with other than its {len(code.parameters)} arguments",
            Reason.CALL_OPTIONS,
        )
    if t.outputs.externals.setdefault(code.name, code).digest != code.digest:
        raise Unsupported(f"calling two external functions named `{code.name}`", Reason.CALL)
    operands = [_argument(t, value, c) for value, c in zip(args, code.parameters, strict=True)]
    result, *parameters = (float if c[0] == "f" else int for c in (code.result, *code.parameters))
    name = " ".join(("external", code.convention, code.symbol, code.result, *code.parameters))
    routine = Routine(name, tuple(parameters), (int, result), Effect.WRITES)
    if code.cooperative:
        status, operand = t.all_threads(lambda *given: t.call(routine, *given), operands)
    else:
        status, operand = t.call(routine, *operands)
    t.give_up_if(code.convention == "numba" and t.ne(status, 0))
    if code.result == "b":
        return kinds.boolean(t.ne(operand, 0))
    return (
        kinds.real(operand) if result is float else integers.make(operand, 0, *_limits(code.result))
    )


special_method(externals.External, "__call__")(call)
