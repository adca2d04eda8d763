"""The speed targets. Each section gives rows of the report."""

from statistics import geometric_mean

from benchmarks import groups, peers, queries, workloads
from benchmarks.documents import DOCUMENTS
from benchmarks.runs import PACKAGES, duration, faster, within
from benchmarks.test_documents import ON_THE_CPU
from benchmarks.test_everyday import NAMES as EVERYDAY
from benchmarks.test_interpreter import CASES as INTERPRETED
from benchmarks.test_queries import SKEWED, SMALL
from benchmarks.test_residents import PERSISTED

LARGE = 10**8
HEAVY = ("trig", "haversine", "kepler", "collatz")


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
        "`shlex.split`, by fallback",
        run["fallback", "gpu_udf"],
        (run["fallback", "map_elements"], "map_elements"),
        1.2,
    )


def interpreter(run):
    for name in INTERPRETED:
        ours, theirs = (run["interpreter", name, who] for who in ("gpu_udf", "map_elements"))
        yield within(name, ours, (theirs, "map_elements"), 1)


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
    for who, most in (("numba CUDA", 1), ("CuPy", 0.5)):
        yield within("a new function (cold)", run["cold", "gpu_udf"], (run["cold", who], who), most)
    yield "the same from the disk cache", duration(run["disk", "gpu_udf"]), "", "", ""
    hot = run["trig", 1000, "gpu_udf", "eager"]
    for who in peers.NAMES:
        yield within("the same, hot", hot, run.best("trig", 1000, [who]), None)
    ours, theirs = (
        run["current", who] / run.info["current", who]["calls"] for who in ("gpu_udf", "cuda.core")
    )
    yield within("making a context current", ours, (theirs, "Device.set_current"), 1.5)


def counters(run):
    def explained(measure, info, seconds):
        counted = sum(value for name, value in info.items() if name.endswith("_seconds"))
        verdict = f"≥ 90% {'met' if counted >= 0.9 * seconds else '**missed**'}"
        wall = f"{duration(seconds)} (wall time)"
        return measure, duration(counted), wall, f"{counted / seconds:.0%}", verdict

    for state in ("cold", "disk"):
        first, later = run.info["first call", state], (state, "gpu_udf")
        yield explained(f"a process's first call, {state}", first, first["seconds"])
        yield explained(f"a later call, {state}", run.info[later], run.means[later])


def beside_polars(run, names, means):
    names = [name for name, query in names.items() if query.native is not None]
    for mode, least in zip(("eager", "lazy"), means):
        for name in names:
            yield faster(f"{name}, {mode}", run[name, mode], (run[name, "Polars"], "Polars"), None)
        ours, theirs = (
            geometric_mean(run[name, who] for name in names) for who in (mode, "Polars")
        )
        yield faster(f"**those, {mode}**", ours, (theirs, "geometric mean"), least)


def columns(run):
    yield from beside_polars(run, queries.COLUMNS, (5, 4))
    worst = min(queries.COLUMNS, key=lambda name: run[name, "Polars"] / run[name, "eager"])
    theirs = run[worst, "Polars"], "Polars"
    yield faster(f"the worst, eager ({worst})", run[worst, "eager"], theirs, 0.9)


def text(run):
    yield from beside_polars(run, queries.TEXT, (10, 8))


def libraries(run):
    everything = queries.TEXT | queries.NUMBERS
    for name, query in everything.items():
        theirs = run.for_rows(query.rows, name, "map_elements"), "map_elements"
        flagged = run.info[name, "eager"]["flagged"]
        yield faster(f"{name}, {flagged:.2%} flagged", run[name, "eager"], theirs, 100)
    slowest = max(everything, key=lambda name: run[name, "cold"])
    yield within(f"slowest to compile ({slowest})", run[slowest, "cold"], (3, "the limit"), 1)


def libraries_on_the_cpu(run):
    for name, query in (queries.COLUMNS | queries.TEXT | queries.NUMBERS).items():
        ours, theirs = (
            run.for_rows(query.rows, name, who) for who in ("CPU engine", "map_elements")
        )
        yield faster(f"{name}, CPU engine", ours, (theirs, "map_elements"), 1)


def awkward_queries(run):
    hot = run["trig", LARGE, "gpu_udf", "lazy"]
    yield within("the first lazy run", run["first lazy"], (hot, "a hot one"), 2)
    yield within("one expression four times, lazy", run["four uses"], (hot, "once"), 1.3)
    yield within("three chained calls, lazy", run["chained", 3], (run["chained", 1], "one"), 1.25)
    for name in SMALL:
        for form in ("expression", "Series"):
            ours, theirs = (run["small", name, form, who] for who in ("gpu_udf", "map_elements"))
            yield within(f"{name}, {form}", ours, (theirs, "map_elements"), 1)


def auto(run):
    for name in SKEWED:
        better = min((run["skewed", name, engine], engine) for engine in ("gpu", "cpu"))
        yield within(f"`auto`, {name}", run["skewed", name, "auto"], better, 1.5)


def residents(run):
    for (name, mode), least in zip(PERSISTED, (3.5, 12, 8), strict=True):
        ours, theirs = (run["persist", name, mode, where] for where in ("persisted", "plain"))
        yield faster(f"{name}, 100M, persisted, {mode}", ours, (theirs, "plain frame"), least)
    theirs = run["persist", "haversine", "eager", "plain"], "plain frame"
    yield faster("haversine, 100M, between device columns", run["device columns"], theirs, 25)
    theirs = run.for_rows(10**7, "rolling", "Polars"), "Polars"
    yield faster("drawdown, windows of 50, 10M", run["rolling", "gpu_udf"], theirs, 1000)


