"""String operations against CPython, over all of Unicode."""

import random
import sys

import polars as pl
import pytest
from hypothesis import strategies as st

from tests.comparisons.odd_arguments import check_each
from tests.comparisons.tables import check_all, texts
from tests.helpers import check, compare, compare_everywhere, cpu_sweep

WORDS = ["", " ", "a", "ab", "abab", " a b ", "é", "aé,é", "Straße", "ΟΔΟΣ", "ǅx", "İ", "日本🙂"]
WORDS += ["\x1c\u2003x\x85", "a\r\nb\n", "+1", "_x1", "it's well-KNOWN", "a rather longer string"]
NUMERALS = [
    "0",
    "-0",
    " 12 ",
    "+3",
    "1_0",
    "1__0",
    "_1",
    "1_",
    "",
    "-",
    "0x1F",
    "0x_f",
    "0b1",
    "٤٢",
]
NUMERALS += [
    "1.5",
    ".5",
    "5.",
    ".",
    "1e3",
    "1E-3",
    "1e",
    "1_0.0_1",
    "1._0",
    "inf",
    "-Infinity",
    "nan",
]
NUMERALS += ["é", "\u20031", "\x1c1", "1\0", "9223372036854775807", "0.30000000000000004", "1e400"]
FLOATS = [0.0, -0.0, 0.5, 2.5, 2.675, -1234.5, 0.1 + 0.2, 1e-4, 1e-7, 1e15, 1e16, 1e300]
FLOATS += [float("inf"), -float("inf"), float("nan")]
ANY = st.characters(exclude_categories=["Cs"])  # the default takes seconds to find the same ones
TEXT = st.text(ANY, max_size=12) | st.text("ab é,Σß\t", max_size=12)

DOMAINS = {
    "s": (pl.String, WORDS, TEXT),
    "p": (pl.String, ["", "a", "ab", "é", " ", ","], st.text("ab é,", max_size=2)),
    "n": (pl.String, NUMERALS, st.text("0123456789+-._e x٤", max_size=8) | st.floats().map(repr)),
    "k": (pl.Int64, [0, 1, -1, 2, -3, 4, 40, -40], st.integers(-15, 15)),
    "i": (
        pl.Int64,
        [0, 7, -7, 999, 1000, -1234567, 2**63 - 1, -(2**63)],
        st.integers(-(2**63), 2**63 - 1),
    ),
    "f": (pl.Float64, FLOATS, st.floats() | st.floats(-1e6, 1e6)),
}
TESTS = "alpha alnum digit decimal numeric space lower upper title ascii printable identifier"
OPERATIONS = {
    "s": [
        *("len(a)", "ord(a)", "list(a)", "a[::-1]", "(a.strip(), a.lstrip(), a.rstrip())"),
        *(f"a.{name}()" for name in ("lower", "upper", "title", "capitalize", "casefold")),
        *("a.swapcase()", "a.split()", "a.splitlines()", "sorted(a)", "'-'.join(reversed(a))"),
        f"[{', '.join(f'a.is{name}()' for name in TESTS.split())}]",
        *(
            "f'{a:>6}|{a:*^7}|{a:.2}|{a!s:3}'",
            "'%5s|%-4s|%.1s%%' % (a, a, a)",
            "'{0}{x}'.format(a, x=1)",
        ),
    ],
    "ss": ["(a == b, a != b, a < b, a <= b, a > b, a >= b)", "a + b + a", "max(a, b)"],
    "sp": [
        "(b in a, a.startswith(b), a.endswith(b), a.startswith((b, 'x')))",
        *("(a.find(b), a.rfind(b), a.count(b))", "a.index(b)", "a.rindex(b)", "a.split(b)"),
        *("a.partition(b)", "a.rpartition(b)", "(a.strip(b), a.lstrip(b), a.rstrip(b))"),
        *("(a.removeprefix(b), a.removesuffix(b))", "b.join(a)", "a.rjust(5, b)"),
    ],
    "sk": [
        *("a[b]", "(a[b:], a[:b])", "a[::b]", "a * b", "a.zfill(b)", "(a.ljust(b), a.center(b))"),
        *("a.split(None, b)", "a.rsplit(maxsplit=b)"),
    ],
    "skk": ["a[b:c]", "a[b:c:-2]", "(a.find('a', b, c), a.count('', b, c), a.endswith('', b, c))"],
    "spk": ["a.split(b, c)", "a.rsplit(b, c)", "a.replace(b, 'éé', c)", "a.find(b, c)"],
    "spp": ["a.replace(b, c)"],
    "n": ["int(a)", "int(a, 16)", "int(a, 2)", "float(a)"],
    "i": [
        *(
            "str(a)",
            "chr(a % 0x120000)",
            "(hex(a), bin(a), oct(a))",
            "'%d %5i %05d %-4x|' % (a, a, a, a)",
        ),
        *("f'{a:5}|{a:<+8d}|{a:08,}|{a:_}|{a: d}'", "f'{a:#010x}|{a:X}|{a:_b}|{a:é=9}|{a:.1f}'"),
    ],
    "f": [
        *("str(a)", "f'{a:.2f}|{a:,.0f}|{a:f}'", "f'{a:+012,.3f}|{a:^9.1%}|{a:>12}|{a:.17F}'"),
        "'%.1f %08.2f %d %s' % (a, a, a, a > 0)",
    ],
}
CASES = [
    pytest.param(source, letters, marks=[cpu_sweep] * (i % 3 == 2))
    for letters, sources in OPERATIONS.items()
    for i, source in enumerate(sources)
]


