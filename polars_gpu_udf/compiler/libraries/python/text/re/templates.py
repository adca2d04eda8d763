"""The templates of `sub` and `Match.expand`."""

from __future__ import annotations

import re
import sys
from re import _parser  # type: ignore[attr-defined]

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import method
from polars_gpu_udf.compiler.libraries.python.text.re import matches
from polars_gpu_udf.compiler.libraries.python.text.re.subjects import Pattern, from_text, to_text
from polars_gpu_udf.compiler.protocols import dispatch, logic, operators
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values.kinds import Value, const, is_known, known


def parse(t: Translator, pattern: Pattern, template: Value) -> list[Value]:
    """Its pieces: text, and the numbers of groups. Only a constant may have escapes."""
    template = dispatch.plain(t, template)
    if template.actual is not type(pattern.pattern):
        dispatch.wrong_type(t, template, "a template")
    if not is_known(template):
        text = to_text(t, pattern, template)
        t.give_up_if(logic.truth(t, operators.contains(t, text, const("\\"))))
        return [text]
    try:
        pieces = _parser.parse_template(known(template), pattern)
    except Exception as error:
        t.throw(type(error))
    if sys.version_info < (3, 12):
        numbers, literals = pieces
        pieces = [dict(numbers).get(index, literal) for index, literal in enumerate(literals)]
    return [const(piece.decode("latin-1") if type(piece) is bytes else piece) for piece in pieces]


def fill(t: Translator, match: Value, pieces: list[Value]) -> list[Value]:
    def group(number: Value) -> Value:
        start, end, _ = matches.span_of(t, match, number)  # without a match, they are the same
        return strings.make(t, start, end - start)

    return [piece if piece.cls is str else group(piece) for piece in pieces]


@method(re.Match)
def expand(t: Translator, match: Value, /, template: Value) -> Value:
    pattern = matches.found(match).kind.pattern
    pieces = fill(t, match, parse(t, pattern, template))
    return from_text(t, pattern, strings.concatenate(t, *pieces))
