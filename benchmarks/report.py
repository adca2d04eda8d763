"""The tables of a benchmark run: beside their targets, or as the page on performance has them."""

import argparse
import re
from pathlib import Path

from benchmarks import peers
from benchmarks.runs import Run
from benchmarks.targets import WITH_A_GPU, WITHOUT_A_GPU

HEADINGS = ("Measure", "gpu_udf", "Compared with", "Ratio", "Target")
# In the page, a comment names the sections whose rows make up the table below it.
FIGURES = re.compile(r"(<!-- figures: ([\w ]+) -->\n)(?:\|.*\n)*")
MACHINE = re.compile(r"(?<=<!-- machine -->\n).*")


def table(headings, rows):
    head, *body = (f"| {' | '.join(row)} |\n" for row in (headings, *rows))
    return "".join([head, "|---" * len(headings) + "|\n", *body])


def sections_of(run):
    return WITH_A_GPU if run.has_gpu else WITHOUT_A_GPU


def with_targets(run):
    parts = [f"{run.machine}\n"]
    for section in sections_of(run):
        rows, note = [], ""
        try:
            rows.extend(section(run))
        except KeyError as missing:
            note = f"Not measured: {missing}\n"
        parts += [f"{section.__name__}:\n", table(HEADINGS, rows) + note]
    return "\n".join(parts)


def without_targets(rows):
    """Some targets are a row of their own that repeats a figure, or a limit to compare with."""
    for measure, ours, theirs, ratio, _ in rows:
        if theirs.endswith("(the limit)"):
            yield measure, ours, "", ""
        elif not measure.startswith("the worst"):
            yield measure, ours, theirs, ratio


def with_figures(page, run, sections):
    """The page's text with this run's figures. A run that lacks one raises KeyError."""
    by_name = {section.__name__: section for section in sections}

    def figures(found):
        rows = (row for name in found[2].split() for row in by_name[name](run))
        return found[1] + table(HEADINGS[:-1], without_targets(rows))

    return MACHINE.sub(lambda _: run.machine, FIGURES.sub(figures, page))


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


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.report", description=__doc__)
    parser.add_argument("run", help="the JSON that `make bench` wrote")
    parser.add_argument("plot", nargs="?", help="a file for the plot of time against rows")
    parser.add_argument("--page", type=Path, help="write the tables into this page, and print them")
    options = parser.parse_args()
    run = Run(options.run)
    if options.page:
        try:
            page = with_figures(options.page.read_text("utf-8"), run, sections_of(run))
        except KeyError as missing:
            parser.error(f"the page takes all its figures from one run, which lacks {missing}")
        options.page.write_text(page, "utf-8")
        print(*(found[0] for found in FIGURES.finditer(page)), sep="\n")
    else:
        print(with_targets(run))
    if options.plot and run.has_gpu:
        plot(run, options.plot)


if __name__ == "__main__":
    main()
