"""`Decimal` against the real one. Numbers travel as text, so that exponents and signs count."""

import decimal
import functools
import math
import random
from decimal import ROUND_HALF_UP, Decimal, DivisionByZero, InvalidOperation

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.compiler.runtime.test_formatting import some_spec
from tests.helpers import check, compare, cpu_sweep, run, sweep

ROUNDINGS = [name for name in dir(decimal) if name.startswith("ROUND_")]
EDGES = ["0", "-0.00", "0E+3", "1", "-1", "0.5", "-2.5", "1.00", "100", "1E+2", "0.005", "9" * 28]
EDGES += ["9" * 38, "1" + "0" * 37, "9.995", "0.0000001", "18446744073709551616", "3", "-0.125"]


@pytest.fixture
def count(request):
    return 40 * request.config.getoption("--programs")


def some_number(rng):
    alphabet = rng.choice(["0123456789", "0123456789", "09", "05", "9", "0001"])
    digits = "".join(rng.choices(alphabet, k=rng.randint(1, rng.choice([4, 12, 38]))))
    return f"{rng.choice(['', '', '-'])}{digits}E{rng.randint(-12, 4)}"


def some_numbers(count, seed):
    rng = random.Random(seed)
    return [rng.choice(EDGES) if rng.random() < 0.3 else some_number(rng) for _ in range(count)]


def as_text(operation):
    def outcome(a, b):
        try:
            return str(operation(Decimal(a), Decimal(b)))
        except DivisionByZero:
            return "division by zero"
        except InvalidOperation:
            return "invalid"

    return outcome


@pytest.fixture
def everywhere(monkeypatch):
    """Sets a context for this thread and for Polars' own."""

    def change(**settings):
        for context in decimal.getcontext(), decimal.DefaultContext:
            for name, value in settings.items():
                monkeypatch.setattr(context, name, value)

    return change


def arithmetic(a, b):
    return f"{a + b} {a - b} {a * b} {-a} {+a} {abs(a)} {a.normalize()} {a < b} {a == b} {a / b}"


@pytest.mark.parametrize(
    ("precision", "rounding"),
    [
        (28, "ROUND_HALF_EVEN"),
        (2, "ROUND_FLOOR"),
        pytest.param(37, "ROUND_HALF_UP", marks=cpu_sweep),
    ],
)
def test_arithmetic_under_a_context(precision, rounding, engine, everywhere, count):
    everywhere(prec=precision, rounding=rounding)
    check(as_text(arithmetic), some_numbers(count, 0), some_numbers(count, 1))


# Each with the share of these extreme rows that may be left to the interpreter
OPERATIONS = {
    "f'{a // b} {a % b}' if b and a.adjusted() - b.adjusted() < 27 else a % 0": 0,
    "f'{a ** (b.adjusted() + 14)} {a ** -3} {a ** Decimal(2)}' if a else a ** 2": 0,
    "f'{a.copy_abs().sqrt()} {(a * a).sqrt()} {b.sqrt()}'": 0,
    "f'{float(a)!r} {a < float(b)} {a == float(a)} {a > 0.1} {a >= 3} {2 - a} {a == None}'": 0.1,
    "f'{int(a % 10**17)} {round(b % 99)} {math.floor(b % 99)} {math.ceil(a % 99)}'": 0.2,
    "f'{a.to_integral_value()} {round(a, 2)} {round(b, -1)!r} {a.scaleb(-2)} {a.compare(b)}'": 0,
    "f'{max(a, b)} {sum([a, b, 1])} {a.copy_sign(b)} {a.is_signed()} {a.as_tuple().exponent}'": 0,
    "f'{a:.2f} {a:f} {a:>20,.0f} {a:+.1%} {a:e} {a:.3E} {a:.4g} {a:015,} {a:é^12.0} {b:.40f}'": 0,
    "f'{Decimal(str(float(a)))} {Decimal(float(b) % 1e9).quantize(Decimal(\"0.01\"))}'": 0,
}


