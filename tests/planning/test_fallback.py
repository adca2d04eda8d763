"""Functions that do not compile."""

import collections
import itertools
import json
import math
import random
import shlex
import time
import uuid
import warnings
from decimal import Decimal

import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.compiler.bytecode import versions
from polars_gpu_udf.execute.device import driver
from tests.helpers import check, run

SEEN, CALLS, TICKETS = [], 0, itertools.count()


def counts(x):
    global CALLS
    CALLS += 1
    return CALLS


def test_one_warning_names_the_file_line_and_construct():
    def words(text):
        return len(shlex.split(text))

    expr = pl.all().gpu_udf.map(words)
    with pytest.warns(gu.FallbackWarning) as caught:
        plan = pl.LazyFrame({"a": ["a1"] * 500, "b": ["2 2"] * 500}).select(expr)
        assert plan.collect_schema() and plan.collect().row(0) == (1, 2)
    (warning,) = caught
    assert f"{__file__}:{words.__code__.co_firstlineno + 1}" in str(warning.message)
    assert "shlex.split" in str(warning.message)
    assert warning.filename == __file__


@pytest.mark.parametrize(
    "function",
    [
        *(lambda x: random.random(), lambda x: time.time(), lambda x: uuid.uuid4().int % 2**62),
        *(lambda x: next(TICKETS), lambda x: SEEN.append(x) or len(SEEN), counts),
    ],
)
def test_impure_code_is_never_frozen(function):
    with pytest.raises(gu.CompileError):
        run(function, [1], engine="cpu")
    with pytest.warns(gu.FallbackWarning):
        assert run(function, pl.Series(["a"] * 3000, dtype=pl.Categorical)).n_unique() > 1


def zips_what_it_changes(xs):
    ys = list(xs)
    for _, (index, y) in zip(xs[:-1], enumerate(ys)):
        ys[index + 1] += y
    return ys[-1]


def zips_a_side_effect(xs):
    total = 0
    list(zip(range(2), ((total := total + x) for x in xs)))
    return total


def closes_a_generator(xs):
    log = []

    def items():
        try:
            for x in xs:  # noqa: UP028
                yield x
        finally:
            log.append(1)

    for _ in items():
        break
    return len(log)


def swaps_keys(xs):
    table = {x: x for x in xs}
    for key in table:
        if key == 7:
            del table[key]
            table[-key] = 1
    return len(table)


def keeps_a_group(xs):
    previous, total = None, 0
    for _, group in itertools.groupby(xs):
        total, previous = total + sum(previous or ()), group  # that group is empty by now
    return total


def indexes_a_copy(xs):
    try:
        return DEFAULTS.copy()[xs[0]]
    except KeyError:
        return -1


KEYS, DEFAULTS = {1: 2}.keys(), collections.defaultdict(int, {1: 2})


@pytest.mark.parametrize(
    "function",
    [
        *(zips_what_it_changes, zips_a_side_effect, closes_a_generator, swaps_keys),
        *(lambda xs: pow(xs[0], -1, 7), lambda xs: xs[0] in KEYS, lambda xs: sum(KEYS)),
        *(keeps_a_group, indexes_a_copy),
        lambda xs: [sum(group) for _, group in list(itertools.groupby(xs))],
    ],
)
def test_what_a_kernel_would_get_wrong_falls_back(function):
    with pytest.warns(gu.FallbackWarning, match="is not supported"):
        check(function, [[3, 1, 2]], reruns=None)


def test_limits_are_met_quickly():
    table = list(range(2_000_001))
    long = eval(f"lambda x: [{', '.join(f'x // {n + 3} / x' for n in range(4000))}][0]")
    for function, limit in [
        (lambda i: table[i], "2,000,000"),
        (long, "20,000"),
    ]:
        with pytest.warns(gu.FallbackWarning, match=limit):
            check(function, [5], reruns=1)


def test_bytecode_of_an_unknown_python(monkeypatch):
    monkeypatch.setattr(versions, "KNOWN_VERSIONS", ())
    with pytest.warns(gu.FallbackWarning, match="bytecode of Python"):
        check(lambda x: x + 19_283, [1], reruns=1)


