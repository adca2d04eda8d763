"""Kernels that are built by hand, to reach what the back end does with routines."""

import ctypes
import gc

import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.cache import routines
from polars_gpu_udf.compiler.backend import cpu
from polars_gpu_udf.compiler.backend.host_code import HostKernel
from polars_gpu_udf.compiler.ir import passes
from polars_gpu_udf.compiler.ir.code import Builder
from polars_gpu_udf.compiler.runtime.core.primitives import store
from polars_gpu_udf.compiler.runtime.core.routines import noinline, pure

pytestmark = pytest.mark.optimised

PRIMES = (2, 3, 5, 7)


@pure
def overflows(n: int) -> int:
    return 1 if n + 1 < n else 0


@pure
def halves(n: int) -> tuple[int, bool, float]:
    return n >> 1, n & 1 == 1, n / 2


@noinline
@pure
def half(n: int) -> int:
    return halves(n)[0]


@pure
def product(n: int) -> int:
    rest, odd, _ = halves(n)
    return 1 if n == 0 else product(rest) * (PRIMES[rest & 3] if odd else 1)


@pure
def next_odd(n: int) -> int:
    n += 1
    while n & 1 == 0:
        n += 1
    return n


def kernel_of(routine, calls=1):
    """It puts slot 0 through the routine so many times, and stores that at the address in slot 1."""
    builder = Builder()
    value = builder.slot(0)
    for _ in range(calls):
        value = builder.call(routine, value)
    builder.call(store, builder.slot(1), value)
    return passes.finish(builder)


def result_of(routine, argument, calls=1):
    kernel, result = kernel_of(routine, calls), ctypes.c_int64()
    code = HostKernel(cpu.compile_kernel(kernel, routines.modules_for(kernel, gpu=False)))
    table = (ctypes.c_int64 * 2)(argument, ctypes.addressof(result))
    ctypes.CFUNCTYPE(None, ctypes.c_void_p)(code.address)(table)
    return result.value


def test_integers_wrap_in_a_routine():
    assert (result_of(overflows, 2**63 - 1), result_of(overflows, 5)) == (1, 0)


def test_a_routine_may_recurse_and_read_a_tuple():
    assert result_of(product, 0b101101) == product(0b101101) == 150


@pytest.mark.parametrize("calls", [2, 100])
def test_a_loop_is_right_whether_copied_or_called(calls):
    assert result_of(next_odd, 1, calls) == 1 + 2 * calls


@pytest.mark.parametrize(
    ("routine", "calls", "functions"),
    [(overflows, 100, 0), (half, 1, 1), (next_odd, 2, 0), (next_odd, 100, 1)],
)
def test_which_routines_stay_functions_in_the_ptx(routine, calls, functions, toolkit):
    from polars_gpu_udf.compiler.backend import gpu, linker, lowering

    kernel = kernel_of(routine, calls)
    modules = [lowering.lower(kernel, gpu=True), *routines.modules_for(kernel, gpu=True)]
    ptx = gpu.to_ptx(modules, "sm_90")
    assert ptx.count("\n{\n") == 1 + functions
    assert linker.link([linker.Input("ptx", ptx.encode(), "kernel")], "sm_90")[0]


def test_code_in_a_cycle_of_garbage_is_unloaded_safely():
    for _ in range(10):
        with pytest.raises(ZeroDivisionError):
            pl.Series([1, 0]).gpu_udf.map(lambda n: 1 // n, engine="cpu")
        gu.reset()
        gc.collect(1)
    gc.collect()
