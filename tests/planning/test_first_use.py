"""Packages that set themselves up, or change, as rows run. Each test writes a small one."""

import collections
import importlib
import itertools
import sys
import textwrap
import warnings

import polars as pl
import pytest

import polars_gpu_udf as gu

ROWS = 2000
_numbers = itertools.count()


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Gives two fresh copies of a package, so that Python's own answers come from an unused one."""
    site = tmp_path / "site-packages"
    site.mkdir()
    monkeypatch.syspath_prepend(site)

    def one(source, modules):
        folder = site / f"parcel{next(_numbers)}"
        folder.mkdir()
        for name, text in {"__init__": source, **modules}.items():
            (folder / f"{name}.py").write_text(textwrap.dedent(text))
        importlib.invalidate_caches()
        return importlib.import_module(folder.name)

    return lambda source, **modules: (one(source, modules), one(source, modules))


def eagerly(f, series, **options):
    return series.gpu_udf.map(f, **options)


def lazily(f, series, **options):
    return series.to_frame("x").lazy().select(gu.map(f, "x", **options)).collect().to_series()


def interpreted(packages, values, how=lazily, **options):
    """How many rows of the first query ran in the interpreter. All must be right."""
    ours, theirs = packages
    before = gu.stats()
    got = how(lambda x: ours.f(x), pl.Series(values), **options)
    assert got.to_list() == [None if x is None else theirs.f(x) for x in values]
    return (gu.stats() - before).rows_python


SET_UP = """
    import functools, gettext, importlib, threading

    _lock, _other_lock, _thread, _rate = threading.Lock(), threading.RLock(), threading.local(), None
    _words, seen = gettext.NullTranslations(), []

    class Settings:
        @functools.cached_property
        def unit(self):
            with open(__file__) as source:
                return source.read(0) + "kg"

    settings = Settings()

    def rate(n):
        global _rate
        _lock.acquire()
        try:
            if _rate is None:
                seen.append(n)
                _rate = importlib.import_module(".rates", __name__).RATE
        finally:
            _lock.release()
        return _rate

    def f(n):
        from . import names
        from .names import PREFIX
        try:
            import not_installed_anywhere
        except ImportError:
            pass
        with _other_lock:
            unit = getattr(_thread, "unit", settings.unit)
        return f"{PREFIX}{n * rate(n)} {_words.ngettext(unit, names.plural(unit), n)}"
"""
SET_UP_MODULES = {"rates": "RATE = 3", "names": "PREFIX = '~'\nplural = lambda s: s + 's'"}


@pytest.mark.parametrize("how", [eagerly, lazily])
def test_set_up_happens_on_the_first_real_row(install, how, engine):
    packages = install(SET_UP, **SET_UP_MODULES)
    values = [None] * 50 + list(range(7, ROWS))
    assert interpreted(packages, values, how, return_dtype=pl.String, engine=engine) < 100
    (first,) = packages[0].seen
    assert first == 7 or (how is lazily and first in values)  # whose batches come in any order


@pytest.mark.parametrize("how", [eagerly, lazily])
def test_no_dtype_is_needed_and_a_second_query_is_all_compiled(install, how):
    packages = install(SET_UP, **SET_UP_MODULES)
    assert interpreted(packages, range(ROWS), how) < 100
    assert interpreted(packages, range(ROWS), how) == 0


def test_a_thread_has_its_own_attributes(install):
    ours, _ = install("""
        import threading

        class State(threading.local):
            scale = 1

        state = State()
        f = lambda n: (n * state.scale, threading.get_ident() if n < 0 else 0)[0]
    """)
    series = pl.Series(range(ROWS))
    ours.state.scale = 2
    assert eagerly(ours.f, series).to_list() == list(range(0, 2 * ROWS, 2))
    frame = series.to_frame("x").lazy()
    plain = frame.select(pl.col("x").map_elements(ours.f, pl.Int64)).collect(engine="streaming")
    query = frame.select(gu.map(ours.f, "x", return_dtype=pl.Int64))
    assert query.collect(engine="streaming").equals(plain)


PAGES = """
    import pathlib

    pages, known, loads = {}, set(), []

    def load(number):
        loads.append(number)
        return [len(pathlib.Path(__file__).read_text()[:number]) + i for i in range(10)]

    def f(n):
        if (page := pages.get(n // 10)) is None:
            page = pages[n // 10] = load(n // 10)
        if n % 3 not in known:
            known.add(n % 3)
            return -1
        return page[n % 10]
"""


