"""A benchmark run's times, and the rows of a table that compare them."""

import json
from pathlib import Path

from benchmarks import peers

# The cases of `packages.py`, which the report can name without having them installed
PACKAGES = (
    *("haversine", "humanize", "inflection", "mmh3", "phonenumbers", "python-dateutil"),
    *("python-stdnum", "pytz", "roman", "semver", "snowballstemmer", "textdistance"),
    *("tldextract", "Unidecode"),
)


class Run:
    def __init__(self, path):
        data = json.loads(Path(path).read_text())
        self.machine, self.has_gpu = (data["machine_info"][x] for x in ("summary", "has_gpu"))
        self.info = {tuple(b["extra_info"]["key"]): b["extra_info"] for b in data["benchmarks"]}
        self.times, self.means = (
            {tuple(b["extra_info"]["key"]): b["stats"][name] for b in data["benchmarks"]}
            for name in ("median", "mean")
        )

    def __getitem__(self, key):
        return self.times[key if isinstance(key, tuple) else (key,)]

    def for_rows(self, rows, *key):
        """Its time, scaled to that many rows."""
        return self[key] * rows / self.info[key]["rows"]

    def best(self, name, rows, among=peers.NAMES, modes=("eager", "lazy")):
        """The fastest peer's time and name, each in its better mode."""
        keys = [(name, rows, who, mode) for who in among for mode in modes]
        key = min(keys, key=lambda key: self.times.get(key, float("inf")))
        return self.times[key], f"{key[2]}, {key[3]}"


def duration(seconds):
    unit, name = next(u for u in ((1, "s"), (1e-3, "ms"), (0, "µs")) if seconds >= u[0])
    return f"{float(f'{seconds / (unit or 1e-6):.3g}'):,g} {name}"


def faster(measure, ours, theirs, least):
    time, name = theirs
    verdict = (
        "" if least is None else f"≥ {least}× {'met' if time / ours >= least else '**missed**'}"
    )
    ratio = f"{time / ours:,.1f}× faster" if ours <= time else f"{ours / time:.2f}× the time"
    return measure, duration(ours), f"{duration(time)} ({name})", ratio, verdict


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
