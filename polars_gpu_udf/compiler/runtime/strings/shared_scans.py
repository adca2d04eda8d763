"""A helper's part of each scan that `core.warps` shares: every 31st piece of the bytes."""

from collections.abc import Callable
from typing import Any

from polars_gpu_udf.compiler.runtime.core import warps
from polars_gpu_udf.compiler.runtime.core.octets import copy_words, count_byte
from polars_gpu_udf.compiler.runtime.core.primitives import (
    fetch_add,
    fetch_min,
    load,
    load_u8,
    peek,
)
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure, writes
from polars_gpu_udf.compiler.runtime.core.warps import (
    FIRST,
    HELPERS,
    RESULT,
    SECOND,
    SIZE,
    TEXT,
    THIRD,
)
from polars_gpu_udf.compiler.runtime.strings.encodings import is_text
from polars_gpu_udf.compiler.runtime.strings.searching import search_any
from polars_gpu_udf.compiler.runtime.strings.text import (
    change_ascii_case,
    count_characters,
    count_matches,
    count_words,
    decode,
    is_space,
    previous,
    search,
)

_PIECE = 64  # bytes
_ROUND = HELPERS * _PIECE


@pure
def _piece(box: int, offset: int) -> tuple[int, int]:
    """The address and size of the piece at an offset."""
    left = load(box + SIZE) - offset
    return load(box + TEXT) + offset, left if left < _PIECE else _PIECE


@pure
def _characters(box: int, offset: int) -> tuple[int, int]:
    """The same, with each character in the piece where it begins."""
    start, size = _piece(box, offset)
    stop, end = start + size, load(box + TEXT) + load(box + SIZE)
    at, after = start, stop
    while offset != 0 and at < stop and at < start + 3 and load_u8(at) & 0xC0 == 0x80:
        at += 1
    while after < end and after < stop + 3 and load_u8(after) & 0xC0 == 0x80:
        after += 1
    return at, after - at


@noinline
@writes
def help_search(box: int, helper: int) -> None:
    offset, part_size = helper * _PIECE, load(box + SECOND)
    while offset < peek(box + RESULT):
        text, size = _piece(box, offset)
        left, wanted = load(box + SIZE) - offset, size + part_size - 1
        found = search_any(text, left if left < wanted else wanted, load(box + FIRST), part_size, 1)
        if found >= 0:
            fetch_min(box + RESULT, offset + found)
        offset += _ROUND


@noinline
@writes
def help_count_byte(box: int, helper: int) -> None:
    offset, count = helper * _PIECE, 0
    while offset < load(box + SIZE):
        text, size = _piece(box, offset)
        count += count_byte(text, size, load(box + FIRST))
        offset += _ROUND
    fetch_add(box + RESULT, count)


@noinline
@writes
def help_count_characters(box: int, helper: int) -> None:
    offset, count = helper * _PIECE, 0
    while offset < load(box + SIZE):
        text, size = _piece(box, offset)
        count += count_characters(text, size)
        offset += _ROUND
    fetch_add(box + RESULT, count)


@noinline
@writes
def help_count_words(box: int, helper: int) -> None:
    """A word counts in the piece where it begins."""
    offset, count = helper * _PIECE, 0
    while offset < load(box + SIZE):
        text, size = _characters(box, offset)
        count += count_words(text, size)
        if offset != 0 and size != 0 and not is_space(decode(text)[0]):
            count -= 0 if is_space(decode(previous(text))[0]) else 1
        offset += _ROUND
    fetch_add(box + RESULT, count)


@noinline
@writes
def help_copy(box: int, helper: int) -> None:
    offset = helper * _PIECE
    while offset < load(box + SIZE):
        text, size = _piece(box, offset)
        copy_words(load(box + FIRST) + offset, text, size)
        offset += _ROUND


@noinline
@writes
def help_change_case(box: int, helper: int) -> None:
    offset = helper * _PIECE
    while offset < peek(box + RESULT):
        text, size = _piece(box, offset)
        out, letter, table = load(box + FIRST) + offset, load(box + SECOND), load(box + THIRD)
        done = change_ascii_case(out, out + size + 8, text, size, letter, table)
        if done < size:
            fetch_min(box + RESULT, offset + done)
        offset += _ROUND


@noinline
@writes
def help_validate(box: int, helper: int) -> None:
    offset = helper * _PIECE
    while offset < peek(box + RESULT):
        text, size = _characters(box, offset)
        if not is_text(text, size, load(box + FIRST)):
            fetch_min(box + RESULT, 0)
        offset += _ROUND


# For each routine that asks for help: its task, and what a helper then does
HELP: dict[Callable[..., Any], tuple[int, Callable[[int, int], None]]] = {
    search: (warps.SEARCH, help_search),
    count_matches: (warps.COUNT_BYTE, help_count_byte),
    count_characters: (warps.COUNT_CHARACTERS, help_count_characters),
    count_words: (warps.COUNT_WORDS, help_count_words),
    copy_words: (warps.COPY, help_copy),
    change_ascii_case: (warps.CHANGE_CASE, help_change_case),
    is_text: (warps.VALIDATE, help_validate),
}
