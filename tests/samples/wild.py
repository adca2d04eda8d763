# ruff: noqa: RUF007, UP031
"""Functions modelled on `map_elements`, pandas `apply` and Spark calls in public code.

Each keeps the constructs and library calls of the one found. Those that a library's own tests run
are left out.
"""

import codecs
import functools
import math
import re
import string
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, NamedTuple

import numpy as np
import polars as pl


class Case(NamedTuple):
    function: Callable
    columns: list[pl.Series]  # one for each argument
    return_dtype: Any = None
    skip_nulls: bool = True


CASES: dict[str, Case] = {}
STR, INT, FLOAT, BOOL = pl.String, pl.Int64, pl.Float64, pl.Boolean


def add(name, function, dtype, *, as_row=False, skip_nulls=True, **columns):
    frame = pl.DataFrame(columns)
    CASES[name] = Case(
        function, [frame.to_struct("row")] if as_row else frame.get_columns(), dtype, skip_nulls
    )


def case(dtype, **options):
    return lambda function: add(function.__name__, function, dtype, **options)


row = functools.partial(add, as_row=True)
add(
    "drop_last_part",
    lambda x: "_".join(x.split("_REP_")[:-1]),
    None,
    x=["ctg1_REP_2", "a_REP_b_REP_9", "plain", None],
)

FILLER = {"the", "and", "with", "for"}


def keep_long_words(text):
    if isinstance(text, str):
        return " ".join([w for w in text.split() if len(w) >= 3 and w not in FILLER])
    return text


add(
    "keep_long_words",
    lambda x: keep_long_words(x),
    STR,
    x=["a red van with the roof rack", "", "ok for now", None],
)
add("list_len", lambda x: len(x), None, x=[["0", "4"], ["7"], [], None])
add(
    "metres",
    lambda s: float(s) / 100.0 if s and float(s) > 3.0 else float(s) if s else None,
    FLOAT,
    x=["182", "1.74", "", None],
)
add(
    "run_number",
    lambda s: int(s.split(".")[0].split("_")[-1]),
    pl.Int32,
    x=["sim_a_10.fa", "sim_250.fa.gz", "7", None],
)
row(
    "flip_label",
    lambda s: s["path"][s["at"]] + ">" + ("U" if s["path"][s["at"]] == "D" else "D"),
    STR,
    path=["UDDU", "DD", "U", "DUD"],
    at=[1, 0, 0, 1],
)
add(
    "from_binary",
    lambda s: int(s, 2),
    pl.UInt64,
    x=["01100101000111110000111100001111", "0", "101", None],
)

TITLES = {"1101": "Cement", "2330": "Chips"}
add("title_or_blank", lambda s: TITLES.get(s, ""), STR, x=["1101", "9", "2330", None])

OLD, NEW = ({"bank": {"s1", "s2"}, "web": {"s3"}}, {"bank": {"s2"}, "app": {"s9"}})
add(
    "lost_senses",
    lambda w: OLD.get(w, set()) - NEW.get(w, set()),
    pl.Object,
    x=["bank", "web", "app", None],
)


def split_seats(text):
    found = re.search("(\\d+) seats", text)
    if found:
        count = int(found.group(1))
        rest = re.sub("\\d+ seats", "", text).strip()
        return (rest, int(count))
    else:
        return (text, None)


add(
    "seat_count",
    lambda t: split_seats(t)[1],
    INT,
    x=["van 7 seats diesel", "coupe", "2 seats", None],
)
row(
    "squared_error",
    lambda r: ((np.array(r["got"]) - np.array(r["want"])) / np.array(r["width"])) ** 2,
    None,
    got=[[1.0, 2.5], [3.0], [0.5, 0.1], [4.0]],
    want=[[1.5, 2.0], [1.0], [0.5, 0.4], [2.0]],
    width=[[2.0, 4.0], [0.5], [1.0, 3.0], [8.0]],
)

BIO_FIELDS = ("intro", "job", "skills", "absent")


def join_bio(record):
    pieces: list[str] = []
    for key in BIO_FIELDS:
        item = record.get(key)
        if isinstance(item, str) and item.strip():
            pieces.append(item.strip())
        elif isinstance(item, list):
            pieces.extend(s.strip() for s in item if isinstance(s, str) and s.strip())
    return "\n".join(pieces)


