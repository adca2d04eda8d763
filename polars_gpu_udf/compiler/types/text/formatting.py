"""Numbers and strings as text. A field is one call of a routine that all fields share."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import NamedTuple

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import function, special_method
from polars_gpu_udf.compiler.ir.code import Operand, Var, Word
from polars_gpu_udf.compiler.protocols import conversions, dispatch, logic
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.formatting import float_formats, formats, plain_formats
from polars_gpu_udf.compiler.runtime.formatting import specifications as specs
from polars_gpu_udf.compiler.types.numbers import floats, integers
from polars_gpu_udf.compiler.types.text import strings, unicode
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const, is_known, known

_SPEC = re.compile(
    r"(?:(?P<fill>.)?(?P<align>[<>=^]))?(?P<sign>[-+ ]?)(?P<z>z?)(?P<alternate>#?)(?P<zero>0?)"
    r"(?P<width>[0-9]{0,6})(?P<separator>[,_]?)(?:\.(?P<precision>[0-9]{1,6}))?"
    r"(?P<type>[a-mo-zA-MO-Z%]?)",  # `n` depends on the locale
    re.DOTALL,
)
_SUBJECTS = {str: specs.FOR_TEXT, float: specs.FOR_FLOAT}


class Spec(NamedTuple):
    """As `runtime.specifications` has it."""

    style: Word
    width: Word
    precision: Operand

    def letter(self, shift: int) -> str | None:
        """A character of the style, or None if the specification is computed."""
        if isinstance(self.style, Var):
            return None
        return chr(self.style >> shift & (-1 if shift == specs.FILL else 0xFF)).strip("\0")


def parse(text: str, *, numeric: bool = True) -> Spec:
    """A constant specification. Whether it suits a value is for Python's own `format` to say."""
    if (found := _SPEC.fullmatch(text)) is None:
        raise Unsupported(f"the format {text!r}")
    strings.utf8(text)
    letters = {
        specs.FILL: found["fill"] or found["zero"] or " ",
        specs.ALIGN: found["align"] or ("<" if not numeric else "=" if found["zero"] else ">"),
        specs.SIGN: found["sign"],
        specs.SEPARATOR: found["separator"],
        specs.TYPE: found["type"],
    }
    style = sum(ord(letter) << shift for shift, letter in letters.items() if letter)
    style += specs.ALTERNATE * bool(found["alternate"]) + specs.POSITIVE_ZERO * bool(found["z"])
    return Spec(style, int(found["width"] or 0), int(found["precision"] or -1))


def written(t: Translator, routine: Callable[..., int], *args: Operand, is_ascii: bool) -> Value:
    """The string that a routine with the conventions of `runtime.formats` writes."""
    end = t.call(routine, t.top, t.scratch_end, *args)
    t.give_up_if(t.eq(end, formats.UNSURE))
    size = end - t.top
    return strings.make(t, t.allocate(size), size, size if is_ascii else None)


def write_number(t: Translator, routine: Callable[..., int], *args: Operand, spec: Spec) -> Value:
    fill = spec.letter(specs.FILL)
    return written(t, routine, *args, *spec, is_ascii=fill is not None and fill.isascii())


def _integer(t: Translator, value: Value, spec: Spec) -> Value:
    number, fill = integers.of(t, value), spec.letter(specs.FILL)
    plain = (parse(f"{'0' * (spec.width != 0)}{letter}").style for letter in ("", "d"))
    if fill is not None and spec.style in plain and len(number.parts) == 1:
        capacity = max(spec.width, formats.WORD_DIGITS)
        end = t.allocate(capacity) + capacity
        start = t.call(plain_formats.integer, end, number.operand, spec.width)
        return strings.make(t, start, end - start, end - start)
    return write_number(t, formats.integer, *integers.halves(number), spec=spec)


def _float(t: Translator, value: Value, spec: Spec) -> Value:
    x, letter = floats.of(t, value), spec.letter(specs.TYPE)
    if letter is not None and (spec.style, spec.width) == parse(letter)[:2]:
        if letter == "f" and spec.precision <= plain_formats.MAX_DECIMALS:
            decimals = float_formats.DEFAULT_PRECISION if spec.precision < 0 else spec.precision
            return written(t, plain_formats.fixed, x, decimals, is_ascii=True)
        if letter == "" and spec.precision < 0:
            return written(t, plain_formats.representation, x, is_ascii=True)
    match letter:
        case None:
            routine = float_formats.any_type
        case "f" | "F" | "%":
            routine = float_formats.fixed
        case "" if spec.precision < 0:
            routine = float_formats.plain
        case _:
            routine = float_formats.general
    return write_number(t, routine, x, spec=spec)


def _text(t: Translator, value: Value, spec: Spec) -> Value:
    return written(t, formats.text, *strings.text(t, value), *spec, is_ascii=False)


def parse_computed(t: Translator, specification: Value, subject: int) -> Spec:
    source = strings.text(t, specification)
    spec = Spec(*t.call(specs.parse, *source.span, subject))
    # An empty one means `str`, which a subclass may have made its own.
    t.give_up_if((spec.style < 0) | t.eq(source.size, 0))
    return spec


def _by_computed(t: Translator, value: Value, specification: Value) -> Value:
    spec = parse_computed(t, specification, _SUBJECTS.get(value.cls, specs.FOR_INTEGER))
    if value.cls in _SUBJECTS:
        return (_text if value.cls is str else _float)(t, value, spec)
    return t.choose(
        t.call(specs.is_for_floats, spec.style),
        lambda: _float(t, value, spec),
        lambda: _integer(t, value, spec),
    )


@special_method([str, int, float, bool], "__format__")
def _format(t: Translator, value: Value, specification: Value) -> Value:
    if not is_known(specification):
        return _by_computed(t, value, specification)
    cls, spec = value.cls, parse(known(specification), numeric=value.cls is not str)
    sample = dispatch.fold(
        t, format, [value if is_known(value) else const(cls()), specification], {}
    )
    if sample is not None and is_known(value):
        return sample
    letter = spec.letter(specs.TYPE)
    if letter == "c":
        t.throw_if(integers.outside(t, integers.of(t, value), 0, 0x10FFFF), OverflowError)
        return _text(t, strings.chr_(t, value), spec)
    if cls is str:
        return _text(t, value, spec)
    return (_float if cls is float or (letter and letter in "eEfFgG%") else _integer)(
        t, value, spec
    )


@special_method([int, float, bool], "__repr__")
def number_text(t: Translator, value: Value) -> Value:
    if value.cls is bool:
        return t.choose(logic.truth(t, value), lambda: const("True"), lambda: const("False"))
    return (_integer if value.cls is int else _float)(t, value, parse(""))


@special_method(str, "__repr__")
def _quoted(t: Translator, value: Value) -> Value:
    if value.actual is not str:
        raise Unsupported(f"`repr` of {kinds.describe(value)}")
    printable = t.address_of(unicode.property_table("isprintable"))
    return written(t, formats.escaped, *strings.text(t, value).span, printable, is_ascii=False)


@function(ascii)
def ascii_(t: Translator, value: Value, /) -> Value:
    text = strings.text(t, conversions.to_repr(t, value))
    return written(t, formats.escaped, *text.span, 0, is_ascii=True)


def _in_base(letter: str, t: Translator, value: Value, /) -> Value:
    return _format(t, integers.of_index(t, value), const(f"#{letter}"))


for _builtin, _letter in (bin, "b"), (oct, "o"), (hex, "x"):
    function(_builtin)(functools.partial(_in_base, _letter))
