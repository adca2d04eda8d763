"""NumPy's scalars.

Result types come from NumPy itself, by trying the operation on samples. A row on which NumPy would
wrap an integer, or its operators would divide by zero, is left to the interpreter.
"""

from __future__ import annotations

import functools
import operator as op
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks, registration
from polars_gpu_udf.compiler.interface.registration import function, method, special_method
from polars_gpu_udf.compiler.ir.code import Operand
from polars_gpu_udf.compiler.libraries.numpy import operands, signals, transforms, ufuncs
from polars_gpu_udf.compiler.libraries.numpy.loops import LOOPS
from polars_gpu_udf.compiler.protocols import dispatch, logic
from polars_gpu_udf.compiler.protocols.dispatch import wrong_type
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.numbers import floats, integers, numeric
from polars_gpu_udf.compiler.types.text import formatting
from polars_gpu_udf.compiler.types.vectors import elements, values
from polars_gpu_udf.compiler.types.vectors.elements import FLOAT64
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Bool, Float, Int, Kind, Value, const, real

_VECTORS = {np.ndarray, pl.Series}


def _result_dtype(t: Translator, operation: Callable[..., Any], *numbers: Value) -> Any:
    for value in numbers:
        if value.cls not in numeric.CLASSES:
            wrong_type(t, value, "a number")
    try:
        with np.errstate(all="ignore"):
            return np.asarray(operation(*(v.actual(1) for v in numbers))).dtype
    except TypeError:
        t.throw(TypeError)


def _plain(t: Translator, value: Value) -> Value:
    value = t.materialise(value)
    return Value(replace(value.kind, lookalike=None), value.parts)  # type: ignore[type-var]


def _cast(t: Translator, value: Value, dtype: Any) -> Value:
    """A number as a Python number that `dtype` can hold."""
    if dtype.kind == "b":
        return kinds.boolean(logic.truth(t, value))
    if dtype.kind in "iu":
        number, limits = integers.of(t, numeric.int_(t, value)), np.iinfo(dtype)
        t.give_up_if(integers.outside(t, number, limits.min, limits.max))
        low, high = integers.bounds(number)
        return integers.make(*integers.halves(number), max(low, limits.min), min(high, limits.max))
    if dtype.itemsize < 4:
        raise Unsupported("a NumPy operation that gives `float16`")
    x = floats.of(t, value if value.cls is float else integers.narrow(t, value))
    t.give_up_if(dtype.itemsize == 4 and value.cls is int and floats.magnitude(t, x) > 2.0**53)
    return real(signals.of_operation(t, t.call(p.to_single, x), x) if dtype.itemsize == 4 else x)


def _result(t: Translator, value: Value, dtype: Any) -> Value:
    value = t.materialise(_cast(t, value, dtype))
    return Value(replace(value.kind, lookalike=dtype.type), value.parts)  # type: ignore[type-var]


def _truth(operand: Operand) -> Value:
    return Value(Bool(lookalike=np.bool_), (operand,))


def binary(t: Translator, operator: Operator, a: Value, b: Value) -> Value:
    if {a.cls, b.cls} & _VECTORS:
        return ufuncs.apply(t, ufuncs.OPERATORS[operator], a, b)
    dtype = _result_dtype(t, operator, a, b)
    a, b = _cast(t, a, dtype), _cast(t, b, dtype)
    if dtype.kind == "f":
        x, y = a.operand, b.operand
        if operator is op.pow:
            result = (
                floats.raw_power(t, x, y) if dtype == FLOAT64 else elements.power(t, dtype, x, y)
            )
        else:
            t.give_up_if(operator is op.truediv and t.eq(y, 0.0))
            result = LOOPS[ufuncs.OPERATORS[operator]](t, dtype, x, y)
        return operands.scalar(t, signals.of_operation(t, result, x, y), dtype)
    with t.errors_give_up():
        if operator is op.pow:
            t.throw_if(integers.is_negative(b), ValueError)
        return _result(t, numeric.binary(t, operator, a, b), dtype)


