"""Short DNA reads: trim them, sort them by barcode, translate them and align them to a gene."""

import itertools
import math
from collections import Counter

import harness
import numpy as np
import polars as pl

COMPLEMENT = str.maketrans("ACGTN", "TGCAN")
AMINO_ACIDS = "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG"
CODONS = dict(zip(map("".join, itertools.product("TCAG", repeat=3)), AMINO_ACIDS))
BARCODES = {"ACGTAC": "liver", "TGCATG": "kidney", "GATCGA": "lung", "CTAGCT": "heart"}
PRIMER = "ATGGCCAAGTTCGGA"


def make_data(scale):
    rng, n = np.random.default_rng(8), int(25_000 * scale)
    as_text = lambda codes: [row.tobytes().decode() for row in codes.astype(np.uint8)]
    bases = np.frombuffer(b"ACGT", np.uint8)[rng.integers(4, size=(n, 100))]
    tags = np.array([list(tag.encode()) for tag in BARCODES])[rng.integers(4, size=n)]
    bases[:, :6] = np.where(rng.random((n, 6)) < 0.9, tags, bases[:, :6])
    quality = np.clip(
        40 - np.arange(100) * rng.random((n, 1)) * 0.3 + rng.normal(0, 3, (n, 100)), 2, 41
    )
    return pl.DataFrame({"read": as_text(bases), "quality": as_text(quality + 33)})


def trim(record, window=5, least=20):
    scores = [ord(c) - 33 for c in record["quality"]]
    for start in range(len(scores) - window + 1):
        if sum(scores[start : start + window]) < least * window:
            return record["read"][:start]
    return record["read"]


def sample_of(read):
    distances = {name: sum(a != b for a, b in zip(tag, read)) for tag, name in BARCODES.items()}
    best = min(distances, key=distances.get)
    return best if distances[best] <= 1 else None


def longest_peptide(read):
    peptides = []
    for strand in read, read.translate(COMPLEMENT)[::-1]:
        for frame in range(3):
            protein = "".join(CODONS[strand[i : i + 3]] for i in range(frame, len(strand) - 2, 3))
            peptides += protein.split("*")
    return max(peptides, key=len)


def complexity(read, k=3):
    counts = Counter(read[i : i + k] for i in range(len(read) - k + 1))
    total = sum(counts.values())
    return -sum(count / total * math.log2(count / total) for count in counts.values())


def align(read, match=2, mismatch=-1, gap=-2):
    """Smith and Waterman's best local score against the primer."""
    previous, best = [0] * (len(PRIMER) + 1), 0
    for base in read[:50]:
        current = [0]
        for j, wanted in enumerate(PRIMER, 1):
            step = match if base == wanted else mismatch
            current.append(max(0, previous[j - 1] + step, previous[j] + gap, current[-1] + gap))
        previous, best = current, max(best, max(current))
    return best


def pipeline(reads):
    trimmed = reads.select(pl.struct("read", "quality").map_elements(trim, pl.String))
    trimmed = trimmed.filter(pl.col("read").str.len_bytes() >= 30)
    read = trimmed["read"]
    results = trimmed.with_columns(
        sample=read.map_elements(sample_of),
        peptide=read.map_elements(longest_peptide),
        complexity=read.map_elements(complexity),
        score=read.map_elements(align),
    )
    drift = results["complexity"].rolling_map(lambda w: w.max() - w.median(), 25)
    return [results.with_columns(drift=drift)]


if __name__ == "__main__":
    harness.main(make_data, pipeline)
