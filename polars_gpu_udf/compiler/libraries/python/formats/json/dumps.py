"""`json.dumps`. The code follows the kind of the value, and adds to one buffer."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from polars_gpu_udf.compiler.emission.translator import Translator
from polars_gpu_udf.compiler.interface.registration import function, operation
from polars_gpu_udf.compiler.libraries.python.formats.json import cursors, defaults
from polars_gpu_udf.compiler.libraries.python.formats.json.cursors import (
    json_after,
    json_entry,
    json_key,
    json_value,
)
from polars_gpu_udf.compiler.protocols import conversions, dispatch, iteration, logic, matching
from polars_gpu_udf.compiler.refusals import Unsupported
from polars_gpu_udf.compiler.runtime.formatting import json_writing as rt
from polars_gpu_udf.compiler.types.numbers import floats
from polars_gpu_udf.compiler.types.octets import binary
from polars_gpu_udf.compiler.types.octets.buffers import Buffer
from polars_gpu_udf.compiler.types.text import strings
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import (
    FALSE,
    NONE,
    TRUE,
    Kind,
    Value,
    const,
    is_known,
    known,
)
from polars_gpu_udf.compiler.values.objects import Internal

_USUAL_SIZE = 256
_Path = tuple[Kind, ...]  # the containers around a value


@dataclass(frozen=True)
class _Encoder(Internal):
    t: Translator
    buffer: Buffer
    ensure_ascii: bool
    allow_nan: bool
    sort_keys: bool
    indent: str | None
    comma: str
    colon: str
    default: Value

    def write(self, text: str | Value) -> None:
        if text != "":
            self.buffer.append(
                strings.text(self.t, const(text) if isinstance(text, str) else text).span
            )

    def line(self, depth: int) -> str:
        return "" if self.indent is None else "\n" + self.indent * depth

    def string(self, value: Value) -> None:
        self.buffer.call(rt.append_string, *strings.text(self.t, value).span, self.ensure_ascii)

    def spelling(self, value: Value) -> Value:
        """Of None, a Boolean or a number."""
        t = self.t
        if value.cls is bool:
            return t.choose(logic.truth(t, value), lambda: const("true"), lambda: const("false"))
        if value.cls is not float:
            return const("null") if value.is_(NONE) else conversions.to_repr(t, value)
        x = floats.of(t, value)

        def special() -> Value:
            t.throw_if(not self.allow_nan, ValueError)
            infinity = t.choose(x > 0.0, lambda: const("Infinity"), lambda: const("-Infinity"))
            return t.choose(floats.is_nan(t, x), lambda: const("NaN"), lambda: infinity)

        return t.choose(
            floats.is_finite(t, x), lambda: conversions.to_repr(t, kinds.real(x)), special
        )

    def value(self, value: Value, path: _Path) -> None:
        if {cursors.LIST, cursors.DICT} <= set(
            kinds.variants_of(value.kind)
        ):  # one copy serves both
            value = self.t.cases(_as_list, value)
        self.t.cases(lambda variant: self._variant(variant, path), value)

    def _variant(self, value: Value, path: _Path) -> Value:
        t, cls = self.t, matching.class_of(value)
        t.give_up_if(value.kind in path)  # it may hold itself, and so have no end
        if value.kind in (cursors.LIST, cursors.DICT):
            settings = self.indent, self.comma, self.colon, self.sort_keys, len(path)
            dispatch.invoke(t, _write_place, const(self), value, *map(const, settings))
        elif issubclass(cls, str):
            self.string(dispatch.plain(t, value))
        elif value.is_(NONE) or issubclass(cls, int | float):
            self.write(self.spelling(dispatch.plain(t, value)))
        elif issubclass(cls, list | tuple | dict):
            self._container(dispatch.plain(t, value), (*path, value.kind))
        elif self.default.is_(NONE):
            t.throw(TypeError)
        else:
            replacement = dispatch.invoke(t, self.default, value)
            t.cases(lambda v: self._variant(v, path) if _is_native(v) else t.give_up(), replacement)
        return NONE

    def _key(self, key: Value) -> Value:
        if key.actual not in (str, int, float, bool, type(None)):
            raise Unsupported(f"{kinds.describe(key)} as a key in JSON")
        self.string(key if key.cls is str else self.spelling(key))
        self.write(self.colon)
        return NONE

    def _container(self, container: Value, path: _Path) -> None:
        t, is_dict = self.t, issubclass(container.cls, dict)
        opening, closing = "{}" if is_dict else "[]"
        items = dispatch.method(t, container, "items") if is_dict else container
        rows = iteration.try_unroll(t, items) if is_dict else None
        if (
            is_dict
            and rows
            and all(key.cls is str and is_known(key) for key, _ in map(_pair, rows))
        ):
            fields = {known(key): item for key, item in map(_pair, rows)}
            for index, name in enumerate(sorted(fields) if self.sort_keys else fields):
                label = json.dumps(name, ensure_ascii=self.ensure_ascii) + self.colon
                self.write((self.comma if index else opening) + self.line(len(path)) + label)
                self.value(fields[name], path)
            return self.write(self.line(len(path) - 1) + closing)
        if is_dict and self.sort_keys:
            items = dispatch.invoke(t, _by_key, items)
        started = t.variable(False)

        def add(item: Value) -> None:
            self._either(started, self.comma + self.line(len(path)), opening + self.line(len(path)))
            t.assign(started, True)
            if is_dict:
                key, item = _pair(item)
                t.cases(self._key, key)
            self.value(item, path)

        iteration.iterate(t, items, add)
        self._either(started, self.line(len(path) - 1) + closing, opening + closing)

    def _either(self, condition: Any, yes: str, no: str) -> None:
        self.write(self.t.choose(condition, lambda: const(yes), lambda: const(no)))


def _pair(item: Value) -> list[Value]:
    return item.items


def _as_list(value: Value) -> Value:
    return Value(cursors.LIST, value.parts) if value.kind == cursors.DICT else value


def _is_native(value: Value) -> bool:
    return value.is_(NONE) or issubclass(value.cls, str | int | float | list | tuple | dict)


def _by_key(pairs: Any) -> Any:
    return sorted(pairs, key=lambda pair: pair[0])


@operation()
def json_write(t: Translator, encoder: Value, text: Value, /) -> Value:
    known(encoder).write(text)
    return NONE


@operation(splits=False)
def json_write_scalar(t: Translator, encoder: Value, value: Value, /) -> Value:
    known(encoder).value(value, ())
    return NONE


def _write_place(
    encoder: Any, root: Any, indent: Any, comma: Any, colon: Any, sort_keys: Any, depth: Any
) -> None:
    """A part of a document may be of any depth, so what is yet to be written is in a list."""
    # An entry, its depth, whether it is a key's, and what goes before it. Entry 0 ends a container.
    pending = [(json_entry(root), depth, False, "")]
    while pending:
        entry, depth, is_key, mark = pending.pop()
        line = "" if indent is None or not mark else "\n" + indent * depth
        json_write(encoder, mark + line if entry else line + mark)
        if not entry:
            continue
        if is_key:
            json_write_scalar(encoder, json_key(root, entry))
            json_write(encoder, colon)
            entry += 8
        value = json_value(root, entry)
        if not isinstance(value, (list, dict)):
            json_write_scalar(encoder, value)
            continue
        is_dict, entries, entry = isinstance(value, dict), [], entry + 8
        for _ in range(len(value)):
            entries.append(entry)
            entry = json_after(entry + 8 * is_dict)
        if sort_keys and is_dict:
            entries = sorted(entries, key=lambda at: json_key(root, at))
        if not entries:
            json_write(encoder, "{}" if is_dict else "[]")
            continue
        pending.append((0, depth, False, "}" if is_dict else "]"))
        for index in range(len(entries) - 1, -1, -1):
            mark = comma if index else "{" if is_dict else "["
            pending.append((entries[index], depth + 1, is_dict, mark))


@function(json.dumps, splits=False, folds=False)
def dumps(
    t: Translator,
    /,
    obj: Value,
    *,
    ensure_ascii: Value = TRUE,
    check_circular: Value = TRUE,
    allow_nan: Value = TRUE,
    indent: Value = NONE,
    separators: Value = NONE,
    default: Value = NONE,
    sort_keys: Value = FALSE,
) -> Value:
    defaults.rely_on(t, "_default_encoder")
    options = ensure_ascii, allow_nan, sort_keys, check_circular
    only_ascii, any_float, sorts, _ = (bool(known(o, "an option of `json.dumps`")) for o in options)
    step = known(indent, "`indent`")
    step = " " * step if type(step) is int and step < 100 else step
    marks = [", " if step is None else ",", ": "]
    if not separators.is_(NONE):
        marks = [known(mark, "`separators`") for mark in iteration.unroll(t, separators)]
    if not isinstance(step, str | None) or list(map(type, marks)) != [str, str] or not marks[0]:
        raise Unsupported("`json.dumps` with this `indent` or these `separators`")
    buffer = Buffer.empty(t, _USUAL_SIZE)
    _Encoder(t, buffer, only_ascii, any_float, sorts, step, marks[0], marks[1], default).value(
        obj, ()
    )
    return strings.make(t, *binary.span(t, buffer.content()))
