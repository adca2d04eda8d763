"""Clean, filter, redact and deduplicate web documents, after the Gopher and C4 rules."""

import hashlib
import re
import zlib
from collections import Counter

import harness
import numpy as np
import polars as pl

STOP_WORDS = {"the", "be", "to", "of", "and", "that", "have", "with"}
BOILERPLATE = ("javascript", "cookie policy", "terms of use", "lorem ipsum")
PII = {
    "EMAIL": re.compile(r"\b[\w.+-]+@[\w-]+(?:\.[\w-]+)+\b"),
    "IP": re.compile(r"\b(?:\d{1,3}\.){3}\d{1,3}\b"),
    "PHONE": re.compile(r"(?<!\d)\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}(?!\d)"),
}
PERMUTATIONS, BANDS = 16, 4


def make_data(scale):
    rng, n = np.random.default_rng(3), int(6500 * scale)
    syllables = [
        "ta",
        "re",
        "mi",
        "lo",
        "pan",
        "der",
        "ké",
        "sto",
        "ing",
        "ver",
        "sul",
        "bra",
        "no",
        "qui",
        "ü",
        "at",
    ]
    words = sorted(STOP_WORDS) + [
        "".join(rng.choice(syllables, k)) for k in rng.integers(1, 5, 4000)
    ]
    words += ["jo.doe@example.org", "(202) 555-0143", "192.0.2.17", "#deal", "1999"] * 15
    lines = [
        " ".join(words[i] for i in (rng.random(k) ** 4 * len(words)).astype(int)).capitalize()
        + "...!?:"[k % 6]
        for k in rng.integers(3, 28, 20_000)
    ] + ["Please enable JavaScript to continue.", "Home | About", "Read more..."] * 400
    docs = []
    for size in np.clip(rng.lognormal(2.4, 1.2, n), 1, 3000).astype(int):
        chosen, kind = rng.integers(len(lines), size=size), rng.random()
        text = "\n".join(lines[i] for i in (np.resize(chosen[:3], size) if kind < 0.07 else chosen))
        docs.append(
            docs[-1] + "\nThanks for reading this page today." if kind > 0.94 and docs else text
        )
    return pl.DataFrame({"text": docs}).with_row_index("id")


def clean(text):
    kept = []
    for line in map(str.strip, text.splitlines()):
        if (
            len(line.split()) >= 5
            and line.endswith((".", "!", "?", '"'))
            and not any(b in line.lower() for b in BOILERPLATE)
        ):
            kept.append(line)
    return "\n".join(kept)


def ngrams(words, n):
    return list(zip(*(words[i:] for i in range(n))))


def rejection(text):
    """The first rule that the document breaks, or None."""
    words, lines = text.lower().split(), text.split("\n")
    if not 50 <= len(words) <= 100_000:
        return "length"
    characters = sum(map(len, words))
    if not 3 <= characters / len(words) <= 10:
        return "word_length"
    if (text.count("#") + text.count("...")) / len(words) > 0.1:
        return "symbols"
    if sum(any(c.isalpha() for c in w) for w in words) / len(words) < 0.8:
        return "alphabetic"
    if len(STOP_WORDS.intersection(words)) < 2:
        return "stop_words"
    if 1 - len(set(lines)) / len(lines) > 0.3:
        return "duplicate_lines"
    for n, limit in ((2, 0.20), (3, 0.18), (4, 0.16)):
        gram, count = Counter(ngrams(words, n)).most_common(1)[0]
        if count * sum(len(w) for w in gram) / characters > limit:
            return f"top_{n}gram"
    repeated = sum(count for count in Counter(ngrams(words, 5)).values() if count > 1)
    return "duplicate_5grams" if repeated / len(words) > 0.15 else None


def redact(text):
    for label, pattern in PII.items():
        text = pattern.sub(f"<{label}>", text)
    return text


def compression_ratio(text):
    raw = text.encode("utf-8")
    return len(zlib.compress(raw, 6)) / len(raw)


def minhash_bands(text):
    signature = np.full(PERMUTATIONS, np.iinfo(np.uint32).max, dtype=np.uint32)
    for shingle in {" ".join(gram) for gram in ngrams(re.findall(r"\w+", text.lower()), 5)}:
        hashes = np.frombuffer(
            hashlib.blake2b(shingle.encode(), digest_size=4 * PERMUTATIONS).digest(),
            dtype=np.uint32,
        )
        signature = np.minimum(signature, hashes)
    return [f"{i}:{band.tobytes().hex()}" for i, band in enumerate(signature.reshape(BANDS, -1))]


def pipeline(docs):
    docs = docs.with_columns(pl.col("text").map_elements(clean, return_dtype=pl.String))
    docs = docs.with_columns(reason=pl.col("text").map_elements(rejection, return_dtype=pl.String))
    good = docs.filter(pl.col("reason").is_null()).with_columns(
        pl.col("text").map_elements(redact, return_dtype=pl.String)
    )
    good = good.with_columns(
        ratio=pl.col("text").map_elements(compression_ratio, return_dtype=pl.Float64),
        bands=pl.col("text").map_elements(minhash_bands, return_dtype=pl.List(pl.String)),
    ).filter(pl.col("ratio") > 0.2)
    copies = (
        good.select("id", "bands")
        .explode("bands")
        .filter(pl.col("id") > pl.col("id").min().over("bands"))
    )
    return good.join(copies, on="id", how="anti"), docs.group_by("reason").len()


if __name__ == "__main__":
    harness.main(make_data, pipeline)
