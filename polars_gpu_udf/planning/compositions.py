"""Writing one function that does the work of several calls, for a kernel alone to run.

Its source holds only names and numbers of our own. Users' functions reach it as its globals.
"""

from __future__ import annotations

import functools
import types
from collections.abc import Sequence
from typing import Any

from polars_gpu_udf.planning.kernel_calls import count_failure
from polars_gpu_udf.planning.options import Options


@functools.lru_cache(maxsize=256)
def _code(source: str) -> types.CodeType:
    module = compile(source, "<gpu_udf>", "exec")
    return next(constant for constant in module.co_consts if isinstance(constant, types.CodeType))


class Composition:
    """Its methods take and give the source of expressions."""

    def __init__(self, arguments: int) -> None:
        self.arguments = [f"argument_{index}" for index in range(arguments)]
        self._lines: list[str] = []
        self._globals: dict[str, Any] = {"__name__": __name__, "count_failure": count_failure}

    def name(self, thing: Any) -> str:
        self._globals[name := f"thing_{len(self._globals)}"] = thing
        return name

    def keep(self, expression: str) -> str:
        self._lines.append(f"{(name := f'value_{len(self._lines)}')} = {expression}")
        return name

    def call(self, function: Any, arguments: Sequence[str], options: Options) -> str:
        """With what `skip_nulls` and `on_error` do."""
        result, called = self.keep("None"), f"{self.name(function)}({', '.join(arguments)})"
        lines = [f"{result} = {called}"]
        if options.on_error == "null":
            lines = ["try:", f"    {lines[0]}", "except Exception:", "    count_failure()"]
        if options.skip_nulls:
            present = " and ".join(f"{argument} is not None" for argument in arguments)
            lines = [f"if {present}:", *(f"    {line}" for line in lines)]
        self._lines += lines
        return result

    def function(self, result: str, name: str) -> types.FunctionType:
        lines = [f"def composed({', '.join(self.arguments)}):", *self._lines, f"return {result}"]
        function = types.FunctionType(_code("\n    ".join(lines)), self._globals)
        function.__qualname__ = name
        return function
