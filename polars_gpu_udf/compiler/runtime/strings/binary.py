"""Bytes that need not be text, and the integers that they spell."""

from polars_gpu_udf.compiler.runtime.arithmetic.division import wide_divmod
from polars_gpu_udf.compiler.runtime.core.primitives import load, load_u8, store, store_8, to_float
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes
from polars_gpu_udf.compiler.runtime.strings.encodings import hex_digit
from polars_gpu_udf.compiler.runtime.strings.text import copy, search

# A buffer is the address of these words.
BUFFER_AT, BUFFER_SIZE, BUFFER_CAPACITY, BUFFER_END = 0, 8, 16, 24


@writes
def reserve(buffer: int, more: int, top: int, limit: int) -> int:
    """Let a buffer take more bytes. Returns the new top of scratch space, or -1."""
    size = load(buffer + BUFFER_SIZE)
    if size + more <= load(buffer + BUFFER_CAPACITY):
        return top
    capacity = 2 * size + more
    if top + capacity > limit:
        return -1
    copy(top, load(buffer + BUFFER_AT), size)
    store(buffer + BUFFER_AT, top)
    store(buffer + BUFFER_CAPACITY, capacity)
    return top + capacity


@noinline
@writes
def append(buffer: int, text: int, size: int, top: int, limit: int) -> int:
    """Returns what `reserve` does."""
    top, used = reserve(buffer, size, top, limit), load(buffer + BUFFER_SIZE)
    if top >= 0:
        copy(load(buffer + BUFFER_AT) + used, text, size)
        store(buffer + BUFFER_SIZE, used + size)
    return top


@noinline
@writes
def splice(buffer: int, start: int, stop: int, text: int, size: int, top: int, limit: int) -> int:
    """Put other bytes in the place of some, in a buffer that owns its own. Returns as `reserve`."""
    more, used = size - (stop - start), load(buffer + BUFFER_SIZE)
    top = reserve(buffer, more, top, limit)
    if top < 0:
        return top
    at = load(buffer + BUFFER_AT)
    if start == 0 and more < 0:  # so that a queue takes no longer as it grows
        at -= more
        store(buffer + BUFFER_AT, at)
        store(buffer + BUFFER_CAPACITY, load(buffer + BUFFER_CAPACITY) + more)
    elif more < 0:
        copy(at + stop + more, at + stop, used - stop)
    elif more > 0:
        last = at + used
        while last > at + stop:
            last -= 1
            store_8(last + more, load_u8(last))
    copy(at + start, text, size)
    store(buffer + BUFFER_SIZE, used + more)
    return top


@pure
def skip(text: int, size: int, chosen: int, chosen_size: int, wanted: bool, backward: bool) -> int:
    """How many bytes at one end are all among `chosen`, or if not `wanted`, all outside it."""
    done = 0
    while done < size:
        at = text + size - 1 - done if backward else text + done
        if (search(chosen, chosen_size, at, 1, 1) >= 0) != wanted:
            break
        done += 1
    return done


@pure
def count_marked(text: int, size: int, table: int) -> int:
    """The sum of the bytes' entries in a table."""
    count, end = 0, text + size
    while text < end:
        count += load_u8(table + load_u8(text))
        text += 1
    return count


@writes
def translate(out: int, text: int, size: int, table: int, dropped: int, dropped_size: int) -> int:
    """Returns the output's end."""
    end = text + size
    while text < end:
        if search(dropped, dropped_size, text, 1, 1) < 0:
            store_8(out, load_u8(table + load_u8(text)))
            out += 1
        text += 1
    return out


@writes
def gather(out: int, first: int, stride: int, count: int) -> None:
    index = 0
    while index < count:
        store_8(out + index, load_u8(first + index * stride))
        index += 1


@pure
def read_integer(first: int, stride: int, size: int, signed: bool) -> tuple[int, int, bool]:
    """The two low words of a number, from its highest byte on, and whether it needs more."""
    low = high = -1 if signed and size > 0 and load_u8(first) > 127 else 0
    index, overflows = 0, False
    while index < size:
        overflows |= high >> 55 != high >> 63
        high = high << 8 | (low >> 56) & 0xFF
        low = low << 8 | load_u8(first + index * stride)
        index += 1
    return low, high, overflows


@writes
def write_integer(first: int, stride: int, size: int, low: int, high: int, signed: bool) -> bool:
    """Write a number from its lowest byte on. Returns whether it fits."""
    index, last = 0, 0
    while index < size:
        last = low & 0xFF
        store_8(first + index * stride, last)
        low, high = (low >> 8) & (2**56 - 1) | high << 56, high >> 8
        index += 1
    sign = -1 if signed and last > 127 else 0
    return (low == sign) & (high == sign)


@pure
def _digit(byte: int, is_hex: bool) -> int:
    """Its value, or -1."""
    return hex_digit(byte) if is_hex else byte


@noinline
@pure
def as_float(first: int, stride: int, size: int, is_hex: bool) -> float:
    """The float nearest to a number like those of `remainder`. It is infinite if too large."""
    leading, scale, index = 0, 1.0, 0
    while index < size:
        byte = load_u8(first + index * stride)
        digit, bits, index = _digit(byte, is_hex), 4 if is_hex else 8, index + 1
        if digit < 0:
            scale = -scale if byte == 45 else scale
        elif leading < 2**55:
            leading = leading << bits | digit
        else:  # the lowest bit says whether anything follows, which is all that rounding needs
            leading, scale = leading | (1 if digit else 0), scale * to_float(1 << bits)
    return to_float(leading) * scale if leading else 0.0


@noinline
@pure
def remainder(first: int, stride: int, size: int, is_hex: bool, modulus: int) -> int:
    """A number of any length modulo a positive word, or for 0 modulo 2**64.

    It is bytes from the highest on, or a hexadecimal numeral that `int` takes.
    """
    rest, chunk, bits, negative, index = 0, 0, 0, False, 0
    while index < size:
        byte = load_u8(first + index * stride)
        index += 1
        digit, width = _digit(byte, is_hex), 4 if is_hex else 8
        if digit >= 0:
            chunk, bits = chunk << width | digit, bits + width
        elif byte == 45:
            negative = True
        if bits == 32 or (index == size and bits > 0):
            high, rest = rest >> (64 - bits), rest << bits | chunk
            if modulus != 0:
                rest = wide_divmod(rest, high, modulus)[2]
            chunk = bits = 0
    return modulus - rest if negative and rest != 0 else rest
