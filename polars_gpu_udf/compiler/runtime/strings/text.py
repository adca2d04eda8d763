"""Reading and writing UTF-8. A string is an address and a size in bytes, and is always valid."""

from polars_gpu_udf.compiler.runtime.core.octets import (
    HIGH_BITS,
    LOW_BITS,
    ONES,
    common_prefix,
    continuations,
    copy_words,
    count_byte,
    find_byte,
    first_marked,
    word_at,
)
from polars_gpu_udf.compiler.runtime.core.primitives import load, load_i32, load_u8, store, store_8
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes
from polars_gpu_udf.compiler.runtime.core.warps import (
    CHANGE_CASE,
    COUNT_BYTE,
    COUNT_CHARACTERS,
    COUNT_WORDS,
    SEARCH,
    ask,
    is_shared,
)
from polars_gpu_udf.compiler.runtime.hashing.hashed import SPREAD
from polars_gpu_udf.compiler.runtime.strings.searching import search_any

HASH_STEP = 0x2545F4914F6CDD1D
_NEARBY = 128  # bytes
_LONG = 32  # bytes from which going by words is worth a call

# Entries of the case table
LOWER, UPPER, TITLE = 1, 2, 3


@pure
def count_characters(text: int, size: int) -> int:
    if is_shared(size):
        return ask(COUNT_CHARACTERS, 0, text, size, 0, 0, 0)
    count, done = size, 0
    while done < size:
        count -= continuations(word_at(text + done, size - done))
        done += 8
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
def compare(a: int, a_size: int, b: int, b_size: int) -> int:
    """Negative, zero or positive. UTF-8 sorts as its code points do."""
    size = a_size if a_size < b_size else b_size
    same = common_prefix(a, b, size)
    return a_size - b_size if same == size else load_u8(a + same) - load_u8(b + same)


@pure
def equal(a: int, a_size: int, b: int, b_size: int) -> bool:
    if a_size != b_size:
        return False
    return load_u8(a) == load_u8(b) if b_size == 1 else common_prefix(a, b, b_size) == b_size


@noinline
@pure
def _search_with_helpers(text: int, size: int, part: int, part_size: int) -> int:
    """A match nearby is found sooner alone."""
    found = search_any(text, _NEARBY, part, part_size, 1)
    if found < 0:
        found = ask(SEARCH, size, text, size, part, part_size, 0)
    return found if found < size else -1


@pure
def search(text: int, size: int, part: int, part_size: int, step: int) -> int:
    """The byte offset of the first match (`step` 1) or the last (`step` -1), or -1."""
    if step > 0 and part_size <= _NEARBY and is_shared(size):
        return _search_with_helpers(text, size, part, part_size)
    if part_size == 1 and step > 0:
        return find_byte(text, size, load_u8(part))
    return search_any(text, size, part, part_size, step)


@pure
def count_matches(text: int, size: int, part: int, part_size: int) -> int:
    """`text.count(part)` for a part that is not empty."""
    if part_size == 1:
        if is_shared(size):
            return ask(COUNT_BYTE, 0, text, size, load_u8(part), 0, 0)
        return count_byte(text, size, load_u8(part))
    count, end = 0, text + size
    while True:
        offset = search_any(text, end - text, part, part_size, 1)
        if offset < 0:
            return count
        count += 1
        text += offset + part_size


@pure
def hash_text(text: int, size: int) -> int:
    """A sum over its words, which the host can work out for a whole table at once."""
    total, done = size, 0
    while done < size:
        mixed = (word_at(text + done, size - done) + done * HASH_STEP) * SPREAD
        total += mixed ^ mixed >> 29
        done += 8
    return total


@pure
def is_space(code: int) -> bool:
    if code <= 0xA0:
        return 9 <= code <= 13 or 28 <= code <= 32 or (code == 0x85) | (code == 0xA0)
    if 0x2000 <= code <= 0x200A or 0x2028 <= code <= 0x2029:
        return True
    return (code == 0x1680) | (code == 0x202F) | (code == 0x205F) | (code == 0x3000)


@pure
def past_spaces(at: int, end: int) -> int:
    while at < end:
        code, width = decode(at)
        if not is_space(code):
            break
        at += width
    return at


@pure
def end_of_word(at: int, end: int) -> int:
    """The address of the first white space, or `end`."""
    while at < end:
        word = word_at(at, end - at)  # zeros past the end stop it too
        doubtful = (word & word << 1 | ~((word & LOW_BITS) + 0x5F * ONES | word)) & HIGH_BITS
        at += first_marked(doubtful)  # at a control, a space or the start of a longer character
        if doubtful != 0 and at < end:
            if is_space(decode(at)[0]):
                break
            at += 1
    return at


@pure
def count_words(text: int, size: int) -> int:
    if is_shared(size):
        return ask(COUNT_WORDS, 0, text, size, 0, 0, 0)
    count, end = 0, text + size
    while True:
        text = past_spaces(text, end)
        if text == end:
            return count
        text = end_of_word(text, end)
        count += 1


@pure
def first_line(text: int, size: int) -> tuple[int, int]:
    """The size of the first line, and of what ends it."""
    done = 0
    while done < size:
        code, width = decode(text + done)
        if code == 13 and done + 1 < size and load_u8(text + done + 1) == 10:
            return done, 2
        if 10 <= code <= 13 or 28 <= code <= 30 or code == 0x85 or code | 1 == 0x2029:
            return done, width
        done += width
    return size, 0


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
        if size >= _LONG and out & 7 == 0 and end - out >= 8:
            whole = (end - out) & -8
            copy_words(out, text, whole)
            out, text = out + whole, text + whole
        else:
            store_8(out, load_u8(text))
            out, text = out + 1, text + 1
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
def change_ascii_case(out: int, limit: int, text: int, size: int, letter: int, table: int) -> int:
    """Change the 26 letters from `letter` on, for as long as `table` leaves all else alone.

    `out` is aligned. Returns how many bytes it has dealt with.
    """
    if is_shared(size) and out + size + 8 <= limit:
        return ask(CHANGE_CASE, size, text, size, out, letter, table)
    done = 0
    while done < size and out + size + 8 <= limit:
        word = word_at(text + done, size - done)
        from_first = (word & LOW_BITS) + (0x80 - letter) * ONES
        past_last = (word & LOW_BITS) + (0x80 - letter - 26) * ONES
        letters = from_first & ~past_last & ~word & HIGH_BITS
        store(out + done, word ^ (letters >> 2 & 0x20 * ONES))
        starts = word & word << 1 & HIGH_BITS
        while starts != 0:
            offset = done + first_marked(starts)
            if look_up(table, decode(text + offset)[0]) != 0:
                return offset
            starts &= starts - 1
        done += 8
    return done if done < size else size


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
    return word_at(text, size) if size > 0 else 0
