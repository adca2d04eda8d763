"""`gu.register` under `accelerate`. A replacement that is unlike its target shows which one ran."""

import ctypes
import urllib.parse

import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.acceleration import policy
from polars_gpu_udf.compiler.stand_ins import replacements

pytestmark = [
    pytest.mark.filterwarnings("ignore::polars.exceptions.PolarsInefficientMapWarning"),
    pytest.mark.usefixtures("eager", "cold"),
]

COLUMN = pl.Series([1] * 700)


@pytest.fixture(autouse=True)
def _nothing_registered(monkeypatch):
    monkeypatch.setattr(replacements, "_registered", {})
    with gu.Config(engine="cpu"):
        yield


def opaque(n):
    return ctypes.c_int64(n).value


def large(n):
    return len(urllib.parse.urljoin("http://a/b", f"{n:05}").title().split("/"))


def last_answer(function):
    return COLUMN.map_elements(function, pl.Int64)[-1]


def test_each_call_sees_what_is_registered_then():
    calls = lambda n: opaque(n)
    with gu.accelerate():
        assert [last_answer(calls) for _ in range(5)] == [1] * 5
        gu.register(opaque)(lambda n: n + 10)
        assert last_answer(calls) == 11
        gu.register(opaque)(lambda n: n + 20)
        assert last_answer(calls) == 21
        gu.unregister(opaque)
        assert last_answer(calls) == 1


@pytest.mark.parametrize("is_new_run", [False, True])
def test_a_translation_that_took_too_long_is_tried_again(is_new_run, monkeypatch):
    monkeypatch.setattr(policy, "_LEAST_PATIENCE", 0.004)
    monkeypatch.setattr(policy, "RECALL", 0)
    calls = lambda n: large(n)
    with gu.accelerate():
        assert last_answer(calls) == 4
        gu.register(large)(lambda n: -n)
        monkeypatch.setattr(policy.SitePolicy, "_patience", patience_unless_overdue)
        assert is_new_run or last_answer(calls) == -1
    with gu.accelerate():
        assert last_answer(calls) == -1


def patience_unless_overdue(site):
    return 0.0 if site._account.overdue else 1e6


def test_what_is_stored_on_disk_follows_the_replacements():
    def answer_of_a_new_run():
        gu.clear_cache()
        with gu.accelerate():
            return last_answer(lambda n: opaque(n))

    answers = [answer_of_a_new_run()]
    for source in "lambda n: n + 10", "lambda n: n + 20", "lambda n: n + 10":
        gu.register(opaque)(eval(source))
        answers.append(answer_of_a_new_run())
    gu.unregister(opaque)
    assert [*answers, answer_of_a_new_run()] == [1, 11, 21, 11, 1]
