"""Making new text of the pieces of old."""

from polars_gpu_udf.compiler.runtime.core.octets import is_near_page_end, word_at
from polars_gpu_udf.compiler.runtime.core.primitives import (
    VECTOR,
    below,
    has_vectors,
    load,
    load_u8,
    opaque,
    shift_left,
    shift_right_unsigned,
    store,
    store_8,
    vector_copy,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, writes
from polars_gpu_udf.compiler.runtime.strings.text import copy, decode, previous, search


@writes
def copy_over(out: int, limit: int, text: int, size: int) -> int:
    """`copy` into scratch space that is free up to `limit`, which spares a short text its loop."""
    if not below(size - 1, VECTOR if has_vectors() else 8) or out + VECTOR > limit:
        return copy(out, text, size)
    if not has_vectors():
        word, bits = word_at(text, size), 8 * (out & 7)
        store(out & -8, load(out & -8) & shift_left(1, bits) - 1 | shift_left(word, bits))
        if bits + 8 * size > 64:
            store((out & -8) + 8, shift_right_unsigned(word, 64 - bits))
    elif not is_near_page_end(text):
        vector_copy(out, text)
    else:
        copy(out, text, size)
    return out + size


@writes
def repeat(out: int, text: int, size: int, times: int) -> None:
    """After the first, each copy doubles what there is."""
    done, total = 0, size * times
    while done < total:
        size = size if size < total - done else total - done
        copy(out + done, text, size)
        done += size
        text, size = out, done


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


@noinline
@writes
def take_every(out: int, at: int, distance: int, stride: int, is_ascii: bool) -> tuple[int, int]:
    """Copy every `stride`th of so many characters. Returns the output's end, and its length."""
    count = 0
    while distance > 0:
        if load_u8(at) < 0x80:
            store_8(out, load_u8(at))
            out += 1
        else:
            out = copy(out, at, decode(at)[1])
        count += 1
        if not below(abs(stride), distance):
            break
        distance, steps = opaque(distance - abs(stride)), 0
        if is_ascii:
            at += stride
        while not is_ascii and steps < abs(stride):
            at, steps = at + decode(at)[1] if stride > 0 else opaque(previous(at)), steps + 1
    return out, count
