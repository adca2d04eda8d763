"""Hash objects. One gathers its message, and hashes it when asked."""

from __future__ import annotations

from dataclasses import dataclass

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.interface.registration import attribute, method
from polars_gpu_udf.compiler.ir.code import Word
from polars_gpu_udf.compiler.libraries.python.hashes.hashlib.algorithms import Algorithm
from polars_gpu_udf.compiler.types.octets import binary, encodings
from polars_gpu_udf.compiler.types.octets.buffers import Buffer
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Foreign, Kind, Value, const, describe

_STATE = "the messages of hash objects"  # a key for `EffectLog`


@dataclass(frozen=True)
class Hash(Kind):
    """The buffer that holds its message, and then its algorithm's settings.

    In their place an HMAC has the padded key that goes before the digest, to be hashed once more.
    """

    algorithm: Algorithm
    cls: type
    extras: int = 0
    is_keyed: bool = False
    state = _STATE

    @property
    def layout(self) -> kinds.Layout:
        return (int,) * (1 + self.extras)


def start(t: Translator, kind: Hash, message: Value, *extras: Word) -> Value:
    """A new object. Its message is borrowed, so has no room to grow."""
    at, size = binary.span(t, message)
    return Value(kind, (Buffer.holding(t, at, size, size).header, *extras))


def _kind(value: Value) -> Hash:
    assert isinstance(value.kind, Hash)
    return value.kind


def message_of(t: Translator, value: Value) -> Value:
    t.effects.read([_STATE])
    return Buffer(t, value.operand).content()


def update(t: Translator, value: Value, data: Value, /) -> Value:
    t.effects.write([_STATE])
    Buffer(t, value.operand).append(binary.span(t, data))
    return kinds.NONE


def _digest(t: Translator, value: Value, /) -> Value:
    kind = _kind(value)
    digest_of, message, extras = kind.algorithm.digest_of, message_of(t, value), value.parts[1:]
    if not kind.is_keyed:
        return digest_of(t, message, *extras)
    return digest_of(t, binary.concatenate(t, binary.make(*extras), digest_of(t, message)))


def register(cls: type, prefix: str = "") -> None:
    """Give a class the methods and attributes of hash objects."""
    method(cls, "update")(update)
    method(cls, "digest")(_digest)
    method(cls, "hexdigest")(lambda t, value, /: encodings.to_hex(t, _digest(t, value)))
    method(cls, "copy")(
        lambda t, value, /: start(t, value.kind, message_of(t, value), *value.parts[1:])
    )
    attribute(cls, "name", lambda t, value: const(prefix + _kind(value).algorithm.name))
    attribute(cls, "digest_size", lambda t, value: const(_kind(value).algorithm.digest_size))
    attribute(cls, "block_size", lambda t, value: const(_kind(value).algorithm.block_size))
    hooks.captured.register(cls)(
        lambda t, value: Value(Foreign(f"a captured {describe(value)} object"))
    )
