"""`textwrap`, against CPython."""

import random
import textwrap

import polars as pl
import pytest

from tests.comparisons.tables import texts
from tests.helpers import compare

RNG = random.Random(0)
PIECES = [*"     --\t\n.é", "a", "well-known", "word", "Yes.", "unbreakablewords", "--", "\r\xa0"]
PROSE = texts(RNG, PIECES, 400, most=13) + texts(RNG, [*"  \t\n\na"], 400, most=13)
WRAPPER = textwrap.TextWrapper(12, "* ", "  ", fix_sentence_endings=True, break_long_words=False)


@pytest.mark.parametrize(
    "function",
    [
        lambda s, n: textwrap.wrap(s, n, max_lines=4, placeholder="…"),
        lambda s, n: WRAPPER.fill(s),
        lambda s, n: (textwrap.dedent(s), textwrap.indent(s, "> "), s.expandtabs(n)),
    ],
)
def test_agrees_with_cpython(function, engine):
    rows = [(text, index % 15) for index, text in enumerate(PROSE)]
    assert compare(function, [pl.String, pl.Int64], rows) == len(rows)
