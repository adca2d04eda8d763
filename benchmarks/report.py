"""One table of targets from a benchmark run: `python -m benchmarks.report RUN.json [PLOT.svg]`."""

import json
import sys
from pathlib import Path
from statistics import geometric_mean

from benchmarks import peers, workloads
from benchmarks.test_everyday import NAMES as EVERYDAY

LARGE = 10**8
HEAVY = ("trig", "haversine", "kepler", "collatz")


class Run:
    def __init__(self, path):
        data = json.loads(Path(path).read_text())
        self.machine = data["machine_info"]["summary"]
        self.info = {tuple(b["extra_info"]["key"]): b["extra_info"] for b in data["benchmarks"]}
        self.times = {
            tuple(b["extra_info"]["key"]): b["stats"]["median"] for b in data["benchmarks"]
        }

    def __getitem__(self, key):
        return self.times[key if isinstance(key, tuple) else (key,)]

    def best(self, name, rows, among=peers.NAMES, modes=("eager", "lazy")):
        """The fastest peer's time and name, each in its better mode."""
        keys = [(name, rows, who, mode) for who in among for mode in modes]
        key = min(keys, key=lambda key: self.times.get(key, float("inf")))
        return self.times[key], f"{key[2]}, {key[3]}"


def duration(seconds):
    unit, name = next(u for u in ((1, "s"), (1e-3, "ms"), (0, "µs")) if seconds >= u[0])
    return f"{seconds / (unit or 1e-6):.3g} {name}"


def faster(measure, ours, theirs, least):
    time, name = theirs
    verdict = (
        "" if least is None else f"≥ {least}× {'met' if time / ours >= least else '**missed**'}"
    )
    return (
        measure,
        duration(ours),
        f"{duration(time)} ({name})",
        f"{time / ours:.1f}× faster",
        verdict,
    )


def within(measure, ours, theirs, most):
    time, name = theirs
    verdict = "" if most is None else f"≤ {most}× {'met' if ours / time <= most else '**missed**'}"
    return (
        measure,
        duration(ours),
        f"{duration(time)} ({name})",
        f"{ours / time:.2f}× the time",
        verdict,
    )


def mean_speedup(run, measure, names, mode, least, **peer):
    ours = geometric_mean(run[name, LARGE, "gpu_udf", mode] for name in names)
    theirs = geometric_mean(run.best(name, LARGE, **peer)[0] for name in names)
    return faster(measure, ours, (theirs, "geometric mean"), least)


def large(run):
    for mode, each, mean in (("eager", 6, 10), ("lazy", None, 8)):
        for name in HEAVY:
            yield faster(
                f"{name}, 100M, {mode}",
                run[name, LARGE, "gpu_udf", mode],
                run.best(name, LARGE),
                each,
            )
        yield mean_speedup(run, f"**those four, {mode}**", HEAVY, mode, mean)
    gpu_peers = {"among": peers.ON_GPU, "modes": ["eager"]}
    yield mean_speedup(
        run, "all five, eager, beside GPU peers", workloads.FUNCTIONS, "eager", 6, **gpu_peers
    )
    for name in ("affine", "trig"):
        yield within(
            f"{name}, 100M, eager",
            run[name, LARGE, "gpu_udf", "eager"],
            (run["copy"], "pinned two-way copy"),
            1.7,
        )
    for mode, most in (("eager", 1), ("lazy", None)):
        yield within(
            f"affine, 100M, {mode}",
            run["affine", LARGE, "gpu_udf", mode],
            run.best("affine", LARGE, ["Polars"]),
            most,
        )


def shapes(run):
    clean = run["trig", LARGE, "gpu_udf", "eager"], "clean column"
    yield within("trig, 10% nulls", run["nulls"], clean, 1.3)
    yield within("trig, 1,000 chunks", run["chunks"], clean, 1.3)
    yield faster("trig, results kept alive", run["kept"], run.best("trig", LARGE), 3)
    yield within("trig, 1B rows, for each 100M", run["billion"] / 10, (clean[0], "100M rows"), 1.3)
    used = run.info["billion",]["device_bytes"]
    yield (
        "device memory for those",
        f"{used >> 20} MiB",
        "",
        "",
        f"< 1 GiB {'met' if used < 2**30 else '**missed**'}",
    )


