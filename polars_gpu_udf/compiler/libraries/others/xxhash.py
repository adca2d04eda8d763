"""XXH32 and XXH64 of `xxhash`, as functions and as hash objects."""

from __future__ import annotations

import functools
from collections.abc import Callable

import xxhash

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import known_answers
from polars_gpu_udf.compiler.interface.registration import function, method
from polars_gpu_udf.compiler.ir.code import Word
from polars_gpu_udf.compiler.libraries.python.hashes.hashlib import objects
from polars_gpu_udf.compiler.libraries.python.hashes.hashlib.algorithms import Algorithm
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.hashing import blocks
from polars_gpu_udf.compiler.runtime.hashing import xxhash as rt
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.types.octets import binary, encodings
from polars_gpu_udf.compiler.types.octets.binary import Span
from polars_gpu_udf.compiler.values.kinds import NONE, Value, const

_ROUTINES = {32: rt.hash_32, 64: rt.hash_64}
_EMPTY, _ZERO = const(b""), const(0)


@functools.cache
def _answers_as_usual() -> bool:
    data, usual = bytes(range(47)), ["6818e39f", "608def2832b4a12f"]
    return [xxhash.xxh32_hexdigest(data, 7), xxhash.xxh64(data, 7).hexdigest()] == usual


@functools.cache
def _takes_text() -> bool:
    digest: Callable[..., int] = xxhash.xxh32_intdigest
    try:
        return digest("é") == digest("é".encode())
    except TypeError:
        return False


def _data(t: Translator, data: Value) -> Value:
    known_answers.require(t, "xxhash", _answers_as_usual)
    t.give_up_if(data.is_(NONE))
    return encodings.encode(t, data) if data.cls is str and t.reads.get(_takes_text) else data


def _seed(t: Translator, seed: Value, bits: int) -> Word:
    t.give_up_if(seed.actual is not int)
    t.give_up_if(integers.outside(t, number := integers.of(t, seed), 0, 2**bits - 1))
    return number.operand


def _spell(bits: int, t: Translator, out: Word, source: Span, seed: Word) -> None:
    word = t.call(_ROUTINES[bits], *source, seed)
    t.call(p.store, out, t.call(blocks.swapped_64, word << 64 - bits))


def _number(bits: int, t: Translator, source: Span, seed: Word) -> Value:
    t.count_work(source.size)
    return integers.make(t.call(_ROUTINES[bits], *source, seed), 0, 0, 2**bits - 1)


def _register(bits: int) -> None:
    cls = getattr(xxhash, f"xxh{bits}")
    algorithm = Algorithm(f"XXH{bits}", bits // 8, bits // 2, functools.partial(_spell, bits))
    objects.register(cls)

    @function(cls, folds=False)
    def create(t: Translator, data: Value = _EMPTY, /, seed: Value = _ZERO) -> Value:
        kind = objects.Hash(algorithm, cls, extras=1)
        return objects.start(t, kind, _data(t, data), _seed(t, seed, bits))

    @method(cls)
    def update(t: Translator, state: Value, data: Value, /) -> Value:
        return objects.update(t, state, _data(t, data))

    @method(cls)
    def intdigest(t: Translator, state: Value, /) -> Value:
        return _number(bits, t, binary.span(t, objects.message_of(t, state)), state.parts[1])

    def at_once(name: str, result: Callable[[Translator, Value, Word], Value]) -> None:
        @function(getattr(xxhash, f"xxh{bits}_{name}"))
        def serve(t: Translator, data: Value, /, seed: Value = _ZERO) -> Value:
            return result(t, _data(t, data), _seed(t, seed, bits))

    def digest(t: Translator, data: Value, seed: Word) -> Value:
        return algorithm.digest_of(t, data, seed)

    at_once("intdigest", lambda t, data, seed: _number(bits, t, binary.span(t, data), seed))
    at_once("digest", digest)
    at_once("hexdigest", lambda t, data, seed: encodings.to_hex(t, digest(t, data, seed)))


for _bits in _ROUTINES:
    _register(_bits)
