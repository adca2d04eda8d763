"""The numbers of `decimals` to text and from it, and from floats."""

from polars_gpu_udf.compiler.runtime.arithmetic.division import wide_divmod
from polars_gpu_udf.compiler.runtime.core.primitives import load_u8, widen
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes
from polars_gpu_udf.compiler.runtime.core.words import larger, plus
from polars_gpu_udf.compiler.runtime.decimal.decimals import (
    DIGITS,
    MAX_EXPONENT,
    count_digits,
    rescale,
)
from polars_gpu_udf.compiler.runtime.formatting.float_formats import expand
from polars_gpu_udf.compiler.runtime.formatting.formats import UNSURE as NO_TEXT
from polars_gpu_udf.compiler.runtime.formatting.formats import (
    exponent_suffix,
    lay_out,
    sign_of,
    write_wide_digits,
)
from polars_gpu_udf.compiler.runtime.formatting.numerals import (
    INVALID,
    PARSED,
    UNSURE,
    scan_decimal,
    trim,
)
from polars_gpu_udf.compiler.runtime.formatting.specifications import (
    PERCENT,
    SMALL,
    TYPE,
    UNDERSCORE,
    field,
)

_A, _E, _F, _I, _N, _S = b"aefins"


@pure
def _may_be_special(at: int, end: int) -> bool:
    """Whether text that is no plain number might be a NaN or an infinity, or be one if cleaned."""
    first = load_u8(at) | SMALL if end - at >= 3 else 0
    second = load_u8(at + 1) | SMALL if end - at >= 3 else 0
    special = (second == _N and (first == _I) | (first == _S)) or (first == _N and second == _A)
    while at < end:
        special |= load_u8(at) == UNDERSCORE or load_u8(at) < 32
        at += 1
    return special


@noinline
@pure
def parse(text: int, size: int) -> tuple[int, int, int, int, int]:
    """`Decimal(text)` for ASCII, and the verdict of `numerals`."""
    start, end, negative = trim(text, size)
    low, high, exponent, verdict = scan_decimal(start, end)
    if _may_be_special(start, end) if verdict == INVALID else abs(exponent) > MAX_EXPONENT:
        verdict = UNSURE
    return low, high, exponent, widen(negative), verdict


@noinline
@writes
def from_float(end: int, x: float) -> tuple[int, int, int, bool]:
    """The coefficient and exponent of a float below 10**38, and whether it has too many digits.

    If so, its last digit is not 0 or 5, so that it still rounds rightly to any fewer.
    """
    if x == 0.0:
        return 0, 0, 0, False
    start, tens = expand(end, x)
    low, high, dropped, verdict = scan_decimal(start, end)
    if verdict != PARSED:
        low, high = plus(low, high, widen(wide_divmod(low, high, 5)[2] == 0), 0)
    return low, high, tens + dropped, verdict != PARSED


@noinline
@writes
def write(
    out: int,
    limit: int,
    low: int,
    high: int,
    exponent: int,
    sign: int,
    mode: int,
    style: int,
    width: int,
    precision: int,
) -> int:
    """By a format specification, with the conventions of `formats`. No type means `G`."""
    letter, is_zero = field(style, TYPE), low | high == 0
    is_fixed, is_scientific = letter | SMALL == _F or letter == PERCENT, letter | SMALL == _E
    exponent += 2 * widen(letter == PERCENT)
    wanted, kept = exponent, larger(precision + widen(is_scientific), 1)
    if precision >= 0:
        wanted = -precision if is_fixed else exponent + count_digits(low, high) - kept
    if wanted > exponent:
        low, high = rescale(low, high, exponent, sign, wanted, DIGITS, mode)
        exponent = wanted
    if high < 0 or exponent > MAX_EXPONENT or out + DIGITS > limit:
        return NO_TEXT if out + DIGITS <= limit else limit + 1
    start = write_wide_digits(limit, low, high)
    count, suffix = limit - start, PERCENT if letter == PERCENT else 0
    point = count + exponent
    if not is_fixed and precision >= 0 and count > kept:  # rounding has carried
        count, exponent = kept, exponent + 1
    if is_fixed:
        point, decimals = 1 if is_zero else point, larger(-exponent, larger(precision, 0))
    elif is_scientific or exponent > 0 or point <= -6:
        decimals = precision if is_scientific and precision >= 0 else count - 1
        shown = point - 1 + (decimals if is_zero else 0)
        suffix, point = exponent_suffix(_E - SMALL + (letter & SMALL), shown, 1), 1
    else:
        decimals = -exponent
    prefix, decimals = sign_of(style, sign != 0), decimals - widen(decimals == 0)
    return lay_out(out, start, count, point, decimals, prefix, suffix, style, width)
