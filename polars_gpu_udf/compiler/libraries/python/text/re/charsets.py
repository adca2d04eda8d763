"""Sets of characters, as integers with a bit for each code point.

The interpreter's own engine is asked what a category holds and what ignoring case adds, so that
they follow its version of Unicode, and its special cases.
"""

from __future__ import annotations

import functools
import re
import sys
from array import array
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

from polars_gpu_udf.compiler.runtime.strings.regex import MIXED
from polars_gpu_udf.compiler.types.text import unicode

EVERYTHING = (1 << sys.maxunicode + 1) - 1
NEWLINE = 1 << ord("\n")
Item = tuple[Any, Any]  # an operation of the parser's, and its argument


def _between(start: int, stop: int) -> int:
    return (1 << stop) - (1 << start)


def _compiled(item: Item, flags: int) -> re.Pattern[str]:
    state = _parser.State()
    run = _parser.MAX_REPEAT, (1, _parser.MAXREPEAT, _parser.SubPattern(state, [item]))
    return _compiler.compile(_parser.SubPattern(state, [run]), flags)  # type: ignore[no-any-return]


def _of_characters(characters: str) -> int:
    bitmap = bytearray(ord(max(characters, default="\0")) // 8 + 1)
    for code in map(ord, characters):
        bitmap[code >> 3] |= 1 << (code & 7)
    return int.from_bytes(bitmap, "little")


@functools.cache
def category(code: Any, flags: int) -> int:
    """Such as `\\w`. `flags` is `ASCII` or `UNICODE`."""
    runs = _compiled((_parser.IN, [(_parser.CATEGORY, code)]), flags)
    return sum(_between(*run.span()) for run in runs.finditer("".join(unicode.pages())))


@functools.cache
def _cased() -> tuple[str, int]:
    """Every character that a change of case takes or gives, as text and as a set."""
    found: set[str] = set()
    for page in unicode.pages():
        for character in page if page != page.lower() or page != page.upper() else "":
            if (forms := character.lower() + character.upper()) != character * 2:
                found.update(forms, character)
    return "".join(found), _of_characters("".join(found))


def _exactly(item: Item, flags: int) -> int:
    operation, argument = item
    match operation.name:
        case "LITERAL":
            return 1 << int(argument)
        case "NOT_LITERAL":
            return EVERYTHING ^ 1 << int(argument)
        case "ANY":
            return EVERYTHING if flags & re.DOTALL else EVERYTHING ^ NEWLINE
        case "RANGE":
            return _between(argument[0], argument[1] + 1)
        case "CATEGORY":
            return category(argument, flags & (re.ASCII | re.UNICODE))
    members, negated = 0, argument[0][0] is _parser.NEGATE
    for part in argument[negated:]:
        members |= _exactly(part, flags)
    return EVERYTHING ^ members if negated else members


def of(item: Item, flags: int) -> int:
    """What an item that matches one character accepts."""
    operation, argument = item
    return _of(operation, tuple(argument) if operation is _parser.IN else argument, flags)


@functools.lru_cache(256)
def _of(operation: Any, argument: Any, flags: int) -> int:
    members = _exactly((operation, argument), flags)
    if not flags & re.IGNORECASE:
        return members
    characters, cased = _cased()
    accepted = _compiled((operation, argument), flags).findall(characters)
    return members & ~cased | _of_characters("".join(accepted))


def only_member(members: int) -> bytes:
    """The UTF-8 of the character in a set of one, or nothing."""
    if members.bit_count() != 1:
        return b""
    return chr(members.bit_length() - 1).encode(errors="surrogatepass")


def _starting_with(byte: int) -> tuple[int, int, int]:
    """The range of the code points whose UTF-8 starts with this byte, and their size."""
    if byte < 0x80:
        return byte, byte + 1, 1
    if not 0xC2 <= byte <= 0xF4:
        return 0, 0, 0
    size = 2 if byte < 0xE0 else 3 if byte < 0xF0 else 4
    start, count = (byte & 0x7F >> size) << 6 * (size - 1), 1 << 6 * (size - 1)
    return max(start, (0x80, 0x800, 0x10000)[size - 2]), start + count, size


@functools.lru_cache(256)
def table(members: int) -> bytes:
    """The set as `runtime.regex` reads it."""
    bits = f"{members:b}"[::-1] + "0"
    firsts = bytearray()
    for start, stop, size in map(_starting_with, range(256)):
        part = bits[start:stop]
        firsts.append(0 if "1" not in part else MIXED if "0" in part else size)
    bounds = [bound for run in re.finditer("1+", bits) for bound in run.span()]
    return bytes(firsts) + array("i", [len(bounds), *bounds]).tobytes()


@functools.cache
def lowering_table(flags: int) -> bytes:
    """For back-references that ignore case: what to add to each code point."""
    engine = _compiler._sre
    lower = engine.unicode_tolower if flags & re.UNICODE else engine.ascii_tolower

    def entries(page: str) -> tuple[int, ...]:
        if page == page.lower():
            return (0,) * len(page)
        return tuple(lower(code) - code for code in map(ord, page))

    return unicode.table(entries)
