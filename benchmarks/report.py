"""One table of targets from a benchmark run: `python -m benchmarks.report RUN.json [PLOT.svg]`."""

import sys

from benchmarks import peers
from benchmarks.runs import Run
from benchmarks.targets import SECTIONS


def table(run):
    lines = [run.machine]
    for section in SECTIONS:
        lines += [
            "",
            f"{section.__name__}:",
            "",
            "| Measure | gpu_udf | Compared with | Ratio | Target |",
            "|---|---|---|---|---|",
        ]
        try:
            for row in section(run):
                lines.append(f"| {' | '.join(row)} |")
        except KeyError as missing:
            lines.append(f"Not measured: {missing}")
    return "\n".join(lines)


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
