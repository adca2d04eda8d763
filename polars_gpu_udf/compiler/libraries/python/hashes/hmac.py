"""`hmac`, over the hashes that `hashlib` has here."""

from __future__ import annotations

import hmac
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.libraries.python.hashes.hashlib import algorithms, objects
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.types.octets import binary
from polars_gpu_udf.compiler.values.kinds import NONE, Value, const

_INNER, _OUTER = (const(bytes(byte ^ pad for byte in range(256))) for pad in (0x36, 0x5C))
_NO_HASH = const("")

objects.register(hmac.HMAC, "hmac-")


@function(hmac.new, hmac.HMAC, folds=False)
def new(t: Translator, /, key: Value, msg: Value = NONE, digestmod: Value = _NO_HASH) -> Value:
    algorithm, given = algorithms.algorithm_for(digestmod), key
    key = t.choose(
        binary.span(t, key).size > algorithm.block_size,
        lambda: algorithm.digest_of(t, given),
        lambda: given,
    )
    key = dispatch.method(t, key, "ljust", const(algorithm.block_size), const(b"\0"))
    outer, inner = (dispatch.method(t, key, "translate", table) for table in (_OUTER, _INNER))
    message = inner if msg.is_(NONE) else binary.concatenate(t, inner, msg)
    kind = objects.Hash(algorithm, hmac.HMAC, extras=2, is_keyed=True)
    return objects.start(t, kind, message, *binary.span(t, outer))


@function(hmac.digest, folds=False)
def digest_(t: Translator, /, key: Value, msg: Value, digest: Value) -> Value:
    t.give_up_if(msg.is_(NONE))
    return dispatch.method(t, new(t, key, msg, digest), "digest")


@function(hmac.compare_digest, inlined=True)
def compare_digest(a: Any, b: Any, /) -> Any:
    """It looks at every byte, wherever the first difference is."""
    if isinstance(a, str) and isinstance(b, str):
        if not (a.isascii() and b.isascii()):
            raise TypeError
        a, b = a.encode(), b.encode()
    difference = len(kernel.as_bytes(a)) ^ len(kernel.as_bytes(b))
    for index in range(min(len(a), len(b))):
        difference |= a[index] ^ b[index]
    return difference == 0
