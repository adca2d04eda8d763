"""Loading a kernel for x86-64 Linux without LLVM, whose start would be half a cached call's time.

A kernel is built with the large code model, so all that it needs is 64-bit addresses filled in.
`host_code` loads whatever needs more.
"""

from __future__ import annotations

import ctypes
import functools
import mmap
import struct
import sys
from typing import NamedTuple

from polars_gpu_udf.compiler.ir.abi import KERNEL_NAME

_X86_64, _ADDRESS = 62, 1  # a machine, and a relocation of its
_BITS, _SYMBOLS, _RELOCATIONS, _UNWINDING = 1, 2, 4, 0x70000001  # types of section
_WRITE, _ALLOCATE = 1, 2


class _Section(NamedTuple):
    type: int
    flags: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int


class Mapped(NamedTuple):
    """Machine code that stays mapped for as long as `memory` lives."""

    address: int
    memory: mmap.mmap


@functools.cache
def _process() -> ctypes.CDLL:
    ctypes.CDLL("libm.so.6", ctypes.RTLD_GLOBAL)
    return ctypes.CDLL(None, use_errno=True)


def load(data: bytes) -> Mapped | None:
    """None if this is not the way to load it."""
    if sys.platform != "linux" or struct.unpack_from("<4s14xH", data) != (b"\x7fELF", _X86_64):
        return None
    try:
        return _mapped(data)
    except (AttributeError, LookupError, OSError):  # a symbol, a section or a right is missing
        return None


def _mapped(data: bytes) -> Mapped | None:
    start, step, count = struct.unpack_from("<40xQ10xHH", data)
    headers = (struct.unpack_from("<4xIQ8xQQIIQ", data, start + i * step) for i in range(count))
    sections = [_Section(*header) for header in headers]
    offsets, size = {}, 0
    for index, section in enumerate(sections):
        if section.flags & _ALLOCATE and section.type != _UNWINDING:  # no kernel throws
            if section.flags & _WRITE or section.type != _BITS:
                return None
            offsets[index] = size = size + -size % max(section.alignment, 1)
            size += section.size

    def content(section: _Section) -> bytes:
        return data[section.offset : section.offset + section.size]

    memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    base = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    for index, offset in offsets.items():
        memory[offset : offset + sections[index].size] = content(sections[index])
    table = next(section for section in sections if section.type == _SYMBOLS)
    texts, symbols = (
        content(sections[table.link]),
        [*struct.iter_unpack("<I2xHQ8x", content(table))],
    )
    names = [texts[at : texts.index(0, at)].decode() for at, _, _ in symbols]

    def address_of(symbol: int) -> int:
        _, section, value = symbols[symbol]
        if section:
            return int(base + offsets[section] + value)
        return ctypes.cast(_process()[names[symbol]], ctypes.c_void_p).value or 0

    for section in sections:
        if section.type == _RELOCATIONS and section.info in offsets:
            for at, kind, symbol, addend in struct.iter_unpack("<QIIq", content(section)):
                if kind != _ADDRESS:
                    return None
                struct.pack_into(
                    "<Q", memory, offsets[section.info] + at, address_of(symbol) + addend
                )
    rights = mmap.PROT_READ | mmap.PROT_EXEC
    if _process().mprotect(ctypes.c_void_p(base), ctypes.c_size_t(size), rights):
        return None
    return Mapped(address_of(names.index(KERNEL_NAME)), memory)
