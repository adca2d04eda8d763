"""Arrays of two dimensions that the function makes, views and changes, against NumPy itself."""

import random
import re

import numpy as np
import polars as pl
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import polars_gpu_udf as gu
from tests.comparisons.tables import assert_builds
from tests.comparisons.vectors import assert_agree, halves, lists_of, sources
from tests.helpers import check, mostly_swept, sweep

SHAPES = """A.reshape(-1, 2).sum(axis=1); A.reshape((2, -1))[1]; np.reshape(A, (len(A), 1)).T[0]
A.reshape(len(A)); A.reshape(-1, 3)[::-1, 1:].ravel(); A.reshape(1, -1).reshape(-1, 1).size
A.reshape(2, -1).transpose().flatten(); (A.reshape(-1, 2) * 2)[1:, -1]; A.reshape(-1, 2).tolist()
windows(A, 3).max(axis=1); windows(A, 2)[-1]; windows(A[::-1], 2)[::2, 0]; np.outer(A, A[:2]).ravel()
[part.sum() for part in np.array_split(A, 3)]; np.split(A, 2)[1]; np.split(A, [1, -1])[1]
np.vstack([A, A * 2]).min(axis=0); np.column_stack((A, -A)).ravel(); np.stack([A, A[::-1]])[1]
np.zeros((len(A), 2), int).shape; np.full([2, len(A)], 0.5).sum(); np.ones_like(A.reshape(1, -1))[0]
np.cov(A, A[::-1])[0, 1]; np.cov(A, A * 0.5, bias=True).ravel(); GRID[1:3, ::2].ravel() * len(A)"""


@pytest.mark.parametrize("dtype", mostly_swept([pl.Float64, pl.Int32], 0))
@halves
def test_shapes(engine, dtype, half):
    names = {"windows": sliding_window_view, "GRID": np.arange(12).reshape(4, 3)}
    table = [source.replace("A", "a.to_numpy()") for source in sources(SHAPES)[half]]
    assert_agree(table, lists_of(dtype, nulls=False), names=names, tolerance=1e-13)


SELECTIONS = """np.eye(5)[len(a) % 7]; np.identity(len(a), int).tolist(); np.eye(2, len(a), -1, bool).ravel()
M[M > 1]; M[M[:, 0] > 0].tolist(); M.T[M.T < 2]; M[[-1, 0]][:, 1]; M[M.T > 0]; GRID[GRID > len(a)]
GRID[np.arange(len(a)) % 5].sum(axis=0); (M - M.max(axis=1, keepdims=True)).ravel(); M[M[0] > 0].shape
(a.to_numpy()[:, None] - a.to_numpy()[None, 1:]).ravel(); (GRID[0][:, np.newaxis] * M[0]).tolist()"""


@halves
def test_selections(engine, half):
    table = [s.replace("M", "a.to_numpy().reshape(-1, 2)") for s in sources(SELECTIONS)[half]]
    assert_agree(table, lists_of(pl.Float64), names={"GRID": np.arange(12).reshape(4, 3)})


def normalised(counts):
    table = np.eye(3) if len(counts) < 9 else np.array(counts[:9], float).reshape(3, 3)
    table[table < 0] *= -1
    table += 1
    table /= table.sum(axis=1, keepdims=True)
    return table.tolist()


def test_changing_a_whole_matrix(engine):
    check(normalised, [[1], list(range(-4, 6)), [7] * 9])


def edit_distance(a, b):
    table = np.zeros((len(a) + 1, len(b) + 1), dtype=int)
    table[:, 0] = np.arange(len(a) + 1)
    table[0] = range(len(b) + 1)
    for i, x in enumerate(a, 1):
        for j, y in enumerate(b, 1):
            table[i, j] = min(table[i - 1, j], table[i][j - 1], table[i - 1, j - 1] - (x == y)) + 1
    return table[-1, -1]


def warping_distance(xs, ys):
    costs = np.full((len(xs) + 1, len(ys) + 1), np.inf)
    costs[0, 0] = 0
    for i in range(len(xs)):
        for j in range(len(ys)):
            costs[i + 1][j + 1] = (
                abs(xs[i] - ys[j]) + costs[i : i + 2, j : j + 2].flatten()[:3].min()
            )
    return costs[-1][-1]