row(
    "join_bio",
    lambda r: join_bio(dict(r)),
    STR,
    intro=[" Hi ", None, "", "Yo"],
    job=["cook", "pilot ", None, " "],
    skills=[["a ", ""], None, [], ["b", None]],
)


def group_digits(n, separator):
    return f"{int(n):_}".replace("_", separator)


add(
    "group_digits",
    functools.partial(group_digits, separator=" "),
    STR,
    x=pl.Series([7, 1234, 98765432, None], dtype=pl.UInt64),
)
add("join_stops", lambda stops: ", ".join(map(str, stops)), str, x=[[1, 2, 3], [40], [], None])


@case(STR, x=[312.4, 59.9, 0.0, float("inf"), None])
def minutes_seconds(t):
    try:
        return f"{int(t // 60)}:{int(t % 60):02d}"
    except Exception:
        return "0:00"


@case(pl.Datetime, x=["03/11", "31/02", "n/a", "9/1", None])
def day_this_year(text):
    try:
        year = datetime.now().year
        d, m = map(int, text.split("/"))
        return datetime(year, m, d)
    except (ValueError, AttributeError):
        return None


@case(STR, x=["lr_decay", "grid_size", "loss_mix", "seed", None])
def setting_family(name):
    if name.startswith("lr_"):
        return "learning rate"
    if name.endswith("size"):
        return "size"
    if name.startswith("loss_"):
        return "loss"
    return ""


@case(None, x=[1001, 27053, 6037, None])
def pad_postcode(int):
    text = str(int)
    if len(text) < 5:
        text = "".join(["0", text])
    return text


SLIP, STRESS, JUMP = (0.0004, 3.0, 0.2)


@case(
    FLOAT,
    as_row=True,
    side=["buy", "sell", "buy", "sell"],
    risk=[1.5, 2.0, 0.7, 4.0],
    fill=[100.0, 98.5, 20.25, 310.0],
    why=["stop", "clock", "goal", "stop"],
    stop=[98.5, None, 19.0, 314.0],
    out=[98.4, 97.0, None, 314.2],
    vol=[1.1, 0.9, None, 3.0],
    net=[-1.0, 0.75, 2.0, -1.05],
)
def stressed_return(r):
    risk, fill = (r["risk"], r["fill"])
    cost = STRESS * SLIP * fill / risk
    if r["why"] == "stop":
        cost += (STRESS - 1) * SLIP * abs(r["stop"]) / risk + JUMP * r["vol"] / risk
    elif r["why"] == "clock":
        cost += (STRESS - 1) * SLIP * abs(r["out"]) / risk
    return r["net"] - cost


@case(None, x=["123456789012", "3456789012", "12.345.678/9012", None])
def punctuate_id(code):
    if len(code) < 12:
        code = code.zfill(12)
    code = code.replace("-", "").replace(".", "").replace("/", "")
    a, b, c, d = (code[:2], code[2:5], code[5:8], code[8:])
    return f"{a}.{b}.{c}/{d}"


def price_label(*, wind: float, gas: float) -> str:
    return f"wind {wind:g}, gas {gas:g}"


row(
    "price_label",
    lambda s: price_label(wind=s["wind"], gas=s["gas"]),
    STR,
    wind=[0.0, 0.5, 10.0, 1e-05],
    gas=[1.0, 2.25, 10000000.0, 0.1],
)

BASES = frozenset("ACGTN")
add("valid_bases", lambda seq: set(seq) <= BASES, BOOL, x=["ACGT", "ACXT", "", None])
add(
    "fixed_width",
    lambda v, _f="9.3f", _b=" " * 9: _b if v is None else format(v, _f),
    STR,
    x=[1.5, -220.12345, 0.0, None],
)
add("decimal_comma", lambda v: v.replace(".", ","), None, x=["47.81", "8", "-0.5", None])

DAY_FORMATS = ("%Y-%m-%d", "%d.%m.%Y", "%Y/%m/%d")


def read_day(s):
    s = s.strip()
    for fmt in DAY_FORMATS:
        try:
            return datetime.strptime(s, fmt)
        except ValueError:
            continue
    return None


