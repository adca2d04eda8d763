"""IP addresses as text. One of either version is a high word and a low one."""

from polars_gpu_udf.compiler.runtime.core.primitives import (
    below,
    load,
    load_u8,
    shift_left,
    shift_right_unsigned,
    store_8,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes
from polars_gpu_udf.compiler.runtime.strings.encodings import hex_digit

PARSED, INVALID, UNSURE = 0, 1, 2


@noinline
@pure
def parse_4(text: int, size: int) -> int:
    """The address, or -1."""
    end, address, octet, dots = text + size, 0, -1, 0
    while text < end:
        byte = load_u8(text)
        if byte == 46 and octet >= 0:
            address, octet, dots = address << 8 | octet, -1, dots + 1
        elif 48 <= byte <= 57 and octet != 0:
            octet = (10 * octet if octet > 0 else 0) + byte - 48
        else:
            return -1
        if octet > 255:
            return -1
        text += 1
    return address << 8 | octet if dots == 3 and octet >= 0 else -1


@pure
def _pushed(high: int, low: int, group: int) -> tuple[int, int]:
    return high << 16 | shift_right_unsigned(low, 48), low << 16 | group


@noinline
@pure
def parse_6(text: int, size: int) -> tuple[int, int, int]:
    """The address, and a verdict. One with a scope is `UNSURE`."""
    end, at = text + size, text
    while at < end:
        if load_u8(at) == 37:
            return 0, 0, UNSURE
        at += 1
    high = low = front_high = front_low = count = 0
    gap = -1  # the number of groups before the two colons
    at = text + 1 if size > 1 and load_u8(text) == load_u8(text + 1) == 58 else text
    while at < end:
        start, group = at, 0
        while at < end and hex_digit(load_u8(at)) >= 0:
            at, group = at + 1, group << 4 | hex_digit(load_u8(at))
        following = load_u8(at) if at < end else -1
        if following == 46:
            group, at, following, count = parse_4(start, end - start), end, -1, count + 1
            if group < 0:
                return 0, 0, INVALID
            high, low = _pushed(high, low, group >> 16)
        elif at == start and following == 58 and gap < 0 and at > text:
            gap, front_high, front_low, high, low, at = count, high, low, 0, 0, at + 1
            continue
        elif not 0 < at - start <= 4 or (at < end and (following != 58 or at + 1 == end)):
            return 0, 0, INVALID
        high, low = _pushed(high, low, group & 0xFFFF)
        at, count = at + 1, count + 1
    is_whole = count == 8 if gap < 0 else count < 8
    while 0 <= gap < 8:
        front_high, front_low = _pushed(front_high, front_low, 0)
        gap += 1
    return high | front_high, low | front_low, PARSED if is_whole else INVALID


@noinline
@writes
def write_4(out: int, address: int) -> int:
    """Returns the output's end. One byte after that is written too."""
    index = 0
    while index < 4:
        octet = address >> (24 - 8 * index) & 0xFF
        hundreds, tens = octet * 41 >> 12, octet * 205 >> 11
        store_8(out, 48 + hundreds)
        out += 1 if hundreds else 0
        store_8(out, 48 + tens - 10 * hundreds)
        out += 1 if tens else 0
        store_8(out, 48 + octet - 10 * tens)
        store_8(out + 1, 46)
        out, index = out + 2, index + 1
    return out - 1


@pure
def _group(high: int, low: int, index: int) -> int:
    return (high if index < 4 else low) >> (48 - 16 * (index & 3)) & 0xFFFF


@noinline
@writes
def write_6(out: int, high: int, low: int, shortens: bool) -> int:
    """Returns the output's end."""
    gap, longest, run, index = -9, 1, 0, 0
    while shortens and index < 8:
        run, index = run + 1 if _group(high, low, index) == 0 else 0, index + 1
        if run > longest:
            gap, longest = index - run, run
    index = 0
    while index < 8:
        if index == gap or (index > 0 and index != gap + longest):
            store_8(out, 58)
            out += 1
        if index == gap:
            store_8(out, 58)
            out, index = out + 1, index + longest
            continue
        group, place = _group(high, low, index), 0
        while place < 4:
            rest = group >> (12 - 4 * place)
            if rest != 0 or place == 3 or not shortens:
                store_8(out, (rest & 15) + (48 if rest & 15 < 10 else 87))
                out += 1
            place += 1
        index += 1
    return out


@pure
def order(high: int, low: int, other_high: int, other_low: int) -> int:
    """Negative, zero or positive."""
    a, b = (low, other_low) if high == other_high else (high, other_high)
    return -1 if below(a, b) else 0 if a == b else 1


@pure
def is_flipped(high: int, low: int, table: int, count: int) -> bool:
    """Whether an odd number of a table's addresses are at or below this one."""
    end, odd = table + 16 * count, False
    while table < end and order(high, low, load(table), load(table + 8)) >= 0:
        table, odd = table + 16, not odd
    return odd


@pure
def host_mask(bits: int) -> tuple[int, int]:
    """The address whose lowest `bits` are set."""
    high = -1 if bits == 128 else shift_left(1, bits - 64) - 1 if bits > 64 else 0
    return high, -1 if bits >= 64 else shift_left(1, bits) - 1
