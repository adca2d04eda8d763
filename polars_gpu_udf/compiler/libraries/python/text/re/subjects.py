"""What is searched. Bytes are read as Latin-1, so that the rest of the package sees only text."""

from __future__ import annotations

import re
from typing import Any, TypeAlias

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.types.octets import encodings
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values.kinds import Value, const

Pattern: TypeAlias = re.Pattern[Any]
_LATIN_1 = const("latin-1")


def to_text(t: Translator, pattern: Pattern, value: Value) -> Value:
    value, wanted = dispatch.plain(t, value), type(pattern.pattern)
    t.throw_if(
        value.actual is not wanted and value.actual in (str, bytes, int, float, bool), TypeError
    )
    if wanted is bytes:
        return encodings.decode(t, value, _LATIN_1)
    return strings.make(t, *strings.text(t, value))


def from_text(t: Translator, pattern: Pattern, text: Value) -> Value:
    return encodings.encode(t, text, _LATIN_1) if isinstance(pattern.pattern, bytes) else text
