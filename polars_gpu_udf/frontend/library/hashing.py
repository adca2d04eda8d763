"""One hash function, twice: for the keys of a table on the host, and for a probe in a kernel.

Keys that are equal in Python hash alike, so 1, 1.0 and True find each other.
"""

from __future__ import annotations

import datetime as dt
import struct
from typing import Any

from polars_gpu_udf.frontend import constants, kinds
from polars_gpu_udf.frontend.kinds import MAX, MIN, Value
from polars_gpu_udf.frontend.library import containers, floats, integers, iteration, strings
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.ir.code import Atom, wrap
from polars_gpu_udf.runtime import primitives as p
from polars_gpu_udf.runtime import text

SPREAD = wrap(0x9E3779B97F4A7C15)  # a bucket is `hash * SPREAD >> 32 & mask`
_COMBINE = 1_000_003


def of_object(key: Any) -> int:
    if type(key) is int:
        return key if MIN < key <= MAX else 0
    if isinstance(key, str):
        return int.from_bytes(constants.utf8(key), "big") % text.HASH_MODULUS
    if isinstance(key, tuple):
        result = len(key)
        for item in key:
            result = wrap(result * _COMBINE + of_object(item))
        return result
    kind = kinds.scalar_kind(key)
    if key is None or isinstance(kind, kinds.Bool | kinds.Int):
        return of_object(int(key or 0))
    if isinstance(kind, kinds.Float) and key == key and kind.numpy != "float32":
        if not abs(key) < 2.0**63:
            return 0
        return int(key) if key.is_integer() else struct.unpack("q", struct.pack("d", key))[0]
    if isinstance(kind, kinds.Date | kinds.Duration | kinds.Time) or kind == kinds.DateTime():
        return int(constants.scalar_parts(key, kind)[0])
    raise Unsupported(f"a captured table with the key {key!r}")


def of_value(t: Translator, key: Value) -> Atom:
    return integers.word(t, t.cases(lambda variant: kinds.integer(_hash(t, variant)), key))


def _hash(t: Translator, key: Value) -> Atom:
    cls = containers.builtin_class(key)
    if kinds.is_known(key) and cls is not float:
        return of_object(kinds.known(key))
    if cls in (int, bool):
        number = integers.of(t, key)
        return t.select(integers.outside(t, number, MIN + 1, MAX), 0, number.atom)
    if cls is str:
        return t.call(text.hash_text, *strings.text(t, key).span)
    if cls is float and kinds.numpy_name(key) != "float32":
        x = floats.of(t, key)
        x = t.select(floats.magnitude(t, x) < 2.0**63, x, 0.0)
        return t.select(t.eq(t.call(p.trunc, x), x), t.call(p.to_int, x), t.call(p.float_bits, x))
    if cls is tuple:
        items = iteration.unroll(t, key)
        result: Atom = len(items)
        for item in items:
            result = result * _COMBINE + of_value(t, item)
        return result
    if cls in (dt.date, dt.time, dt.timedelta) or key.kind == kinds.DateTime():
        return key.atom
    raise Unsupported(f"{kinds.describe(key)} as a key")
