"""Comparing many expressions with CPython for the price of one compilation."""

import warnings

import polars as pl

import polars_gpu_udf as gu
from tests.helpers import check


def combined(sources, names, errors, arguments="a"):
    """A function that gives the value of each expression, or the name of what it raised."""
    lines = [f"def function({arguments}):"]
    for i, source in enumerate(sources):
        lines += [f"    v{i} = e{i} = None", "    try:" if errors else "    if True:"]
        lines.append(f"        v{i} = {source}")
        lines += [f"    except {name}:\n        e{i} = {name!r}" for name in errors]
    fields = (f"{s!r}: dict(value=v{i}, error=e{i} or '')" for i, s in enumerate(sources))
    scope = dict(names)
    exec("\n".join([*lines, f"    return {{{', '.join(fields)}}}"]), scope)
    return scope["function"]


def check_all(sources, names, *columns, errors=("ValueError",), share=0.0, **options):
    """Assert CPython's answers, with at most a `share` of the rows left to the interpreter."""
    function = combined(sources, names, errors, ", ".join("abc"[: len(columns)]))
    before = gu.stats()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*interpreter")
        check(function, *columns, reruns=None, **options)
    left = (gu.stats() - before).rows_python / len(columns[0])
    assert left <= share, f"{left:.1%} of the rows went to the interpreter"


def texts(random, pieces, count, most=8):
    """Seeded strings of up to `most` pieces."""
    return ["".join(random.choices(pieces, k=random.randint(0, most))) for _ in range(count)]


def assert_builds(function, *dtypes, **options):
    assert gu.compile(function, *dtypes or [pl.String], arch="sm_90", **options) is not None
