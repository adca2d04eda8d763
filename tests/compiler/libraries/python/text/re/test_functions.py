"""`re`: its functions and objects, against CPython."""

import re
import signal
import subprocess
import time

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.comparisons.odd_arguments import check_each
from tests.helpers import check, compare, run, script

TEXTS = [
    *("", " ", "a", "ab 12", "x=1, é=22,k=", "Café ٣٤ 日本語 7", "a\nb\n", "KELVIN K ſ ß İı"),
    *("GET /users/42/items/7?page=3", "a-b--c", "the the Cat cat", "😀=9😀", "back\\slash.", None),
]
PAIR = re.compile(r"(?P<key>\w+)=(?P<value>\d+)?")
RULES = [(re.compile(source), label) for label, source in enumerate([r"\d", *"abcéx=-日K"])]
KEYWORDS = re.compile(rf"\b(?:{'|'.join(f'k{n}x' for n in range(300))}|caf.|cat|a|ab)\b", re.I)
BY_START = {"a": re.compile(r"\w+"), "x": PAIR}
NAMES = {"re": re} | {name: globals()[name] for name in ("PAIR", "RULES", "KEYWORDS", "BY_START")}

# Each row is one kernel, so the expressions of a row cannot raise.
EXPRESSIONS = [
    r"bool(re.search(r'\d', s)), re.match('A', s, re.I) is None, not re.fullmatch(r'.*', s)",
    r"(m := PAIR.search(s)) and (m[0], m['key'], m.group(2), m.group(1, 'value'), m.groups('-'))",
    r"(m := PAIR.search(s)) and (m.span(), m.start('value'), m.end(1), m.pos, m.endpos, m.regs)",
    r"[(m.lastindex, m.lastgroup, m[m.lastgroup], m.string, m.re.pattern) for m in PAIR.finditer(s)]",
    r"[m.groupdict() for m in PAIR.finditer(s)], [m.span() for m in list(re.finditer(r'\b', s))]",
    r"re.findall(r'\w+', s), re.findall(r'(\d)?\d', s), PAIR.findall(s)",
    r"re.split('(-)|=', s), re.split(r'\b', s, maxsplit=2)",
    r"re.sub(r'/\d+', '/:id', s), PAIR.sub(r'\2<\g<key>\n\g<0>', s), re.subn('-*', '+', s, count=3)",
    r"re.sub(r'\w+', lambda m: m[0].upper() * 2, s), re.sub('a', lambda m: None, s, count=1)",
    r"re.sub('a', s[:2], s), re.escape(s), [m.expand(r'\2:\1') for m in PAIR.finditer(s)]",
    r"re.findall('[k-s]|ß|i', s, re.I), bool(re.search(r'\W$', s, flags=re.A | re.I | 0))",
    r"re.findall(r'^\w|\w$', s, re.M), re.findall(r'(?i)\b(\w+) \1\b', s), re.findall('a .', s, re.X | re.S)",
    r"[label for pattern, label in RULES if pattern.search(s)], KEYWORDS.findall(s)",
    r"[bool(re.search(p, s)) for p in ('a+b', r'\d$')], re.findall(re.escape('=') + '.', s)",
    r"BY_START.get(s[:1], PAIR).sub('', s)",
    r"PAIR.groups, PAIR.flags, PAIR.groupindex['value'], isinstance(PAIR.match(s), re.Match)",
    r"re.findall('a', s, re.I if len(s) > 9 else 0), re.search(r'\d', s) == None",
    r"re.findall(rb'(?i)\w+|\xc3(.)', s.encode()), re.split(rb'\s|\xa9', s.encode()), re.escape(s.encode())",
    r"re.sub(rb'[\x80-\xff]', b'\xff\\g<0>', s.encode()), re.sub(b'.$', lambda m: b'%' * m.end(), s.encode())",
]
RAISING = [
    r"bool(re.match('a', s.encode()) if n > 1 else re.match(b'a', s if n else s.encode()))",
    r"re.search(r'\d+', s).group()",
    r"re.search(r'(\d)(x)?', s)[n]",
    r"PAIR.search(s).span(['key', 'nothing', 'value'][n % 3])",
    r"[(m.span(), m.pos) for m in re.compile(r'^.|\b\w|$').finditer(s, n)], PAIR.findall(s, endpos=n)",
    r"(m := re.compile(r'(?<=a).*').fullmatch(s, n, n + 2)) and (m[0], m.endpos)",
    r"re.split('[ -]', s, maxsplit=n), re.subn(r'\w', '', s, count=n)",
    r"re.sub('a', 'b', s if n else None) + re.sub('a', 'b', n if n > 2 else s)",
    r"re.sub(r'\d+', lambda m: str(12 // (int(m[0][-1] == '2') + n)), s)",
    r"re.compile(PAIR, re.I).sub('', s) if n else s",
]


