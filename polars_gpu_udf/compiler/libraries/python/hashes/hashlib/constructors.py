"""Making hash objects, by a constructor or by name."""

from __future__ import annotations

import functools
import hashlib
from dataclasses import replace
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.libraries.python.hashes.hashlib import objects
from polars_gpu_udf.compiler.libraries.python.hashes.hashlib.algorithms import (
    CONSTRUCTORS,
    Algorithm,
    algorithm_for,
)
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.types.octets import binary
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const, known

_EMPTY = const(b"")


def _field(number: Any, size: Any, least: Any = 0, most: Any = None) -> Any:
    """Versions differ on what they raise."""
    if not kernel.is_exactly(number, int) or not least <= number <= (most or 256**size - 1):
        kernel.give_up()
    return number.to_bytes(size, "little")


def _padded(data: Any, size: Any) -> Any:
    if len(data := kernel.as_bytes(data)) > size:
        kernel.give_up()
    return data.ljust(size, b"\0")


def _blake2_settings(
    most: Any,
    /,
    *,
    digest_size: Any,
    key: Any = b"",
    salt: Any = b"",
    person: Any = b"",
    fanout: Any = 1,
    depth: Any = 1,
    leaf_size: Any = 0,
    node_offset: Any = 0,
    node_depth: Any = 0,
    inner_size: Any = 0,
    last_node: Any = False,
) -> Any:
    """What `runtime.blake2` takes, and the block that goes before the message."""
    if not kernel.is_exactly(last_node, bool):
        kernel.give_up()
    key = kernel.as_bytes(key)
    settings = (
        _field(digest_size, 1, 1, most)
        + _field(len(key), 1, 0, most)
        + _field(fanout, 1)
        + _field(depth, 1, 1)
        + _field(leaf_size, 4)
        + _field(node_offset, 8 if most == 64 else 6)
        + _field(node_depth, 1)
        + _field(inner_size, 1, 0, most)
        + bytes(14 if most == 64 else 0)
        + _padded(salt, most // 4)
        + _padded(person, most // 4)
        + (b"\1" if last_node else b"\0")
    )
    return settings, _padded(key, 2 * most) if key else key


def _blake2(t: Translator, kind: objects.Hash, data: Value, options: dict[str, Value]) -> Value:
    most = const(kind.algorithm.digest_size)
    options = {"digest_size": most} | options
    size = known(options["digest_size"], "`digest_size`")
    with t.errors_give_up():
        settings, key = dispatch.apply(t, const(_blake2_settings), [most], options).items
    kind = replace(kind, algorithm=replace(kind.algorithm, digest_size=size), extras=1)
    message = data if key.is_(_EMPTY) else binary.concatenate(t, key, data)
    return objects.start(t, kind, message, binary.span(t, settings).at)


def _construct(
    algorithm: Algorithm,
    t: Translator,
    data: Value = _EMPTY,
    /,
    *,
    usedforsecurity: Value = kinds.TRUE,
    **options: Value,
) -> Value:
    is_secure = known(usedforsecurity, "`usedforsecurity`")
    try:
        sample = hashlib.new(algorithm.name, usedforsecurity=is_secure)
    except ValueError:  # the system's policy forbids it
        raise Unsupported(f"the hash {algorithm.name!r} on this system") from None
    kind = objects.Hash(algorithm, type(sample))
    if not options:
        return objects.start(t, kind, data)
    if not algorithm.name.startswith("blake2") or not options.keys().isdisjoint(["data", "string"]):
        raise Unsupported(f"the hash {algorithm.name!r} with these arguments", Reason.CALL_OPTIONS)
    return _blake2(t, kind, data, options)


@function(hashlib.new, folds=False)
def new(t: Translator, /, name: Value, data: Value = _EMPTY, **options: Value) -> Value:
    t.throw_if(name.cls is not str, TypeError)
    algorithm = algorithm_for(name)
    # BLAKE2 by any other spelling is OpenSSL's, whose class and options differ.
    t.give_up_if(algorithm.name.startswith("blake2") and known(name) != algorithm.name)
    return _construct(algorithm, t, data, **options)


for _constructor, _algorithm in CONSTRUCTORS.items():
    function(_constructor, folds=False)(functools.partial(_construct, _algorithm))
    objects.register(type(_constructor(usedforsecurity=False)))
