"""Testing for a missing value, and reading a number."""

from __future__ import annotations

import math
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.protocols import logic
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.numbers import floats
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, boolean, describe

_MISSING = type(None), type(pd.NA), type(pd.NaT)
_SINGLE = dict, tuple, pd.Timestamp, pd.Timedelta
_EXACT_DIGITS = 15  # beyond these, pandas' own parser may round otherwise than `float`


@function(pd.isna, splits=False, folds=False)
def isna(t: Translator, obj: Value) -> Value:
    def is_missing(value: Value) -> bool:
        is_single = kinds.is_scalar_class(value.actual) or value.actual in (*_MISSING, *_SINGLE)
        if not is_single or value.actual is complex:
            raise Unsupported(f"`pandas.isna` of {describe(value)}")
        return value.actual in _MISSING

    by_class = logic.test_variants(t, obj, is_missing)  # which narrows a union, as `is None` does
    if not any(variant.cls is float for variant in obj.variants):
        return by_class
    return t.cases(
        lambda v: boolean(floats.is_nan(t, floats.of(t, v)) if v.cls is float else is_missing(v)),
        obj,
    )


@function(pd.notna, splits=False, folds=False)
def notna(t: Translator, obj: Value) -> Value:
    return logic.negate(t, isna(t, obj))


def _parsed(text: Any, coerces: Any) -> Any:
    whole, point, fraction = text.removeprefix("-").partition(".")
    digits = whole + fraction
    if digits.isdecimal() and digits.isascii():
        if not point and len(digits) <= 18:
            return np.int64(int(text))
        if point and len(digits) <= _EXACT_DIGITS:
            return np.float64(float(text))
    if (text and not coerces) or "\0" in text:
        kernel.give_up()
    for character in text:
        if character not in "0123456789+-.eE \t\n\r\v\f" and "inf" not in text.lower():
            return np.float64(math.nan)
    return kernel.give_up() if text.strip("+-. ") else np.float64(math.nan)


@function(pd.to_numeric, inlined=True, folds=False)
def to_numeric(arg: Any, errors: Any = "raise") -> Any:
    if errors not in ("raise", "coerce"):
        kernel.give_up()
    if isinstance(arg, int | float | np.number):
        return arg
    if isinstance(arg, Decimal):
        return float(arg)
    if isinstance(arg, str):
        return _parsed(arg, errors == "coerce")
    if arg is not None:
        kernel.refuse("`pandas.to_numeric` of something other than a number or a string")
    return np.float64(math.nan)
