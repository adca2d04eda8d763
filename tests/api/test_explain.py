"""`explain`, and the blockers that errors and warnings carry."""

import logging
import pickle
import warnings

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.helpers import run

CALLS = []


def noisy(text):
    CALLS.append("<b>" + text)
    return len(text)


LINE = noisy.__code__.co_firstlineno + 1


def test_a_function_that_compiles(cold):
    report = gu.explain(lambda a, xs: a / len(xs), int, pl.List(pl.String))
    assert (report.compiles, report.return_dtype, report.blockers) == (True, pl.Float64, [])
    assert "compiles" in str(report)
    assert (gu.stats().compiles, gu.stats().rows_python) == (0, 0)


def test_a_blocker_has_its_line_and_a_hint_and_nothing_runs():
    calls, report = len(CALLS), gu.explain(noisy, str)
    (blocker,) = report.blockers
    assert (report.compiles, blocker.filename, blocker.lineno) == (False, __file__, LINE)
    assert all(part in str(report) for part in (blocker.construct, blocker.hint, '"<b>" + text'))
    assert "&lt;b&gt;" in report._repr_html_()
    assert "<b>" not in report._repr_html_()
    assert len(CALLS) == calls


def test_it_never_raises_for_a_function():
    (blocker,) = gu.explain(lambda xs: xs.index(2), list[int]).blockers
    assert 'lists="list"' in blocker.hint
    assert not gu.explain(input, str).compiles


def test_errors_and_warnings_carry_the_blockers_through_polars(caplog):
    want = gu.explain(noisy, str).blockers
    for call in (lambda: gu.compile(noisy, str), lambda: run(noisy, ["a"], engine="cpu")):
        with pytest.raises(gu.CompileError) as caught:
            call()
        assert caught.value.blockers == pickle.loads(pickle.dumps(caught.value)).blockers == want
    with warnings.catch_warnings(action="error"), pytest.raises(gu.FallbackWarning) as raised:
        run(noisy, ["a"])
    with caplog.at_level(logging.INFO, "polars_gpu_udf"), pytest.warns(gu.FallbackWarning) as seen:
        run(noisy, ["a"])
    assert raised.value.blockers == seen[0].message.blockers == want
    assert "`noisy` does not compile" in caplog.text