def small(run):
    for name in HEAVY:
        yield faster(
            f"{name}, 1M, eager", run[name, 10**6, "gpu_udf", "eager"], run.best(name, 10**6), 1
        )
    for name in workloads.FUNCTIONS:
        theirs = run.best(name, 1000, ["numba CUDA"])
        yield within(f"{name}, 1,000 rows, eager", run[name, 1000, "gpu_udf", "eager"], theirs, 0.5)


def cpu_engine(run):
    for name in workloads.FUNCTIONS:
        ours, theirs = (run[name, 4 * 10**6, who, "eager"] for who in ("gpu_udf CPU", "numba CPU"))
        yield within(f"{name}, 4M, CPU engine", ours, (theirs, "numba CPU"), 1.25)
    yield within(
        "a regex, by fallback",
        run["fallback", "gpu_udf"],
        (run["fallback", "map_elements"], "map_elements"),
        1.2,
    )


def everyday(run):
    for name in EVERYDAY:
        ours, theirs = run.info[name, "gpu_udf"], run.info[name, "map_elements"]
        scaled = run[name, "map_elements"] * ours["rows"] / theirs["rows"], "map_elements"
        yield faster(
            f"{name}, 10M, {ours['flagged']:.2%} flagged", run[name, "gpu_udf"], scaled, 30
        )
    slowest = max(EVERYDAY, key=lambda name: run[name, "cold"])
    yield within(
        f"slowest of those to compile ({slowest})", run[slowest, "cold"], (2, "the limit"), 1
    )


def latency(run):
    for who, most in (("numba CUDA", 1), ("CuPy", None)):
        yield within("a new function (cold)", run["cold", "gpu_udf"], (run["cold", who], who), most)
    yield "the same from the disk cache", duration(run["disk", "gpu_udf"]), "", "", ""
    hot = run["trig", 1000, "gpu_udf", "eager"]
    for who in peers.NAMES:
        yield within("the same, hot", hot, run.best("trig", 1000, [who]), None)
    for who, most in (("numba CUDA", 0.5), ("CuPy", None)):
        yield within(
            "process start to result, disk hit",
            run["start", "gpu_udf"],
            (run["start", who], who),
            most,
        )
    ours, theirs = (
        run["current", who] / run.info["current", who]["calls"] for who in ("gpu_udf", "cuda.core")
    )
    yield within("making a context current", ours, (theirs, "Device.set_current"), 1.5)


def table(run):
    rows, notes = [("Measure", "gpu_udf", "Compared with", "Ratio", "Target")], [run.machine]
    for section in (large, shapes, small, cpu_engine, everyday, latency):
        try:
            rows.extend(section(run))
        except KeyError as missing:
            notes.append(f"Not measured: {section.__name__}, from {missing}")
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = (f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)
    return "\n".join([*lines, "", *notes])


def plot(run, path):
    from matplotlib.figure import Figure

    figure = Figure((7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for who in ("map_elements", *peers.NAMES, "gpu_udf"):
        sizes = [10**n for n in range(3, 9) if ("trig", 10**n, who, "eager") in run.times]
        times = [1000 * run.best("trig", rows, [who])[0] for rows in sizes]
        style = {"color": "black", "linewidth": 2.5} if who == "gpu_udf" else {}
        axes.loglog(sizes, times, marker="o", label=who, **style)
    axes.set(
        xlabel="rows", ylabel="milliseconds (lower is better)", title="trig, from frame to frame"
    )
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, metadata={"Date": None} if path.endswith(".svg") else None)


if __name__ == "__main__":
    measured = Run(sys.argv[1])
    print(table(measured))
    if sys.argv[2:]:
        plot(measured, sys.argv[2])
