"""Link the customers of a CRM to those of a billing system: normalise, block, compare."""

import re

import harness
import numpy as np
import phonenumbers
import polars as pl
import textdistance
from nameparser import HumanName
from unidecode import unidecode

SOUNDEX = {
    c: str(code)
    for code, group in enumerate(["bfpv", "cgjkqsxz", "dt", "l", "mn", "r"], 1)
    for c in group
}
STREET_WORDS = {"st": "street", "rd": "road", "ave": "avenue", "apt": "apartment", "n": "north"}


def make_data(scale):
    rng, n = np.random.default_rng(4), int(22_000 * scale)
    pick = lambda values: pl.Series(values).gather(rng.integers(len(values), size=n))
    people = pl.DataFrame(
        {
            "first": pick(
                [
                    "José",
                    "Anna",
                    "Zoë",
                    "Michael",
                    "Björn",
                    "Chloé",
                    "David",
                    "Łukasz",
                    "Mary",
                    "Søren",
                    "Priya",
                    "Wei",
                    "François",
                    "Олег",
                ]
            ),
            "last": pick(["Mül", "Gar", "John", "O'Bri", "Kowal", "van der Ber", "Nú", "Smi"])
            + pick(["ler", "cía", "son", "en", "ski", "ñez", "th"]),
            "title": pick(["", "", "Dr. ", "Ms. "]),
            "house": rng.integers(1, 999, n),
            "street": pick(["Maple", "N Oak", "Peñasco", "Lake View", "Mill"]),
            "area": pick([202, 212, 312, 415]),
            "line": rng.integers(1000, 9999, n),
            "zip": rng.integers(max(1, n // 150), size=n),
        }
    ).with_row_index("id")
    crm = people.select(
        "id",
        "zip",
        name=pl.format("{}{} {}", "title", "first", "last"),
        phone=pl.format("({}) 555-{}", "area", "line"),
        address=pl.format("{} {} Street", "house", "street"),
    )
    typo = pl.when(pl.col("line") % 4 == 0).then(pl.col("last").str.head(-1)).otherwise("last")
    phone = (
        pl.when(pl.col("line") % 9 == 0)
        .then(pl.lit("n/a"))
        .otherwise(pl.format("+1 {}.555.{}", "area", "line"))
    )
    billing = people.select(
        pl.col("id") + n,
        "zip",
        name=pl.format("{}, {}", typo, "first").str.to_uppercase(),
        phone=phone,
        address=pl.format("{} {} St., Apt 2", "house", "street"),
    )
    return crm, billing


def split_name(raw):
    name = HumanName(unidecode(raw))
    return {"first": name.first.lower(), "last": re.sub(r"[^a-z]", "", name.last.lower())}


def e164(raw):
    try:
        number = phonenumbers.parse(raw, "US")
    except phonenumbers.NumberParseException:
        return None
    return (
        phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
        if phonenumbers.is_valid_number(number)
        else None
    )


def clean_address(raw):
    return " ".join(
        STREET_WORDS.get(word, word) for word in re.findall(r"[a-z0-9]+", unidecode(raw).lower())
    )


def soundex(name):
    code, previous = name[:1].upper(), SOUNDEX.get(name[:1])
    for letter in name[1:]:
        digit = SOUNDEX.get(letter)
        if digit and digit != previous:
            code += digit
        if letter not in "hw":
            previous = digit
    return code.ljust(4, "0")[:4]


def jaro(a, b):
    reach = max(max(len(a), len(b)) // 2 - 1, 0)
    taken, common = [False] * len(b), []
    for i, letter in enumerate(a):
        for j in range(max(0, i - reach), min(len(b), i + reach + 1)):
            if not taken[j] and b[j] == letter:
                taken[j] = True
                common.append(letter)
                break
    if not common:
        return 0.0
    m, swaps = (
        len(common),
        sum(x != y for x, y in zip(common, (c for c, t in zip(b, taken) if t))) // 2,
    )
    return (m / len(a) + m / len(b) + (m - swaps) / m) / 3


def levenshtein(a, b):
    previous = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        current = [i]
        for j, y in enumerate(b, 1):
            current.append(min(previous[j] + 1, current[-1] + 1, previous[j - 1] + (x != y)))
        previous = current
    return previous[-1]


def score(pair):
    total = 0.2 * jaro(pair["first"], pair["first_b"]) + 0.3 * textdistance.jaro_winkler(
        pair["last"], pair["last_b"]
    )
    total += 0.2 * textdistance.jaccard(pair["address"].split(), pair["address_b"].split())
    if pair["phone"] is None or pair["phone_b"] is None:
        return total / 0.7
    return total + 0.3 * max(0.0, 1 - levenshtein(pair["phone"], pair["phone_b"]) / 4)


def normalise(records):
    return (
        records.with_columns(
            pl.col("name").map_elements(
                split_name, return_dtype=pl.Struct({"first": pl.String, "last": pl.String})
            ),
            pl.col("phone").map_elements(e164, return_dtype=pl.String),
            pl.col("address").map_elements(clean_address, return_dtype=pl.String),
        )
        .unnest("name")
        .with_columns(block=pl.col("last").map_elements(soundex, return_dtype=pl.String))
    )


def pipeline(sources):
    crm, billing = map(normalise, sources)
    pairs = crm.join(billing, on=["zip", "block"], suffix="_b")
    pairs = pairs.with_columns(
        score=pl.struct(pl.exclude("id", "id_b", "zip", "block")).map_elements(
            score, return_dtype=pl.Float64
        )
    )
    best = pairs.filter(pl.col("score") > 0.8).sort("score", "id_b").group_by("id").last()
    return [best.select("id", "id_b", "score", "last", "phone")]


if __name__ == "__main__":
    harness.main(make_data, pipeline)
