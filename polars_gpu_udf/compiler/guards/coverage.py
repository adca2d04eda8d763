"""The lines that interpreted rows have run, so that a translation can leave out all others."""

from __future__ import annotations

import sys
import types
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from polars_gpu_udf.compiler.stand_ins import origins

_lines: dict[str, int] = {}


def name_of(code: types.CodeType) -> str:
    return f"{code.co_filename}:{code.co_firstlineno}:{code.co_qualname}"


def lines_run(name: str) -> int:
    """A bit for each line of a function, from its first. It is 0 if no traced row has called it."""
    return _lines.get(name, 0)


def can_trace() -> bool:
    """A debugger must keep its own tracing."""
    return sys.gettrace() is None


def clear() -> None:
    _lines.clear()


class Tracer:
    """What it sees counts once it is published, so that no running kernel goes stale."""

    def __init__(self) -> None:
        self._seen: dict[types.CodeType, set[int]] = defaultdict(set)

    def _enter(self, frame: types.FrameType, event: str, argument: Any) -> Any:
        add = self._seen[frame.f_code].add

        def step(frame: types.FrameType, event: str, argument: Any) -> Any:
            add(frame.f_lineno)
            return step

        return step(frame, event, argument)

    def around(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def traced(*args: Any) -> Any:
            if not can_trace():
                return function(*args)
            sys.settrace(self._enter)
            try:
                return function(*args)
            finally:
                sys.settrace(None)

        return traced

    def _masks(self) -> dict[str, int]:
        masks: dict[str, int] = {}
        for code, lines in self._seen.items():
            name, first = name_of(code), code.co_firstlineno
            bits = sum(1 << line - first for line in lines if line and line > first)
            masks[name] = masks.get(name, lines_run(name)) | bits | 1
        return masks

    def lines_in_packages(self) -> int:
        """How many different ones it has seen since it last published."""
        seen = self._seen.items()
        return sum(len(x) for code, x in seen if origins.is_third_party(origins.of_code(code)))

    def has_news(self) -> bool:
        return any(mask != lines_run(name) for name, mask in self._masks().items())

    def publish(self) -> None:
        _lines.update(self._masks())
        self._seen.clear()
