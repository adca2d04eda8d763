"""Reading and writing UTF-8. A string is an address and a size in bytes, and is always valid."""

from polars_gpu_udf.runtime.primitives import load, load_i32, load_u8, store_8
from polars_gpu_udf.runtime.routines import pure, writes

HASH_MODULUS = 2**53 - 111  # a prime

# Entries of the case table
LOWER, UPPER, TITLE = 1, 2, 3


@pure
def count_characters(text: int, size: int) -> int:
    count, end = 0, text + size
    while text < end:
        if load_u8(text) & 0xC0 != 0x80:
            count += 1
        text += 1
    return count


@pure
def decode(at: int) -> tuple[int, int]:
    """The code point at an address, and its size."""
    first = load_u8(at)
    if first < 0x80:
        return first, 1
    size = 2 if first < 0xE0 else 3 if first < 0xF0 else 4
    code, index = first & (0x7F >> size), 1
    while index < size:
        code = code << 6 | load_u8(at + index) & 0x3F
        index += 1
    return code, size


@writes
def encode(out: int, code: int) -> int:
    size = 1 if code < 0x80 else 2 if code < 0x800 else 3 if code < 0x10000 else 4
    index = size - 1
    while index > 0:
        store_8(out + index, 0x80 | code & 0x3F)
        code >>= 6
        index -= 1
    store_8(out, code if size == 1 else 0xF00 >> size | code)
    return size


@pure
def previous(at: int) -> int:
    """The address of the character that ends at `at`."""
    at -= 1
    while load_u8(at) & 0xC0 == 0x80:
        at -= 1
    return at


@pure
def offset_of(text: int, size: int, length: int, index: int) -> int:
    """The byte at which character `index` starts, for `0 <= index <= length`."""
    if size == length:
        return index
    if index == length:
        return size
    offset = 0
    while index > 0:
        offset += 1
        if load_u8(text + offset) & 0xC0 != 0x80:
            index -= 1
    return offset


@pure
def compare(a: int, a_size: int, b: int, b_size: int) -> int:
    """Negative, zero or positive. UTF-8 sorts as its code points do."""
    index = 0
    while index < a_size and index < b_size:
        difference = load_u8(a + index) - load_u8(b + index)
        if difference != 0:
            return difference
        index += 1
    return a_size - b_size


@pure
def equal(a: int, a_size: int, b: int, b_size: int) -> bool:
    return a_size == b_size and compare(a, a_size, b, b_size) == 0


@pure
def search(text: int, size: int, part: int, part_size: int, step: int) -> int:
    """The byte offset of the first match (`step` 1) or the last (`step` -1), or -1."""
    last, tried = size - part_size, 0
    while tried <= last:  # it counts up either way: see `primitives.opaque`
        offset = tried if step > 0 else last - tried
        if compare(text + offset, part_size, part, part_size) == 0:
            return offset
        tried += 1
    return -1


@pure
def count_matches(text: int, size: int, part: int, part_size: int) -> int:
    """`text.count(part)` for a part that is not empty."""
    count, end = 0, text + size
    while True:
        offset = search(text, end - text, part, part_size, 1)
        if offset < 0:
            return count
        count += 1
        text += offset + part_size


@pure
def hash_text(text: int, size: int) -> int:
    """The bytes as a big-endian number modulo a prime, which the host computes quickly too."""
    value, end = 0, text + size
    while text < end:
        value = (value << 8 | load_u8(text)) % HASH_MODULUS
        text += 1
    return value


@pure
def is_space(code: int) -> bool:
    if code <= 0xA0:
        return 9 <= code <= 13 or 28 <= code <= 32 or (code == 0x85) | (code == 0xA0)
    if 0x2000 <= code <= 0x200A or 0x2028 <= code <= 0x2029:
        return True
    return (code == 0x1680) | (code == 0x202F) | (code == 0x205F) | (code == 0x3000)


@pure
def skip(text: int, size: int, chars: int, chars_size: int, wanted: bool, backward: bool) -> int:
    """How many bytes at one end are all in `chars`, or if not `wanted`, all outside it.

    A negative `chars_size` stands for white space.
    """
    done = 0
    while done < size:
        at = previous(text + size - done) if backward else text + done
        code, width = decode(at)
        found = is_space(code) if chars_size < 0 else search(chars, chars_size, at, width, 1) >= 0
        if found != wanted:
            break
        done += width
    return done


@pure
def look_up(table: int, code: int) -> int:
    """A code point's entry in a table of `types.unicode`."""
    return load(table + load_i32(table + (code >> 8) * 4) + (code & 0xFF) * 8)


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


@writes
def copy(out: int, text: int, size: int) -> int:
    """Returns the address after the copy."""
    end = out + size
    while out < end:
        store_8(out, load_u8(text))
        out += 1
        text += 1
    return end


@writes
def repeat(out: int, text: int, size: int, times: int) -> int:
    end = out + size * times
    while out < end:
        out = copy(out, text, size)
    return end


@writes
def replace(
    out: int, text: int, size: int, old: int, old_size: int, new: int, new_size: int, times: int
) -> None:
    """Replace the first `times` matches, which all exist."""
    end = text + size
    while times > 0:
        offset = search(text, end - text, old, old_size, 1)
        out = copy(copy(out, text, offset), new, new_size)
        text += offset + old_size
        times -= 1
        if old_size == 0 and text < end:
            width = decode(text)[1]
            out = copy(out, text, width)
            text += width
    copy(out, text, end - text)


@writes
def change_case(
    out: int, limit: int, text: int, size: int, first: int, later: int, cases: int
) -> int:
    """Map characters through `first` or, after a cased one, `later`. Returns the output's end.

    Without `cases`, only the very first character takes `first`. The result is -1 for a character
    whose mapping depends on its neighbours, and -2 if the output would pass `limit`.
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
            out = copy(out, text, width)
        while mapped != 0:
            store_8(out, mapped)
            mapped >>= 8
            out += 1
        table = later if cases == 0 or look_up(cases, code) != 0 else first
        text += width
    return out


@pure
def pack(text: int, size: int) -> int:
    """Up to eight bytes as a little-endian word."""
    word = 0
    while size > 0:
        size -= 1
        word = word << 8 | load_u8(text + size)
    return word
