"""Numbers and strings to text and back, against CPython over the whole range of floats."""

import math
import random
import struct
import sys
from fractions import Fraction

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.helpers import check, compare, sweep


@pytest.fixture
def scale(request):
    return max(request.config.getoption("--programs") // 30, 1)


def some_floats(count):
    """Every power of two and of ten with its neighbours, any bits, and everyday numbers."""
    rng = random.Random(0)
    exact = [2.0**n for n in range(-1074, 1024)] + [float(f"1e{n}") for n in range(-323, 309)]
    values = [math.nextafter(x, to) for x in exact for to in (0, x, math.inf)]
    values += [0.0, -0.0, math.inf, -math.inf, math.nan, sys.float_info.max, 9.5, 0.95, 999999.5]
    values += struct.unpack(f"{count}d", rng.randbytes(8 * count))
    values += [rng.uniform(-1, 1) * 10 ** rng.randint(-8, 24) for _ in range(count)]
    return values + [rng.randint(-(10**5), 10**5) / rng.choice([8, 1000]) for _ in range(count)]


def some_spec(rng, types):
    options = [
        rng.choice(["", "", "<", ">", "^", "=", "*<", "é^", "0=", "🙂=", "0>", "\0>"]),
        *(rng.choice(["", "", "", *choices]) for choices in ("+- ", "z", "#", "0")),
        rng.choice(["", str(rng.randint(1, 24))]),
        rng.choice(["", "", ",", "_"]),
        rng.choice(["", "", f".{rng.randint(0, 6)}", f".{rng.randint(0, 45)}"]),
    ]
    return "".join(options) + rng.choice(["", *types])


def is_valid(value, spec):
    try:
        return bool(spec) and format(value, spec) is not None
    except ValueError:
        return False


def test_floats_print_over_the_whole_range(engine, scale):
    values = some_floats(1000 * scale)
    check(
        lambda x: f"{x} {x:g} {x:.3e} {x:.17G} {x:.12} {x:,.2f} {x:.1%} {x:.0f} {x:f} {x:.18f}",
        values,
        reruns=2,
    )


def test_floats_parse_over_the_whole_range(engine, scale):
    values = [x for x in some_floats(1000 * scale)[:: 1 if scale > 1 else 4] if math.isfinite(x)]
    texts = [format(x, spec) for x in values for spec in ("", ".8e", ".24e", ".50E")]
    texts += ["1e999", "-1e-999", "0e999", "2.4703282292062328e-324", "1.797693134862315808e308"]
    texts += ["0." + "0" * 400 + "1e400", "1_0" * 30 + ".5", "9007199254740993", "1e23", ".e1", "."]
    assert compare(float, [pl.String], [(text,) for text in texts]) >= len(texts) - 2
    halves = [(Fraction(x) + Fraction(math.nextafter(x, 0))) / 2 for x in values[::9]]
    ties = [f"{h.numerator * 10**1100 // h.denominator + d}e-1100" for h in halves for d in (0, 1)]
    check(float, ties[:90], reruns=None)


def test_rounding_to_any_number_of_digits(engine, scale):
    rng = random.Random(1)
    rows = [(x, rng.choice([-(2**63), -309, -308, 2, 324, 2**62])) for x in some_floats(99)]
    rows += [(x, rng.randint(-2, 18) - math.floor(math.log10(abs(x)))) for x in some_floats(500 * scale) if 0 < abs(x) < math.inf]  # fmt: skip
    assert compare(round, [pl.Float64, pl.Int64], rows) >= len(rows) - 2


INTEGERS = [0, 1, -1, 999, -1000, 123456789, 2**63 - 1, -(2**63)]
TEXTS = [
    "",
    "a",
    "café",
    "日本語 🙂",
    "it's",
    'say "x"',
    "'\"\\",
    "\t\n\r\0\x7f\xa0\u2028\U000e0001",
]


@pytest.mark.parametrize(
    ("dtype", "values", "types"),
    [
        (pl.Float64, some_floats(4000), "eEfFgG%d"),
        (pl.Int64, INTEGERS, "ddboxXfeg%s"),
        (pl.String, TEXTS, "sd"),
    ],
)
def test_computed_specifications(dtype, values, types, engine, scale):
    rng = random.Random(2)
    rows = [(rng.choice(values), some_spec(rng, types)) for _ in range(4000 * scale)]
    rows += [(values[1], spec) for spec in ("", ".", "5.", "1 ", "\0", "é", ",_", "99999999999999999999")]  # fmt: skip
    assert compare(format, [dtype, pl.String], rows) >= sum(is_valid(*row) for row in rows) - 1


FIELDS = [
    "f'{x:.{k}f}|{n:0{k}d}|{s:>{k}}|{x:{k}.{k}g}'",
    "f'{n}|{n:010d}|{n:02}|{n * 2**64:,}|{n * 2**64:#_x}|{n:e}|{65 + k:>3c}|{n > 0:d}|{x:z#.0f}|{x:é>30.20f}'",
    "'{:{}.{}e}|{p!r:>{w}}|{q[0]}{q[1].real:g}'.format(x, k + 9, k, p=s, w=k, q=(s, x))",
    "'%*.*f|%-*s|%r|%a|%#x|%+.3e|%010G|%.f|%ld%%' % (k, k, x, k, s, s, s, n, x, x, x, n)",
    "'%(a)g %(b)5s' % {'a': x, 'b': s} + '{a:e}{b}'.format_map({'a': x, 'b': s})",
    "'%.3d|%-9.*x|%3c|%c' % (n, k, n, 64 + k, (s + '!')[0]) + str(round(n, -k - 9))",
    "str([x, n, s, None, [k]]) + f'{(s,)} {(n, x)} {()}' + repr({'a': x, 'b': [s] * (k % 3)})",
    "f'{s!r} {s!a} {s=} {x=:.2g}'",
]


@pytest.mark.parametrize("source", FIELDS)
def test_fields(source, engine):
    rng = random.Random(3)
    domains = some_floats(99), INTEGERS[:6], TEXTS, range(1, 20)
    columns = [rng.choices(domain, k=500) for domain in domains]
    check(eval(f"lambda x, n, s, k: {source}"), *columns)


@pytest.mark.parametrize("template", ["{1}", "{}{0}", "{:{:{}}}", "{"])
def test_bad_templates_raise_as_in_python(template, engine):
    compare(lambda x: template.format(x) if x else "", [pl.Float64], [(0.0,), (1.5,)])


def test_repr_of_characters(engine, scale):
    codes = [*range(0x3000), *range(0x3000, sys.maxunicode + 1, 1 if scale > 1 else 97)]
    characters = [chr(code) for code in codes if not 0xD800 <= code < 0xE000]
    lines = ["".join(characters[start : start + 40]) for start in range(0, len(characters), 40)]
    check(repr, lines)


def test_a_list_that_holds_itself_is_not_printed():
    def nested(n):
        items = [n]
        items.append(items)
        return str(items)

    assert not gu.explain(nested, pl.Int64).compiles


def test_the_locale_is_left_to_the_interpreter():
    assert not gu.explain(lambda n: f"{n:n}", pl.Int64).compiles


@sweep
def test_formats_build_for_a_gpu(toolkit):
    everything = lambda s, n: f"{s!r:>{n}} {n} {n:{s}} {round(float(s), n)}"
    assert gu.compile(everything, pl.String, pl.Int64, arch="sm_90")
