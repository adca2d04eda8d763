"""Reading and writing UTF-8. A string is an address and a size in bytes, and is always valid."""

from polars_gpu_udf.compiler.runtime.core.octets import (
    CONTINUATIONS,
    HIGH_BITS,
    LEADS,
    LOW_BITS,
    ONES,
    block_size,
    byte_ranges,
    common_prefix,
    copy_words,
    count_byte,
    find_byte,
    first_mark,
    is_near_page_end,
    marks_among,
    word_at,
)
from polars_gpu_udf.compiler.runtime.core.primitives import (
    VECTOR,
    below,
    count_ones,
    has_vectors,
    load,
    load_i32,
    load_u8,
    move_memory,
    shift_left,
    shift_right_unsigned,
    store,
    store_8,
    vector_change_case,
    vector_differences,
)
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
_ASCII_SPACES = byte_ranges((9, 13), (28, 32))
_WIDE_SPACES = byte_ranges((0xC2, 0xC2), (0xE1, 0xE3))  # what they start with, as others do


@pure
def count_characters(text: int, size: int) -> int:
    if is_shared(size):
        return ask(COUNT_CHARACTERS, 0, text, size, 0, 0, 0)
    count, done = size, 0
    while done < size:
        block = block_size(text + done, size - done)
        count -= count_ones(marks_among(text + done, block, CONTINUATIONS))
        done += block
    return count


@pure
def decode(at: int) -> tuple[int, int]:
    """The code point at an address, and its size."""
    first = load_u8(at)
    if first < 0x80:
        return first, 1
    code = first << 6 | load_u8(at + 1) & 0x3F
    if first < 0xE0:
        return code & 0x7FF, 2
    code = code << 6 | load_u8(at + 2) & 0x3F
    if first < 0xF0:
        return code & 0xFFFF, 3
    return (code << 6 | load_u8(at + 3) & 0x3F) & 0x1FFFFF, 4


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


@noinline
@pure
def _all_agree(a: int, b: int, size: int) -> bool:
    return common_prefix(a, b, size) == size


@pure
def equal(a: int, a_size: int, b: int, b_size: int) -> bool:
    if a_size != b_size:
        return False
    if b_size == 1:
        return load_u8(a) == load_u8(b)
    if not has_vectors():
        return common_prefix(a, b, b_size) == b_size
    if not below(b_size - 1, VECTOR) or is_near_page_end(a) or is_near_page_end(b):
        return _all_agree(a, b, b_size)
    return vector_differences(a, b) & shift_left(1, b_size) - 1 == 0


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
def _hash_word(text: int, size: int, offset: int) -> int:
    mixed = (word_at(text + offset, size - offset) + offset * HASH_STEP) * SPREAD
    return mixed ^ mixed >> 29


@noinline
@pure
def _hash_words(text: int, size: int) -> int:
    total, done = size, 0
    while done < size:
        total += _hash_word(text, size, done)
        done += 8
    return total


@pure
def hash_text(text: int, size: int) -> int:
    """A sum over its words, which the host can work out for a whole table at once."""
    if not below(size - 1, 16):
        return _hash_words(text, size)
    total = size + _hash_word(text, size, 0)
    if has_vectors() or size > 8:  # a CPU would guess wrongly too often
        total += _hash_word(text, size, (size - 1) & 8) & (8 - size) >> 63
    return total


@pure
def is_space(code: int) -> bool:
    if code <= 0xA0:
        return 9 <= code <= 13 or 28 <= code <= 32 or (code == 0x85) | (code == 0xA0)
    if 0x2000 <= code <= 0x200A or 0x2028 <= code <= 0x2029:
        return True
    return (code == 0x1680) | (code == 0x202F) | (code == 0x205F) | (code == 0x3000)


@pure
def marks_of_spaces(text: int, block: int) -> int:
    """Of every byte of the white space that starts in a block, even if it reaches past the end."""
    spaces = marks_among(text, block, _ASCII_SPACES)
    doubtful = marks_among(text, block, _WIDE_SPACES)
    while doubtful != 0:
        code, width = decode(text + first_mark(doubtful))
        if is_space(code):
            spaces |= (doubtful & -doubtful) * (shift_left(1, width) - 1)
        doubtful &= doubtful - 1
    return spaces


@pure
def count_words(text: int, size: int) -> int:
    if is_shared(size):
        return ask(COUNT_WORDS, 0, text, size, 0, 0, 0)
    count, end, after_space = 0, text + size, 1  # marks that are one byte late
    while text < end:
        block = block_size(text, end - text)
        after_space |= marks_of_spaces(text, block) << 1
        count += count_ones(after_space & ~after_space >> 1 & shift_left(1, block) - 1)
        text, after_space = text + block, shift_right_unsigned(after_space, block)
    return count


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


@writes
def copy(out: int, text: int, size: int) -> int:
    """Returns the address after the copy."""
    end = out + size
    if has_vectors():
        move_memory(out, text, size)
        return end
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
def change_letters(out: int, limit: int, text: int, size: int, letter: int, table: int) -> int:
    """Change the 26 letters from `letter` on, for as long as `table` leaves all else alone.

    Without vectors, `out` is aligned. Returns how many bytes it has dealt with.
    """
    done, step = 0, VECTOR if has_vectors() else 8
    while done < size and out + done + step <= limit:
        at, block = text + done, size - done if size - done < step else step
        starts = marks_among(at, block, LEADS)
        if not has_vectors():
            word = word_at(at, block)
            from_first = (word & LOW_BITS) + (0x80 - letter) * ONES
            past_last = (word & LOW_BITS) + (0x80 - letter - 26) * ONES
            letters = from_first & ~past_last & ~word & HIGH_BITS
            store(out + done, word ^ (letters >> 2 & 0x20 * ONES))
        elif not is_near_page_end(at) or block == VECTOR:
            vector_change_case(out + done, at, letter)
        else:
            break
        while starts != 0:
            if look_up(table, decode(at + first_mark(starts))[0]) != 0:
                return done + first_mark(starts)
            starts &= starts - 1
        done += block
    while done < size and load_u8(text + done) & 0xC0 == 0x80:
        done -= 1
    return done


@writes
def change_ascii_case(out: int, limit: int, text: int, size: int, letter: int, table: int) -> int:
    """`change_letters`, with a warp's help."""
    if is_shared(size) and out + size + 8 <= limit:
        return ask(CHANGE_CASE, size, text, size, out, letter, table)
    return change_letters(out, limit, text, size, letter, table)


@pure
def pack(text: int, size: int) -> int:
    """Up to eight bytes as a little-endian word."""
    return word_at(text, size) if size > 0 else 0