@pytest.mark.parametrize(
    "values",
    [
        [n % 97 if n % 500 else 200 + n // 50 for n in range(4000)],  # a few pages come late
        [n // 100 for n in range(4000)],  # in order
    ],
)
def test_a_table_that_loads_on_demand_is_never_frozen(install, values):
    packages = install(PAGES)
    assert interpreted(packages, values, eagerly) < 400
    assert packages[0].loads == packages[1].loads


def test_a_miss_is_an_answer_once_a_table_is_full(install):
    packages = install("""
        words = {}

        def f(n):
            if not words:
                words.update(dict.fromkeys(range(0, 40, 2), "even"))
            if n == 100:
                words[1] = "one"
            return words.get(n % 50, "unknown")
    """)
    assert interpreted(packages, range(ROWS), eagerly) < 200


CACHED = """
    cache = {{}}

    def remembered(text, times):
        key = {key}
        {body}

    def f(n):
        return remembered(str(n % 1500), 2){more}
"""
FILLS = "if key not in cache: cache[key] = text * times\n        return cache[key]"


def test_a_cache_made_by_hand_is_computed_instead(install):
    gets = "if (r := cache.get(key)) is None: r = cache[key] = text * times\n        return r"
    for key, body in ("text", FILLS), ("text, times", gets):
        packages = install(CACHED.format(key=key, body=body, more=""))
        assert interpreted(packages, range(ROWS), eagerly) < 100


@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
@pytest.mark.parametrize(
    ("key", "body", "more"),
    [
        ("text[:3]", FILLS, ""),
        ("text", FILLS, " + str(len(cache))"),
        ("text", FILLS, " + str(str(n - 1) in cache)"),
        ("text", FILLS, " + remembered(str(n + 1), 3)"),
        ("text", "r = cache.get(key, 'new'); cache[key] = 'old'; return r", ""),
        ("text", "if key in cache: return 'old'\n        cache[key] = 1; return 'new'", ""),
    ],
)
def test_a_table_that_is_more_than_a_cache_is_filled(install, key, body, more):
    assert interpreted(install(CACHED.format(key=key, body=body, more=more)), range(ROWS), eagerly)


def test_a_cached_function_that_loads_files_serves_what_it_has(install):
    packages = install("""
        import functools, pathlib

        @functools.lru_cache(maxsize=64)
        def load(size, *, strip=False):
            return [len(pathlib.Path(__file__).read_text()[:size]), size]

        def f(n):
            return load(3, strip=True)[n % 2] + load(n % 40 if n > 500 else 1)[0]
    """)
    assert interpreted(packages, range(ROWS), eagerly) < 200
    assert packages[0].load.cache_info().misses == 41


def test_small_batches_add_up(install):
    packages = install(PAGES.replace("return -1", "pass"))
    chunks = pl.concat([pl.Series(range(100))] * 40, rechunk=False)
    with pl.Config(streaming_chunk_size=100):
        assert interpreted(packages, chunks, return_dtype=pl.Int64) < 400


def test_rare_branches_have_their_effects_once_and_in_order(install, caplog):
    ours, _ = install("""
        import logging, sys, warnings

        def f(text):
            if text.startswith("-"):
                warnings.warn(text)
            try:
                return int(text)
            except ValueError:
                logging.getLogger("parcel").error("%s", sys.exc_info()[1].args[0][-6:])
                return len(text.encode("utf-7"))
    """)
    values = [{100: "-1", 700: "x700", 701: "-2", 1500: "é"}.get(n, str(n)) for n in range(ROWS)]
    before = gu.stats()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        got = eagerly(lambda text: ours.f(text), pl.Series(values))
    assert got.gather([100, 700, 701, 1500, 1999]).to_list() == [-1, 4, -2, 5, 1999]
    assert [str(each.message) for each in caught] == ["-1", "-2"]
    assert [record.getMessage() for record in caplog.records] == ["'x700'", "0: 'é'"]
    assert (gu.stats() - before).rows_python < 50


@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
@pytest.mark.parametrize(
    ("change", "use"),
    [
        ("global mode; mode = not mode", "n + mode"),
        ("small[n % 2] += 1", "small[n % 2]"),
        ("large[n % 100] += 1", "large[n % 100]"),
        ("table[n] = n", "len(table) + table.get(n, 0)"),
        ("table.clear() if table else table.update({1: 1})", "table.get(n % 2, 5)"),
    ],
)
def test_later_rows_see_what_a_rare_branch_has_changed(install, change, use):
    packages = install(f"""
        import os
        mode, small, large, table = False, [0, 0], [0] * 100, {{}}

        def change(n):
            {change}

        def f(n):
            if n % 10 == 3:
                os.getcwd()
            if n in (900, 905, 1800):
                change(n)
            return {use}
    """)
    assert interpreted(packages, range(ROWS), eagerly)


def test_a_package_that_never_settles_stays_in_the_interpreter(install):
    packages = install("""
        count = 0

        def f(n):
            global count
            if n % 50 == 0:
                count += 1
            return n + count
    """)
    with pytest.warns(gu.FallbackWarning, match="keep changing"):
        interpreted(packages, range(ROWS), eagerly)


def test_an_error_comes_from_its_row_and_none_runs_after_it(install):
    ours, _ = install("""
        seen = []

        def f(n):
            if n % 500 == 499:
                seen.append(n)
                return 1 // (999 - n)
            return n
    """)
    with pytest.raises(ZeroDivisionError, match="999"):
        eagerly(lambda n: ours.f(n), pl.Series(range(ROWS)))
    assert ours.seen == [499, 999]


def test_code_that_no_row_runs_is_left_out_if_need_be(install):
    rules = "".join(
        f"\n            if n == {-k}:\n                x = ({'0,' * k})" for k in range(1, 40)
    )
    packages = install(f"""
        def f(n):
            x = n{rules}
            for k in range(n % 3):  # the jump back has no line
                if k > 5 and n:
                    if n > 7:
                        continue
            return str(x) if n < 1000 else "large"
    """)
    assert interpreted(packages, [*range(ROWS), -2]) < 200


def test_a_refusal_names_the_package_and_the_users_line(install):
    ours, _ = install("""
        calls = []

        def helper(n):
            calls.append(n)

        def f(n):
            helper(n)
            return n
    """)

    def mine(n):
        return ours.f(n) + 1

    (blocker,) = gu.explain(mine, int).blockers
    assert (blocker.filename, blocker.lineno) == (__file__, mine.__code__.co_firstlineno + 1)
    assert (blocker.package, blocker.inside) == (ours.__name__, (ours.__file__, 5))
    assert "gu.register" in blocker.hint and "local copy" not in blocker.hint
    assert "calls.append(n)" in repr(gu.explain(mine, int))
    with pytest.warns(gu.FallbackWarning, match=f"in the package `{ours.__name__}`") as caught:
        assert eagerly(mine, pl.Series(range(ROWS))).to_list() == list(range(1, ROWS + 1))
    assert (len(caught), ours.calls) == (1, list(range(ROWS)))
    with pytest.raises(gu.CompileError, match=r"calls\.append"):
        lazily(mine, pl.Series([1]), engine="cpu")


def test_a_package_outside_site_packages_is_known_by_its_record(tmp_path, monkeypatch):
    (tmp_path / "loose.py").write_text("def f(n):\n    return open(n)")
    (tmp_path / "loose-1.dist-info").mkdir()
    (tmp_path / "loose-1.dist-info/RECORD").write_text("loose.py,,\n")
    monkeypatch.syspath_prepend(tmp_path)
    loose = importlib.import_module("loose")
    del sys.modules["loose"]
    assert gu.explain(lambda n: loose.f(n), int).blockers[0].package == "loose"


def test_the_users_own_table_may_load_on_demand():
    table = {}

    def looks_up(n):
        if n not in table:
            table[n] = len(repr(sys.flags)) * n
        return table[n]

    before = gu.stats()
    got = eagerly(looks_up, pl.Series([n % 30 for n in range(ROWS)]))
    assert got.to_list() == [table[n % 30] for n in range(ROWS)]
    assert (gu.stats() - before).rows_python < 200


def test_a_type_that_does_not_compile_costs_only_its_rows(install):
    packages = install("""
        import ntpath

        LIMITS = [10, 1000, 10**100]

        class Box:
            def __init__(self, item):
                self.item = item

        def f(n):
            box = Box(Box(n) if n % 2 else "text")
            inner = box.item.item if isinstance(box.item, Box) else 0
            return f"{LIMITS[(n > 5) + (n > 1995)] // 7 % 9} {inner} {ntpath.splitdrive(f'c:{n}')}"
    """)
    assert interpreted(packages, range(ROWS), eagerly) < 100


def test_a_full_table_rules_out_the_code_that_would_fill_it(install):
    packages = install("""
        names = list(map(str, range(100)))

        def f(n):
            if not names:
                names.extend(open(__file__))
            return names[n % 100]
    """)
    assert interpreted(packages, range(ROWS), eagerly) == 0


REMEMBERS = """
    import os

    class Box:
        pass

    cache, scale, box = {{}}, 2, Box()
    tables = dict(enumerate([cache, *({{n: n}} for n in range(40))]))

    def remembered(key, extra=None):
        if key not in cache:
            cache[key] = key * scale + {extra}
        return cache[key]

    def f(n):
        global scale
        {body}
"""


@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
@pytest.mark.parametrize(
    ("extra", "body"),
    [
        ("extra()", "return remembered(n % 1000, lambda: n)"),
        ("extra.n", "own = Box(); own.n = n; return remembered(n % 1000, own)"),
        ("box.n", "box.n = n; return remembered(n % 1000)"),
        ("0", "return remembered(n % 1000) + len(tables[n % 41])"),
        ("0", "return os.getcwd() and len(cache) if n == 1500 else remembered(n % 1000)"),
        ("0", "if n == 1200: scale = 3\n        return remembered(n % 1000)"),
    ],
)
def test_a_cache_whose_answers_depend_on_earlier_rows_is_filled(install, extra, body):
    packages = install(REMEMBERS.format(extra=extra, body=body))
    assert interpreted(packages, range(ROWS), eagerly) >= 1000


@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
@pytest.mark.parametrize(
    "source",
    [
        """
        ids, counter = dict.fromkeys(range(-5000, 0), 0), [0]

        def f(n):
            key = n % 200 - 5000 if n % 20 else n
            if key not in ids:
                if len(ids) >= 5030:
                    del ids[next(iter(ids))]
                counter[0] += 1
                ids[key] = counter[0]
            return ids[key]
        """,
        """
        import functools
        loads = []

        @functools.lru_cache(maxsize=8)
        def load(key):
            loads.append(key)
            return len(loads)

        f = lambda n: load(n % 4 if n % 50 else n)
        """,
        """
        import os
        TABLE = {n: [n] for n in range(20_000)}
        step = lambda n: TABLE[n][0]

        def f(n):
            global step
            if n % 9 == 0:
                os.getcwd()
            if n == 900:
                step = lambda n: -n
            return step(n)
        """,
        """
        failures = [0]

        def f(n):
            try:
                size = len(("a" if n != 700 else "é" * 70).encode("idna"))
            except UnicodeError:
                failures[0] += 1
                size = 0
            return size + failures[0]
        """,
    ],
    ids=["evicted key", "evicted result", "another function", "a handler that only Python enters"],
)
def test_a_change_is_seen_at_the_row_that_makes_it(install, source):
    assert interpreted(install(source), range(ROWS), eagerly)


def test_a_captured_defaultdict_gains_the_keys_that_python_would_add():
    ours, theirs = (collections.defaultdict(list, {n: [n] for n in range(50)}) for _ in range(2))
    values = [n % 50 if n % 400 else n for n in range(ROWS)]
    before = gu.stats()
    got = eagerly(lambda n: len(ours[n]), pl.Series(values))
    assert got.to_list() == [len(theirs[n]) for n in values]
    assert list(ours.items()) == list(theirs.items())
    assert (gu.stats() - before).rows_python < 200


def test_a_trie_may_end_in_dicts_that_load_on_demand(install):
    packages = install("""
        class Entry(dict):
            def __missing__(self, key):
                return open(key).read()

        tree = {}
        for word in map(str, range(100, 400)):
            node = tree
            for digit in word:
                node = node.setdefault(digit, {})
            node["data"] = Entry(name=word * 2)

        def f(n):
            node = tree
            for digit in str(n):
                if digit in node:
                    node = node[digit]
            return node["data"]["name"] if "data" in node else ""
    """)
    assert interpreted(packages, range(ROWS), eagerly, return_dtype=pl.String) < 100


@pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")
@pytest.mark.parametrize("first", [0, 300])
def test_the_results_decide_the_dtype_where_the_code_that_compiles_misleads(install, first):
    packages = install(f"""
        import os

        def f(n):
            if n < 0:
                return str(n)
            return os.getpid() and n if n >= {first} else None
    """)
    assert interpreted(packages, range(ROWS), eagerly)
