"""Writing floats by a format specification, with the conventions of `formats`.

Each way of choosing digits has an entry of its own, so that a kernel holds only those it uses.
"""

from polars_gpu_udf.compiler.runtime.arithmetic.numbers import power, scale_exactly
from polars_gpu_udf.compiler.runtime.arithmetic.scaling import (
    INFINITY,
    shortest,
    significant,
    split,
)
from polars_gpu_udf.compiler.runtime.core.primitives import (
    divide_unsigned,
    fabs,
    float_bits,
    load_u8,
    opaque,
    rint,
    store_8,
    to_int,
    widen,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes
from polars_gpu_udf.compiler.runtime.core.words import larger, smaller
from polars_gpu_udf.compiler.runtime.formatting.formats import (
    NO_POINT,
    UNSURE,
    WORD_DIGITS,
    exponent_suffix,
    lay_out,
    sign_of,
    write_digits,
)
from polars_gpu_udf.compiler.runtime.formatting.specifications import (
    ALTERNATE,
    PERCENT,
    POSITIVE_ZERO,
    SMALL,
    TYPE,
    ZERO,
    field,
)

_E, _F, _FIVE, _NINE = b"ef59"
INF, NAN, _CAPITALS = (int.from_bytes(word, "little") for word in (b"inf", b"nan", b"   "))
DEFAULT_PRECISION = 6
REPR_DIGITS = 16  # before the point, at most


@pure
def expansion_size(x: float) -> int:
    """A bound on the digits that `expand` writes."""
    twos = split(x)[1]
    return WORD_DIGITS + (twos * 5 >> 4 if twos > 0 else -twos * 23 >> 5)


@noinline
@writes
def expand(end: int, x: float) -> tuple[int, int]:
    """Write every digit of a finite float, up to `end`. Gives their start and power of ten."""
    number, twos = split(x)
    while number & 1 == 0 and twos < 0:
        number, twos = number >> 1, twos + 1
    start, left = write_digits(end, number, 1), abs(twos)
    while left > 0:  # to halve is to multiply by five, and move the point
        factor, carry = 1 << smaller(left, 24) if twos > 0 else power(5, smaller(left, 24))[0], 0
        at = end
        while at > start:
            at = opaque(at - 1)
            total = (load_u8(at) - ZERO) * factor + carry
            carry = divide_unsigned(total, 10)
            store_8(at, ZERO + total - 10 * carry)
        start, left = write_digits(start, carry, 0), left - 24
    return start, smaller(twos, 0)


@writes
def _round_digits(start: int, count: int, keep: int) -> tuple[int, int]:
    """Round half to even, to the first `keep`. A carry may put another digit before `start`."""
    if not 0 <= keep < count:
        return start, count if keep >= 0 else 0
    store_8(start - 1, ZERO)
    more = load_u8(start + keep - 1) & 1 == 1
    while not more and count > keep + 1:
        count -= 1
        more = load_u8(start + count) != ZERO
    if load_u8(start + keep) + widen(more) <= _FIVE:
        return start, keep
    while load_u8(start + keep - 1) == _NINE:
        keep -= 1
    store_8(start + keep - 1, load_u8(start + keep - 1) + 1)
    return (start, keep) if keep > 0 else (start - 1, 1)


@noinline
@writes
def _finish(
    out: int, start: int, count: int, point: int, x: float, style: int, width: int, precision: int
) -> int:
    """Choose the notation for digits that are rounded already. `repr`'s precision is -1."""
    letter = field(style, TYPE)
    while count > 0 and load_u8(start + count - 1) == ZERO:
        count -= 1
    point = point if count > 0 else 1
    suffix, decimals = PERCENT if letter == PERCENT else 0, precision
    negative = float_bits(x) < 0 and x == x
    if not fabs(x) < INFINITY:
        word = INF if x == x else NAN
        suffix = suffix << 24 | (word if letter == 0 or letter & SMALL != 0 else word - _CAPITALS)
        count, decimals = -1, NO_POINT
    elif letter | SMALL != _F and letter != PERCENT:
        most = REPR_DIGITS if precision < 0 else precision - widen(letter == 0)
        if letter | SMALL == _E or not -4 < point <= most:
            capital = letter != 0 and letter & SMALL == 0
            suffix, point = exponent_suffix(_E - SMALL * widen(capital), point - 1, 2), 1
        if letter | SMALL != _E:
            shown = precision if style & ALTERNATE != 0 and precision >= 0 else count
            decimals = larger(shown - point, widen(letter == 0 and suffix == 0))
    if decimals == 0 and style & ALTERNATE == 0:
        decimals = NO_POINT
    sign = sign_of(style, negative and (count != 0 or style & POSITIVE_ZERO == 0))
    return lay_out(out, start, count, point, decimals, sign, suffix, style, width)


@writes
def _rounded(
    out: int, limit: int, x: float, digits: int, tens: int, keep: int, after_point: bool
) -> tuple[int, int, int]:
    """Write `digits`, or if they are -1, the first `keep` of `x`: their start, count and point.

    The start is zero if there is no room.
    """
    if out + 1 + (WORD_DIGITS if digits >= 0 else expansion_size(x)) > limit:
        return 0, 0, 0
    if digits >= 0:
        start = write_digits(limit, digits, 0)
        return start, limit - start, limit - start + tens
    start, tens = expand(limit, x)
    point = limit - start + tens
    start, count = _round_digits(start, limit - start, keep + point * widen(after_point))
    return start, count, limit - start + tens


@noinline
@writes
def fixed(out: int, limit: int, x: float, style: int, width: int, precision: int) -> int:
    """The types `f` and `%`."""
    x = x * 100.0 if field(style, TYPE) == PERCENT else x
    precision = DEFAULT_PRECISION if precision < 0 else precision
    digits = 0 if not fabs(x) < INFINITY else scale_exactly(x, precision) if precision < 19 else -1
    start, count, point = _rounded(out, limit, x, digits, -precision, precision, True)
    return _finish(out, start, count, point, x, style, width, precision) if start else limit + 1


@noinline
@writes
def general(out: int, limit: int, x: float, style: int, width: int, precision: int) -> int:
    """The types `e` and `g`, and a precision without a type."""
    scientific = widen(field(style, TYPE) | SMALL == _E)
    precision = DEFAULT_PRECISION if precision < 0 else larger(precision, 1 - scientific)
    digits, tens = significant(x, precision + scientific) if fabs(x) < INFINITY else (0, 0)
    start, count, point = _rounded(out, limit, x, digits, tens, precision + scientific, False)
    return _finish(out, start, count, point, x, style, width, precision) if start else limit + 1


@pure
def trimmed_shortest(x: float) -> tuple[int, int]:
    """As `scaling.shortest`, without zeros at the end. They are zero if `x` is not finite."""
    size = fabs(x)
    if not 0.0 < size < INFINITY:
        return 0, 0
    millionths = rint(size * 1e6)  # up to 15 digits that read back are the only ones that do
    is_short = size < 1e9 and millionths / 1e6 == size
    digits, tens = (to_int(millionths), -6) if is_short else shortest(x)
    while digits > 0 and divide_unsigned(digits, 10) * 10 == digits:
        digits, tens = divide_unsigned(digits, 10), tens + 1
    return digits, tens


@noinline
@writes
def plain(out: int, limit: int, x: float, style: int, width: int, precision: int) -> int:
    """Neither a type nor a precision: the digits of `repr`."""
    digits, tens = trimmed_shortest(x)
    if digits < 0 or out + WORD_DIGITS > limit:
        return UNSURE if digits < 0 else limit + 1
    count = limit - write_digits(limit, digits, 0)
    return _finish(out, limit - count, count, count + tens, x, style, width, precision)


@writes
def any_type(out: int, limit: int, x: float, style: int, width: int, precision: int) -> int:
    letter = field(style, TYPE)
    if letter | SMALL == _F or letter == PERCENT:
        return fixed(out, limit, x, style, width, precision)
    if letter == 0 and precision < 0:
        return plain(out, limit, x, style, width, precision)
    return general(out, limit, x, style, width, precision)