@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
@pytest.mark.parametrize("source", OPERATIONS)
def test_agrees_with_the_real_decimal(source, engine, count):
    operation = eval(f"lambda a, b: {source}", {"Decimal": Decimal, "math": math})
    columns = some_numbers(count, 2), some_numbers(count, 3)
    check(as_text(operation), *columns, reruns=OPERATIONS[source] * count)


def quantized(a, b, rounding):
    try:
        return str(Decimal(a).quantize(Decimal(b), rounding))
    except InvalidOperation:
        return None


def test_quantize_with_every_rounding(engine, count):
    modes = random.Random(0).choices(ROUNDINGS, k=4 * count)
    check(quantized, some_numbers(4 * count, 4), some_numbers(4 * count, 5), modes)


def test_computed_specifications(engine, count):
    rng = random.Random(0)
    specs = [some_spec(rng, "eEfFgG%d") for _ in range(2 * count)] + [".02f", "007", "0<9,", ".0"]
    rows = list(zip(some_numbers(len(specs), 6), specs))
    assert compare(lambda a, spec: format(Decimal(a), spec), [pl.String] * 2, rows) > count / 4


def test_as_a_key(engine):
    names = {n / Decimal(4): str(n) for n in range(40)}
    whole = dict.fromkeys(range(40), "whole")
    check(
        lambda s: names.get(Decimal(s), "") + whole.get(Decimal(s), ""),
        ["0.250", "3.0", "-0", "0.1"],
    )


def test_parsing(engine):
    parse = as_text(lambda a, b: a)
    texts = [
        " 1.50\n",
        "+.5",
        "5.",
        "-0",
        "1e5",
        "00012.30E-2",
        "1_000",
        "",
        ".",
        "1e",
        "--1",
        "n/a",
    ]
    texts += ["1 2", "€5", "1,000", "0x10", "- 1", "0." + "0" * 60 + "1", "-"]
    check(parse, texts, ["0"] * len(texts))
    awkward = ["NaN", "-inf", "sNaN12", "_1__0", "١٢", "1" * 39, "1e99999", "\x1c1", "1\xa0"]
    check(parse, awkward, ["0"] * len(awkward), reruns=None)


BRACKETS = [(Decimal(100), Decimal("0.1")), (Decimal("Infinity"), Decimal("0.225"))]
RATES = {str(n): Decimal(n) / 8 for n in range(40)}
PRICES = ["0.00", "0.50", "19.99", "-2.50", "1234567.89", "0.01", None]


def with_tax(price):
    return (price * Decimal("1.19")).quantize(Decimal("0.01"), rounding=ROUND_HALF_UP)


def progressive(income):
    total = lower = Decimal(0)
    for upper, rate in BRACKETS:
        total += (min(income, upper) - lower) * rate
        if income <= upper:
            break
        lower = upper
    return round(total, 3)


def compounded(amount):
    for _ in range(int(amount) % 20):
        amount *= Decimal("1.05")
    return amount.quantize(Decimal("1.0000"))


@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        (with_tax, pl.Decimal(38, 2)),
        (progressive, pl.Decimal(38, 3)),
        (compounded, pl.Decimal(38, 4)),
        (lambda p: p * p if p > 1 else -p, pl.Decimal(38, 4)),
        (lambda p: round(p * RATES[str(int(p) % 40)], 1), pl.Decimal(38, 1)),
        (lambda p: p / 100 + p / Decimal("0.8"), pl.Decimal(38, 4)),
        (lambda p: p.quantize(Decimal(10) ** -1), pl.Decimal(38, 1)),
        (lambda p: "%.1f %d" % (p, p), pl.String),  # noqa: UP031
        (lambda p: float(p) * 1.1, pl.Float64),
        (lambda p: [p, p + 1], pl.List(pl.Decimal(38, 2))),
    ],
)
def test_columns(function, dtype, engine):
    assert check(function, pl.Series(PRICES).cast(pl.Decimal(18, 2))).dtype == dtype


