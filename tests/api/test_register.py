"""A replacement that is unlike its target shows which of the two ran."""

import ctypes
import functools
import importlib
import math
import pickle
import sys
import time

import numpy as np
import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.compiler.stand_ins import replacements
from tests.helpers import output_of, run

N = [1, 2, 3]


@pytest.fixture(autouse=True)
def _nothing_registered(monkeypatch):
    monkeypatch.setattr(replacements, "_registered", {})


def compiled(function, column=N, **options):
    return run(function, column, **{"engine": "cpu", **options}).to_list()


def opaque(n, step=1):
    """It does not compile."""
    return ctypes.c_int64(n + step).value


class Scale:
    def __init__(self, factor):
        self.factor = factor

    def of(self, n):
        return opaque(n * self.factor, 0)

    @classmethod
    def unit(cls, n):
        return opaque(n, 0)

    @staticmethod
    def half(n):
        return opaque(n // 2, 0)

    def __call__(self, n):
        return self.of(n)

    def __add__(self, n):
        return opaque(self.factor, n)

    @property
    def size(self):
        return opaque(self.factor, 0)


def test_every_kind_of_target(engine):
    one, other, cached = Scale(2), Scale(3), functools.cache(lambda n: opaque(n))
    generator = np.random.default_rng()
    gu.register(opaque)(lambda n, step=1: 100 + n + step)
    gu.register(time.sleep)(lambda n: 200 + n)
    gu.register(str.swapcase)(lambda text: text + "!")
    gu.register(Scale.of)(lambda self, n: 300 + self.factor * n)
    gu.register(one.of)(lambda n: 400 + n)
    gu.register(Scale.unit)(lambda n: 500 + n)
    gu.register(Scale.half)(lambda n: 600 + n)
    gu.register(one)(lambda n: 700 + n)
    gu.register(Scale.__add__)(lambda self, n: 800 + n)
    gu.register(Scale.size.fget)(lambda self: 900 + self.factor)
    gu.register(cached)(lambda n: 1000 + n)
    gu.register(np.spacing)(lambda n: 1100 + n)
    gu.register(generator.poisson)(lambda n: 1200 + n)
    gu.register(math.isqrt)(lambda n: 1300 + n)
    held, swap = one.of, str.swapcase

    def uses(n):
        return [
            *(opaque(n), opaque(n, step=5), time.sleep(n), other.of(n), Scale(n).of(2), one.of(n)),
            *(held(n), Scale.unit(n), other.half(n), one(n), other + n, other.size, cached(n)),
            *(np.spacing(n), generator.poisson(n), math.isqrt(n), max(map(time.sleep, [n, 0]))),
            len(str(n).swapcase() + swap("a")),
        ]

    assert compiled(uses, [1], engine=engine) == [
        [102, 106, 201, 303, 302, 401, 401, 501, 601, 701, 801, 903, 1001, 1101, 1201, 1301, 201, 4]
    ]


def test_registering_again_leaves_nothing_stale():
    expr = pl.col("n").gpu_udf.map(opaque, pl.Int64, engine="cpu")
    answer = lambda: pl.DataFrame({"n": [1]}).select(expr).item()
    with pytest.raises(gu.CompileError):
        answer()
    gu.register(opaque)(lambda n: n + 10)
    assert answer() == 11
    gu.register(opaque)(lambda n: n + 20)
    assert answer() == 21
    gu.unregister(opaque)
    with pytest.raises(gu.CompileError):
        answer()
    with pytest.raises(ValueError, match="nothing is registered for `opaque`"):
        gu.unregister(opaque)


def test_a_kernel_from_before_any_registration_is_not_used():
    root = lambda n: math.isqrt(n)
    assert compiled(root, [9]) == [3]
    gu.register(math.isqrt)(lambda n: -n)
    assert compiled(root, [9]) == [-9]


def test_what_a_replacement_captures_is_watched():
    table = {1: 5}
    gu.register(opaque)(lambda n: table[n])
    assert compiled(opaque, [1]) == [5]
    table[1] = 6
    assert compiled(opaque, [1]) == [6]


@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
def test_rows_that_a_replacement_leaves_get_the_real_answer():
    @gu.register(opaque)
    def small(n):
        return -n if n < 3 else opaque(n)

    gu.register(math.isqrt)(lambda n: -math.isqrt(n))
    assert compiled(lambda n: math.isqrt(n), [9]) == [-3]
    assert compiled(opaque) == [-1, -2, 4]
    assert compiled(opaque, engine="python") == [2, 3, 4]


def test_a_replacement_that_does_not_compile_is_where_the_blocker_is():
    @gu.register(opaque)
    def noisy(n):
        return input(n)

    (blocker,) = gu.explain(lambda n: opaque(n), pl.Int64).blockers
    assert blocker.lineno == noisy.__code__.co_firstlineno + 2


async def waits(n):
    return n


@pytest.mark.parametrize(
    ("target", "replacement", "words"),
    [
        (Scale, abs, "a class: register its methods"),
        (Scale.size, abs, "register its getter"),
        (int.__add__, abs, "an operator of a class in C"),
        ("zlib.crc32", abs, "not callable"),
        (waits, abs, "`async`"),
        (opaque, abs, "must be another Python function"),
        (opaque, opaque, "must be another Python function"),
        (opaque, waits, "without `async`"),
        (opaque, lambda: 0, r"test_register.py:\d+.* parameters, \(n, step=1\)"),
        (opaque, lambda a, b, c: 0, "the target's parameters"),
        (Scale.of, lambda n: 0, r"\(self, n\)"),
        (opaque, lambda n, step=2: 0, "give `step` the target's default, 1"),
    ],
)
def test_what_cannot_work_is_refused(target, replacement, words):
    with pytest.raises(ValueError, match=words):
        gu.register(target)(replacement)
    assert not replacements.exist()


def test_an_expression_takes_its_replacements_to_another_process(tmp_path, monkeypatch):
    pytest.importorskip("cloudpickle")
    (tmp_path / "only_here.py").write_text("def f(n): ...")
    monkeypatch.syspath_prepend(tmp_path)
    local, lock = (lambda n: input(n)), ctypes.pointer(ctypes.c_int())
    expr = pl.col("n").gpu_udf.map(lambda n: time.sleep(n) + local(n), engine="cpu")
    gu.register(time.sleep)(lambda n: 10 * n)
    gu.register(local)(lambda n: n)
    gu.register(importlib.import_module("only_here").f)(lambda n: n)
    gu.register(time.ctime)(lambda n: lock)  # cannot be pickled
    pickled = pickle.dumps(expr)
    del sys.modules["only_here"]
    program = f"""
        import pickle, time, polars as pl, polars_gpu_udf as gu
        gu.register(time.sleep)(lambda n: -1)
        print(pl.DataFrame({{"n": [2]}}).select(pickle.loads({pickled!r})).item())
        print(pl.Series([2]).gpu_udf.map(time.sleep).item())
    """
    assert output_of(program).split() == ["22", "-1"]
    gu.register(time.sleep)(lambda n: 20 * n)
    assert pl.DataFrame({"n": [2]}).select(pickle.loads(pickled)).item() == 42


def test_verify_passes_a_right_replacement():
    gu.register(opaque)(lambda n: n + 1)
    gu.verify(opaque, [1, None, -5])
    gu.verify(lambda a, b: [opaque(a) / b], [1, 2], pl.Series([3, 0]))


@pytest.mark.parametrize(
    ("replacement", "words"),
    [
        (
            lambda n: abs(n) + 1,
            r"`opaque\(-5\)`, in row 1, gives 6 compiled, but gives -4 in Python",
        ),
        (lambda n: n + 1 if n > 0 else None, "gives None compiled"),
    ],
)
def test_verify_shows_the_first_row_that_differs(replacement, words):
    gu.register(opaque)(replacement)
    with pytest.raises(AssertionError, match=words):
        gu.verify(opaque, [1, -5, -6])


def test_verify_tells_an_error_from_none_and_allows_a_tolerance():
    gu.register(math.sqrt)(lambda x: x**0.5 * (1 + 1e-12) if x >= 0 else None)
    gu.verify(math.sqrt, [2.0], rel_tol=1e-9)
    with pytest.raises(AssertionError, match="in row 0"):
        gu.verify(math.sqrt, [2.0])
    with pytest.raises(AssertionError, match="gives None compiled, but raises in Python"):
        gu.verify(math.sqrt, [-2.0])


@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
def test_verify_is_not_content_with_nothing():
    with pytest.raises(gu.CompileError, match=r"Instead, .*`gu\.register`") as refusal:
        gu.verify(opaque, N)
    assert refusal.value.blockers and "auto" not in str(refusal.value)
    with pytest.raises(ValueError, match="columns of one length"):
        gu.verify(max, N, [1])
    gu.register(opaque)(lambda n: n + 1 if n > 10 else opaque(n))
    with pytest.raises(AssertionError, match="nothing was tested"):
        gu.verify(opaque, N)


def test_a_replacement_keeps_no_other_function_from_compiling():
    gu.register(opaque)(lambda n, step=1: n)
    rare = set()

    def noting(n):
        if n == 2:
            rare.add(n)
        return n * 2

    assert (compiled(noting), rare) == ([2, 4, 6], {2})
