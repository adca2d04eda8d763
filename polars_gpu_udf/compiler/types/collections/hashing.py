"""One hash function, twice: for the keys of a table on the host, and for a key in a kernel.

Keys that are equal in Python hash alike, so 1, 1.0 and True find each other. A class that can be
a key has both halves, as its `host_hash` hook and `__hash__`. They are not Python's own hash.
"""

from __future__ import annotations

import struct
from typing import Any, cast

from polars_gpu_udf.compiler.emission import captures, instances
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.interface.registration import special_method
from polars_gpu_udf.compiler.ir.code import Operand, Word, wrap
from polars_gpu_udf.compiler.protocols import dispatch, iteration
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.runtime.hashing.hashed import SPREAD
from polars_gpu_udf.compiler.runtime.strings.text import HASH_STEP, hash_text
from polars_gpu_udf.compiler.types.numbers import floats, integers
from polars_gpu_udf.compiler.types.objects import members
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const, describe, is_known, known

COMBINE = 0x5851F42D4C957F2D  # weighs the items of a tuple, and the upper word of an integer


def is_by_identity(cls: type) -> bool:
    """Whether its instances equal only themselves. Such a key from outside hashes as its row."""
    return instances.is_plain_class(cls) and all(
        dispatch.class_attribute(cls, name) is vars(object)[name] for name in ("__hash__", "__eq__")
    )


def of_object(key: Any) -> int:
    found = hooks.host_hash.get(type(key))
    if found is None and (names := instances.hashed_fields(type(key))) is not None:
        return _of_items(tuple(getattr(key, name) for name in names))
    if found is None and (inherited := hooks.host_hash.find(type(key))):
        found = inherited[1]
    if found is None and isinstance(kinds.scalar_kind(key), kinds.Float):
        return _of_number(float(key))
    if key is not None and found is None:
        raise Unsupported(f"a captured table with a `{type(key).__name__}` as a key")
    return found(key) if found else 0


def of_value(t: Translator, key: Value) -> Operand:
    def of_variant(variant: Value) -> Value:
        if variant.cls is float:
            return _of_float(t, variant)
        if is_known(variant) and variant.cls is not tuple:
            return const(of_object(known(variant)))
        if members.is_key_class(variant.cls):
            return of_variant(t.look(getattr, variant, "_name_"))
        if isinstance(variant.kind, kinds.Outside) and is_by_identity(variant.cls):
            return kinds.integer(captures.pooled[object](t, variant).operand)
        found = dispatch.find_special(variant, "__hash__")
        if found is None or found.entry is None:
            raise Unsupported(f"{describe(variant)} as a key")
        return dispatch.call_special(t, found, "__hash__", variant)

    return integers.word(t, t.cases(of_variant, key))


def of_span(t: Translator, at: Operand, size: Operand) -> Value:
    t.count_work(size)
    t.count_excess(size)  # CPython remembers the hash of a string or bytes
    return kinds.integer(t.call(hash_text, at, size))


def of_bytes(data: bytes) -> int:
    """What `runtime.text.hash_text` gives."""
    total = len(data)
    for offset in range(0, len(data), 8):
        word = int.from_bytes(data[offset : offset + 8], "little")
        mixed = wrap((word + offset * HASH_STEP) * SPREAD)
        total += mixed ^ mixed >> 29
    return wrap(total)


# Numbers. One that fits a word is its own hash.


def of_halves(low: Word, high: Word) -> Word:
    return low + (high - (low >> 63)) * COMBINE


@special_method([bool, int], "__hash__")
def _of_integer(t: Translator, value: Value) -> Value:
    number = integers.of(t, value)
    return kinds.integer(of_halves(*number.parts) if len(number.parts) == 2 else number.operand)


@special_method(float, "__hash__")
def _of_float(t: Translator, value: Value) -> Value:
    def low_word(whole: Operand) -> Word:
        """Of a whole number that a word cannot hold, which is therefore a multiple of 2,048."""
        return t.call(p.to_int, t.call(p.fmod, whole, 2.0**64) * 2.0**-11) << 11

    def of_large() -> Value:
        high = t.call(p.to_int, t.call(p.floor, x * 2.0**-64))
        return kinds.integer(of_halves(low_word(x), high))

    def of_other() -> Value:
        is_whole = t.eq(t.call(p.trunc, x), x) & (size < 2.0**63)
        whole = t.call(p.to_int, t.select(is_whole, x, 0.0))
        return kinds.integer(t.select(is_whole, whole, t.call(p.float_bits, x)))

    x = t.variable(floats.of(t, value))
    size = floats.magnitude(t, x)
    return t.choose((size >= 2.0**63) & (x >= -(2.0**127)) & (x < 2.0**127), of_large, of_other)


@hooks.host_hash.register([bool, int, float])
def _of_number(key: Any) -> int:
    if key != key:
        raise Unsupported("a captured table with the key nan")
    number = key if isinstance(key, float) else int(key)
    if kinds.WIDE_MIN <= number <= kinds.WIDE_MAX and number == int(number):
        return wrap(cast(int, of_halves(wrap(int(number)), int(number) >> 64)))
    too_large = isinstance(number, int) and number.bit_length() > 1023
    return 0 if too_large else int(struct.unpack("q", struct.pack("d", number))[0])


# Tuples


@special_method(tuple, "__hash__")
def _of_tuple(t: Translator, key: Value) -> Value:
    total = t.variable(1)
    iteration.iterate(t, key, lambda item: t.assign(total, total * COMBINE + of_value(t, item)))
    return kinds.integer(t.variable(total))


@hooks.host_hash.register(tuple)
def _of_items(key: tuple[Any, ...]) -> int:
    total = 1
    for item in key:
        total = wrap(total * COMBINE + of_object(item))
    return total