def test_dynamic_programming(engine):
    check(edit_distance, ["kitten", "", "Straße", "abc"], ["sitting", "ab", "Strasse", ""])
    check(warping_distance, [[1.0, 2.5, 4.0], [0.5], []], [[1.0, 4.5], [0.1, 0.2, 0.3], [1.0]])


def random_program(seed):
    """Statements on a square matrix `m`, a view `v` of it, and `c`, which is a copy."""
    rng = random.Random(seed)
    index = lambda: rng.choice(["0", "-1", "n % 3", "1"])
    span = lambda: rng.choice([":", "::-1", "1:", ":2", "::2", "n % 2:"])
    name = lambda: rng.choice("mmv")
    line = lambda: rng.choice([f"[{index()}]", f"[:, {index()}]", f"[{index()}, ::-1]"])
    statements = [
        lambda: f"{name()}[{index()}, {index()}] += n",
        lambda: f"{name()}[{index()}][{index()}] = c[{index()}, {index()}]",
        lambda: f"{name()}{line()} = {rng.choice('mvc')}{line()}",
        lambda: f"{name()}{line()} *= 2",
        lambda: f"{name()}[{span()}, {span()}] = {rng.randrange(9)}",
        lambda: f"{name()}[{span()}] = c{line()}",
        lambda: f"{name()}[1:, :2] = {name()}[:2, 1:]",
        lambda: f"for row in {name()}[{span()}]: row[{index()}] -= 1",
        lambda: f"c = {rng.choice(['m + v', 'v.copy()', 'np.array(m)', 'm.astype(int)', '-m.T'])}",
        lambda: f"seen.append({rng.choice('mvc')}[{span()}, {span()}].sum())",
        lambda: f"{name()} {rng.choice('+-*^')}= {rng.choice(['n', *'mvc', 'm[0]', '[1, 2, n]'])}",
        lambda: f"w = {name()}[1:]; w -= {name()}[:2]{rng.choice(['', '.min(1, keepdims=True)'])}",
        lambda: f"{name()}[{rng.choice('mvc')} % 3 == 0] {rng.choice(['=', '+='])} n",
        lambda: f"c = {name()}[[2, n % 3, 0]]; m[2] = 5; seen.append(v[c > 4].sum())",
        lambda: f"r = {name()}{line()}; m[1] = 7; r[0] += 1; seen.append(r.sum())",
    ]
    made = ["np.arange(n, n + 9).reshape(3, 3)", "np.full((3, 3), n)", "np.array([[n, 1, 2]] * 3)"]
    views = ["m.T", "m[::-1]", "np.asarray(m, int)", "m[:, ::-1].T", "m"]
    body = [f"m = {rng.choice(made)}; v = {rng.choice(views)}; c = m * 3; seen = [0]"]
    body += [rng.choice(statements)() for _ in range(6)]
    body += ["return m.tolist(), v.tolist(), c.tolist(), seen"]
    return "def f(n):\n" + "".join(f"    {statement}\n" for statement in body)


def test_random_changes_through_views(engine, request):
    for seed in range(request.config.getoption("--programs") // 6):
        names = {"np": np}
        exec(source := random_program(seed), names)
        print(source)
        may_cross = re.search(r"(?<!:2)\] = [mv]\[", source)  # a row and a column share an item
        check(names["f"], list(range(6)), reruns=6 if may_cross else 0)


@pytest.mark.parametrize(
    "change",
    [
        *("(m + 1)[0, 0] = 1", "m.ravel()[0] = 1", "windows(m[0], 2)[0, 0] = 1", "GRID[:1][0] = 1"),
        *("m = m + 1; m += 1", "m[[0]][0, 0] = 1", "GRID[:2][m > 0] = 1"),
    ],
)
def test_what_cannot_be_changed(change):
    names = {"np": np, "windows": sliding_window_view, "GRID": np.zeros((2, 2))}
    exec(f"def f(n): m = np.full((2, 2), n); {change}; return m.sum()", names)
    (blocker,) = gu.explain(names["f"], pl.Int64).blockers
    assert blocker.construct.startswith("changing an array")


@sweep
def test_builds_for_a_gpu(toolkit):
    assert_builds(edit_distance, pl.String, pl.String)
    assert_builds(normalised, pl.List(pl.Int64))
