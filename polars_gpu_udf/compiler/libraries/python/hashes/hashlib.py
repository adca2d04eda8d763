"""`hashlib`: MD5, SHA-1 and SHA-2. A hash object gathers its message, and hashes it when asked."""

from __future__ import annotations

import functools
import hashlib
import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from polars_gpu_udf.compiler.emission import host_libraries
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.interface.registration import attribute, function, method
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.hashing import digests
from polars_gpu_udf.compiler.types.octets import binary, encodings
from polars_gpu_udf.compiler.types.octets.buffers import Buffer
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Foreign, Kind, Value, const, describe, known

_STATE = "the messages of hash objects"  # a key for `EffectLog`
_CONTEXT_SIZE = 256  # the largest of OpenSSL's, `SHA512_CTX`, has 216 bytes
EMPTY = const(b"")


@dataclass(frozen=True)
class Algorithm:
    name: str
    routine: Callable[..., None]
    digest_size: int
    block_size: int
    table: bytes  # see `runtime.digests`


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
        Algorithm("md5", digests.md5, 16, 64, _table(counting, sines)),
        Algorithm("sha1", digests.sha1, 20, 64, _table(counting, roots)),
        Algorithm("sha224", digests.sha256, 28, 64, _table(squares[8:], short)),
        Algorithm("sha256", digests.sha256, 32, 64, _table([w >> 32 for w in squares[:8]], short)),
        Algorithm("sha384", digests.sha512, 48, 128, _table(squares[8:], cubes)),
        Algorithm("sha512", digests.sha512, 64, 128, _table(squares[:8], cubes)),
    ]


ALGORITHMS = {algorithm.name: algorithm for algorithm in _algorithms()}
_CONSTRUCTORS = {getattr(hashlib, name): algorithm for name, algorithm in ALGORITHMS.items()}


def algorithm_for(choice: Value) -> Algorithm:
    """By its name or its constructor."""
    given = known(choice, "a hash's name")
    found = ALGORITHMS.get(given.lower()) if type(given) is str else _CONSTRUCTORS.get(given)
    if found is None:
        raise Unsupported(f"the hash {given!r}", advice="use MD5, SHA-1 or SHA-2")
    return found


def digest_of(t: Translator, algorithm: Algorithm, message: Value) -> Value:
    source, out = binary.span(t, message), t.allocate(64, aligned=True)
    t.count_work(source.size)
    names = (f"{algorithm.name.upper()}_{step}" for step in ("Init", "Update", "Final"))
    begin, update, finish = (host_libraries.function(t, "_hashlib", name) for name in names)
    if begin and update and finish:  # OpenSSL's calls in one step would each take a lock
        context = t.allocate(_CONTEXT_SIZE)
        begin(context)
        update(context, *source)
        finish(out, context)
        t.assign(t.top, context)
    else:
        t.call(algorithm.routine, out, *source, t.address_of(algorithm.table))
    return binary.make(out, algorithm.digest_size)


@dataclass(frozen=True)
class Hash(Kind):
    """The buffer that holds its message.

    An HMAC also has the padded key that goes before the digest, to be hashed once more.
    """

    algorithm: Algorithm
    cls: type
    is_keyed: bool = False

    @property
    def layout(self) -> kinds.Layout:
        return (int,) * (3 if self.is_keyed else 1)


def start(t: Translator, kind: Hash, message: Value, *key: Any) -> Value:
    """A new object. Its message is borrowed, so has no room to grow."""
    at, size = binary.span(t, message)
    return Value(kind, (Buffer.holding(t, at, size, size).header, *key))


def _kind(value: Value) -> Hash:
    assert isinstance(value.kind, Hash)
    return value.kind


def _message(t: Translator, value: Value) -> Value:
    t.effects.read([_STATE])
    return Buffer(t, value.operand).content()


def _update(t: Translator, value: Value, data: Value, /) -> Value:
    t.effects.write([_STATE])
    Buffer(t, value.operand).append(binary.span(t, data))
    return kinds.NONE


def _digest(t: Translator, value: Value, /) -> Value:
    kind = _kind(value)
    inner = digest_of(t, kind.algorithm, _message(t, value))
    if not kind.is_keyed:
        return inner
    return digest_of(t, kind.algorithm, binary.concatenate(t, binary.make(*value.parts[1:]), inner))


def register(cls: type, prefix: str = "") -> None:
    """Give a class the methods and attributes of hash objects."""
    method(cls, "update")(_update)
    method(cls, "digest")(_digest)
    method(cls, "hexdigest")(lambda t, value, /: encodings.to_hex(t, _digest(t, value)))
    method(cls, "copy")(
        lambda t, value, /: start(t, value.kind, _message(t, value), *value.parts[1:])
    )
    attribute(cls, "name", lambda t, value: const(prefix + _kind(value).algorithm.name))
    attribute(cls, "digest_size", lambda t, value: const(_kind(value).algorithm.digest_size))
    attribute(cls, "block_size", lambda t, value: const(_kind(value).algorithm.block_size))
    hooks.captured.register(cls)(
        lambda t, value: Value(Foreign(f"a captured {describe(value)} object"))
    )


def _construct(
    choice: Value, t: Translator, data: Value = EMPTY, /, *, usedforsecurity: Value = kinds.TRUE
) -> Value:
    algorithm, is_secure = algorithm_for(choice), known(usedforsecurity, "`usedforsecurity`")
    try:
        sample = hashlib.new(algorithm.name, usedforsecurity=is_secure)
    except ValueError:  # the system's policy forbids it
        raise Unsupported(f"the hash {algorithm.name!r} on this system") from None
    return start(t, Hash(algorithm, type(sample)), data)


@function(hashlib.new, folds=False)
def new(
    t: Translator, /, name: Value, data: Value = EMPTY, *, usedforsecurity: Value = kinds.TRUE
) -> Value:
    t.throw_if(name.cls is not str, TypeError)
    return _construct(name, t, data, usedforsecurity=usedforsecurity)


for _constructor, _algorithm in _CONSTRUCTORS.items():
    function(_constructor, folds=False)(functools.partial(_construct, const(_algorithm.name)))
    register(type(_constructor(usedforsecurity=False)))
