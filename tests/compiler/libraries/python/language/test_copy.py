"""`copy`, against CPython."""

import copy

import polars as pl

import polars_gpu_udf as gu
from tests.helpers import check


def changed_copies(row):
    first, second = copy.copy(row["xs"]), copy.deepcopy({"n": len(row["xs"])})
    first.append(1)
    second["n"] += 1
    return first + row["xs"] + [second["n"]]


def test_a_copy_changes_by_itself(engine):
    check(changed_copies, pl.DataFrame({"xs": [[], [7], [3, 1, 2], list(range(40))]}).to_struct())


def test_a_deep_copy_that_could_share_parts_falls_back():
    assert not gu.explain(lambda n: copy.deepcopy([[n]] * 2), pl.Int64).compiles
