"""What patterns match, against CPython. One kernel tries many patterns, which keeps that cheap."""

import contextlib
import itertools
import math
import random
import re
import sys

import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.compiler.libraries.python.text.re import landmarks, searching, tree
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.types.collections import loops
from tests.helpers import run, sweep
from tests.samples import random_patterns

# Where engines are known to differ from each other, or a shortcut could go wrong
TRICKY = [
    *(r"(a|ab)(c|bcd)?", r"(?:(a)|b)*", r"(a*)*", r"(a*)+b", r"(a|b*)*?c", r"(?:a?){2,3}?b"),
    *(r"((a)|(b))+\2", r"(?:(a)|b)(?(1)b|a)", r"(?:a|ab){2}+", r"(ab|a)*+b", r"(?>a*)a|b"),
    *(r"(?=(a+))a*b\1", r"(?!(a)b)\w", r"(?<=(a))b|(?<!a)a", r"\w+\b ?", r"a*$", r"|a", r"a??"),
    *(r"(?:(a+)b?)+?$", r"(?:(?:a|b){2}){1,2}b", r"[^b]*?b", r"(?:a+b)*a", r"\B", r"(?!)|a"),
]
# Where a search that skips to a landmark could pass the start of a match
SKIPPING = [
    *(r"[ab]+@a", r"\b\d{2}-\d", r"(?:é|ab){1,2}@", r"(a@?)\1-", r".{2,3}?-1", r"(?<=@)a*(?:1|$)"),
    *(r"(?:a+-){2}@", r"(?i)a?[@k]é", r"(a)?(?(1)@|éé)-", r"[^-]*(?=@)@-{2}"),
]
EVERYTHING = "".join(map(chr, range(sys.maxunicode + 1)))


@pytest.fixture(params=["code", "table", "picked"])
def way(request, monkeypatch):
    """Each way of running a pattern, whatever its size."""
    monkeypatch.setattr(searching, "MAX_COST", math.inf if request.param == "code" else -1)
    monkeypatch.setattr(searching, "MAX_OPERATIONS", math.inf)
    monkeypatch.setattr(loops, "FEW", 0 if request.param == "picked" else loops.MAX_UNROLLED)
    gu.reset()


def digest(match):
    total = match.lastindex or 0
    for start, end in match.regs:
        total = (total * 1031 + start * 32 + end + 33) & 0xFF_FFFF_FFFF
    return total


def outcomes(patterns, how):
    def outcome(pattern, text):
        if how != "finditer":
            match = getattr(pattern, how)(text)
            return digest(match) if match else -1
        total = 0
        for match in pattern.finditer(text):
            total = (total * 31 + digest(match)) & 0xFF_FFFF_FFFF
        return total

    return lambda text: [outcome(pattern, text) for pattern in patterns]


def check_patterns(patterns, how, texts):
    function, before = outcomes(patterns, how), gu.stats()
    for text, got in zip(texts, run(function, texts).to_list()):
        assert dict(zip(patterns, got)) == dict(zip(patterns, function(text))), text
    assert (gu.stats() - before).rows_python == 0


def compiles(pattern):
    try:
        tree.parse(pattern)
    except Unsupported:
        return False
    return True


def test_tricky_patterns(way, engine):
    patterns = list(filter(compiles, map(re.compile, TRICKY)))
    assert len(patterns) >= len(TRICKY) - 2  # possessive repeats were wrong before Python 3.11.5
    check_patterns(patterns, "finditer", random_patterns.texts(random.Random(0), 150))


def test_random_patterns(way, engine, request):
    for seed in range(max(1, request.config.getoption("--programs") // 30)):
        rng = random.Random(seed)
        patterns = list(itertools.islice(filter(compiles, random_patterns.patterns(rng)), 12))
        how = ["fullmatch", "search", "finditer", "match"][seed % 4]
        check_patterns(patterns, how, random_patterns.texts(rng, 200))


def test_searches_that_skip(engine, request, monkeypatch):
    """Random patterns stand on either side of something rare."""
    monkeypatch.setattr(loops, "FEW", loops.MAX_UNROLLED)
    rng, patterns = random.Random(0), list(map(re.compile, SKIPPING))
    sides = (side for side in random_patterns.patterns(rng) if not side.groups and compiles(side))
    while len(patterns) < len(SKIPPING) + request.config.getoption("--programs") // 5:
        with contextlib.suppress(re.error):
            before, after, rare = next(sides), next(sides), rng.choice(["@", "[-@é]", "-1", "@+"])
            source = f"(?:{before.pattern}){rare}(?:{after.pattern})"
            patterns.append(re.compile(source, before.flags))
    texts = ["".join(rng.choices("aaab@@--11é\u212a \n", k=k % 30)) for k in range(1500)]
    for start in range(0, len(patterns), 16):
        check_patterns(patterns[start : start + 16], "finditer", texts)


@pytest.mark.parametrize(
    ("source", "literal", "least"),
    [(r"[\w.]+@\w+", b"@", 1), (r"https?://\S+", b"://", 4), (r"(\d{3})-\d+", b"-", 3)],
)
def test_the_landmark_is_the_rarest_part(source, literal, least):
    landmark = landmarks.best(tree.parse(re.compile(source)))
    assert (landmark.literal, landmark.least) == (literal, least)


@pytest.mark.parametrize(
    "source", [r"(?i)[^\Wk-sİ]", r"(?i)[ſµǅ\U00010400-\U00010410]", r"(?ia)[^k\s]"]
)
def test_a_set_holds_what_python_accepts(source):
    (node,) = tree.parse(re.compile(source))
    accepted = [run.span() for run in re.finditer(f"{source}+", EVERYTHING)]
    assert [run.span() for run in re.finditer("1+", f"{node.members:b}"[::-1])] == accepted


def test_sets_at_every_character(engine):
    characters = EVERYTHING[:0xD800] + EVERYTHING[0xE000:]
    texts = [characters[start : start + 500] for start in range(0, len(characters), 500)]
    patterns = [re.compile(source) for source in (r"\w+", r"\d|\s", "[\x7f-\u0800]{2}")]
    check_patterns(patterns, "finditer", texts)


@sweep
def test_every_kind_of_node_builds_for_a_gpu(way, toolkit):
    patterns = list(filter(compiles, map(re.compile, TRICKY[4:14:3])))
    built = gu.compile(outcomes(patterns, "finditer"), pl.String, arch="sm_90")
    assert built.cubin.startswith(b"\x7fELF")
