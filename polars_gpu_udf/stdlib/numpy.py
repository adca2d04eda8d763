"""NumPy's scalars and scalar functions, and captured arrays as tables.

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

from polars_gpu_udf.frontend import kinds, logic, operators, registry
from polars_gpu_udf.frontend.dispatch import wrong_type
from polars_gpu_udf.frontend.kinds import (
    NONE,
    Bool,
    Captured,
    Float,
    Foreign,
    Int,
    Kind,
    Unrolled,
    Value,
    const,
    describe,
    real,
)
from polars_gpu_udf.frontend.registry import Operator, attribute, function, method, slot
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.ir.code import Atom
from polars_gpu_udf.runtime import primitives as p
from polars_gpu_udf.stdlib import math as maths
from polars_gpu_udf.types import floats, formatting, integers, numeric, sequences


def _result_dtype(t: Translator, operation: Callable[..., Any], *values: Value) -> Any:
    for value in values:
        if value.cls not in numeric.CLASSES:
            wrong_type(t, value, "a number")
    try:
        with np.errstate(all="ignore"):
            return np.asarray(operation(*(v.actual(1) for v in values))).dtype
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
    return real(t.call(p.to_single, x) if dtype.itemsize == 4 else x)


def _result(t: Translator, value: Value, dtype: Any) -> Value:
    value = t.materialise(_cast(t, value, dtype))
    return Value(replace(value.kind, lookalike=dtype.type), value.parts)  # type: ignore[type-var]


def _truth(atom: Atom) -> Value:
    return Value(Bool(lookalike=np.bool), (atom,))


def binary(t: Translator, operator: Operator, a: Value, b: Value, ufunc: Any = None) -> Value:
    dtype = _result_dtype(t, ufunc or operator, a, b)
    a, b = _cast(t, a, dtype), _cast(t, b, dtype)
    if dtype.kind == "f" and operator in (op.truediv, op.pow):
        x, y = a.atom, b.atom
        if operator is op.truediv:
            t.give_up_if(t.eq(y, 0.0))
            return _result(t, real(x / y), dtype)
        if dtype.itemsize == 4:
            raise Unsupported("a power of a NumPy `float32`")
        if ufunc is not None:  # it takes `sqrt` for a half, which differs for -0.0 and -inf
            extreme = t.eq(x, 0.0) | floats.is_infinite(t, x)
            t.give_up_if(t.eq(y, 0.5) & extreme & (t.call(p.float_bits, x) < 0))
        return _result(
            t, real(x * x if repr(y) == "2.0" else maths.evaluate(t, "pow", x, y)), dtype
        )
    if dtype.name == "float32" and operator in (op.floordiv, op.mod):
        raise Unsupported("`//` or `%` on a NumPy `float32`")
    with t.errors_give_up():
        if operator is op.pow:
            t.throw_if(integers.is_negative(b), ValueError)
        return _result(t, numeric.binary(t, operator, a, b), dtype)


def unary(t: Translator, operator: Any, value: Value, ufunc: Any = None) -> Value:
    dtype = _result_dtype(t, ufunc or operator, value)
    if dtype.kind == "b" and operator is op.invert:
        return _truth(t.not_(logic.truth(t, value)))
    return _result(t, numeric.unary(t, operator, _cast(t, value, dtype)), dtype)


def compare(t: Translator, relation: Operator, a: Value, b: Value) -> Value:
    dtype = _result_dtype(t, op.add, a, b)
    a, b = (_cast(t, v, dtype) if float in (a.cls, b.cls) else _plain(t, v) for v in (a, b))
    return _truth(logic.truth(t, numeric.compare(t, relation, a, b)))


def _float_function(name: str, c_name: str, t: Translator, *values: Value) -> Value:
    ufunc = getattr(np, name)
    if len(values) != ufunc.nin:
        raise Unsupported(f"calling `numpy.{name}` with these arguments")
    dtype = _result_dtype(t, ufunc, *values)
    if dtype.kind != "f" and name in ("floor", "ceil", "trunc"):
        return _result(t, values[0], dtype)
    if dtype.name != "float64":
        raise Unsupported(f"`numpy.{name}` giving `{dtype.name}`")
    args = [_cast(t, value, dtype).atom for value in values]
    return _result(t, real(maths.evaluate(t, c_name, *args)), dtype)


def _predicate(test: maths.Test, t: Translator, value: Value, /) -> Value:
    return _truth(test(t, _cast(t, value, np.dtype("float64")).atom))


def _extreme(name: str, t: Translator, a: Value, b: Value, /) -> Value:
    dtype = _result_dtype(t, getattr(np, name), a, b)
    a, b = _cast(t, a, dtype), _cast(t, b, dtype)
    first = logic.truth(t, numeric.compare(t, op.gt if "max" in name else op.lt, a, b))
    if dtype.kind == "f":
        signs = [t.call(p.float_bits, value.atom) for value in (a, b)]
        t.give_up_if(t.eq(a.atom, b.atom) & t.ne(*signs))  # which zero wins varies by processor
        first |= floats.is_nan(t, (b if name.startswith("f") else a).atom)
    return _result(t, integers.pick(t, first, a, b), dtype)


def _operator_function(name: str, operator: Any, t: Translator, *values: Value) -> Value:
    ufunc = getattr(np, name)
    if len(values) != ufunc.nin:
        raise Unsupported(f"calling `numpy.{name}` with these arguments")
    apply: Callable[..., Value] = unary if len(values) == 1 else binary
    return apply(t, operator, *values, ufunc)


def _conversion(name: str, t: Translator, value: Value, /) -> Value:
    if value.cls not in numeric.CLASSES:
        raise Unsupported(f"`numpy.{name}` of {kinds.describe(value)}")
    return _result(t, value, np.dtype(name))


_FLOAT_FUNCTIONS = {
    **{n: n for n in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "exp2", "expm1", "log")},
    **{n: n for n in ("log2", "log10", "log1p", "sqrt", "cbrt", "fabs", "hypot", "copysign")},
    **{n: n for n in ("floor", "ceil", "trunc", "rint", "degrees", "radians", "fmod")},
    **{f"arc{n}": f"a{n}" for n in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **{"rad2deg": "degrees", "deg2rad": "radians"},
}
_OPERATORS = {
    **{"add": op.add, "subtract": op.sub, "multiply": op.mul, "divide": op.truediv},
    **{"floor_divide": op.floordiv, "remainder": op.mod, "power": op.pow},
    **{"absolute": abs, "negative": op.neg},
}
_STAND_INS: dict[str, Callable[..., Value]] = {
    **{n: functools.partial(_float_function, n, c) for n, c in _FLOAT_FUNCTIONS.items()},
    **{n: functools.partial(_operator_function, n, o) for n, o in _OPERATORS.items()},
    **{n: functools.partial(_predicate, test) for n, test in maths.PREDICATES.items()},
    **{n: functools.partial(_extreme, n) for n in ("minimum", "maximum", "fmin", "fmax")},
    **{n: functools.partial(_conversion, n) for n in ("float32", "float64", "bool")},
    **{
        name: functools.partial(_conversion, name)
        for name in (f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
    },
}


for _name, _stand_in in _STAND_INS.items():
    function(getattr(np, _name), folds=False)(_stand_in)


@function(np.square, folds=False)
def square(t: Translator, value: Value, /) -> Value:
    value = _result(t, value, _result_dtype(t, np.square, value))
    return binary(t, op.mul, value, value)


@function(np.sign, folds=False)
def sign(t: Translator, value: Value, /) -> Value:
    dtype = _result_dtype(t, np.sign, value)
    value = _cast(t, value, dtype)
    above, below = (logic.truth(t, numeric.compare(t, r, value, const(0))) for r in (op.gt, op.lt))
    result = _cast(t, kinds.integer(t.widen(above) - t.widen(below), -1, 1), dtype)
    if dtype.kind == "f":
        result = integers.pick(t, floats.is_nan(t, value.atom), value, result)
    return _result(t, result, dtype)


@function(np.clip, folds=False)
def clip(t: Translator, a: Value, a_min: Value, a_max: Value) -> Value:
    a = _result(t, a, _result_dtype(t, np.asarray, a))
    for name, limit in (("maximum", a_min), ("minimum", a_max)):
        a = a if limit.is_(NONE) else _extreme(name, t, a, limit)
    return a


@function(np.round, np.around, folds=False)
def round_(t: Translator, a: Value, decimals: Value = const(0)) -> Value:  # noqa: B008
    dtype, digits = _result_dtype(t, np.round, a), kinds.known(decimals, "`decimals`")
    if dtype.kind in "iu" and digits >= 0:
        return _result(t, a, dtype)
    if dtype.name != "float64" or type(digits) is not int or abs(digits) > 22:
        raise Unsupported(f"rounding a NumPy `{dtype.name}` to {digits} decimals")
    x, scale = floats.of(t, a), 10.0 ** abs(digits)
    rounded = t.call(p.rint, x / scale) * scale if digits < 0 else t.call(p.rint, x * scale) / scale
    t.give_up_if(floats.is_infinite(t, rounded) & floats.is_finite(t, x))
    return _result(t, real(rounded), dtype)


# The scalars' classes


def _compare_operands(t: Translator, relation: Operator, a: Value, b: Value) -> Value | None:
    is_unrelated = kinds.is_scalar_class(b.cls) and b.cls not in numeric.CLASSES
    return None if is_unrelated else compare(t, relation, a, b)


def _round_scalar(t: Translator, number: Value, ndigits: Value | None = None) -> Value:
    if ndigits is None and number.cls is float:
        return numeric.round_(t, number)
    return round_(t, number, ndigits or const(0))


def _register_scalar(cls: Any, model: type, kind_of: Callable[[Any], Kind]) -> None:
    kinds.SCALARS[cls] = kind_of
    as_single = ["__hash__", "host_hash"] * (cls is np.float32)  # its digits are not a double's
    registry.reads_like(
        cls, model, apart_from=["__repr__", *as_single, *["__format__"] * (model is bool)]
    )
    registry.binary(cls)(binary)
    registry.unary(cls)(unary)
    registry.comparisons(cls)(_compare_operands)
    slot(cls, "__round__")(_round_scalar)
    method(cls, "item", folds=False)(lambda t, value, /: _plain(t, value))
    if cls is not np.float32:
        slot(cls, "__str__")(formatting.number_text)
    if model is bool:
        slot(cls, "__format__")(lambda t, value, _: wrong_type(t, value, "something with a format"))


_register_scalar(np.bool, bool, lambda _: Bool(lookalike=np.bool))
for _cls in np.float32, np.float64:
    _register_scalar(_cls, float, lambda x: Float(lookalike=type(x)))
for _code in np.typecodes["AllInteger"]:
    _register_scalar(np.dtype(_code).type, int, lambda n: Int(int(n), int(n), lookalike=type(n)))
kinds.SCALARS[np.str_] = kinds.SCALARS[str]
registry.reads_like(np.str_, str)


# Arrays


def _array_item(t: Translator, array: Value, index: Value) -> Value:
    positions = index.items if index.cls is tuple and isinstance(index.kind, Unrolled) else [index]
    if not all(position.cls is int for position in positions):
        raise Unsupported(f"indexing a NumPy array with {describe(index)}")
    for position in positions:
        t.give_up_if(array.cls is not np.ndarray)
        array = sequences.item(t, array, position)
    return array


def _array_fact(name: str, t: Translator, array: Value) -> Value:
    if not isinstance(array.kind, Captured):
        raise Unsupported(f"the attribute `{name}` of a part of an array")
    return t.capture(getattr, array.kind, name)


@slot(np.ndarray, "captured")
def _captured_array(t: Translator, array: Value) -> Value:
    has_items = t.reads.get(getattr, array.kind, "ndim") > 0
    return array if has_items else Value(Foreign("an array without dimensions"))


sequences.register(np.ndarray, _array_item)
slot(np.ndarray, "__contains__", inlined=True)(operators.search_items)
for _name in "size", "ndim", "shape":
    attribute(np.ndarray, _name, functools.partial(_array_fact, _name))
