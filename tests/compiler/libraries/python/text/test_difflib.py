"""`difflib` on seeded input, against CPython."""

import difflib
import random

from tests.comparisons.tables import assert_builds, check_all, texts
from tests.helpers import sweep

RNG = random.Random(0)
NAMES = {"difflib": difflib}


def test_ratios_and_close_matches(engine):
    words = [*texts(RNG, ["a", "b", "ab", "é", " ", "c"], 120), "abc " * 60, "cab " * 55]
    names = NAMES | {"CHOICES": [*words[:12], "abc"]}
    sources = [
        "difflib.SequenceMatcher(None, a, b).ratio()",
        "difflib.get_close_matches(a, CHOICES)",
    ]
    check_all(sources, names, words, words[1:] + words[:1])


@sweep
def test_builds_for_a_gpu(toolkit):
    assert_builds(lambda text: difflib.SequenceMatcher(None, text, "b").ratio())
