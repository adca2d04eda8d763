"""What lasts through the passes of one attempt at translating a function."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from polars_gpu_udf.compiler.guards.reads import Reads
from polars_gpu_udf.compiler.ir.constants import Constants
from polars_gpu_udf.compiler.ir.externals import DeviceCode
from polars_gpu_udf.compiler.refusals import Blocker
from polars_gpu_udf.compiler.values.choices import Choices
from polars_gpu_udf.compiler.values.inference import Inference


@dataclass(frozen=True, kw_only=True)
class Options:
    """What is settled before the first pass."""

    # The caller's, as in `Signature`
    gpu: bool
    null_on_error: bool
    series: bool
    to_the_bit: bool
    guided: bool

    # Those that tell one attempt from another; see `translation`
    speculates: bool = False  # see `Translator.try_speculation`
    separates_texts: bool = False  # constant strings stay apart, as variants, where paths join
    finds_blockers: bool = False  # it goes on past what does not compile, and gives no kernel
    skips_branches: bool = False  # rows give up where a branch does not compile


@dataclass
class Outputs:
    """What the passes produce beside the kernel's code."""

    constants: Constants = field(default_factory=Constants)
    tables: dict[Hashable, Any] = field(default_factory=dict)  # what is among those, by its source
    externals: dict[str, DeviceCode] = field(default_factory=dict)  # by name
    needs_device: str | None = None  # an external function that has no Python form
    could_unroll: bool = False  # some objects are rows that are few enough to be code instead
    hides_a_type: bool = False  # see `hidden_types`
    has_mixed_tables: bool = False  # one place in a table holds things of several types
    nested_growing: set[int] = field(default_factory=set)  # by identity, those in other tables
    inexact: set[str] = field(default_factory=set)  # see `Program.inexact`
    blockers: list[Blocker] = field(default_factory=list)  # with `Options.finds_blockers`
    is_watched: bool = False  # see `Program.is_watched`. Rows may give up for that too.
    # Each is called with the translator once all else has been read.
    final_checks: dict[Hashable, Callable[..., None]] = field(default_factory=dict)


class Attempt:
    """Options go in, each pass adds to what is inferred, and outputs come out."""

    def __init__(self, reads: Reads, options: Options) -> None:
        self.reads, self.options = reads, options
        self.inference = Inference(separates_texts=options.separates_texts)
        self.choices, self.outputs = Choices(), Outputs()
        self.instructions = 0  # that all passes have run
        self.has_speculated = False
