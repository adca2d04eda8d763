"""Planning ends quickly, and a refusal lists all that stands in the way."""

import logging
import random
import time

import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.compiler import translation
from polars_gpu_udf.compiler.refusals import Unsupported
from tests.compiler.translating import defined, refusal, translate
from tests.helpers import check, run, sweep

NUMBERS, LOG = pl.List(pl.Int64), logging.getLogger(__name__)


@pytest.mark.parametrize(
    "step",
    [
        "xs = [v + 1 for v in xs]",
        "d = {'n': 0}; d['n'] += len(xs); ys = [0.5]; ys.append(d['n']); xs = ys",
        "xs = list(tuple(v for v in xs))",
        "xs = [max(xs), sum(xs) / 2, *sorted(xs)]",
    ],
)
def test_the_number_of_passes_does_not_grow_with_the_function(step, monkeypatch):
    passes, one_pass = [], translation._one_pass
    monkeypatch.setattr(translation, "_one_pass", lambda *a: passes.append(1) or one_pass(*a))
    translate(defined("def f(xs):\n" + f" {step}\n" * 12 + " return xs"), NUMBERS)
    assert len(passes) <= 4


def nested_loops(items, depth, body):
    loops = "".join(f"{' ' * n}for v{n} in {items}:\n" for n in range(1, depth + 1))
    return defined(f"def f(n):\n k = 0\n{loops}{' ' * (depth + 1)}{body}\n return n + k")


def test_nested_loops_over_constants_stay_loops():
    check(
        nested_loops((1, 2, 3, 4, 5, 6), 7, "k += v1 + v2 + v3 > v4 + v5 + v6 + v7"),
        [1],
        engine="cpu",
    )


@sweep
def test_work_that_emits_no_code_is_limited_too():
    start = time.process_time()
    assert "operations" in str(refusal(nested_loops("(abs, len, str, int, min, max)", 9, "k += 1")))
    assert time.process_time() - start < 20


@pytest.mark.parametrize(
    "source",
    ["math.factorial(10**7)", "len('a'.ljust(10**10))", "((7**4000) ** 4000) ** 4000 % 3"],
)
def test_huge_constants_are_not_worked_out_while_planning(source):
    start = time.process_time()
    try:
        translate(defined(f"def f(n): return {source} if n else 0"))
    except Unsupported as problem:
        assert "127 bits" in str(problem)
    assert time.process_time() - start < 2


def noisy(x):
    print(x)
    return x + random.random()


def test_every_blocker_is_listed_once_with_its_place():
    def tangled(n):
        label = memoryview(n)
        total = label * 2 + len(str(label))  # only the first use of an unknown value is to blame
        for item in label.parts:
            total += noisy(item)
        if total is None or total > 3:
            with open("log") as file:
                file.write(missing_name)  # noqa: F821
        return noisy(n), id(label)

    first, helper = tangled.__code__.co_firstlineno, noisy.__code__.co_firstlineno
    blockers = refusal(tangled).blockers
    assert sorted((blocker.lineno, blocker.construct) for blocker in blockers) == [
        (helper + 1, "calling `print`"),
        (helper + 2, "calling `Random.random`"),
        (first + 1, "calling `memoryview`"),
        (first + 6, "calling `_io.open`" if open.__module__ == "_io" else "calling `io.open`"),
        (first + 7, "the undefined name `missing_name`"),
        (first + 8, "calling `id`"),
    ]
    assert blockers[0].construct == "calling `memoryview`"
    assert {blocker.filename for blocker in blockers} == {__file__}
    hints = {blocker.construct: blocker.hint for blocker in blockers}
    assert "outside the query" in hints["calling `print`"]
    assert "before the query" in hints["calling `Random.random`"]


def test_a_refusal_knows_the_dtype_if_no_blocker_bears_on_it():
    def logs(n):
        print(n)
        LOG.info("seen %d", n)
        return n / 2 if n > 1 else n

    def shuffles(n):
        items = [n]
        random.shuffle(items)
        return items

    def handles(n):
        try:
            print(n)
        except OSError:
            return 0.5
        return n

    assert refusal(logs).return_dtype == refusal(handles).return_dtype == pl.Float64
    assert [refusal(f).return_dtype for f in (noisy, shuffles)] == [None] * 2


def test_a_function_that_can_only_raise_says_with_what():
    def refuses(n):
        raise KeyError("typo")

    line = refuses.__code__.co_firstlineno + 1
    message = rf"can only raise: KeyError\('typo'\) at .*test_translation.py:{line}"
    before = gu.stats()
    with pytest.warns(UserWarning, match=message):
        assert run(refuses, [1, None, 2], on_error="null", engine="cpu").null_count() == 3
    assert ((gu.stats() - before).rows_failed, (gu.stats() - before).rows_python) == (2, 0)
    assert translate(refuses).always_raises.location.lineno == line
    assert translate(lambda n: 1 / n).always_raises is None