def unary(t: Translator, operator: Any, value: Value) -> Value:
    dtype = _result_dtype(t, operator, value)
    if dtype.kind == "b" and operator is op.invert:
        return _truth(t.not_(logic.truth(t, value)))
    return _result(t, numeric.unary(t, operator, _cast(t, value, dtype)), dtype)


def compare(t: Translator, relation: Operator, a: Value, b: Value) -> Value:
    dtype = _result_dtype(t, op.add, a, b)
    a, b = (_cast(t, v, dtype) if float in (a.cls, b.cls) else _plain(t, v) for v in (a, b))
    return _truth(logic.truth(t, numeric.compare(t, relation, a, b)))


def _conversion(name: str, t: Translator, value: Value, /) -> Value:
    if operands.is_array_like(value):
        return dispatch.invoke(t, np.asarray, value, const(name))
    if value.actual is str and name != "bool_":
        value = dispatch.invoke(t, float if name.startswith("float") else int, value)
    if value.cls not in numeric.CLASSES:
        values.refuse(t, value, "a number")
    return _result(t, value, np.dtype(name))


for _name in (
    "float32",
    "float64",
    "bool_",
    *(f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)),
):
    function(getattr(np, _name), folds=False)(functools.partial(_conversion, _name))


# The scalars' classes


def _compare_operands(t: Translator, relation: Operator, a: Value, b: Value) -> Value | None:
    if b.cls in _VECTORS:
        return binary(t, relation, a, b)
    is_unrelated = kinds.is_scalar_class(b.cls) and b.cls not in numeric.CLASSES
    return None if is_unrelated else compare(t, relation, a, b)


def _round_scalar(t: Translator, number: Value, ndigits: Value | None = None) -> Value:
    if ndigits is None and number.cls is float:
        return numeric.round_(t, number)
    return transforms.round_(t, number, ndigits or const(0))


def _as_type(t: Translator, number: Value, /, dtype: Value) -> Value:
    return _result(t, number, np.dtype(operands.dtype_named(t, dtype)))


def _has_few_digits() -> bool:
    return bool(np.get_printoptions()["legacy"] == "1.13")


def _as_text(
    serve: Callable[..., Value], t: Translator, number: Value, *specification: Value
) -> Value:
    if t.reads.get(_has_few_digits):
        raise Unsupported('the text of a NumPy float under `legacy="1.13"`')
    return serve(t, number, *specification)


def _register_scalar(cls: Any, model: type, kind_of: Callable[[Any], Kind]) -> None:
    kinds.SCALARS[cls] = kind_of
    as_single = ["__hash__", hooks.host_hash] * (cls is np.float32)  # its digits are not a double's
    registry.reads_like(
        cls, model, apart_from=["__repr__", *as_single, *["__format__"] * (model is bool)]
    )
    registration.binary(cls)(binary)
    registration.unary(cls)(unary)
    registration.comparisons(cls)(_compare_operands)
    special_method(cls, "__round__")(_round_scalar)
    method(cls, "item", "tolist", folds=False)(lambda t, value, /: _plain(t, value))
    method(cls, "round", folds=False)(transforms.round_)
    method(cls, "astype", folds=False)(_as_type)
    if cls is not np.float32:
        special_method(cls, "__str__")(formatting.number_text)
    if model is bool:
        special_method(cls, "__format__")(
            lambda t, value, _: wrong_type(t, value, "something with a format")
        )


_register_scalar(np.bool_, bool, lambda _: Bool(lookalike=np.bool_))
for _cls in np.float32, np.float64:
    _register_scalar(_cls, float, lambda x: Float(lookalike=type(x)))
for _name in "__str__", "__format__":
    _found = registry.find(registry.SPECIAL_METHODS, np.float64, _name)
    assert _found and _found.entry
    special_method(np.float64, _name)(functools.partial(_as_text, _found.entry.implementation))
for _code in np.typecodes["AllInteger"]:
    _register_scalar(np.dtype(_code).type, int, lambda n: Int(int(n), int(n), lookalike=type(n)))
    hooks.parameter.register(np.dtype(_code).type)(
        lambda n: Int(np.iinfo(n).min, np.iinfo(n).max, lookalike=type(n))
    )
kinds.SCALARS[np.str_] = kinds.SCALARS[str]
registry.reads_like(np.str_, str)
