"""Time zones that a word tells apart while a kernel runs."""

from __future__ import annotations

import datetime as dt
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.ir.code import Operand, Part, Word
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.values.kinds import Kind, Value


class FixedZone(dt.tzinfo):
    """It stands for a `timezone`, or another library's like of it, so `type` refuses it."""


@dataclass(frozen=True)
class Rules:
    """What the word means. Here it is a fixed offset, in microseconds, as all times are."""

    cls: type = FixedZone  # has the stand-ins for such a `tzinfo`

    def join(self, other: Any) -> Rules:
        """For two with one `cls`."""
        return self

    def word_of(self, zone: Any) -> int:
        return int(zone.utcoffset(None) // dt.timedelta(microseconds=1))

    def offset_at_wall(self, t: Translator, wall: Operand, fold: Operand, word: Part) -> Operand:
        return word

    def from_utc(self, t: Translator, utc: Operand, word: Part) -> tuple[Operand, Word, Word]:
        """The local time, its `fold`, and the word of its `tzinfo`."""
        return utc + word, False, word

    def season(
        self, t: Translator, wall: Operand, fold: Operand, word: Part
    ) -> tuple[Operand, Value]:
        """The daylight saving, and what the zone is called then."""
        # Each library names an offset in its own way.
        raise Unsupported("the name or the daylight saving of an offset that is not a constant")

    def column_zone(self) -> str:
        """Polars has no fixed offsets."""
        return "UTC"


OWN_OFFSET = Rules()


@dataclass(frozen=True)
class Zone(Kind):
    """The word of a `tzinfo`."""

    rules: Rules = OWN_OFFSET

    @property
    def cls(self) -> type:  # type: ignore[override]
        return self.rules.cls

    @property
    def family(self) -> Hashable:
        return Zone, self.rules.cls

    def join(self, other: Zone) -> Kind:
        return Zone(self.rules.join(other.rules))

    def parts_of(self, scalar: Any) -> tuple[Any, ...]:
        return (self.rules.word_of(scalar),)
