"""The commonest formats, such as `str(x)`, `.2f` and `05d`, with the conventions of `formats`.

They write each byte once, and leave most of the general code out of a kernel, which would
otherwise take twice as long to compile.
"""

from polars_gpu_udf.compiler.runtime.arithmetic.numbers import TWO_TO_63, power, scale_exactly
from polars_gpu_udf.compiler.runtime.arithmetic.scaling import INFINITY
from polars_gpu_udf.compiler.runtime.core.primitives import (
    divide_unsigned,
    fabs,
    float_bits,
    load_u8,
    opaque,
    rint,
    store_8,
    to_int,
    trunc,
    widen,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes
from polars_gpu_udf.compiler.runtime.core.words import larger
from polars_gpu_udf.compiler.runtime.formatting.float_formats import (
    INF,
    NAN,
    REPR_DIGITS,
    expand,
    expansion_size,
    trimmed_shortest,
)
from polars_gpu_udf.compiler.runtime.formatting.formats import (
    UNSURE,
    exponent_suffix,
    put,
    write_digits,
)
from polars_gpu_udf.compiler.runtime.formatting.specifications import MINUS, POINT, ZERO

MAX_DECIMALS = 18
_CAPACITY = 24 + MAX_DECIMALS
_E = ord("e")


@noinline
@writes
def integer(end: int, number: int, width: int) -> int:
    """Like `write_digits`, with a sign, and zeros up to a width."""
    start = write_digits(end, abs(number), larger(width - widen(number < 0), 1))
    if number < 0:
        store_8(start - 1, MINUS)
    return start - widen(number < 0)


@pure
def _length(number: int) -> int:
    count, unit = 1, 10
    while count < 19 and number >= unit:
        count, unit = opaque(count + 1), unit * 10
    return count


@writes
def _begin(out: int, x: float) -> int:
    """The sign, and the rest too if it is not finite."""
    store_8(out, MINUS)
    out += widen(float_bits(x) < 0 and x == x)
    return put(out, 0 if fabs(x) < INFINITY else INF if x == x else NAN)


@noinline
@writes
def fixed(out: int, limit: int, x: float, decimals: int) -> int:
    size = fabs(x) if decimals > 0 else rint(fabs(x))
    if out + _CAPACITY + (expansion_size(x) if TWO_TO_63 <= size < INFINITY else 0) > limit:
        return limit + 1
    out, fraction = _begin(out, x), 0
    if not size < INFINITY:
        return out
    if size < TWO_TO_63:
        fraction, whole = scale_exactly(size - trunc(size), decimals), to_int(size)
        if fraction == power(10, decimals)[0]:
            fraction, whole = 0, whole + 1
        out += _length(whole)
        write_digits(out, whole, 1)
    else:
        at = expand(limit, size)[0]
        while at < limit:
            store_8(out, load_u8(at))
            out, at = out + 1, opaque(at + 1)
    store_8(out, POINT)
    write_digits(out + 1 + decimals, fraction, decimals)
    return out + decimals + widen(decimals > 0)


@noinline
@writes
def representation(out: int, limit: int, x: float) -> int:
    digits, tens = trimmed_shortest(x)
    if digits < 0 or out + _CAPACITY > limit:
        return UNSURE if digits < 0 else limit + 1
    out = _begin(out, x)
    if not fabs(x) < INFINITY:
        return out
    count, suffix = _length(digits), 0
    if not -4 < count + tens <= REPR_DIGITS:
        suffix, tens = exponent_suffix(_E, count + tens - 1, 2), 1 - count
    elif tens >= 0:
        digits, count, tens = digits * power(10, tens + 1)[0], count + tens + 1, -1
    end = out + larger(count + tens, 1) - tens + widen(tens < 0)
    at = end
    while at > out:
        rest = divide_unsigned(digits, 10)
        at = opaque(at - 1)
        is_point = tens < 0 and at == end + tens - 1
        store_8(at, POINT if is_point else ZERO + digits - 10 * rest)
        digits = digits if is_point else rest
    return put(end, suffix)
