"""The text of URLs and paths."""

from polars_gpu_udf.compiler.runtime.core.primitives import load_u8, store_8
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes
from polars_gpu_udf.compiler.runtime.strings.encodings import hex_digit
from polars_gpu_udf.compiler.runtime.strings.text import copy

# What a scan has seen, as bits
CAPITALS, BREAKS, OPENING, CLOSING, UNSURE, ACCENTS = 1, 2, 4, 8, 16, 32


@pure
def _scheme(text: int, size: int) -> tuple[int, int]:
    """The size of a scheme with its colon, or 0, and `CAPITALS`."""
    index, seen = 0, 0
    while index < size:
        byte = load_u8(text + index)
        if 97 <= byte | 32 <= 122:
            seen |= CAPITALS if byte < 97 else 0
        elif byte == 58 and index > 0:
            return index + 1, seen
        elif index == 0 or not (43 <= byte <= 57 and byte != 44 and byte != 47):
            break
        index += 1
    return 0, 0


@noinline
@pure
def split_url(text: int, size: int, fragments: bool) -> tuple[int, int, int, int, int, int, int]:
    """Some offsets, and then what was seen.

    They are the end of the scheme with its colon, both ends of the network location, the first
    semicolon in the path's last part or -1, and the ends of the path and of the query.
    """
    scheme, seen = _scheme(text, size)
    start = index = scheme
    if index + 2 <= size and load_u8(text + index) == 47 and load_u8(text + index + 1) == 47:
        start = index = index + 2
        while index < size:
            byte = load_u8(text + index)
            if (byte == 47) | (byte == 63) | (byte == 35):
                break
            seen |= OPENING if byte == 91 else CLOSING if byte == 93 else 0
            seen |= BREAKS if byte < 32 else 0
            # Only these blocks have characters that Unicode normalises to a delimiter.
            seen |= UNSURE if (byte == 0xE2) | (byte == 0xEF) else 0
            index += 1
    location, semicolon, path, query = index, -1, size, size
    while index < size:
        byte = load_u8(text + index)
        if byte == 35 and fragments and query == size:
            path, query = path if path < index else index, index
        elif byte == 63 and path == size:
            path = index
        elif path == size and (byte == 47 or (byte == 59 and semicolon < 0)):
            semicolon = index if byte == 59 else -1
        seen |= BREAKS if byte < 32 else 0
        index += 1
    seen |= BREAKS if size > 0 and load_u8(text) == 32 else 0
    return scheme, start, location, semicolon, path, query, seen


@noinline
@writes
def clean_url(out: int, text: int, size: int) -> int:
    """Drop tabs and line breaks, and blanks and controls at the start. Returns the output's end."""
    start, end = out, text + size
    while text < end:
        byte = load_u8(text)
        if byte > 32 or (out > start and byte != 9 and byte != 10 and byte != 13):
            store_8(out, byte)
            out += 1
        text += 1
    return out


@writes
def lower_ascii(out: int, text: int, size: int) -> None:
    index = 0
    while index < size:
        byte = load_u8(text + index)
        store_8(out + index, byte + 32 if 65 <= byte <= 90 else byte)
        index += 1


@pure
def find_host(text: int, size: int) -> tuple[int, int, int]:
    """Where the host of a network location starts and ends, and what was seen in it."""
    start, end, seen, index = 0, size, 0, 0
    while index < size:
        byte = load_u8(text + index)
        if byte == 64:
            start, end, seen = index + 1, size, 0
        elif byte == 58 and end == size:
            end = index
        elif (byte == 91) | (byte == 37):
            seen |= UNSURE
        elif end == size:
            seen |= ACCENTS if byte > 127 else CAPITALS if 65 <= byte <= 90 else 0
        index += 1
    return start, end, seen


@noinline
@writes
def unquote(out: int, text: int, size: int, plus: int) -> int:
    """`plus` is the byte that a plus sign stands for. Returns the output's end."""
    end = text + size
    while text < end:
        byte, width = load_u8(text), 1
        if byte == 43:
            byte = plus
        elif byte == 37 and text + 2 < end:
            code = hex_digit(load_u8(text + 1)) << 4 | hex_digit(load_u8(text + 2))
            if code >= 0:
                byte, width = code, 3
        store_8(out, byte)
        out, text = out + 1, text + width
    return out


@noinline
@writes
def quote(out: int, text: int, size: int, table: int) -> int:
    """`table` has what each byte becomes, or 255 if it is escaped. Returns the output's end."""
    end = text + size
    while text < end:
        byte = load_u8(text)
        entry = load_u8(table + byte)
        store_8(out, 37 if entry == 255 else entry)
        if entry == 255:
            store_8(out + 1, (byte >> 4) + (48 if byte < 0xA0 else 55))
            store_8(out + 2, (byte & 15) + (48 if byte & 15 < 10 else 55))
            out += 2
        out, text = out + 1, text + 1
    return out


@noinline
@writes
def normalise_path(out: int, text: int, size: int, climbs: bool) -> int:
    """Drop empty parts and `.`, and if it `climbs`, what `..` undoes. Returns the output's end."""
    start, end, slashes = out, text + size, 0
    while text + slashes < end and load_u8(text + slashes) == 47:
        slashes += 1
    out = root = copy(out, text, slashes if slashes < 3 else 1)
    depth = 0  # the parts that could be undone
    while text < end:
        count = 0
        while text + count < end and load_u8(text + count) != 47:
            count += 1
        dots = count if 0 < count < 3 and load_u8(text) == load_u8(text + count - 1) == 46 else 0
        if climbs and dots == 2 and (depth > 0 or slashes > 0):
            while out > root:
                out -= 1
                if load_u8(out) == 47:
                    break
            depth = depth - 1 if depth > 0 else 0
        elif count > 0 and dots != 1:
            if out > root:
                store_8(out, 47)
                out += 1
            out, depth = copy(out, text, count), depth + (0 if dots == 2 else 1)
        text += count + 1
    if out == start:
        store_8(out, 46)
        out += 1
    return out
