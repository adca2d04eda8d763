"""`string`, against CPython."""

import random
import string

import polars as pl
import pytest

from tests.comparisons.tables import texts
from tests.helpers import compare, compare_everywhere
from tests.samples.domains import cases

OPERATIONS = {"s": ["string.capwords(a)"]}


@pytest.mark.parametrize(("source", "domains"), cases(OPERATIONS))
def test_agrees_with_cpython(source, domains, engine):
    compare_everywhere(source, domains, {"string": string})


GREETING = string.Template("$name owes $$${amount}0")


@pytest.mark.parametrize(
    "function",
    [
        lambda s: (
            GREETING.substitute(name=s, amount=len(s)) + GREETING.safe_substitute({"name": s})
        ),
        lambda s: string.Template(s).substitute(a=1, ab="é"),
    ],
)
def test_templates(function, engine):
    pieces = [*"$ab é{}", "$a", "${ab}", "$$"]
    rows = [(text,) for text in texts(random.Random(0), pieces, 400, most=5)]
    assert compare(function, [pl.String], rows) > 0.8 * len(rows)  # a stray `$` runs again