@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
class TestDtypes:
    def test_any_input_dtype(self):
        check(lambda v: v[::-1], [b"ab", None], reruns=None)
        check(lambda v: v * 2, [Decimal("1.25")], reruns=None)
        check(
            lambda v: v - 1,
            pl.Series([2**100], dtype=pl.Int128),
            return_dtype=pl.Int128,
            reruns=None,
        )
        check(lambda v: v + 1, pl.Series([1.5], dtype=pl.Float16), reruns=None)
        check(len, pl.Series([{1, 2}], dtype=pl.Object), return_dtype=pl.Int64, reruns=None)

    def test_the_annotation_comes_before_a_trial(self):
        def parse(text: str) -> "list[float] | None":
            return json.loads(text)

        assert check(parse, ["[1.5]", "null"], reruns=None).dtype == pl.List(pl.Float64)

    @pytest.mark.parametrize(
        "function",
        [json.loads, lambda s: shlex.split(s) or None, lambda s: [*map(len, shlex.split(s))]],
    )
    def test_a_trial_that_cannot_tell_asks_for_return_dtype(self, function):
        with pytest.raises(gu.GpuUdfError, match=r"Pass (a )?`return_dtype`"):
            run(function, ["a"])

    def test_what_a_trial_leaves_open_is_text_or_null(self):
        first = run(lambda s: (shlex.split(s) or [None])[0], ["", "a b"])
        assert first.to_list() == [None, "a"]
        assert run(shlex.split, ["", "a b"]).to_list() == [[], ["a", "b"]]
        assert run(lambda n: random.Random().seed(n), [1, 2]).dtype == pl.Null

    def test_nested_results(self):
        dtype = pl.Struct({"a": pl.List(pl.Struct({"b": pl.Float64})), "c": pl.Categorical})
        rows = ['{"a": [{"b": 1}, null], "c": "x"}', "null", '{"a": null, "c": null}']
        assert check(json.loads, rows, return_dtype=dtype, reruns=None).dtype == dtype

    def test_a_decimal_is_never_rounded(self):
        with pytest.raises(gu.GpuUdfError, match="return_dtype"):
            run(Decimal, ["1.234"], return_dtype=pl.Decimal(9, 2))


def test_a_print_changes_neither_the_dtype_nor_what_is_called(capsys):
    def parse(text):
        print(text)
        return int(text) if text != "?" else 0.5

    with pytest.warns(gu.FallbackWarning):
        result = run(parse, ["1", "?"])
    assert (result.dtype, result.to_list(), capsys.readouterr().out) == (
        pl.Float64,
        [1, 0.5],
        "1\n?\n",
    )


def test_many_reruns_warn_once(runner):
    with pytest.warns(gu.FallbackWarning, match="run again") as caught:
        check(
            lambda x: len(str(x**9)) if x**9 else 0,
            range(10**6, 10**6 + 150_000),
            reruns=None,
            engine="cpu",
        )
    assert len(caught) == 1


def test_strict_gpu_without_one(monkeypatch):
    monkeypatch.setattr(driver, "_start", lambda: driver.NoGpu("there is no GPU"))
    with pytest.raises(gu.DeviceError, match="no GPU"):
        run(abs, [1], engine="gpu")
    assert gu.compile(math.ceil, pl.Float64).cubin is None


def test_an_unusable_gpu_warns_once_with_the_cure(monkeypatch):
    problem = driver.UnusableGpu(f"install something ({uuid.uuid4()})")
    monkeypatch.setattr(driver, "_start", lambda: problem)
    with warnings.catch_warnings(record=True, action="always") as caught:
        check(abs, [-1]), check(abs, [-1.5])
    assert ["install something" in str(warning.message) for warning in caught] == [True]


def test_a_gpu_that_the_toolkit_cannot_compile_for(fake, toolkit, monkeypatch):
    monkeypatch.setattr(fake, "attribute", lambda device, name: 2)  # so it is an sm_22
    before = gu.stats()
    with pytest.warns(gu.FallbackWarning, match="cannot compile for sm_22"):
        check(abs, [-1])
    assert (gu.stats() - before).rows_cpu == 1
    with pytest.raises(gu.DeviceError, match="cu12"):
        run(abs, [-1], engine="gpu")
