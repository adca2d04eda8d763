"""Tables of character properties, from the running interpreter so that they agree with it.

A table is an int32 offset for each page of 256 code points, then the distinct pages, with a word
for each code point.
"""

from __future__ import annotations

import functools
import sys
from array import array
from collections.abc import Callable, Iterable

from polars_gpu_udf.compiler.runtime.strings.letters import LOWER, TITLE, UPPER

_PAGE = 256
_BLANK = bytes(_PAGE)


def pages() -> list[str]:
    plane = bytearray(array("I", range(0x10000)).tobytes())
    pages = []
    for number in range(0x11):
        plane[2 if sys.byteorder == "little" else 1 :: 4] = bytes([number]) * 0x10000
        text = plane.decode(f"utf-32-{sys.byteorder[0]}e", "surrogatepass")
        pages += [text[start : start + _PAGE] for start in range(0, len(text), _PAGE)]
    return pages


def table(entries: Callable[[str], Iterable[int]]) -> bytes:
    """`entries` gives a hashable sequence of numbers for a page."""
    contents = list(map(entries, pages()))
    start = 4 * len(contents)
    offsets = {page: start + 8 * _PAGE * n for n, page in enumerate(dict.fromkeys(contents))}
    index = array("i", map(offsets.__getitem__, contents))
    return index.tobytes() + b"".join(array("q", list(page)).tobytes() for page in offsets)


@functools.cache
def property_table(name: str) -> bytes:
    """One where a test such as `isalpha` holds, or `continues_identifier`."""
    test = getattr(str, name, lambda character: f"_{character}".isidentifier())
    return table(lambda page: bytes(map(test, page)))


@functools.cache
def case_table() -> bytes:
    def case(character: str) -> int:
        if character.islower():
            return LOWER
        return UPPER if character.isupper() else TITLE if character.istitle() else 0

    def entries(page: str) -> bytes:
        uncased = (page + "a").islower() and (page + "A").isupper()
        return _BLANK if uncased else bytes(map(case, page))

    return table(entries)


@functools.cache
def mapping_table(name: str) -> bytes:
    """The UTF-8 that a method such as `lower` makes of a character, or zero if it is unchanged."""
    convert = getattr(str, name)

    def entry(character: str) -> int:
        if character == "Σ" and name in ("lower", "swapcase"):  # it differs at a word's end
            return -1
        mapped = convert(character)
        return 0 if mapped == character else int.from_bytes(mapped.encode(), "little")

    def entries(page: str) -> Iterable[int]:
        uncased = page == page.lower() == page.upper() == page.casefold()
        return _BLANK if uncased else tuple(map(entry, page))

    return table(entries)