@pytest.mark.parametrize(("source", "letters"), CASES)
def test_agrees_with_cpython(source, letters, engine):
    compare_everywhere(source, [DOMAINS[letter] for letter in letters], {})


def properties(s):
    tests = s.isalpha(), s.isalnum(), s.isdigit(), s.isdecimal(), s.isnumeric(), s.isspace()
    more = s.islower(), s.isupper(), s.istitle(), s.isprintable(), s.isidentifier()
    return sum(flag << bit for bit, flag in enumerate(tests + more))


def cases(s):
    return s.lower() + s.upper() + s.casefold() + s.swapcase() + (s + "a" + s).title()


@pytest.mark.parametrize("function", [properties, cases])
def test_every_code_point(function, engine, request):
    """An ordinary run samples the planes of ideographs, and those that are private or empty."""
    step = 1 if request.config.getoption("--programs") > 30 else 97
    codes = [*range(0xD800), *range(0xE000, 0x20000), *range(0x20000, sys.maxunicode + 1, step)]
    characters = list(map(chr, codes))
    want = pl.Series(map(function, characters))
    assert pl.Series(characters).gpu_udf.map(function).equals(want)


def test_accented_text_stays_in_the_kernel(engine):
    words = ["Straße", "naïve CAFÉ", "São Tomé", "Łódź", "Привет", "日本語", "ελλάδα 🙂"]
    check(lambda s: s.strip().lower() + s.upper() + s.title() + s[1:3], words)
    check(lambda s: s.isalpha() or s.split()[-1].istitle(), words)
    assert compare(int, [pl.String], [(word,) for word in words]) == len(words)


def test_ordinary_floats_print_and_parse_in_the_kernel(engine):
    rng = random.Random(0)
    values = [rng.uniform(0.1, 1) * 10 ** rng.randint(-3, 9) for _ in range(30_000)]
    values += [round(value, 2) for value in values]
    check(lambda x: f"{x} {-x:.2f} {x:,.6f}", values, reruns=20)
    check(float, list(map(repr, values)), reruns=20)


def test_long_strings_and_growing_results(route):
    values = ["é" * size + "x" for size in (0, 5, 6, 100, 3000, 9000)] * 50
    check(lambda s: s.upper() + s, values)
    check(lambda s: (s * 3000)[-2:], ["é" * 4000, "ab"], reruns=1)


def test_text_of_many_words_at_every_alignment(engine):
    pieces = [*"aaAZz@[`{  \0!\x7f\n\x85\xa0éÉßİ\u2003\u2028日🙂", "\r\n", "a" * 9, "Hello World"]
    rng = random.Random(0)
    wholes, parts = texts(rng, pieces, 3000, 40), texts(rng, pieces, 3000, 2)
    sources = [
        *("a.lower() + a[3:].upper()", "a.split(None, len(b) - 2)", "len(a.split())"),
        *("a.splitlines(len(b) == 1)", "len(a.split(b or '\\0', 5))", "a[1:] < a[1:-1] + b"),
        *("(a.find(b, 2), a.rfind(b), a.count(b))", "a[len(a) // 2 :][:70] + a[-9:]"),
    ]
    check_all(sources, {}, wholes, parts, errors=())


def test_unusual_arguments(engine):
    check_each(
        "s.splitlines(x)",
        "s.splitlines(2**70)",
        's.split("a", 2**70)',
        "s.rsplit(b)",
        's.ljust(Size.TWO, "*")',
        "s.center(np.uint8(1))",
        's.startswith(("a", None))',
        "s.translate({97: np.int8(n)})",
    )
