"""A dict whose keys are known needs no scratch space."""

import polars as pl

from polars_gpu_udf.compiler.ir.abi import Slot
from tests.compiler.translating import translate
from tests.helpers import check


def strips(row):
    clean = {"n": 0}
    for name, text in row.items():
        clean[name] = text.strip()
    clean["n"] = len(row["a"])
    return clean


def notes(row):
    found = {}
    found["a"] = row["a"]
    if row["c"]:
        found["c"] = len(row["c"])
    return found


def repeats(row):
    found = {}
    for letter in row["c"]:
        found["last"] = letter
    found["size"] = 1
    return found


def aliases(row):
    found = {}
    alias = found
    found["a"] = row["a"]
    return alias


def test_a_dict_that_is_only_filled_stays_out_of_memory(engine):
    rows = [{"a": " x", "b": "", "c": "z "}, {"a": "", "b": " ", "c": ""}]
    assert not translate(strips, pl.Series(rows).dtype).uses(Slot.SCRATCH)
    check(lambda row: (strips(row), notes(row), repeats(row), aliases(row)), rows, engine=engine)


def test_a_comprehension_over_fields_stays_out_of_memory(engine):
    rows = [{"a": " x", "b": "", "c": "z "}, {"a": "", "b": " ", "c": ""}]
    stripped = lambda row: {name: text.strip() for name, text in row.items()}
    assert not translate(stripped, pl.Series(rows).dtype).uses(Slot.SCRATCH)
    check(stripped, rows, engine=engine)
    check(lambda row: sorted({k: 1 for k, v in row.items() if v}), rows, engine=engine)
    check(lambda row: len({"k": v for v in row["a"]}), rows, engine=engine)  # noqa: B035