def read_number(s):
    bare = str(s).strip().replace(" ", "").replace(",", "")
    if bare in ("", "+", "-"):
        return None
    try:
        return float(bare)
    except ValueError:
        return None


def canonical(v, kind):
    if v is None:
        return None
    s = str(v).strip()
    if s == "":
        return None
    if kind == "code":
        digits = re.sub("\\D", "", s)
        return "0" + digits[-8:] if len(digits) >= 8 else None
    if kind == "day":
        day = read_day(s)
        return day.strftime("%Y-%m-%d") if day else None
    if kind == "number":
        n = read_number(s)
        if n is None:
            return None
        return str(int(n)) if n.is_integer() else str(n)
    return s or None


add(
    "canonical_cell",
    lambda v, _k="day": canonical(v, _k),
    STR,
    x=["2024-03-01", " 5.11.2023", "soon", "", None],
)


@dataclass
class Rule:
    accepts: Callable[[object], bool]


whole = Rule(accepts=lambda x: isinstance(x, int) and (not isinstance(x, bool)))
add("breaks_rule", lambda v: not whole.accepts(v), None, x=["1", "two", "", None])
add("float_repr", lambda v: repr(float(v)), STR, x=[1.2e-45, 0.003, 10.0, 0.0, None])

ORDER = ["b/one.txt", "a/two.txt", "c.txt"]
add("position", ORDER.index, INT, x=["c.txt", "b/one.txt", "a/two.txt", None])

TOWNS = {"northam": "NORTHAM", "co northam": "NORTHAM", "eastby": "EASTBY", "port": "EASTBY"}


@case(STR, x=["Northam, Shire", "Co.Northam", "old port road", "?", None])
def match_town(raw):
    if raw is None:
        return None
    key = str(raw).strip().lower().replace(", shire", "").replace("co.", "co ")
    if key in TOWNS:
        return TOWNS[key]
    for part, town in TOWNS.items():
        if part in key:
            return town
    return None


YES, NO = ({"true", "on", "1", "y"}, {"false", "off", "0", "n"})


@case(BOOL, x=[" ON", "0", "maybe", "True", None])
def read_flag(value):
    if value is None:
        return None
    word = str(value).strip().lower()
    if word in YES:
        return True
    if word in NO:
        return False
    return None


GRADES = [(0, 5, "low"), (5, 8, "mid"), (8, 10, "high")]


@case(STR, x=[0.0, 5.0, 9.5, 12.0, None])
def grade_band(level):
    for low, high, label in GRADES:
        if low <= level < high:
            return label
    return "top"


CUT = re.compile("[KR](?!P)")


@case(STR, x=["MAGTKLLVRPQEDRAS", "AK", "GGSTV", "", None])
def reverse_fragments(seq):
    cuts = [0] + [m.start() + 1 for m in CUT.finditer(seq)] + [len(seq)]
    letters = list(seq)
    for lo, hi in zip(cuts[:-1], cuts[1:]):
        if hi - lo < 3:
            continue
        letters[lo : hi - 1] = reversed(letters[lo : hi - 1])
    return "".join(letters)


WANTED = {(2023, 12), (2024, 1)}
row(
    "wanted_month",
    lambda s: (int(s["y"]), int(s["m"])) in WANTED,
    BOOL,
    y=[2023, 2024, 2024, 2022],
    m=[12, 1, 2, 12],
)

FIRMS = {"AAA": {"name": "Alpha", "rank": 1, "tags": ["x"]}, "BBB": {"name": "Beta", "rank": 2}}
add("firm_name", lambda t: FIRMS.get(t, {}).get("name"), STR, x=["AAA", "ZZZ", "BBB", None])

RARE = {"cave", "reef"}
add("lump_rare", lambda t: "other" if t in RARE else t, STR, x=["cave", "farm", "reef", None])


@case(STR, x=["λόγος", "dīxit 2", "שָׁלוֹם", "", None])
def letters_only(value):
    if value is None:
        return None
    decomposed = unicodedata.normalize("NFKD", value)
    return "".join(c for c in decomposed if c.isalpha())


class Rooms:
    def __init__(self):
        self.__known = ["kitchen", "bath", "hall"]

    def group(self, name):
        if name.lower() in self.__known:
            return name.lower()
        for known in self.__known:
            if known in name.lower():
                return known
        return "unknown"


