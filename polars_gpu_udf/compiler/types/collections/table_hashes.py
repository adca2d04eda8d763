"""The hashes and the buckets of a captured table's keys, worked out for all of them at once."""

from __future__ import annotations

from typing import Any

import numpy as np

from polars_gpu_udf.compiler.runtime.hashing.hashed import SPREAD
from polars_gpu_udf.compiler.runtime.strings.text import HASH_STEP


def starts_of(sizes: Any) -> Any:
    return np.cumsum(sizes) - sizes


def text_hashes(data: bytes, sizes: Any) -> Any:
    """`hashing.of_bytes` for each of the strings that lie end to end in `data`."""
    counts = (sizes + 7) >> 3
    firsts = starts_of(counts)
    offsets = 8 * (np.arange(counts.sum()) - np.repeat(firsts, counts))
    anywhere: Any = np.ndarray((len(data) + 1,), "<i8", data + bytes(8), strides=(1,))
    words = anywhere[np.repeat(starts_of(sizes), counts) + offsets]
    is_ragged = sizes & 7 != 0
    words[(firsts + counts - 1)[is_ragged]] &= (1 << 8 * (sizes[is_ragged] & 7)) - 1
    mixed = (words + offsets * HASH_STEP) * SPREAD
    totals = np.concatenate([[0], np.cumsum(mixed ^ mixed >> 29)])
    return sizes + totals[firsts + counts] - totals[firsts]


def chains(hashes: Any, lengths: Any, capacities: Any) -> tuple[Any, Any]:
    """The links of all entries, and the buckets of all containers, as `runtime.hashed` has them."""
    tags = (hashes ^ hashes >> 32 & 0xFFFFFFFF) * SPREAD >> 33 & 0x7FFFFFFF
    buckets = np.repeat(starts_of(capacities), lengths) + (
        tags * np.repeat(capacities, lengths) >> 31
    )
    ranked = np.sort(buckets << 32 | np.arange(len(tags)))
    buckets, order = ranked >> 32, ranked & 0xFFFFFFFF
    numbers = order - np.repeat(starts_of(lengths), lengths) + 1  # a container's stay together
    continues = np.append(buckets[1:] == buckets[:-1], False)[: len(tags)]
    links, heads = tags << 32, np.zeros(capacities.sum(), np.int32)
    links[order] |= np.roll(numbers, -1) * continues
    is_first = ~np.roll(continues, 1)
    heads[buckets[is_first]] = numbers[is_first]
    return links, heads
