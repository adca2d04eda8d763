"""Patterns and templates that the data picks from a table."""

import fnmatch
import random
import re
import types

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.comparisons.tables import assert_builds, texts
from tests.compiler.translating import translate
from tests.helpers import check, sweep, with_outcome

ATOMS = [
    *"abck1 ",
    "ab",
    "bc",
    "é",
    ".",
    r"\d",
    r"\w",
    "[ab]",
    "[^a]",
    r"\b",
    "^",
    "$",
    r"\Z",
    r"\n",
]
PIECES = [*"abcABk1 \né\u212a", "ab", "bc"]


def source(chance, depth=2):
    def part():
        if depth and chance.random() < 0.35:
            options = "|".join(source(chance, depth - 1) for _ in range(chance.randint(1, 3)))
            atom = f"({chance.choice(['', '', '?:', '?>', '?=', '?!'])}{options})"
        else:
            atom = chance.choice(ATOMS)
        may_repeat = atom not in (r"\b", "^", "$", r"\Z")
        return atom + may_repeat * chance.choice(["", "", "", "", "?", "*", "+", "+?", "{2}"])

    return "".join(part() for _ in range(chance.randint(1, 3)))


def patterns(count, seed=0):
    chance = random.Random(seed)
    return [re.compile(source(chance), chance.choice([0, 0, re.I, re.M])) for _ in range(count)]


def test_random_patterns(engine, request):
    table = patterns(4 * request.config.getoption("--programs"))

    def spans(text, start):
        found = []
        for pattern in table:
            if match := pattern.search(text, start % 2, len(text) + 1 - start // 2):
                found.append(f"{match.span()} {match.lastindex} {len(match.groups())}")
                found += [text or "-" for text in match.groups("none")]
            found.append(f"{bool(pattern.fullmatch(text))} {pattern.sub('<>', text)}")
        return found

    rows = texts(random.Random(1), PIECES, 90)
    check(spans, rows, [row % 3 for row in range(90)], engine=engine)


def test_choices_among_many_words():
    chance = random.Random(2)
    pieces = ["a", "b", "c", "ab", "[ab]", "(?i:a)", "k?", "é"]

    def words():
        return "|".join(texts(chance, pieces, chance.randint(6, 40), most=4))

    table = [re.compile(f"({words()})({words()})[1c]") for _ in range(40)]
    rows = texts(chance, [*"abcA1é"], 60, most=12)
    check(lambda s: [m and m[1] for p in table for m in [p.search(s)]], rows, engine="cpu")


RULES = [(rf"(?P<stem>\w+?){ending}$", rf"\g<stem>-{n}\\") for n, ending in enumerate("abcdefghij")]
RULES += [(r"(x)(y)?", r"\2\1\g<0>"), ("z", "plain"), ("q", r"\n"), ("w", r"\3"), ("(", "")]


def test_patterns_and_templates_from_strings(engine):
    def rewrite(text):
        for pattern, template in RULES:
            if re.search(pattern, text, re.I):
                return re.sub(pattern, template, text, flags=re.I)
        return text

    check(rewrite, ["tea", "caJ", "xyx", "zz", "éd", "q"], engine=engine, reruns=1)
    for text in "w", "0":
        with pytest.raises(re.error):
            pl.Series([text]).gpu_udf.map(rewrite, engine=engine)


def test_groups_by_number_and_name():
    table = [re.compile(rf"(?P<n{i % 2}>\d){'(x)?' * (i % 3)}") for i in range(12)]

    def describe(i, group):
        match = table[i].match("7x")
        named = (
            match.groupdict().get("n1"),
            match.lastgroup,
            match.re.pattern,
            match.expand(r"<\1>"),
        )
        return f"{named} {match[group]} {match.end(group)} {match.group('n0')}"

    rows = [(i, group) for i in range(12) for group in range(-1, 4)]
    check(with_outcome(describe), *zip(*rows), engine="cpu")


def test_patterns_in_objects_and_bound_methods():
    sources = [f"{letter}+(\\d)" for letter in "abcdefghijkl"]
    regions = {s[0]: types.SimpleNamespace(text=s, match=re.compile(s).match) for s in sources}

    def parse(text):
        region = regions[text[0]]
        return re.findall(region.text, text), re.split(region.text, text), bool(region.match(text))

    check(parse, ["aa1a2", "b", "lx l3"], engine="cpu")
    regions["b"].text = "(b)"
    check(parse, ["aa1a2", "b", "lx l3"], engine="cpu")


def test_patterns_that_are_built_from_the_strings_of_a_table():
    words = [f"w.{i}" for i in range(300)]

    def count(text):
        escaped = sum(bool(re.search(rf"\b{re.escape(word)}\b", text)) for word in words)
        added = sum(bool(re.match("(?i)%s" % word + "$", text)) for word in words)  # noqa: UP031
        return escaped, added, sum(fnmatch.fnmatchcase(text, f"*{word}?") for word in words)

    check(count, ["a w.7 w.299", "Wx12", "w.12", ""], engine="cpu")


def test_a_long_table_of_few_patterns():
    texts, data = ["a", "b+"] * 6, [re.compile(b"a"), re.compile(b"b+")] * 6
    check(lambda s: sum(m.end() for p in texts for m in re.finditer(p, s)), ["abb"], engine="cpu")
    check(lambda s: sum(m.end() for p in data for m in p.finditer(s)), [b"abb"], engine="cpu")


def test_one_kernel_serves_any_table():
    def program(table):
        return translate(lambda s: sum(p.search(s) is not None for p in table), pl.String())

    first, second = ([re.compile(f"(a){i}b") for i in range(n)] for n in (300, 600))
    assert program(first).digest == program(second).digest


def test_a_pattern_from_the_row_is_still_refused():
    with pytest.raises(gu.CompileError, match="not known"):
        gu.compile(lambda s: bool(re.search(RULES[len(s)][0] + s, s)), pl.String, engine="cpu")


@sweep
def test_they_build(toolkit):
    assert_builds(lambda s: [re.sub(pattern, template, s) for pattern, template in RULES])