def test_wide_and_nested_columns(engine):
    wide = pl.Series(["9" * 28 + "." + "9" * 10, "-" + "9" * 28, "0"]).cast(pl.Decimal(38, 10))
    check(lambda p: {"same": p, "text": str(p)}, wide)
    check(lambda row: sum(row["ps"]) > row["p"], pl.Series([{"p": p, "ps": [p, p]} for p in wide]))


def test_a_result_that_does_not_fit_is_an_error(engine):
    prices = pl.Series(["3.00", "1.00"]).cast(pl.Decimal(5, 2))
    check(lambda p: p / 4, prices, return_dtype=pl.Decimal(5, 3))
    for function in (lambda p: p / 3), (lambda p: p * 1000):
        with pytest.raises(gu.GpuUdfError, match="return_dtype"):
            run(function, prices, return_dtype=pl.Decimal(5, 2))


def test_a_scale_that_depends_on_the_rows_needs_a_dtype():
    assert "quantize" in gu.explain(lambda p: p / 3, pl.Decimal(9, 2)).blockers[0].hint


@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
@pytest.mark.parametrize("settings", [{"prec": 4}, {"rounding": "ROUND_UP"}, {"prec": 60}])
def test_each_query_has_the_context_that_map_elements_would(settings, engine):
    frame, third = pl.DataFrame({"n": range(300)}), lambda n: str(n / Decimal(3) + Decimal(1) / 8)
    ours, theirs = pl.col("n").gpu_udf.map(third), pl.col("n").map_elements(third, pl.String)
    for changes in {}, settings, {}:
        with decimal.localcontext(**changes):
            assert frame.select(ours).equals(frame.select(theirs))
            assert frame.lazy().select(ours).collect().equals(frame.lazy().select(theirs).collect())


def test_an_unusual_context_is_refused():
    with decimal.localcontext(traps=[decimal.Inexact]):
        assert not gu.explain(with_tax, pl.Decimal(9, 2)).compiles
    assert gu.explain(with_tax, pl.Decimal(9, 2)).compiles


@sweep
def test_decimals_build_for_a_gpu(toolkit):
    everything = lambda p, s: f"{(p / Decimal(s) + p % 3).sqrt() ** 2:.2f}"
    assert gu.compile(everything, pl.Decimal(18, 2), pl.String, arch="sm_90")


def test_a_table_gives_the_scale_of_its_results(engine):
    prices = {f"k{n}": Decimal(n) / 4 for n in range(20)}
    for scale in 2, 3:
        result = check(
            lambda k, n: prices[k] * n if k in prices else None, ["k3", "k8", "x"], [3] * 3
        )
        assert result.dtype == pl.Decimal(38, scale)
        prices["k8"] = Decimal("0.125")


def seventh(number):
    return str(number / 7)


def in_local_contexts(text):
    number = Decimal(text)
    found = [seventh(number)]
    try:
        with decimal.localcontext() as context:
            context.prec = 4
            found += [seventh(number), seventh(Decimal(1))]
            with decimal.localcontext(rounding=decimal.ROUND_UP):
                found += [seventh(number), f"{number:.1f}"]
            found.append(seventh(1 / number))
    except DivisionByZero:
        found.append("zero")
    return [*found, seventh(number)]


def test_local_contexts(engine):
    check(in_local_contexts, ["0", *(f"{n}E-2" for n in random.Random(0).sample(range(10**6), 50))])


@pytest.mark.parametrize(
    "block",
    [
        "with localcontext() as c: c.prec = n",
        "with localcontext() as c: c.Emax = 5",
        "with localcontext(prec=0): pass",
        "with localcontext(prec=3): third(n)",
        "with localcontext() as c: pass\n c.prec = 3",
        "m = localcontext()\n with m as c: c.prec = 3\n with m: pass",
    ],
)
def test_other_local_contexts_are_refused(block):
    names = dict(vars(decimal), third=functools.cache(lambda n: Decimal(n) / 3))
    exec(f"def f(n):\n {block}\n return str(Decimal(n) / 3)", names)
    assert not gu.explain(names["f"], int).compiles
