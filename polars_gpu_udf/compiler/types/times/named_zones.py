"""`ZoneInfo` objects as values, and what the zones of other libraries share with them."""

from __future__ import annotations

import datetime as dt
import functools
import operator as op
import os
import re
import zoneinfo
from collections.abc import Iterable
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface import kernel, registration
from polars_gpu_udf.compiler.interface.registration import (
    attribute,
    function,
    method,
    operation,
    special_method,
)
from polars_gpu_udf.compiler.protocols import dispatch
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.stand_ins.registry import Operator
from polars_gpu_udf.compiler.types.numbers import integers
from polars_gpu_udf.compiler.types.times import atlases, zones
from polars_gpu_udf.compiler.types.times.atlases import Atlas, Library
from polars_gpu_udf.compiler.types.times.rules import Zone
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import Value


class NamedZone(dt.tzinfo):
    """It stands for a `ZoneInfo` that the row picks."""


def changes_of(zone: Any) -> list[int]:
    """Of an object that holds a zone's file as the Python version of `ZoneInfo` does."""
    listed, rule = [second for second in zone._trans_utc if second > -(2**35)], zone._tz_after
    if not hasattr(rule, "transitions"):
        return listed
    last = max(listed, default=0)
    offsets = [int(season.utcoff.total_seconds()) for season in (rule.std, rule.dst)]
    years = range((zones.EPOCH + dt.timedelta(0, last)).year, atlases.LAST_YEAR + 1)
    ruled = (int(s) for year in years for s in map(op.sub, rule.transitions(year), offsets))
    return listed + sorted(
        second for second in ruled if last < second < atlases.END_SECOND + 86_400
    )


@functools.cache
def _available(search_path: str) -> list[str]:
    return sorted(zoneinfo.available_timezones())


class _ZoneInfo(Library):
    name, cls = "zoneinfo", NamedZone

    def names(self) -> Iterable[str]:
        return _available(self.facts())

    def load(self, name: str) -> dt.tzinfo:
        return ZoneInfo(name)

    def name_of(self, zone: Any) -> str:
        return str(zone.key)

    def changes(self, name: str) -> list[int]:
        from zoneinfo import _zoneinfo  # type: ignore[attr-defined]

        return changes_of(_zoneinfo.ZoneInfo.no_cache(name))

    def facts(self) -> str:
        return repr(zoneinfo.TZPATH)


ZONEINFO = _ZoneInfo()


def kind_of(library: Library, zone: Any) -> Zone | None:
    atlas = library.atlas_of(zone)
    return None if atlas is None else Zone(atlas)


def atlas_and_word(t: Translator, zone: Value) -> tuple[Atlas, Any]:
    zone = t.materialise(zone)
    if not (isinstance(zone.kind, Zone) and isinstance(zone.kind.rules, Atlas)):
        raise Unsupported(f"using this {kinds.describe(zone)}")
    return zone.kind.rules, zone.operand


def name_of(t: Translator, zone: Value, /) -> Value:
    atlas, word = atlas_and_word(t, zone)
    return atlas.name(t, word)


@functools.cache
def _words(library: Library, facts: str) -> dict[str, int]:
    return {name: atlases.zone_word(name) for name in library.names()}


def words_of(library: Library) -> dict[str, int]:
    return _words(library, library.facts())


def any_of(library: Library, t: Translator, word: Value) -> Value:
    """The zone with a word that was looked up."""
    return Value(Zone(library.atlas()), (integers.word(t, word),))


def compare(t: Translator, relation: Operator, a: Value, b: Value) -> Value | None:
    """For zones that equal only themselves."""
    if relation not in (op.eq, op.ne) or not issubclass(b.actual, dt.tzinfo):
        return None
    a, b = t.materialise(a), t.materialise(b)
    if a.cls is not b.cls or not isinstance(b.kind, Zone):
        if b.actual is not dt.timezone:
            raise Unsupported("comparing these time zones")
        return None
    return kinds.boolean((t.eq if relation is op.eq else t.ne)(a.operand, b.operand))


def _at_wall(zone: Any, moment: Any) -> Any:
    return (
        moment.replace(tzinfo=zone) if kernel.is_exactly(moment, dt.datetime) else kernel.give_up()
    )


def register_questions(classes: Iterable[type]) -> None:
    """For zones that answer by the wall clock of a datetime, whatever its own zone is."""
    serves = functools.partial(method, list(classes), inlined=True)
    serves("utcoffset")(lambda zone, moment, /: _at_wall(zone, moment).utcoffset())
    serves("dst")(lambda zone, moment, /: _at_wall(zone, moment).dst())
    serves("tzname")(lambda zone, moment, /: _at_wall(zone, moment).tzname())


kinds.SCALARS[ZoneInfo] = functools.partial(kind_of, ZONEINFO)
register_questions([ZoneInfo, NamedZone])
attribute([ZoneInfo, NamedZone], "key", name_of)
special_method(NamedZone, "__str__")(name_of)
registration.comparisons([ZoneInfo, NamedZone])(compare)


@functools.cache
def _paths(facts: str) -> frozenset[str]:
    """In small letters: all else that a name without digits or dots could find on the disk."""
    names = [*ZONEINFO.names()]
    names += [name.rpartition("/")[0] for name in names]
    names += [entry for top in zoneinfo.TZPATH if os.path.isdir(top) for entry in os.listdir(top)]
    return frozenset(map(str.lower, names))


def _nearby() -> frozenset[str]:
    return _paths(ZONEINFO.facts())


@operation()
def zone_with_word(t: Translator, word: Value, /) -> Value:
    return any_of(ZONEINFO, t, word)


def _by_name(key: Any, words: Any, nearby: Any) -> Any:
    if (word := words.get(key)) is not None:
        return zone_with_word(word)
    if (
        re.fullmatch("[A-Z][A-Za-z_]{0,50}(/[A-Z][A-Za-z_]{0,50})?", key)
        and key.lower() not in nearby
    ):
        raise ZoneInfoNotFoundError
    return kernel.give_up()


@function(ZoneInfo)
def zone_(t: Translator, key: Value) -> Value:
    t.give_up_if(key.actual is not str)
    tables = t.capture(words_of, ZONEINFO), t.capture(_nearby)
    return dispatch.invoke(t, _by_name, key, *tables)
