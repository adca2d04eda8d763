"""Translating a function without compiling it."""

import math

import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.compiler import translation
from polars_gpu_udf.compiler.guards.reads import Reads
from polars_gpu_udf.compiler.ir.program import Signature
from polars_gpu_udf.compiler.refusals import Unsupported


def defined(source):
    names = {"math": math}
    exec(source, names)
    return names["f"]


def translate(function, dtype=pl.Int64()):  # noqa: B008
    return translation.translate(Reads(function), Signature((dtype,), None, True, False, False))


def refusal(function, dtype=pl.Int64()):  # noqa: B008
    with pytest.raises(Unsupported) as caught:
        translate(function, dtype)
    return caught.value


def first_blocker(function, dtype, **options):
    """What keeps it from compiling, or nothing."""
    return "".join(b.construct for b in gu.explain(function, dtype, **options).blockers[:1])
