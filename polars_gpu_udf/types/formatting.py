"""Numbers and strings as text, by format specifications that are constants."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass, replace

from polars_gpu_udf.frontend import dispatch, kinds, logic, operators
from polars_gpu_udf.frontend.kinds import Value, const, is_known, known
from polars_gpu_udf.frontend.registry import function, slot
from polars_gpu_udf.frontend.rows import Translator
from polars_gpu_udf.frontend.stops import Unsupported
from polars_gpu_udf.ir.code import Atom
from polars_gpu_udf.runtime import numbers, numerals
from polars_gpu_udf.runtime import primitives as p
from polars_gpu_udf.types import floats, integers, strings

_SPEC = re.compile(
    r"(?:(?P<fill>.)?(?P<align>[<>=^]))?(?P<sign>[-+ ]?)(?P<alternate>#?)(?P<zero>0?)"
    r"(?P<width>[0-9]{0,4})(?P<separator>[,_]?)(?:\.(?P<precision>[0-9]{1,4}))?(?P<type>[a-zA-Z%]?)",
    re.DOTALL,
)
_BASES = {"": 10, "d": 10, "b": 2, "o": 8, "x": 16, "X": 16}
_EMPTY = const("")


@dataclass(frozen=True)
class Spec:
    fill: str
    align: str
    sign: str
    alternate: bool
    width: int
    separator: str
    precision: int | None
    type: str


def _parse(text: str, *, numeric: bool) -> Spec:
    if (found := _SPEC.fullmatch(text)) is None:
        raise Unsupported(f"the format {text!r}")
    default = "<" if not numeric else "=" if found["zero"] else ">"
    return Spec(
        fill=found["fill"] or found["zero"] or " ",
        align=found["align"] or default,
        sign=found["sign"].strip("-"),
        alternate=bool(found["alternate"]),
        width=int(found["width"] or 0),
        separator=found["separator"],
        precision=int(found["precision"]) if found["precision"] else None,
        type=found["type"],
    )


def _pad(t: Translator, spec: Spec, prefix: Value, body: Value) -> Value:
    if spec.width == 0:
        return strings.concatenate(t, prefix, body)
    missing = spec.width - strings.text(t, prefix).length - strings.text(t, body).length
    before = {"<": 0, "^": missing >> 1}.get(spec.align, missing)
    counts = before, 0 if before is missing else missing - before
    left, right = (
        _EMPTY if t.eq(n, 0) is True else strings.repeat(t, const(spec.fill), kinds.integer(n))
        for n in counts
    )
    parts = (prefix, left, body) if spec.align == "=" else (left, prefix, body, right)
    return strings.concatenate(t, *parts)


def _sign(t: Translator, spec: Spec, negative: Atom) -> Value:
    return t.choose(negative, lambda: const("-"), lambda: const(spec.sign))


def _numeral(
    t: Translator, spec: Spec, prefix: Value, digits: Atom, decimals: Atom = 0, suffix: str = ""
) -> Value:
    """Unsigned `digits` with a point before the last `decimals`, padded as `spec` says."""
    zeros = (spec.fill, spec.align) == ("0", "=")
    width = spec.width - strings.text(t, prefix).length - len(suffix) if zeros else 0
    base = _BASES.get(spec.type, 10)
    room = spec.width + (84 if base == 2 else 32)
    end = t.allocate(room) + room
    style = (
        base,
        ord("A" if spec.type == "X" else "a"),
        decimals,
        width,
        ord(spec.separator or "\0"),
    )
    start = t.call(numerals.write_digits, end, digits, *style)
    body = strings.concatenate(t, strings.make(t, start, end - start, end - start), const(suffix))
    return _pad(t, replace(spec, width=0) if zeros else spec, prefix, body)


def _integer(t: Translator, value: Value, spec: Spec) -> Value:
    number = integers.of(t, value)
    marker = f"0{spec.type}" if spec.alternate and _BASES[spec.type] != 10 else ""
    prefix = strings.concatenate(t, _sign(t, spec, integers.is_negative(number)), const(marker))
    return _numeral(t, spec, prefix, integers.unsigned(t, integers.absolute(t, number, wide=True)))


def _float(t: Translator, value: Value, spec: Spec) -> Value:
    x, suffix = floats.of(t, value), "%" * (spec.type == "%")
    x = x * 100.0 if suffix else x
    prefix = _sign(t, spec, (t.call(p.float_bits, x) < 0) & t.eq(x, x))

    def finite() -> Value:
        if spec.type:
            decimals = 6 if spec.precision is None else spec.precision
            digits = t.call(numbers.scale_exactly, x, decimals)[0]
        else:
            digits, decimals = t.call(numbers.shortest_decimal, x)
        t.give_up_if(digits < 0)
        return _numeral(t, spec, prefix, digits, decimals, suffix)

    def special() -> Value:
        nan, inf = (const((w.upper() if spec.type == "F" else w) + suffix) for w in ("nan", "inf"))
        return _pad(t, spec, prefix, t.choose(floats.is_nan(t, x), lambda: nan, lambda: inf))

    return t.choose(floats.is_finite(t, x), finite, special)


@slot([str, int, float, bool], "__format__")
def _format(t: Translator, value: Value, specification: Value) -> Value:
    cls, text = value.cls, known(specification)
    spec = _parse(text, numeric=cls is not str)
    sample = dispatch.fold(t, format, [value if is_known(value) else const(cls()), const(text)], {})
    if sample is not None and is_known(value) and spec.type != "n":
        return sample
    if cls is str:
        cut = kinds.unrolled(slice, map(const, (None, spec.precision, None)))
        return _pad(t, spec, _EMPTY, operators.get_item(t, value, cut))
    if cls is not float and spec.type in _BASES:
        return _integer(t, value, spec)
    fixed = spec.type in ("f", "F", "%") and (spec.precision or 0) <= 18
    if not spec.alternate and (fixed or (not spec.type and spec.precision is None)):
        return _float(t, value, spec)
    raise Unsupported(f"the format {text!r}")


@slot([int, float, bool], "__repr__")
def number_text(t: Translator, value: Value) -> Value:
    if value.cls is bool:
        return t.choose(logic.truth(t, value), lambda: const("True"), lambda: const("False"))
    return (_integer if value.cls is int else _float)(t, value, _parse("", numeric=True))


def _in_base(letter: str, t: Translator, value: Value, /) -> Value:
    return _format(t, integers.of(t, value), const(f"#{letter}"))


for _builtin, _letter in (bin, "b"), (oct, "o"), (hex, "x"):
    function(_builtin)(functools.partial(_in_base, _letter))
