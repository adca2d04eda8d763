"""The numeric workloads, hot, from frame to frame, beside their peers."""

import numpy as np
import polars as pl
import pytest

import polars_gpu_udf as gu
from benchmarks import peers, workloads
from benchmarks.conftest import check, frame, in_mode
from polars_gpu_udf.execute.device import context

LARGE = 10**8
gpu = pytest.mark.gpu


def ours(name, engine="gpu"):
    return gu.map(workloads.FUNCTIONS[name], *peers.columns(name), engine=engine)


def rounds(rows):
    return min(max(10**8 // rows // 4, 9), 200)


def contests():
    for name in workloads.FUNCTIONS:
        for rows in [10**n for n in range(3, 9)] if name == "trig" else (10**3, 10**6, LARGE):
            for who in ("gpu_udf", *peers.NAMES):
                if who != "Polars" or name in workloads.NATIVE:
                    for mode in ("eager", "lazy"):
                        yield name, rows, who, mode


@gpu
@pytest.mark.parametrize(("name", "rows", "who", "mode"), list(contests()))
def test_beside_peers(name, rows, who, mode, benchmark, gpu_udf_benchmark, label):
    inputs = frame(name, rows)
    label(name, rows, who, mode)
    if who == "gpu_udf":
        query = in_mode(mode, inputs, ours(name))
        check(workloads.FUNCTIONS[name], inputs, query())
        gpu_udf_benchmark(lambda: query().height, state="hot", rounds=rounds(rows))
    else:
        expr = peers.expression(who, name, mode)
        head = inputs.head(10**6)
        check(workloads.FUNCTIONS[name], head, in_mode(mode, head, expr)())
        query = in_mode(mode, inputs, expr)
        benchmark.pedantic(
            lambda: query().height, rounds=3 if rows == LARGE else min(rounds(rows), 25)
        )


@gpu
@pytest.mark.parametrize("rows", [10**3, 10**4, 10**5, 10**6])
def test_map_elements(rows, benchmark, label):
    label("trig", rows, "map_elements", "eager")
    inputs, expr = frame("trig", rows), pl.col("a").map_elements(workloads.trig, pl.Float64)
    check(workloads.trig, inputs, benchmark.pedantic(in_mode("eager", inputs, expr), rounds=3))


@pytest.mark.no_gpu
@pytest.mark.parametrize("who", ["gpu_udf CPU", "numba CPU"])
@pytest.mark.parametrize("name", workloads.FUNCTIONS)
def test_cpu_engine(name, who, benchmark, label):
    inputs = frame(name, 4 * 10**6)
    expr = ours(name, "cpu") if who == "gpu_udf CPU" else peers.expression(who, name, "eager")
    query = in_mode("eager", inputs, expr)
    check(workloads.FUNCTIONS[name], inputs, query())
    label(name, inputs.height, who, "eager")
    benchmark.pedantic(lambda: query().height, rounds=9)


@gpu
def test_pinned_two_way_copy(benchmark, label):
    import cupy
    import cupyx

    source, target = (cupyx.empty_pinned(LARGE) for _ in range(2))
    incoming, outgoing, source[:] = cupy.empty(LARGE), cupy.full(LARGE, 7.0), 3
    up, down = (cupy.cuda.Stream(non_blocking=True) for _ in range(2))
    cupy.cuda.Device().synchronize()

    def copy():
        incoming.set(source, up)
        outgoing.get(down, out=target, blocking=False)
        up.synchronize(), down.synchronize()

    label("copy")
    benchmark.pedantic(copy, rounds=9, warmup_rounds=1)
    assert (float(incoming[-1]), target[-1]) == (3, 7)


@gpu
@pytest.mark.parametrize("shape", ["nulls", "chunks"])
def test_untidy_columns(shape, gpu_udf_benchmark, label):
    clean = frame("trig", LARGE)
    if shape == "nulls":
        keep = pl.Series(np.random.default_rng(1).random(LARGE, np.float32) >= 0.1)
        inputs = clean.select(pl.when(keep).then("a"))
    else:
        inputs = pl.concat(clean.iter_slices(LARGE // 1000), rechunk=False)
    query = in_mode("eager", inputs, ours("trig"))
    check(workloads.trig, inputs, query())
    label(shape)
    gpu_udf_benchmark(lambda: query().height, state="hot")


@gpu
def test_results_kept_alive(gpu_udf_benchmark, label):
    inputs, kept = frame("trig", LARGE), []
    gu.reset()
    label("kept")
    gpu_udf_benchmark(lambda: kept.append(inputs.select(ours("trig"))), state="hot", rounds=7)
    check(workloads.trig, inputs, kept[-1])


@gpu
def test_a_billion_rows(gpu_udf_benchmark, label):
    from cuda.bindings import driver

    def used():
        with context.acquire(None).current():
            _, free, total = driver.cuMemGetInfo()
        return total - free

    inputs = pl.concat([frame("trig", LARGE)] * 10, rechunk=True)
    gu.reset()
    before, query = used(), in_mode("eager", inputs, ours("trig"))
    check(workloads.trig, inputs, query())
    gpu_udf_benchmark(lambda: query().height, state="hot", rounds=3)
    label("billion", device_bytes=max(used() - before, 0))
    gu.reset()
