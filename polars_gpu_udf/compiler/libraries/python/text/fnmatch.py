"""`fnmatch`, through the regular expression that it makes of a pattern."""

from __future__ import annotations

import fnmatch
import os
import re
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function
from polars_gpu_udf.compiler.types.objects import rows
from polars_gpu_udf.compiler.values.kinds import Value, const, is_known, known


@function(fnmatch.translate)
def translate(t: Translator, pat: Value) -> Value:
    if not is_known(pat):
        if pat.cls is str and (found := rows.for_text(t, pat, fnmatch.translate)):
            return found
        t.want_constants()
    return const(fnmatch.translate(known(pat, "the pattern")))


@function(fnmatch.fnmatchcase, *[fnmatch.fnmatch] * (os.name == "posix"), inlined=True)
def matches(name: Any, pat: Any) -> Any:
    if not isinstance(pat, str):
        kernel.give_up()
    return re.match(fnmatch.translate(pat), name) is not None
