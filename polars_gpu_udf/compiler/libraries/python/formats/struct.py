"""`struct.pack` and `unpack`, for a format that is a constant."""

from __future__ import annotations

import re
import struct
import sys
from collections.abc import Iterator
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function, operation
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.runtime.core import primitives as p
from polars_gpu_udf.compiler.types.numbers import floats, integers
from polars_gpu_udf.compiler.types.octets import binary
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const, known

_FORMAT = re.compile(r"([@=<>!]?)((?:\s*\d*[xs?bBhHiIlLqQfd])*)\s*")
_MAX_FIELDS = 64


def _fields(template: Any) -> Iterator[tuple[str, int, int, str]]:
    """The letter, offset, size and byte order of each value. Floats of both sizes are `f`."""
    if not isinstance(template, str) or not (found := _FORMAT.fullmatch(template)):
        raise Unsupported(f"the `struct` format {template!r}")
    seen, total = found[1], 0
    order = {"<": "little", ">": "big", "!": "big"}.get(found[1], sys.byteorder)
    for digits, letter in re.findall(r"(\d*)(\S)", found[2]):
        count = int(digits or 1)
        if (total := total + (1 if letter in "xs" else count)) > _MAX_FIELDS:
            raise Unsupported(f"a `struct` format of more than {_MAX_FIELDS} values", Reason.LIMIT)
        end = struct.calcsize(seen := seen + digits + letter)
        if letter == "s":
            yield letter, end - count, count, order
        elif letter != "x":
            size = struct.calcsize(found[1] + letter)
            places = range(end - count * size, end, size)
            yield from ((letter.replace("d", "f"), at, size, order) for at in places)


@operation()
def float_from_bits(t: Translator, bits: Value, size: Value, /) -> Value:
    out = t.allocate(8, aligned=True)
    t.call(p.store, out, integers.word(t, bits))
    return kinds.real(t.call(p.load_f64 if known(size) == 8 else p.load_f32, out))


@operation()
def bits_of_float(t: Translator, value: Value, size: Value, /) -> Value:
    x, out = floats.of(t, value), t.allocate(8, aligned=True)
    if known(size) == 8:
        return kinds.integer(t.call(p.float_bits, x))
    t.give_up_if(t.not_(floats.magnitude(t, x) < 3.4e38))  # NaNs and overflow vary by version
    t.call(p.store_f32, out, x)
    return kinds.integer(t.call(p.load_i32, out))


def _read(data: Any, letter: Any, at: Any, size: Any, order: Any) -> Any:
    part = data[at : at + size]
    if letter == "s":
        return part
    number = int.from_bytes(part, order, signed=letter.islower())
    if letter == "f":
        return float_from_bits(number, size)
    return number != 0 if letter == "?" else number


def _written(value: Any, letter: Any, size: Any, order: Any) -> Any:
    """The interpreter words every error."""
    if letter == "s":
        return value[:size].ljust(size, b"\0") if isinstance(value, bytes) else kernel.give_up()
    if letter == "?":
        return b"\1" if value else b"\0"
    if not isinstance(value, (int, float) if letter == "f" else int):
        kernel.give_up()
    number = bits_of_float(value, size) if letter == "f" else int(value)
    return number.to_bytes(size, order, signed=letter.islower())


@function(struct.unpack)
def unpack(t: Translator, template: Value, buffer: Value, /) -> Value:
    fields, (at, size) = list(_fields(known(template, "the format"))), binary.span(t, buffer)
    t.throw_if(t.ne(size, total := struct.calcsize(known(template))), struct.error)
    data = binary.make(at, total)
    return kinds.pack(*(dispatch.invoke(t, _read, data, *map(const, field)) for field in fields))


@function(struct.pack)
def pack(t: Translator, template: Value, /, *values: Value) -> Value:
    fields, parts, end = list(_fields(known(template, "the format"))), list[Value](), 0
    t.throw_if(len(fields) != len(values), struct.error)
    for (letter, at, size, order), value in zip(fields, values, strict=True):
        with t.errors_give_up():
            data = dispatch.invoke(t, _written, value, *map(const, (letter, size, order)))
        parts += const(bytes(at - end)), data
        end = at + size
    return binary.concatenate(t, *parts, const(bytes(struct.calcsize(known(template)) - end)))
