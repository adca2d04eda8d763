"""`dateutil.tz`: the zones that `gettz` finds by name, and `UTC`."""

from __future__ import annotations

import datetime as dt
import functools
import re
from collections.abc import Iterable
from typing import Any

from dateutil import tz

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel
from polars_gpu_udf.compiler.interface.registration import function, operation
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.types.times import named_zones
from polars_gpu_udf.compiler.types.times.atlases import Library
from polars_gpu_udf.compiler.types.times.named_zones import ZONEINFO
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value, const

_UTC = "tzutc()"  # in place of a name, since `gettz("UTC")` is another object


class DateutilZone(dt.tzinfo):
    """It stands for a zone of dateutil that the row picks."""


class _Dateutil(Library):
    name, cls = "dateutil", DateutilZone

    def names(self) -> Iterable[str]:
        return [_UTC, *ZONEINFO.names()]

    def load(self, name: str) -> Any:
        return tz.UTC if name == _UTC else tz.gettz(name)

    def name_of(self, zone: Any) -> str:
        return _UTC if zone is tz.UTC else str(zone.key)

    def changes(self, name: str) -> list[int]:
        return [] if name == _UTC else named_zones.changes_of(self.load(name))

    def facts(self) -> str:
        return repr((ZONEINFO.facts(), getattr(tz, "TZPATH", None)))

    def column_zone(self, name: str) -> str:
        return "UTC" if name == _UTC else name


_DATEUTIL = _Dateutil()

kinds.SCALARS[tz.tzfile] = kinds.SCALARS[tz.tzutc] = functools.partial(
    named_zones.kind_of, _DATEUTIL
)
named_zones.register_questions([tz.tzfile, tz.tzutc, DateutilZone])
function(tz.tzutc, folds=False)(lambda t: const(tz.UTC))


@operation()
def zone_with_word(t: Translator, word: Value, /) -> Value:
    return named_zones.any_of(_DATEUTIL, t, word)


def _by_name(name: Any, words: Any) -> Any:
    word = words.get(name)
    return kernel.give_up() if word is None or name == _UTC else zone_with_word(word)


@function(tz.gettz, folds=False)
def gettz(t: Translator, name: Value) -> Value:
    t.give_up_if(name.actual is not str)
    if not kinds.is_known(name):
        return dispatch.invoke(t, _by_name, name, t.capture(named_zones.words_of, _DATEUTIL))
    t.give_up_if(not re.fullmatch(r"\w[\w+/-]*", kinds.known(name)))  # a path, or a rule
    return t.capture(tz.gettz, kinds.known(name))
