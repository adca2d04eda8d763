"""The digest of a whole message, by each algorithm."""

from __future__ import annotations

import hashlib
import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from polars_gpu_udf.compiler.emission import host_libraries
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Word
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.hashing import blake2, digests
from polars_gpu_udf.compiler.types.octets import binary
from polars_gpu_udf.compiler.types.octets.binary import Span
from polars_gpu_udf.compiler.values.kinds import Value, known

_CONTEXT_SIZE = 256  # the largest of OpenSSL's, `SHA512_CTX`, has 216 bytes


@dataclass(frozen=True)
class Algorithm:
    name: str
    digest_size: int
    block_size: int
    # `(t, out, source, *settings)`. `out` is aligned, and has room for 64 bytes.
    write: Callable[..., None]

    def digest_of(self, t: Translator, message: Value, *settings: Word) -> Value:
        source, out = binary.span(t, message), t.allocate(64, aligned=True)
        t.count_work(source.size)
        self.write(t, out, source, *settings)
        return binary.make(out, self.digest_size)


def _classic(
    name: str, routine: Callable[..., None], sizes: tuple[int, int], table: bytes
) -> Algorithm:
    """`table` is as for `runtime.digests`."""

    def write(t: Translator, out: Word, source: Span) -> None:
        names = (f"{name.upper()}_{step}" for step in ("Init", "Update", "Final"))
        begin, update, finish = (host_libraries.function(t, "_hashlib", each) for each in names)
        if begin and update and finish:  # OpenSSL's calls in one step would each take a lock
            context = t.allocate(_CONTEXT_SIZE)
            begin(context)
            update(context, *source)
            finish(out, context)
            t.assign(t.top, context)
        else:
            t.call(routine, out, *source, t.address_of(table))

    return Algorithm(name, *sizes, write)


def _blake2(name: str, size: int) -> Algorithm:
    usual = bytes([size, 0, 1, 1]).ljust(size + 1, b"\0")

    def write(t: Translator, out: Word, source: Span, settings: Word | None = None) -> None:
        settings = t.address_of(usual) if settings is None else settings
        t.call(blake2.blake2, out, *source, settings, size == 64)

    return Algorithm(name, size, 2 * size, write)


def _fraction(prime: int, degree: int) -> int:
    """The first 64 bits after the point of a prime's root."""
    root = 0
    for bit in reversed(range(70)):
        root |= ((root | 1 << bit) ** degree <= prime << 64 * degree) << bit
    return root % 2**64


def _table(start: Sequence[int], rounds: Sequence[int]) -> bytes:
    return struct.pack(f"<{8 + len(rounds)}Q", *start, *[0] * (8 - len(start)), *rounds)


def _algorithms() -> list[Algorithm]:
    """The constants are worked out as the standards define them."""
    primes = [n for n in range(2, 410) if all(n % d for d in range(2, math.isqrt(n) + 1))]
    squares, cubes = [_fraction(n, 2) for n in primes[:16]], [_fraction(n, 3) for n in primes]
    short = [word >> 32 for word in cubes[:64]]
    counting = [0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0]
    turns = (7, 12, 17, 22) * 4 + (5, 9, 14, 20) * 4 + (4, 11, 16, 23) * 4 + (6, 10, 15, 21) * 4
    sines = [int(abs(math.sin(i)) * 2**32) | 32 - turn << 32 for i, turn in enumerate(turns, 1)]
    roots = [math.isqrt(n << 60) for n in (2, 3, 5, 10)]
    return [
        _classic("md5", digests.md5, (16, 64), _table(counting, sines)),
        _classic("sha1", digests.sha1, (20, 64), _table(counting, roots)),
        _classic("sha224", digests.sha256, (28, 64), _table(squares[8:], short)),
        _classic("sha256", digests.sha256, (32, 64), _table([w >> 32 for w in squares[:8]], short)),
        _classic("sha384", digests.sha512, (48, 128), _table(squares[8:], cubes)),
        _classic("sha512", digests.sha512, (64, 128), _table(squares[:8], cubes)),
        _blake2("blake2b", 64),
        _blake2("blake2s", 32),
    ]


ALGORITHMS = {algorithm.name: algorithm for algorithm in _algorithms()}
CONSTRUCTORS = {getattr(hashlib, name): algorithm for name, algorithm in ALGORITHMS.items()}


def algorithm_for(choice: Value) -> Algorithm:
    """By its name or its constructor."""
    given = known(choice, "a hash's name")
    found = ALGORITHMS.get(given.lower()) if type(given) is str else CONSTRUCTORS.get(given)
    if found is None:
        raise Unsupported(f"the hash {given!r}", advice="use MD5, SHA-1, SHA-2 or BLAKE2")
    return found
