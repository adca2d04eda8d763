"""Attributes that the function sets on a captured object, as a parser does its cursor.

Each row has its own copy of them. That is right if no row can see what another left, so on every
path a field must be set before it is read. The environment says where that is certain. A field that
fails this is *shared*, and setting it is refused. So is one that is never read, since it must be
meant for someone outside.
"""

from __future__ import annotations

import operator as op
import sys
from collections.abc import Iterable
from typing import NoReturn

from polars_gpu_udf.compiler.emission import instances
from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.stand_ins import origins
from polars_gpu_udf.compiler.values.kinds import FALSE, TRUE, Captured, Stored, Value


def refuse_change() -> NoReturn:
    construct = "changing an attribute of an object that the function did not make"
    raise Unsupported(construct, Reason.OUTSIDE_CHANGE)


def may_have(value: Value) -> bool:
    """Whether nothing but Python that is translated could look at its attributes."""
    if not (isinstance(value.kind, Captured) and instances.is_plain_class(cls := value.cls)):
        return False
    return not (origins.load_for(cls) or origins.of(cls) in sys.stdlib_module_names)


def begin_row(t: Translator) -> None:
    for owner, fields in t.choices.scratch_fields.items():
        t.env[owner] = instances.allocate(t, owner.cls)
        t.env.update({(owner, name): FALSE for name in fields})


def forget(t: Translator) -> None:
    """For code that Python may not run, after which no field is certain to be set."""
    for owner, fields in t.choices.scratch_fields.items():
        t.effects.write(keys := [(owner, name) for name in fields])
        t.env.update(dict.fromkeys(keys, FALSE))


def _owner(t: Translator, kind: Captured) -> Captured:
    """The first read that found the same object."""
    alike = (owner for owner in t.choices.scratch_fields if owner.cls is kind.cls)
    return next((owner for owner in alike if t.reads.get(op.is_, owner, kind)), kind)


def _share(t: Translator, fields: Iterable[tuple[Captured, str]]) -> None:
    if fields := list(fields):
        for owner, name in fields:
            t.reads.shared_fields.add((owner.cls, name))
            del t.choices.scratch_fields[owner][name]
        t.inference.forget_kinds()


def expose(t: Translator, cls: type, name: str | None = None) -> None:
    """Instances of a class are looked at in a way that would miss a row's copy."""
    owners = (item for item in t.choices.scratch_fields.items() if item[0].cls is cls)
    _share(
        t, ((owner, each) for owner, fields in owners for each in fields if name in (None, each))
    )


def _check_all(t: Translator) -> None:
    _share(t, t.unset_fields)
    owners = t.choices.scratch_fields.items()
    _share(t, ((owner, name) for owner, fields in owners for name in fields if not fields[name]))


def _copy(t: Translator, owner: Captured, name: str) -> Value:
    t.effects.read([owner, (owner, name)])
    return t.env.get(owner) or t.fresh(Stored(owner.cls))  # in a pass that only learns


def put(t: Translator, instance: Value, name: str, value: Value) -> None:
    if not may_have(instance) or (instance.cls, name) in t.reads.shared_fields:
        refuse_change()
    assert isinstance(instance.kind, Captured)
    fields = t.choices.scratch_fields.setdefault(owner := _owner(t, instance.kind), {})
    if name not in fields:
        fields[name], t.inference.changed = False, True
        t.outputs.final_checks[put] = _check_all
    instances.put(t, _copy(t, owner, name), name, value)
    if not t.env.get((owner, name), FALSE).is_(TRUE):
        t.effects.write([(owner, name)])
        t.env[owner, name] = TRUE


def get(t: Translator, instance: Value, name: str) -> Value | None:
    """For an object from outside. None if the attribute is no scratch field."""
    if not t.choices.scratch_fields:
        return None
    if not isinstance(instance.kind, Captured):
        expose(t, instance.cls, name)
        return None
    fields = t.choices.scratch_fields.get(owner := _owner(t, instance.kind), {})
    if name not in fields:
        return None
    if not t.env.get((owner, name), FALSE).is_(TRUE) and not t.inference.changed:
        _share(t, [(owner, name)])
    fields[name] = True
    return instances.get(t, _copy(t, owner, name), name)
