"""NumPy's scalars and scalar functions.

Result types come from NumPy itself, by trying the operation on samples. A row on which NumPy would
wrap an integer, or its operators would divide by zero, is left to the interpreter.
"""

from __future__ import annotations

import functools
import operator as op
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from polars_gpu_udf.frontend import kinds
from polars_gpu_udf.frontend.kinds import NONE, Value, const, numpy_name, real
from polars_gpu_udf.frontend.library import floats, integers, logic, maths, numeric
from polars_gpu_udf.frontend.library.integers import Operator
from polars_gpu_udf.frontend.library.registry import function, method, wrong_type
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.ir.code import Atom
from polars_gpu_udf.runtime import primitives as p


def _numpy() -> Any:
    return sys.modules["numpy"]  # the user's function has it, or we would not be here


def python_class(value: Value) -> type:
    """What `type(value)` gives."""
    name = numpy_name(value)
    return value.cls if name is None else _numpy().dtype(name).type


def _result_dtype(t: Translator, operation: Callable[..., Any], *values: Value) -> Any:
    for value in values:
        if value.cls not in numeric.CLASSES:
            wrong_type(t, value, "a number")
    try:
        with _numpy().errstate(all="ignore"):
            return _numpy().asarray(operation(*(python_class(v)(1) for v in values))).dtype
    except TypeError:
        t.throw(TypeError)


def _plain(t: Translator, value: Value) -> Value:
    value = t.materialise(value)
    return Value(replace(value.kind, numpy=None), value.parts)  # type: ignore[type-var]


def _cast(t: Translator, value: Value, dtype: Any) -> Value:
    """A number as a Python number that `dtype` can hold."""
    if dtype.kind == "b":
        return kinds.boolean(logic.truth(t, value))
    if dtype.kind in "iu":
        number, limits = integers.of(t, numeric.int_(t, value)), _numpy().iinfo(dtype)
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
    return Value(replace(value.kind, numpy=dtype.name), value.parts)  # type: ignore[type-var]


def _truth(atom: Atom) -> Value:
    return Value(kinds.Bool("bool"), (atom,))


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
    ufunc = getattr(_numpy(), name)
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
    return _truth(test(t, _cast(t, value, _numpy().dtype("float64")).atom))


def _extreme(name: str, t: Translator, a: Value, b: Value, /) -> Value:
    dtype = _result_dtype(t, getattr(_numpy(), name), a, b)
    a, b = _cast(t, a, dtype), _cast(t, b, dtype)
    first = logic.truth(t, numeric.compare(t, op.gt if "max" in name else op.lt, a, b))
    if dtype.kind == "f":
        signs = [t.call(p.float_bits, value.atom) for value in (a, b)]
        t.give_up_if(t.eq(a.atom, b.atom) & t.ne(*signs))  # which zero wins varies by processor
        first |= floats.is_nan(t, (b if name.startswith("f") else a).atom)
    return _result(t, integers.pick(t, first, a, b), dtype)


def _operator_function(name: str, operator: Any, t: Translator, *values: Value) -> Value:
    ufunc = getattr(_numpy(), name)
    if len(values) != ufunc.nin:
        raise Unsupported(f"calling `numpy.{name}` with these arguments")
    apply: Callable[..., Value] = unary if len(values) == 1 else binary
    return apply(t, operator, *values, ufunc)


def _conversion(name: str, t: Translator, value: Value, /) -> Value:
    if value.cls not in numeric.CLASSES:
        raise Unsupported(f"`numpy.{name}` of {kinds.describe(value)}")
    return _result(t, value, _numpy().dtype(name))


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
    function(f"numpy.{_name}", folds=False)(_stand_in)


@function("numpy.square", folds=False)
def square(t: Translator, value: Value, /) -> Value:
    value = _result(t, value, _result_dtype(t, _numpy().square, value))
    return binary(t, op.mul, value, value)


@function("numpy.sign", folds=False)
def sign(t: Translator, value: Value, /) -> Value:
    dtype = _result_dtype(t, _numpy().sign, value)
    value = _cast(t, value, dtype)
    above, below = (logic.truth(t, numeric.compare(t, r, value, const(0))) for r in (op.gt, op.lt))
    result = _cast(t, kinds.integer(t.widen(above) - t.widen(below), -1, 1), dtype)
    if dtype.kind == "f":
        result = integers.pick(t, floats.is_nan(t, value.atom), value, result)
    return _result(t, result, dtype)


@function("numpy.clip", folds=False)
def clip(t: Translator, a: Value, a_min: Value, a_max: Value) -> Value:
    a = _result(t, a, _result_dtype(t, _numpy().asarray, a))
    for name, limit in (("maximum", a_min), ("minimum", a_max)):
        a = a if limit.is_(NONE) else _extreme(name, t, a, limit)
    return a


@function("numpy.round", "numpy.around", folds=False)
def round_(t: Translator, a: Value, decimals: Value = const(0)) -> Value:  # noqa: B008
    dtype, digits = _result_dtype(t, _numpy().round, a), kinds.known(decimals, "`decimals`")
    if dtype.kind in "iu" and digits >= 0:
        return _result(t, a, dtype)
    if dtype.name != "float64" or type(digits) is not int or abs(digits) > 22:
        raise Unsupported(f"rounding a NumPy `{dtype.name}` to {digits} decimals")
    x, scale = floats.of(t, a), 10.0 ** abs(digits)
    rounded = t.call(p.rint, x / scale) * scale if digits < 0 else t.call(p.rint, x * scale) / scale
    t.give_up_if(floats.is_infinite(t, rounded) & floats.is_finite(t, x))
    return _result(t, real(rounded), dtype)


method([int, float], "item", folds=False)(lambda t, value, /: _plain(t, value))