@pytest.mark.parametrize("source", EXPRESSIONS)
def test_agrees_with_cpython(source, engine):
    check(eval(f"lambda s: ({source})", NAMES), TEXTS)


@pytest.mark.parametrize("source", RAISING)
def test_raises_as_cpython_does(source, engine):
    rows = [(text, number) for text in TEXTS for number in (-1, 0, 1, 2, 3, 50)]
    function = eval(f"lambda s, n: ({source})", NAMES)
    assert compare(function, [pl.String, pl.Int64], rows) == len(rows)


def test_a_bad_pattern_or_template_can_be_caught(engine):
    def function(s):
        try:
            return re.sub("(", "", s) if s else re.sub("a", r"\9", s)
        except re.error:
            return "bad"

    check(function, ["", "a"])


def test_a_template_from_the_row_with_escapes_runs_again(engine):
    check(lambda s: re.sub("(a)", s, "banana"), ["-", r"\1\1", "é"], reruns=1)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda s: bool(re.search(s, "a")), "not known when the query is planned"),
        (lambda s: bool(re.search("a", s, len(s))), "flags of a regular expression"),
        (lambda s: bool(re.search(r"(?:(a)|b)*+", s)), "inside a possessive repeat"),
        (lambda s: bool(re.search(r"(a(?(1)b))+", s)), "inside that group"),
        (lambda s: bool(re.search(r"(?a:\W)", s)), "flag of its own"),
    ],
)
def test_what_is_refused(function, reason):
    with pytest.raises(gu.CompileError, match=reason):
        run(function, ["a"], engine="cpu")


def test_patterns_from_a_table_of_strings(engine):
    kinds = {rf"\b{letter}\w*": letter.upper() for letter in "abcdgikstx"}
    words = [*kinds.values(), "x=", "a-b"]

    def function(s):
        kind = next((kind for pattern, kind in kinds.items() if re.search(pattern, s)), None)
        return kind, re.sub("|".join(map(re.escape, words)), "", s)

    check(function, TEXTS)


def test_a_changed_string_is_a_new_pattern(engine):
    for source in "a", "b", "[ac]":
        check(lambda s: re.sub(source, source, s) if s else None, ["abc", "d"])  # noqa: B023


def test_a_changed_pattern_is_noticed(engine):
    long = f"(?#{'-' * 300})"  # longer than a pattern's `repr` shows
    for source, flags in (long + "a", 0), (long + "a", re.I), (long + "c", re.I):
        pattern = re.compile(source, flags)
        check(lambda s: bool(pattern.match(s)), ["a", "A", "c"])  # noqa: B023


def test_runaway_backtracking_goes_to_the_interpreter(engine):
    before = gu.stats()
    check(lambda s: bool(re.match(r"(a+)+$", s)), ["aaa", "a" * 21 + "!", "aa!"], reruns=1)
    assert (gu.stats() - before).rows_python == 1


def test_a_tokeniser_that_keeps_its_own_position(engine):
    token = re.compile(r"(?P<number>\d+)|(?P<word>\w+)|(?P<other>.)", re.DOTALL)

    def kinds(s):
        position, found = 0, ""
        while match := token.match(s, position):
            position, found = match.end(), found + match.lastgroup[0] + match[0].upper()
        return found

    check(kinds, [*TEXTS, "né 12 " * 500])


def test_long_rows_stay_in_the_kernel(engine):
    def function(s):
        last = max(m.end() for m in re.finditer(r"\w+", s))
        return last, len(re.sub(" ", "__", s)), bool(re.match(r"(?:é|\w| )*?$", s[:900]))

    check(function, ["né b " * 4000, "a"])


@pytest.mark.slow
def test_ctrl_c_stops_a_search(engine):
    program = """
        import re, sys
        query = pl.col("s").gpu_udf.map(lambda s: bool(re.match("(a+)+$", s)), engine=sys.argv[1])
        pl.DataFrame({"s": ["a"]}).select(query)
        try:
            print("ready", flush=True)
            pl.DataFrame({"s": ["a" * 60 + "!"] * 2_000_000}).select(query)
        except KeyboardInterrupt:
            print("stopped")
    """
    with subprocess.Popen(**script(program, engine), stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline() == "ready\n"
            time.sleep(0.5)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=20)[0] == "stopped\n"
        finally:
            child.kill()


def test_unusual_arguments(engine):
    check_each(
        'WORD.sub("", s, 2**70)',
        "WORD.split(s, 2**70)",
        're.compile(WORD, None).sub("", s)',
    )
