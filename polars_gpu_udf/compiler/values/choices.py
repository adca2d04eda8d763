"""Where earlier passes found that the cheapest way to translate some code will not do."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.values.effects import Effects
from polars_gpu_udf.compiler.values.kinds import Captured


@dataclass
class Choices:
    """Most are by site. Whoever adds one sets `Inference.changed`, or raises `Restart`."""

    # Loops and iterators
    wants_constants: bool = False  # what is known now is unrolled as far as can be
    unrolls_ranges: bool = False  # and so are the user's loops over short, constant ranges
    rolled: set[Hashable] = field(default_factory=set)  # the iterations that are not unrolled
    resumed: set[Hashable] = field(default_factory=set)  # the iterators used more than once
    ordered: set[Hashable] = field(default_factory=set)  # see `set_order.for_extreme`

    # Calls
    inlined: set[Hashable] = field(default_factory=set)  # those that cannot have a subroutine
    recursive: dict[Hashable, Effects] = field(default_factory=dict)  # by the outermost call
    catching: set[Hashable] = field(default_factory=set)  # the recursions with a call in `try`
    memoised: set[Hashable] = field(default_factory=set)  # cached functions that call themselves
    # By the code of a function, the dict that it keeps its results in, or None if that is not so
    memos: dict[Any, Any] = field(default_factory=dict)

    # Containers
    deferred: dict[Hashable, bool] = field(default_factory=dict)  # whether it is never built
    fields: dict[Hashable, list[str]] = field(default_factory=dict)  # of each dict in `records`
    made_once: set[Hashable] = field(default_factory=set)  # those of them that are in no loop
    records: dict[Hashable, bool] = field(default_factory=dict)  # by keys: if such a struct changes
    built: set[Hashable] = field(default_factory=set)  # the kinds of JSON container that change

    # By a captured object: the attributes that are set on it, and whether each is read
    scratch_fields: dict[Captured, dict[str, bool]] = field(default_factory=dict)

    # Values that may be of any type, such as a JSON document's
    is_dynamic: bool = False  # there are some
    skips_variants: bool = False  # a package has some of which one type does not compile
    refused: dict[Hashable, Unsupported] = field(default_factory=dict)  # by a variant or a call
