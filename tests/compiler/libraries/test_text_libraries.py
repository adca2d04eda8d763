"""`html`, `textwrap` and `string`, against CPython."""

import html
import html.entities
import random
import string
import textwrap

import polars as pl
import pytest

from tests.helpers import check, compare


def texts(pieces, count=400, longest=14):
    rng = random.Random(0)
    return ["".join(rng.choices(pieces, k=rng.randrange(longest))) for _ in range(count)]


def test_html(engine):
    pieces = [*"&&&#x;;<>\"' é019aF", "&#", "&#x", "amp", "not", "in", "lt", "128", "D800", "FFFE"]
    entities = [f"a&{name}b" for name in html.entities.html5]
    check(
        lambda s: (html.unescape(s), html.escape(s), html.escape(s, quote=False)),
        [*texts(pieces, 3000, 9), *entities, "&#1114112;", "&#0;"],
    )


PROSE = texts(
    [*"     --\t\n.é", "a", "well-known", "word", "Yes.", "unbreakablewords", "--", "\r\xa0"]
)
WRAPPER = textwrap.TextWrapper(12, "* ", "  ", fix_sentence_endings=True, break_long_words=False)


@pytest.mark.parametrize(
    "function",
    [
        lambda s, n: textwrap.wrap(s, n, max_lines=4, placeholder="…"),
        lambda s, n: WRAPPER.fill(s),
        lambda s, n: (textwrap.dedent(s), textwrap.indent(s, "> "), s.expandtabs(n)),
    ],
)
def test_textwrap(function, engine):
    rows = [(text, index % 15) for index, text in enumerate(PROSE + texts([*"  \t\n\na"]))]
    assert compare(function, [pl.String, pl.Int64], rows) == len(rows)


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
    rows = [(text,) for text in texts([*"$ab é{}", "$a", "${ab}", "$$"], longest=6)]
    assert compare(function, [pl.String], rows) > 0.8 * len(rows)  # a stray `$` runs again
