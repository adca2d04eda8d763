"""`fnmatch`, against CPython."""

import fnmatch
import random

from tests.comparisons.odd_arguments import check_each
from tests.comparisons.tables import check_all, texts

RNG = random.Random(0)
NAMES = {"fnmatch": fnmatch}


def test_wildcards(engine):
    patterns = ["*.c?v", "[!a]*a*", "a[.]", "[", "*"]
    sources = [f"[fnmatch.fnmatch(a, pattern) for pattern in {patterns}]"]
    check_all(sources, NAMES, texts(RNG, ["a", ".csv", ".", "[", "\n"], 200, most=4))


def test_patterns_that_are_no_strings(engine):
    check_each(
        "fnmatch.fnmatch(s, ())",
        'fnmatch.fnmatch(b, b"a*")',
    )
