"""What the translator itself must do for `types.collections.records`.

A record's variables have the keys `(site, name)`. The one with `STATE` for a name tells which dict
of that site they belong to: `TRUE` if a row makes only one, and `FALSE` once the record has ended.
"""

from __future__ import annotations

from collections.abc import Hashable

from polars_gpu_udf.compiler.emission.flow import Flow
from polars_gpu_udf.compiler.values.kinds import FALSE, TRUE, UNBOUND

STATE = None


def begin_row(t: Flow) -> None:
    """A record that a row makes once lasts where paths meet, even if only one of them made it."""
    for site in t.choices.made_once:
        t.env[site, STATE] = TRUE
        t.env.update({(site, name): UNBOUND for name in t.choices.fields[site]})


def end_record(t: Flow, site: Hashable) -> None:
    if site in t.choices.fields and (site, STATE) in t.env:
        t.env[site, STATE] = FALSE
