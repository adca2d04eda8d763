"""The functions of `mmh3` that hash a whole key."""

from __future__ import annotations

import functools

import mmh3

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import known_answers
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.ir.code import Word
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.hashing import murmur
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.types.octets import binary, encodings
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import FALSE, TRUE, Value, const, known

_ZERO, _LITTLE = const(0), const("little")
_MOST = 2**32 - 1


@functools.cache
def _answers_as_usual() -> bool:
    key, seed = "the café on the corner", _MOST - 5
    low, high = -6704866251468874279, -7239399208990924913
    whole, unsigned = high << 64 | low % 2**64, (low % 2**64, high % 2**64)
    pairs = [
        ((mmh3.hash("foo"), mmh3.hash(b"foo", 0, False)), (-156908512, 4138058784)),
        (mmh3.hash(key, seed), -1606429096),
        ((mmh3.hash64(key, seed), mmh3.hash64(key, seed, True, False)), ((low, high), unsigned)),
        ((mmh3.hash128(key, seed), mmh3.hash128(key, seed, True, True)), (whole % 2**128, whole)),
        (mmh3.hash_bytes(key, seed), whole.to_bytes(16, "little", signed=True)),
    ]
    return all(given == usual for given, usual in pairs)


def _operands(t: Translator, key: Value, seed: Value) -> tuple[Word, Word, Word]:
    """Versions differ on other keys than text and bytes, and on other seeds."""
    known_answers.require(t, "mmh3", _answers_as_usual)
    t.give_up_if(key.cls is bytearray or seed.actual not in (int, bool))
    with t.errors_give_up():
        at, size = binary.span(t, encodings.encode(t, key) if key.cls is str else key)
    number = integers.word(t, seed)
    t.give_up_if((number < 0) | (number > _MOST) | (size >= 2**31))
    t.count_work(size)
    return at, size, number


def _flag(value: Value, name: str) -> bool:
    if type(flag := known(value, f"`{name}`")) is not bool:
        raise Unsupported(f"`{name}={flag!r}`", Reason.CALL_OPTIONS, advice="use True or False")
    return flag


def _halves(t: Translator, key: Value, seed: Value, x64arch: Value) -> tuple[Word, Word]:
    if not _flag(x64arch, "x64arch"):
        raise Unsupported("`x64arch=False`", Reason.CALL_OPTIONS)
    halves: tuple[Word, Word] = t.call(murmur.hash_128, *_operands(t, key, seed))
    return halves


@function(mmh3.hash)
def hash_(t: Translator, /, key: Value, seed: Value = _ZERO, signed: Value = TRUE) -> Value:
    word, offset = t.call(murmur.hash_32, *_operands(t, key, seed)), 2**31 * _flag(signed, "signed")
    return kinds.integer((word ^ offset) - offset, -offset, _MOST - offset)


@function(mmh3.hash64)
def hash64(
    t: Translator, /, key: Value, seed: Value = _ZERO, x64arch: Value = TRUE, signed: Value = TRUE
) -> Value:
    limits = (kinds.MIN, kinds.MAX) if _flag(signed, "signed") else (0, kinds.MAX_UNSIGNED)
    return kinds.pack(*(integers.make(word, 0, *limits) for word in _halves(t, key, seed, x64arch)))


@function(mmh3.hash_bytes)
def hash_bytes(t: Translator, /, key: Value, seed: Value = _ZERO, x64arch: Value = TRUE) -> Value:
    (low, high), out = _halves(t, key, seed, x64arch), t.allocate(16, aligned=True)
    t.call(p.store, out, low)
    t.call(p.store, out + 8, high)
    return binary.make(out, 16)


@function(mmh3.hash128, folds=False)
def hash128(
    t: Translator, /, key: Value, seed: Value = _ZERO, x64arch: Value = TRUE, signed: Value = FALSE
) -> Value:
    """Half of the unsigned ones are too long for a kernel, but not for a remainder or a mask."""
    if _flag(signed, "signed"):
        return integers.make(*_halves(t, key, seed, x64arch), kinds.WIDE_MIN, kinds.WIDE_MAX)
    return encodings.from_bytes(t, hash_bytes(t, key, seed, x64arch), _LITTLE)