add("room_group", Rooms().group, STR, x=["Kitchen", "Bathroom 2", "Attic", None])


class Churn:
    def _band(self, rate: int) -> str:
        if rate <= 25:
            return "Low"
        if rate <= 60:
            return "Medium"
        return "High"


add("churn_band", Churn()._band, None, x=[5, 25, 61, 40, None])

CLOSED = {date(2024, 1, 1), date(2024, 12, 25)}
add(
    "is_closed",
    lambda d: d in CLOSED,
    BOOL,
    x=[date(2024, 1, 1), date(2024, 1, 2), date(2024, 12, 25), None],
)
add(
    "week_of_month",
    lambda d: (d - 1) // 7 + 1,
    INT,
    x=pl.Series([1, 7, 8, 31, None], dtype=pl.Int8),
)

ERAS = [("2020-01-01", "early"), ("2022-06-01", "middle"), ("2024-01-15", "late")]
add(
    "era",
    lambda d: [name for start, name in ERAS if d >= start][-1],
    STR,
    x=["2020-01-01", "2023-02-02", "2025-01-01", None],
)
add("eval_list", eval, pl.List(STR), x=['["a,b", "c"]', "['d']", "[]", None])
add("first_two", lambda code: code[:2], STR, x=["0111201", "9", "", None])

UNMATCHED = {"names": set(), "makers": set()}


@case(str, x=["Acme Turbo 9", "zeta-lite", "homemade", None])
def maker_of(name):
    if name is None:
        UNMATCHED["names"].add(None)
        return None
    upper = name.upper()
    makers = {"Acme": ["ACME", "TURBO"], "Zeta": ["ZETA"], "Orb": ["ORB", "SPHERE", "GLOBE"]}
    for maker, words in makers.items():
        if any(word in upper for word in words):
            return maker
    UNMATCHED["makers"].add(name)
    return None


add(
    "after_dash",
    lambda ticket: ticket.split("-", 1)[1],
    STR,
    x=["PTS-05AB", "REB-07CD-x", "A-", None],
)


@case(STR, x=[" Bombay ", "Cologne", "Rom", "Oslo", None])
def city_alias(name):
    name = name.strip()
    name = name.replace("Bombay", "Mumbai")
    name = name.replace("Cologne", "Köln")
    name = name.replace("Peking", "Beijing")
    if name == "Rom":
        name = "Rome"
    return name


REGISTRATION = re.compile("\\b[AB]\\d{4}[A-Z]{2}\\d{3}\\b", re.IGNORECASE)


@case(STR, x=["a 1234 xy 001", "ref:B9999ZZ123", "none", "", None])
def find_registration(value):
    if not value:
        return None
    found = REGISTRATION.search(str(value).upper().replace(" ", ""))
    return found.group(0) if found else None


@case(None, x=pl.Series([3, 9, 15, 23, None], dtype=pl.Int8))
def shift_of(hour):
    if 0 <= hour < 7:
        return "night"
    elif 7 <= hour < 14:
        return "early"
    elif 14 <= hour < 21:
        return "late"


ZONES = {"eastby": "E", "northam": "N"}


@case(STR, x=["Eastby ", "NORTHAM", "x", None])
def zone_of(town):
    if town is None:
        return None
    key = str(town).lower().strip()
    return ZONES.get(key, "Unassigned")


@case(STR, x=["L2 Exc", "Sst Inh", "Astro", None])
def cell_class(label):
    if "Exc" in label:
        return "excitatory"
    elif any(part in label for part in ["Inh", "Pv", "Vip"]):
        return "inhibitory"
    return "other"


add(
    "photo_count",
    lambda r: len(r["album"]["photos"]) if r.get("album") else 0,
    pl.Int32,
    x=[
        {"id": 1, "album": {"photos": ["a", "b"]}},
        {"id": 2, "album": None},
        {"id": 3, "album": {"photos": []}},
        None,
    ],
)


def unaccent(s):
    s = unicodedata.normalize("NFKD", s or "")
    return "".join(c for c in s if not unicodedata.combining(c)).lower()


