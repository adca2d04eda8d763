"""Long and skewed rows: sorted launches, both engines at once, and scratch space for each row."""

import itertools
import math
import random
from collections import Counter

import polars as pl
import pytest

import polars_gpu_udf as gu
from polars_gpu_udf.execute import job
from tests.conftest import ON_GPU
from tests.helpers import check

RNG = random.Random(0)
WORDS = ["a", "the", "Zürich", "polars", "0", "seventeen"]


def document():
    return " ".join(RNG.choices(WORDS, k=int(min(RNG.lognormvariate(4.5, 1.3), 9000))))


DOCUMENTS = pl.Series("text", [None if RNG.random() < 0.03 else document() for _ in range(4000)])


def summary(text):
    """Every shape of result, a few failing rows, and a few for the interpreter."""
    words = text.split()
    pairs = Counter(itertools.pairwise(words))
    return {
        "most": max(pairs.values(), default=None),
        "is_even": len(words) % 2 == 0,
        "upper": " ".join(word.upper() for word in words[::2]),
        "long": [word for word in words if len(word) > 8],
        "ratio": 1000 // (len(words) % 97),
        "huge": len(words) ** 40 % 7 if len(words) % 89 == 3 else 0,
    }


def or_none(text):
    return summary(text) if text is not None and len(text.split()) % 97 else None


WANT = [or_none(text) for text in DOCUMENTS]
FAILING = sum(want is None for want in WANT) - DOCUMENTS.null_count()


@pytest.fixture(params=["late", "early", ON_GPU])
def gpu(request):
    """A real one, or a pretend one whose kernels end after the host's or before they begin."""
    if request.param != "gpu":
        request.getfixturevalue("fake").runs_at_once = request.param == "early"
    return request.param


@pytest.mark.parametrize("engine", ["gpu", "auto"])
def test_results_keep_the_rows_order(gpu, engine):
    DOCUMENTS[:1].gpu_udf.map(summary, on_error="null", engine="cpu")
    frame = pl.concat([DOCUMENTS[:1500].to_frame(), DOCUMENTS[1500:].to_frame()], rechunk=False)
    expr = pl.col("text").gpu_udf.map(summary, on_error="null", engine=engine)
    for query in (lambda: frame.select(expr), frame.lazy().select(expr).collect) * 2:
        before = gu.stats()
        assert query()["text"].to_list() == WANT
        spent = gu.stats() - before
        assert (spent.rows_cpu + spent.rows_gpu, spent.rows_failed) == (4000, FAILING)
        assert spent.rows_python < 100
        assert spent.rows_gpu == 4000 or engine == "auto"


def test_both_engines_work_on_one_batch(fake):
    fake.runs_at_once = True
    many = pl.concat([DOCUMENTS] * 4, rechunk=True)
    count = lambda text: sum(c in "aeiou" for word in text.split() for c in word.lower())
    want, before = many.gpu_udf.map(count, engine="cpu"), gu.stats()
    assert many.gpu_udf.map(count).equals(want)
    spent = gu.stats() - before
    assert 0 < spent.rows_cpu < spent.rows_gpu


@pytest.mark.parametrize("engine", ["gpu", "auto"])
def test_the_earliest_error_wins(gpu, engine):
    first = next(text for text in DOCUMENTS if text is not None and not len(text.split()) % 97)
    with pytest.raises(ZeroDivisionError, match=f"'text' = '{first[:20]}"):
        DOCUMENTS.gpu_udf.map(summary, engine=engine)


@pytest.mark.parametrize("engine", ["gpu", "auto"])
def test_skewed_lists(gpu, engine):
    lists = DOCUMENTS.str.split(" ").list.eval(pl.element().str.len_bytes())
    check(lambda xs: sorted(xs)[len(xs) // 2 :: 7], lists, engine=engine)


def test_sorted_launches_stay_within_the_gpus_scratch_space(fake):
    fake.memory = 2**26
    check(lambda text: len(set(text.split()) | set(text)), DOCUMENTS, engine="gpu")
    assert fake.calls["cuLaunchKernel"] > 4


def test_a_few_long_rows_with_other_last_bits_all_stay_on_the_cpu(gpu):
    lists = pl.Series([[0.5] * 300_000, [0.25] * 9])
    before = gu.stats()
    check(lambda xs: sum(map(math.sin, xs)), lists)
    assert (gu.stats() - before).rows_gpu == 0


def numerals(count):
    return len("".join([str(n) for n in range(count)]))


def test_no_row_leaves_for_its_size_alone(route):
    largest = 3_000_000 if route == "cpu" else 100_000
    check(numerals, [3, 5000] * 20 + [largest, None, 0])


def test_a_text_of_a_million_words():
    distinct = lambda text: len(Counter(text.split()))
    check(distinct, [" ".join(map(str, range(10**6))), "a a"], engine="cpu")


def test_a_row_past_the_limit_goes_to_the_interpreter(monkeypatch):
    monkeypatch.setattr(job, "SCRATCH_LIMIT", 2**25)
    before = gu.stats()
    check(numerals, [3, 1_500_000, 4], engine="cpu", reruns=1)
    assert (gu.stats() - before).rows_python == 1