def documents(run):
    def time(name, who):
        return run.for_rows(DOCUMENTS[name].rows, "documents", name, who)

    for name in DOCUMENTS:
        theirs = time(name, "interpreter"), "map_elements"
        yield faster(f"{name}, `auto`", time(name, "auto"), theirs, None)
    texts = [name for name in DOCUMENTS if name != "jaro"]
    for who, least in (("auto", 250), ("auto, lazy", None)):
        ours, theirs = (
            geometric_mean(time(x, each) for x in texts) for each in (who, "interpreter")
        )
        yield faster(f"**the eight of texts, {who}**", ours, (theirs, "geometric mean"), least)
    for name in texts:
        theirs = time(name, "cpu"), "CPU engine"
        yield faster(f'{name}, `"gpu"`', time(name, "gpu"), theirs, 0.3)
    better = {name: min((time(name, who), who) for who in ("gpu", "cpu")) for name in texts}
    worst = min(texts, key=lambda name: better[name][0] / time(name, "auto"))
    yield faster(f"`auto` at its worst ({worst})", time(worst, "auto"), better[worst], 0.9)
    for name in (name for name in texts if DOCUMENTS[name].native is not None):
        yield faster(f"{name}, `auto`", time(name, "auto"), (time(name, "Polars"), "Polars"), 0.7)


def documents_on_the_cpu(run):
    for name in ON_THE_CPU:
        peer = "interpreter" if DOCUMENTS[name].native is None else "Polars"
        ours, theirs = (run["documents on the CPU", name, who] for who in ("cpu", peer))
        yield faster(name, ours, (theirs, peer.replace("interpreter", "map_elements")), 0.7)


def packages(run):
    for name in PACKAGES:
        first, rows = run.info["packages", name, "first"], run.info["packages", name, "cpu"]["rows"]
        theirs = run.for_rows(rows, "packages", name, "map_elements"), "map_elements"
        measure = (
            f"{name}, first query {duration(first['seconds'])}, {first['compiled']:.0%} compiled"
        )
        yield faster(measure, run["packages", name, "cpu"], theirs, 10)


def compiling(run):
    for name, few, many in (("helper_calls", 1, 16), ("f_string", 2, 20)):
        theirs = run["compile", name, few], f"with {few}"
        yield within(f"compiling {name}, {many}", run["compile", name, many], theirs, 3)
    yield (
        "compiling struct_of_strings, 50",
        duration(run["compile", "struct_of_strings", 50]),
        "",
        "",
        "",
    )
    for state, most in (("cold", None), ("disk", 1)):
        for who in peers.ON_GPU:
            theirs = run["fresh", state, who], who
            yield within(f"a fresh process, {state}", run["fresh", state, "gpu_udf"], theirs, most)


def accelerate(run):
    theirs = run["small calls", "plain"], "plain"
    yield within("a script of 200 small calls", run["small calls", "accelerate"], theirs, 1.2)


def programs(run):
    whole = {key[1]: info["seconds"] for key, info in run.info.items() if key[0] == "program"}
    if not whole:
        raise KeyError("program")
    plain = geometric_mean(seconds["plain"] for seconds in whole.values()), "geometric mean"
    runs = ("cold", "empty cache", 3), ("cached", "second run", 8)
    for how, words, least in [("cold", "empty cache", 30)] if run.has_gpu else runs:
        for name, seconds in whole.items():
            yield faster(f"{name}, {words}", seconds[how], (seconds["plain"], "plain"), 0.9)
        ours = geometric_mean(seconds[how] for seconds in whole.values())
        yield faster(f"**all programs, {words}**", ours, plain, least)


def groups_and_state(run):
    for name in groups.GROUPS:
        ours, rows = run["groups", name, "ours"], run.info["groups", name, "ours"]["rows"]
        floor, plain = run["groups", name, "floor"], run.for_rows(rows, "groups", name, "plain")
        is_scan = name == "charge"
        yield within(name, ours, (floor, "gathering alone"), None if is_scan else 1.33)
        yield faster(name, ours, (plain, "map_batches"), 60 if is_scan else None)


def group_queries(run):
    ratios = []
    for key in [key for key in run.times if key[::2] == ("group queries", "accelerate")]:
        plain = run.for_rows(run.info[key]["rows"], *key[:2], "plain")
        ratios.append(plain / run[key])
        yield faster(key[1], run[key], (plain, "plain"), 0.7)
    fast = sum(ratio >= 5 for ratio in ratios)
    verdict = f"≥ 17 {'met' if fast >= 17 else '**missed**'}"
    yield "**five times faster**", f"{fast} of {len(ratios)}", "", "", verdict


WITH_A_GPU = (
    *(programs, documents, groups_and_state, columns, text, libraries, everyday, large, small),
    *(residents, shapes, awkward_queries, auto, latency, compiling, counters),
)
WITHOUT_A_GPU = (
    *(programs, accelerate, group_queries, packages, documents_on_the_cpu),
    *(cpu_engine, libraries_on_the_cpu, interpreter),
)