def invented_name(source, target):
    words = re.findall("[A-Za-z]+", unaccent(target))
    if len(words) != 1 or len(words[0]) < 5 or re.search("[#@.]|net$", target or ""):
        return False
    known = re.findall("[a-z]+", unaccent(source))
    return words[0] not in known and (not any(len(k) >= 4 and k in words[0] for k in known))


row(
    "invented_name",
    lambda r: invented_name(r["a"], r["b"]),
    BOOL,
    a=["Café du Port", "Blue Mill", None, "Oak"],
    b=["Zorvia", "Bluemill", "Quenta", None],
)
row(
    "fixture_object",
    lambda r: {r.get("day"): (r.get("rival"), r.get("venue"))},
    pl.Object,
    day=[1, 8, 15, 22],
    rival=["Reds", "Blues", None, "Greens"],
    venue=list("HAHA"),
)

FORM = {"e1": "ltd", "e2": "plc", "e3": "ltd"}
row(
    "forms_differ",
    lambda r: (
        FORM.get(r["a"]) is not None
        and FORM.get(r["b"]) is not None
        and (FORM[r["a"]] != FORM[r["b"]])
    ),
    BOOL,
    a=["e1", "e1", "e9", None],
    b=["e2", "e3", "e1", "e2"],
)
add("comma_join", lambda items: ",".join(items), STR, x=[["a", "b"], ["c"], [], None])
add("list_as_text", lambda items: str(str(items)), STR, x=[[0.25, 0.75], [1.0], [], None])

VENUES = {"Harbour": "Harbour Cup", "Hill": "Hill Climb"}
add("venue_event", lambda v: VENUES.get(v), STR, x=["Hill", "Dune", "Harbour", None])
add(
    "capitalise",
    lambda x: x.capitalize() if isinstance(x, str) else x,
    None,
    skip_nulls=False,
    x=["garden TOOLS", "чай", "", None],
)
add(
    "unescape",
    lambda x: codecs.decode(x, "unicode-escape"),
    None,
    x=["\\u0048i", "tab\\there", "plain", None],
)
add("three_places", lambda x: f"{x:.3f}", None, x=[0.12345, 1.0, 0.9995, None])


@case(None, x=[3.0, 24.0, float("nan"), 99.0, None])
def plausible_hour(hour):
    if math.isnan(hour):
        return False
    elif hour != 24 or hour <= 23 or hour == 99:
        return True
    return False


add("round_down", lambda v: math.floor(v), None, x=[1.9, -0.5, 12.0, None])


@case(None, x=["Great, really!", "so-so...", "", None])
def strip_punctuation(text):
    text = text.lower()
    text = "".join([c for c in text if c not in string.punctuation])
    return text


row(
    "mean_quality",
    lambda r: sum([ord(c) - 33 for c in [*r["q"]]]) / len([*r["q"]]),
    FLOAT,
    q=["IIFF#", "!", "5?A", "~~"],
    read=["r1", None, "r3", "r4"],
)
row(
    "place_uri",
    lambda r: "https://places.example/%s-(%s)" % (r["code"], r["since"]),
    None,
    code=["001", "002", "103", "104"],
    since=["1861-03-17", None, "1927-01-02", "2019-02-01"],
)

SHORT_DATE = re.compile("\\d{1,2}[/-]\\d{1,2}(?:[/-]\\d{2,4})?")
add(
    "blank_dates",
    lambda text: str(SHORT_DATE.sub(" ", str(text))),
    STR,
    skip_nulls=False,
    x=["shop 12/03 card", "fee 1-2-2024", "rent", None],
)


@case(BOOL, groups=["a#b", "c", "", "d#e"], sample=[["b"], ["x", "y"], [], ["e", None]])
def any_in_sample(groups, sample):
    members = set(groups.split("#"))
    return len(members.intersection(sample)) > 0


add(
    "join_each",
    lambda x: ["".join(w) for w in x],
    pl.List(STR),
    x=[["One.", "Two"], ["x"], [], None],
)
add(
    "vector_max",
    lambda v: np.max(v.to_numpy()).item(),
    FLOAT,
    x=[[0.1, 0.7], [3.0], [-1.0, -2.5], None],
)
add(
    "epoch_day",
    lambda ms: int(ms / 1000 / 60 / 60 / 24),
    pl.Int32,
    x=[61, 86400000, 1300000000, None],
)
