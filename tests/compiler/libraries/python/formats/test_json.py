"""`json`, against CPython on seeded documents."""

import datetime as dt
import json
import random

import polars as pl
import pytest

import polars_gpu_udf as gu
from tests.comparisons.tables import assert_builds, check_all, texts
from tests.helpers import check, cpu_sweep, run, sweep

pytestmark = pytest.mark.usefixtures("engine")

NAMES = {"json": json}
ERRORS = ("json.JSONDecodeError", "KeyError", "IndexError", "TypeError", "ValueError")
CHARACTERS = 'ab é€😀"\\/\n\t\b\x00\x1f\x7f'
SCALARS = [None, True, False, 0, -1, 2**63 - 1, 0.5, -0.0, 1e14, float("nan"), float("-inf")]


def value(rng, depth=0):
    choice = rng.randrange(7 if depth < 3 else 4)
    if choice < 4:
        scalars = (
            rng.choice(SCALARS),
            rng.randrange(-999, 999),
            rng.random() * 10.0 ** rng.randint(-30, 30),
        )
        return [*scalars, *texts(rng, CHARACTERS, 1, 5)][choice]
    items = [value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return items if choice == 4 else dict(zip(rng.sample(["a", "b", "é", "", "a\n"], 4), items))


def spelt(rng, document):
    indent = rng.choice([None, None, 1, "\t\r"])
    return json.dumps(document, ensure_ascii=rng.random() < 0.5, indent=indent)


def mangled(rng, text):
    at = rng.randrange(len(text) + 1)
    return (
        text[:at]
        + rng.choice(["", *',:"[]{}\\0-+.eE \x0c\x00', "1e", "u"])
        + text[at + rng.randrange(2) :]
    )


RANDOM = random.Random(1)
DOCUMENTS = [spelt(RANDOM, value(RANDOM)) for _ in range(1500)]
EDGES = [
    *(
        "",
        " ",
        "-",
        "-0",
        "-0.0",
        "01",
        "1.",
        ".5",
        "1e5",
        "1E+2",
        "1e",
        "1.e1",
        "+1",
        "1 2",
        "1_0",
    ),
    *(
        "nul",
        "nulll",
        "True",
        "-NaN",
        "-Infinity",
        "Infinityy",
        "-null",
        "\ufeff1",
        "\xa01",
        "[1,]",
    ),
    *(
        '{"a":1,}',
        "{1:2}",
        '{"a"}',
        '{"a":}',
        "[}",
        "{]",
        "[[]",
        "[]]",
        "[,1]",
        '{"a":1 "b":2}',
        "٣",
    ),
    *(
        r'"\u00E9\/"',
        r'"\u12"',
        r'"\u+123"',
        r'"\x41"',
        r'"\ud83d\ude00"',
        '"\\',
        '"a',
        '"\t"',
        "'a'",
    ),
    "[" * 50 + "]" * 50,
]
DOUBTFUL = ['{"a": 1, "\\u0061": 2}', r'"\ud83d"', r'"\ude00\ud83d"', "9" * 30, "[" * 99 + "]" * 99]


def test_documents_are_checked_whole_and_read_exactly():
    rows = DOCUMENTS + [mangled(RANDOM, text) for text in DOCUMENTS * 3] + EDGES + DOUBTFUL
    check_all(["json.dumps(json.loads(a))"], NAMES, rows, errors=ERRORS, share=0.01)


@sweep
def test_a_document_with_options():
    options = "indent=2, sort_keys=True, ensure_ascii=False, allow_nan=False"
    source = f"json.dumps([json.loads(a.encode(), strict=False)], {options})"
    check_all([source], NAMES, [*DOCUMENTS, '"\t"'], errors=ERRORS)


def test_looking_inside():
    def describe(text):
        doc = json.loads(text)
        if isinstance(doc, dict):
            strings = "".join(key + item for key, item in doc.items() if type(item) is str)
            return f"{len(doc)} {'é' in doc} {1 in doc} {doc.get('a') is None} {strings}"
        if isinstance(doc, list):
            numbers = sum(1 for item in doc[1:] if isinstance(item, int | float) and item > 0)
            return f"{bool(doc) and doc[-1] == 0} {numbers} {None in doc} {doc == []}"
        return f"{doc}"

    check(describe, DOCUMENTS)


def test_the_last_of_a_repeated_key_counts():
    rows = ['{"a": 1, "a": 2}', '{"\\u0061": 1, "b": {"a": 5}, "aa": 3}', '{"a": 1, "x": 1e999}']
    rows += ['{"a": 3, "big": 123456789012345678901234567890}', '{"a": true}', '{"a": null}']
    check(lambda text: json.loads(text)["a"], rows, return_dtype=pl.Int64)


@cpu_sweep
def test_containers_of_many_items():
    """Going through all the items to find one, each time, would take minutes."""

    def look_up(text):
        mapping, items = json.loads(text)
        total = sum(int(mapping[key][0]) * len(mapping) + (key + "x" in mapping) for key in mapping)
        return total + sum(int(items[-i - 1][0]) * i for i in range(len(items)))

    rng, rows = random.Random(0), []
    for size in *range(40), 100_000:
        mapping = {key + str(n): [n] for n, key in enumerate(texts(rng, CHARACTERS, size, 2))}
        rows.append(spelt(rng, [mapping, [[n] * (n % 3 + 1) for n in range(size)]]))
    check(look_up, rows)
    check(lambda text: json.dumps(json.loads(text)), rows[:-1])


def test_a_long_string_that_a_loop_keeps_reading():
    def quoted(lines):
        found = ""
        for line in lines.splitlines():
            doc = json.loads(line)
            for start in doc["starts"]:
                found += str(doc["ab"[int(start) % 7 // 6]])[int(start) :][:2].upper()
        return found

    rng, pieces = random.Random(0), [*CHARACTERS[:6], "plain"]
    words = (
        text.replace('"', "") if len(text) % 2 else text for text in texts(rng, pieces, 240, 400)
    )
    lines = [
        json.dumps({"a": a, "b": next(words), "starts": [*range(20)]}, ensure_ascii=False)
        for a in words
    ]
    check(quoted, ["\n".join(lines[start : start + 6]) for start in range(0, len(lines), 6)])


def test_the_last_of_a_repeated_key_counts_among_many():
    keys = ["a", "\\u0061", "\\\\", "\\u005c", *map(str, range(30))]
    rng = random.Random(0)
    members = ([f'"{key}": {n}' for n, key in enumerate(rng.choices(keys, k=k))] for k in range(60))

    def look_up(text):
        doc = json.loads(text)
        return [int(doc.get(key, -1)) for key in "a\\012345a\\x"]

    check(look_up, ["{" + ", ".join(each) + "}" for each in members])


def test_errors_of_a_wrong_shape():
    rows = [
        '{"a": [{"b": 1.5}]}',
        '{"a": []}',
        '{"a": [{}]}',
        '{"a": {}}',
        '{"a": null}',
        "[]",
        "{",
    ]
    source = "float(json.loads(a)['a'][0]['b'])"
    check_all(
        [source], NAMES, [*rows, '{"a": [{"b": "x"}]}', '{"a": 1}'], errors=ERRORS, share=0.12
    )


RETITLE = {"Old Name": "New Name"}


def read_release(blob):
    try:
        doc = json.loads(blob)
        show, part, item = doc.get("show"), doc.get("part"), doc.get("item")
        show = RETITLE.get(show, show)
        part_no = part if isinstance(part, int) else None
        if isinstance(item, list) and len(item) > 0:
            item_no = item[0] if isinstance(item[0], int) else None
        else:
            item_no = item if isinstance(item, int) else None
        return {"show": show, "part": part_no, "item": item_no}
    except Exception:
        return {"show": None, "part": None, "item": None}


def order_total(text):
    order = json.loads(text)
    return round(sum(line["price"] * line.get("count", 1) for line in order["lines"]), 2)


def tag_of(text):
    match json.loads(text):
        case {"tags": [str(first), *_]}:
            return first.upper()
        case {"tags": tags}:
            return ",".join(dict(tags or {}))


def redacted(text):
    doc = json.loads(text)
    alias = doc
    alias["seen"] = doc.pop("a", None)
    return ",".join(doc)


RELEASES = ['{"show": "Old Name", "part": 2, "item": 5}', '{"show": "B", "item": [3, 4]}']
RELEASES += ['{"part": [1, 2]}', "{broken", None]
ORDERS = ['{"lines": [{"price": 1.25, "count": 3}, {"price": 2}]}', '{"lines": []}']
TAGS = ['{"tags": ["é", 1]}', '{"tags": {"ab": 1, "c": 2}}', '{"tags": null}', "1"]
NESTED = ['{"a": [{"b": 1}, null, {"c": 2}], "c": "x"}', "null", '{"a": null, "c": null}', "{}"]
JOBS = [
    (read_release, RELEASES, pl.Struct({"show": pl.String, "part": pl.Int64, "item": pl.Int64})),
    (redacted, ['{"a": [1, {"b": null}], "c": "é"}', "{}"], None),
    (order_total, ORDERS, pl.Float64),
    pytest.param(tag_of, TAGS, None, marks=sweep),
    (json.loads, NESTED, pl.Struct({"a": pl.List(pl.Struct({"b": pl.Float64})), "c": pl.String})),
]


@pytest.mark.parametrize(("function", "rows", "dtype"), JOBS)
def test_jobs(function, rows, dtype):
    before = gu.stats()
    result = run(function, rows, return_dtype=dtype)
    assert (gu.stats() - before).rows_python == 0
    assert result.equals(run(function, rows, return_dtype=result.dtype, engine="python"))


def test_no_dtype_is_guessed_from_what_a_value_might_be():
    (blocker,) = gu.explain(lambda text: json.loads(text)["n"] + 1, pl.String).blockers
    assert blocker.hint == "pass `return_dtype`"


def test_a_series_takes_its_dtype_from_its_first_results():
    rows = pl.Series([None, *(f'{{"user": {{"id": {n}}}}}' for n in range(500))])
    before = gu.stats()
    result = rows.gpu_udf.map(lambda text: json.loads(text)["user"]["id"])
    assert (result.to_list(), result.dtype) == ([None, *range(500)], pl.Int64)
    assert (gu.stats() - before).rows_python <= 10


@pytest.mark.parametrize("late", ['{"a": 0.5}', '{"a": 1, "b": "x"}'])
def test_a_later_result_that_does_not_fit_loses_nothing(late):
    rows = pl.Series(['{"a": 1}'] * 50 + [late])
    with pytest.warns(gu.FallbackWarning, match="depends on the data"):
        result = rows.gpu_udf.map(json.loads, engine="auto")
    assert result[-1] == json.loads(late)


def test_an_annotation_gives_the_dtype():
    def tags(text) -> list[str]:
        return json.loads(text)["tags"]

    assert check(tags, ['{"tags": ["a", "é"]}', '{"tags": []}']).dtype == pl.List(pl.String)


def test_dumping_columns():
    rng = random.Random(2)
    rows = [
        {
            "s": text,
            "n": rng.choice([None, -5, 2**62]),
            "xs": rng.choices([0.5, None, 1e999], k=i % 3),
        }
        | {"day": rng.choice([None, dt.date(2024, 2, 29)])}
        for i, text in enumerate(texts(rng, CHARACTERS, 300, 120))
    ]
    sources = ["json.dumps(a, default=str)", "json.dumps(a, indent=1, sort_keys=True)"]
    sources += ["json.dumps((a['s'], {}, [True]), ensure_ascii=False, separators=(',', ':'))"]
    sources += ["json.dumps({a['n']: a['xs'], 1.5: ()}, allow_nan=False, indent='')"]
    sources += ["json.dumps({c: ord(c) for c in a['s']}, sort_keys=True)"]
    check_all(sources, NAMES, rows, errors=ERRORS)


@pytest.mark.parametrize(
    "source",
    [
        "json.loads(a, parse_float=str)",
        "json.dumps(a, skipkeys=True)",
        "json.loads(a)['k'].append(1)",
    ],
)
def test_what_is_not_known_is_refused(source):
    assert not gu.explain(eval(f"lambda a: {source}"), pl.String, return_dtype=pl.String).compiles


@sweep
def test_it_builds_for_a_gpu(toolkit):
    assert_builds(lambda text: json.dumps([json.loads(text)["user"]["id"] is None, text]))
