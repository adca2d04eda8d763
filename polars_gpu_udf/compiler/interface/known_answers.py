"""Refusing a library in C whose installed version is not the one that a stand-in imitates."""

from __future__ import annotations

from collections.abc import Callable

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.refusals import Unsupported


def _passes(check: Callable[[], bool]) -> bool:
    try:
        return check()
    except Exception:  # it takes other arguments
        return False


def require(t: Translator, library: str, check: Callable[[], bool]) -> None:
    """`check` compares a few of the library's answers with known ones. Cache it, if it is slow."""
    if not t.reads.get(_passes, check):
        raise Unsupported(
            f"this version of `{library}`, whose answers differ from the usual ones,",
            advice=f"install another version of `{library}`, or supply your own with `gu.register`",
        )
