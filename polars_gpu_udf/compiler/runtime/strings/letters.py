"""Testing and mapping each character of a text, by the tables of `types.text.unicode`."""

from polars_gpu_udf.compiler.runtime.core.octets import HIGH_BITS, word_at
from polars_gpu_udf.compiler.runtime.core.primitives import has_vectors, store_8
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes
from polars_gpu_udf.compiler.runtime.strings.text import change_letters, decode, look_up

# Entries of the case table
LOWER, UPPER, TITLE = 1, 2, 3


@pure
def all_in_table(text: int, size: int, table: int) -> bool:
    end = text + size
    while text < end:
        code, width = decode(text)
        if look_up(table, code) == 0:
            return False
        text += width
    return True


@pure
def has_case(text: int, size: int, cases: int, first: int, later: int) -> bool:
    """Whether there are cased runs, each with `first` and then only `later` characters."""
    end, inside, any_cased = text + size, False, False
    while text < end:
        code, width = decode(text)
        case = look_up(cases, code)
        if case == TITLE and first != later:
            case = UPPER
        if case != 0 and case != (later if inside else first):
            return False
        inside = case != 0
        any_cased |= inside
        text += width
    return any_cased


@noinline
@writes
def change_case(
    out: int, limit: int, text: int, size: int, first: int, later: int, cases: int, letter: int
) -> int:
    """Map characters through `first` or, after a cased one, `later`. Returns the output's end.

    Without `cases`, only the very first character takes `first`. `letter` is zero, or as for
    `change_letters`. The result is -1 for a character whose mapping depends on its neighbours, and
    -2 if the output would pass `limit`.
    """
    end, table = text + size, first
    while text < end:
        if out + 8 > limit:
            return -2
        code, width = decode(text)
        mapped = look_up(table, code)  # UTF-8, lowest byte first
        if mapped < 0:
            return -1
        if mapped == 0:
            mapped = code if width == 1 else word_at(text, width)
        store_8(out, mapped)
        out, text = out + 1, text + width
        while mapped > 0xFF:
            mapped >>= 8
            store_8(out, mapped)
            out += 1
        table = later if cases == 0 or look_up(cases, code) != 0 else first
        may_hurry = letter != 0 and (has_vectors() or out & 7 == 0) and end - text >= 8
        if may_hurry and word_at(text, 8) & HIGH_BITS == 0:
            done = change_letters(out, limit, text, end - text, letter, table)
            out, text = out + done, text + done
    return out
