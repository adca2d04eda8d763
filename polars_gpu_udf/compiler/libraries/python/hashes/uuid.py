"""`uuid`: UUIDs from names, text and bytes. Random ones stay with the interpreter."""

from __future__ import annotations

import operator as op
import sys
import uuid
from dataclasses import dataclass
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel, registration
from polars_gpu_udf.compiler.interface.registration import attribute, function, special_method
from polars_gpu_udf.compiler.libraries.python.hashes.hashlib.algorithms import ALGORITHMS
from polars_gpu_udf.compiler.protocols import dispatch, operators
from polars_gpu_udf.compiler.protocols.dispatch import wrong_type
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.octets import binary, encodings
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, Captured, Kind, Value, const


@dataclass(frozen=True)
class Uuid(Kind):
    """The address of its 16 bytes."""

    cls = uuid.UUID


def _stored_bytes(value: uuid.UUID) -> bytes:
    return value.bytes


def _bytes(t: Translator, value: Value) -> Value:
    if value.cls is not uuid.UUID:
        t.give_up_if(value.is_(NONE))
        wrong_type(t, value, "a UUID")
    if isinstance(value.kind, Captured):
        return t.capture(_stored_bytes, value.kind)
    return binary.make(value.operand, 16)


def _stamped(t: Translator, data: Value, version: int) -> Value:
    """Mark new bytes with the standard variant and a version."""
    for offset, kept, mark in (6, 0x0F, version << 4), (8, 0x3F, 0x80):
        t.call(
            p.store_8, data.operand + offset, t.call(p.load_u8, data.operand + offset) & kept | mark
        )
    return Value(Uuid(), (data.operand,))


def _from_name(version: int, algorithm: str) -> Any:
    def make(t: Translator, /, namespace: Value, name: Value) -> Value:
        space = _bytes(t, namespace)
        t.give_up_if(name.is_(NONE))
        if name.cls is not bytes or sys.version_info < (3, 12):
            name = encodings.encode(t, name)
        message = binary.concatenate(t, space, name)
        return _stamped(t, ALGORITHMS[algorithm].digest_of(t, message), version)

    return make


function(uuid.uuid3, folds=False)(_from_name(3, "md5"))
function(uuid.uuid5, folds=False)(_from_name(5, "sha1"))


def _parsed(text: Any) -> Any:
    digits = text.replace("urn:", "").replace("uuid:", "").strip("{}").replace("-", "")
    if len(digits) != 32:
        raise ValueError
    if rest := digits.strip("0123456789abcdefABCDEF"):
        if rest.isascii() and rest.isalnum() and "x" not in rest and "X" not in rest:
            raise ValueError
        kernel.give_up()  # `int` takes signs, spaces and the digits of other scripts
    return bytes.fromhex(digits)


@function(uuid.UUID, folds=False)
def construct(
    t: Translator, /, hex: Value = NONE, bytes: Value = NONE, *, version: Value = NONE
) -> Value:
    t.throw_if(hex.is_(NONE) == bytes.is_(NONE), TypeError)
    if bytes.is_(NONE):
        bytes = dispatch.invoke(t, _parsed, hex) if hex.cls is str else wrong_type(t, hex, "text")
    t.give_up_if(bytes.cls is bytearray)
    with t.errors_give_up():
        data = binary.span(t, bytes)
    t.throw_if(t.ne(data.size, 16), ValueError)
    if version.is_(NONE):
        return Value(Uuid(), (data.at,))
    number = kinds.known(version, "`version`")
    t.give_up_if(type(number) is not int or not 1 <= number <= 5)
    return _stamped(t, dispatch.method(t, binary.make(*data), "translate", NONE), number)


@special_method(uuid.UUID, "__str__", inlined=True)
def _text(value: Any) -> Any:
    digits = value.hex
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


def _version(value: Any) -> Any:
    return value.bytes[6] >> 4 if value.bytes[8] >> 6 == 2 else None


@registration.comparisons(uuid.UUID)
def _compare(t: Translator, relation: Operator, a: Value, b: Value) -> Value | None:
    same_class = b.cls is uuid.UUID
    return operators.compare(t, relation, _bytes(t, a), _bytes(t, b)) if same_class else None


attribute(uuid.UUID, "bytes", _bytes)
attribute(uuid.UUID, "hex", lambda t, value: encodings.to_hex(t, _bytes(t, value)))
attribute(uuid.UUID, "int", lambda t, value: encodings.from_bytes(t, _bytes(t, value)))
attribute(uuid.UUID, "version", lambda t, value: dispatch.invoke(t, _version, value))
attribute(
    uuid.UUID,
    "urn",
    lambda t, value: operators.binary(
        t, op.add, const("urn:uuid:"), dispatch.invoke(t, str, value)
    ),
)
