"""A captured dict of another class keeps the meaning that its class gives it."""

from collections import Counter, OrderedDict, UserDict, defaultdict

import pytest

from tests.comparisons.odd_arguments import check_each
from tests.helpers import check, run

pytestmark = pytest.mark.filterwarnings("ignore::polars_gpu_udf.FallbackWarning")


class Lenient(dict):
    def __missing__(self, key):
        return -1


class Caseless(dict):
    def __getitem__(self, key):
        return super().__getitem__(key.lower())

    def __contains__(self, key):
        return super().__contains__(key.lower())


class Record:
    """To `dict` it is a mapping, though its items would do for pairs."""

    def keys(self):
        return ["ab"]

    def __getitem__(self, key):
        return 7

    def __iter__(self):
        yield "ab"


def reordered():
    table = OrderedDict(ab=1, c=2)
    table.move_to_end("ab")
    return table


def test_the_standard_classes(engine):
    check_each(
        "COUNTS[s]",
        "COUNTS['none']",
        "COUNTS.get(s)",
        "{**COUNTS}[s]",
        "(COUNTS if n else TABLE)['none']",
        "NESTED[n // 2][s]",
        "'{none}'.format_map(COUNTS)",
        "(DEFAULTS.get(s), s in DEFAULTS)",
        "{s: n, **ORDERED}",
        "next(reversed(ORDERED))",
        compiled=True,
        COUNTS=Counter(ab=2),
        NESTED=[Counter(ab=2), {"c": 1}],
        DEFAULTS=defaultdict(int, ab=1),
        ORDERED=reordered(),
    )


def test_a_defaultdict_gains_its_keys():
    table = defaultdict(lambda: len(table), a=5)
    got = run(lambda k: table[k] + len(table), ["a", "b", "a"], return_dtype=int, engine="auto")
    assert (got.to_list(), table) == ([6, 3, 7], {"a": 5, "b": 1})


@pytest.mark.parametrize(
    ("source", "table"),
    [
        ("table[key]", Lenient(ab=1)),
        ("[table, {}][len(key) // 3][key]", Lenient(ab=1)),
        ("table[key] if key in table else 0", Caseless(ab=1)),
        ("{**table}.get(key, 0)", UserDict(ab=1)),
        ("key in dict(table)", Record()),
        ("next(iter(dict.keys(table))) + key", reordered()),
    ],
)
def test_other_classes_have_their_own_way(source, table):
    check(eval(f"lambda key: {source}", {"table": table}), ["ab", "AB"], engine="auto", reruns=2)
