"""Work that is heavy for each row: text as a training-data pipeline sees it, and matching of records.

Documents have the skew of web text: a median of about 2.5 KB, a mean of 5 KB, and a few of 200 KB.
`rows` is the size that the targets mean.
"""

import hashlib
import json
import re
import unicodedata
import zlib
from collections import Counter

import numpy as np
import polars as pl

from benchmarks.queries import Query, digits, integers, pick, x

STOP_WORDS = {"the", "be", "to", "of", "and", "that", "have", "with"}


def vocabulary():
    rng = np.random.default_rng(0)
    letters = np.array(list("etaoinshrdlcumwfgypbvk"))
    made = ["".join(rng.choice(letters, rng.integers(2, 11))) for _ in range(20_000)]
    words = [*sorted(STOP_WORDS), "end.\n", "so,", "The", "it.", *made]
    words[60::150] = [f"{word}é" for word in words[60::150]]
    words[100::7] = [word.title() for word in words[100::7]]
    words[300:304] = ["info@example.org", "192.0.2.17", "555-010-0199", "“ﬁne”"]
    return pl.Series(words)


def documents(rows):
    rng, distinct, words = np.random.default_rng(1), min(rows, 10_000), vocabulary()
    lengths = rng.lognormal(6.0, 1.15, distinct).clip(5, 32_000).astype(int)
    weights = 1 / np.arange(2, len(words) + 2)
    drawn = words.gather(rng.choice(len(words), lengths.sum(), p=weights / weights.sum()))
    texts = pl.DataFrame({"id": np.repeat(np.arange(distinct), lengths), "word": drawn})
    texts = texts.group_by("id", maintain_order=True).agg(pl.col("word").str.join(" "))["word"]
    return texts.gather(integers(rows, distinct)) + " " + digits(rows, 10**9)


def records(rows):
    return (
        '{"id": '
        + digits(rows, 10**9)
        + ', "text": "'
        + documents(rows).str.replace_all("\n", "\\n", literal=True)
        + '"}'
    )


def name_pairs(rows):
    names = vocabulary()[20:5000].to_list()
    name = lambda seed: pick(rows, names, seed) + " " + pick(rows, names, 9)
    return pl.DataFrame({"a": name(1), "b": name(2)}).to_struct()


def quality(text):
    words = text.split()
    lines = [line for line in text.splitlines() if line.strip()]
    return {
        "words": len(words),
        "mean_length": sum(map(len, words)) / len(words),
        "alphabetic": sum(any(c.isalpha() for c in w) for w in words) / len(words),
        "stop_words": sum(w.lower() in STOP_WORDS for w in words),
        "repeated_lines": 1 - len(set(lines)) / len(lines),
    }


def repetition(text):
    words = text.lower().split()
    pairs = Counter(zip(words, words[1:]))  # noqa: RUF007
    return max(pairs.values(), default=0) / len(words)


PERMUTATIONS = [(2 * i * 7919 + 1, i * 104729 + 3) for i in range(1, 65)]


def minhash(text):
    words = text.lower().split()
    shingles = {
        zlib.crc32(" ".join(words[i : i + 5]).encode()) for i in range(max(len(words) - 4, 1))
    }
    return [min((a * h + b) % 4294967311 for h in shingles) for a, b in PERMUTATIONS]


EMAIL, PHONE = re.compile(r"[\w.+-]+@[\w-]+\.[\w.]+"), re.compile(r"\b\d{3}-\d{3}-\d{4}\b")


def redact(text):
    return PHONE.sub("<phone>", EMAIL.sub("<email>", text))


def normalise(text):
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def jaro(pair):
    a, b = pair["a"], pair["b"]
    reach = max(max(len(a), len(b)) // 2 - 1, 0)
    taken, ours = [False] * len(b), []
    for i, c in enumerate(a):
        for j in range(max(0, i - reach), min(len(b), i + reach + 1)):
            if not taken[j] and b[j] == c:
                taken[j] = True
                ours.append(c)
                break
    if not ours:
        return 0.0
    theirs = [c for c, used in zip(b, taken) if used]
    swaps = sum(p != q for p, q in zip(ours, theirs)) // 2
    return (len(ours) / len(a) + len(ours) / len(b) + 1 - swaps / len(ours)) / 3


ROWS = 200_000  # about 1 GB
DOCUMENTS = {
    "quality": Query(quality, documents, ROWS),
    "repetition": Query(repetition, documents, ROWS, None, pl.Float64),
    "minhash": Query(minhash, documents, ROWS, None, pl.List(pl.Int64)),
    "redact": Query(redact, documents, ROWS, x.str.replace_all(EMAIL.pattern, "<email>").str.replace_all(PHONE.pattern, "<phone>"), pl.String),
    "normalise": Query(normalise, documents, ROWS, x.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars(), pl.String),
    "contains": Query(lambda t: "info@example.org" in t, documents, ROWS, x.str.contains("info@example.org", literal=True), pl.Boolean),
    "fingerprint": Query(lambda t: hashlib.sha256(t.encode()).hexdigest(), documents, ROWS, None, pl.String),
    "json_text": Query(lambda r: len(json.loads(r)["text"]), records, ROWS, x.str.json_path_match("$.text").str.len_chars(), pl.Int64),
    "jaro": Query(jaro, name_pairs, 20_000_000, None, pl.Float64),
}  # fmt: skip
