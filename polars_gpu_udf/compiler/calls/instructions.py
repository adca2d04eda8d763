"""What each instruction that stays within its block does to the stack."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import replace
from types import NoneType
from typing import TYPE_CHECKING

from polars_gpu_udf.compiler.bytecode import blocks, stars, versions
from polars_gpu_udf.compiler.bytecode.blocks import Instruction
from polars_gpu_udf.compiler.calls import memos
from polars_gpu_udf.compiler.emission.flow import static
from polars_gpu_udf.compiler.guards import readers
from polars_gpu_udf.compiler.interface import hooks
from polars_gpu_udf.compiler.protocols import (
    attributes,
    conversions,
    dispatch,
    exceptions,
    imports,
    iteration,
    logic,
    matching,
    operators,
    unpacking,
)
from polars_gpu_udf.compiler.refusals import Reason, Unsupported
from polars_gpu_udf.compiler.stand_ins import registry
from polars_gpu_udf.compiler.values import kinds
from polars_gpu_udf.compiler.values.kinds import NONE, UNBOUND, Unrolled, Value, const, known
from polars_gpu_udf.compiler.values.objects import (
    Cell,
    Function,
    Internal,
    Method,
    Partial,
    Raised,
    class_raised,
)

if TYPE_CHECKING:
    from polars_gpu_udf.compiler.calls.frames import Frame


Step = Callable[["Frame", Instruction], "Value | None"]  # its result, if any, is pushed
_STEPS: dict[str, Step] = {}
_NULL = const(Internal())  # pads a call that has no `self`
_SUPER, _TRACEBACK = const(super), Value(kinds.Foreign("a traceback"))

_CONSTRUCTS = {
    "STORE_GLOBAL": ("changing a global variable", Reason.OUTSIDE_CHANGE),
    "DELETE_ATTR": ("deleting an attribute", Reason.OTHER),
    "LOAD_BUILD_CLASS": ("defining a class", Reason.CLASS_DEFINITION),
}


def execute(frame: Frame, instruction: Instruction) -> None:
    name = instruction.name
    if name not in _STEPS:
        raise Unsupported(*_CONSTRUCTS.get(name, (f"the instruction {name}", Reason.OTHER)))
    if (result := _STEPS[name](frame, instruction)) is not None:
        frame.stack.append(result)


def _step(*names: str) -> Callable[[Step], Step]:
    def register(step: Step) -> Step:
        _STEPS.update(dict.fromkeys(names, step))
        return step

    return register


def _pop(f: Frame, count: int) -> list[Value]:
    start = len(f.stack) - count
    values, f.stack[start:] = f.stack[start:], []
    return values


def _swap(f: Frame, i: Instruction) -> None:
    f.stack[-1], f.stack[-i.arg] = f.stack[-i.arg], f.stack[-1]


def _drop(count: int) -> Step:
    def drop(f: Frame, i: Instruction) -> None:
        _pop(f, count)

    return drop


def _unary(op: Callable[..., object]) -> Step:
    return lambda f, i: operators.unary(f.t, op, f.stack.pop())


def _negated(f: Frame, i: Instruction, result: Value) -> Value:
    return logic.negate(f.t, result) if i.arg else result


def _one_liners() -> dict[str, Step]:
    return {
        "NOP": _drop(0),
        "POP_TOP": _drop(1),
        "END_FOR": _drop(1),
        "SWAP": _swap,
        "COPY": lambda f, i: f.stack[-i.arg],
        "PUSH_NULL": lambda f, i: _NULL,
        "RETURN_GENERATOR": lambda f, i: NONE,
        "UNARY_NEGATIVE": _unary(operator.neg),
        "UNARY_POSITIVE": _unary(operator.pos),
        "UNARY_INVERT": _unary(operator.invert),
        "TO_BOOL": lambda f, i: logic.truth_value(f.t, f.stack.pop()),
        "UNARY_NOT": lambda f, i: logic.negate(f.t, f.stack.pop()),
        "BINARY_OP": lambda f, i: operators.binary_symbol(f.t, i.text, *_pop(f, 2)),
        "COMPARE_OP": lambda f, i: operators.compare(f.t, registry.RELATIONS[i.value], *_pop(f, 2)),
        "IS_OP": lambda f, i: _negated(f, i, logic.identical(f.t, *_pop(f, 2))),
        "CONTAINS_OP": lambda f, i: _negated(f, i, operators.contains(f.t, *_pop(f, 2)[::-1])),
        "BINARY_SUBSCR": lambda f, i: operators.get_item(f.t, *_pop(f, 2)),
        "BUILD_SLICE": lambda f, i: kinds.unrolled(slice, [*_pop(f, i.arg), NONE][:3]),
        "BUILD_TUPLE": lambda f, i: kinds.pack(*_pop(f, i.arg)),
        "BUILD_LIST": lambda f, i: dispatch.display(f.t, list, _pop(f, i.arg)),
        "BUILD_SET": lambda f, i: dispatch.display(f.t, set, _pop(f, i.arg)),
        "BUILD_STRING": lambda f, i: dispatch.display(f.t, str, _pop(f, i.arg)),
        "LIST_TO_TUPLE": lambda f, i: unpacking.as_tuple(f.t, f.stack.pop()),
        "FORMAT_SIMPLE": lambda f, i: conversions.format_value(f.t, f.stack.pop()),
        "FORMAT_WITH_SPEC": lambda f, i: conversions.format_value(f.t, *_pop(f, 2)),
        "CONVERT_VALUE": lambda f, i: dispatch.invoke(f.t, const(i.value), f.stack.pop()),
        "GET_ITER": lambda f, i: iteration.start(f.t, f.stack.pop()),
        "GET_YIELD_FROM_ITER": lambda f, i: iteration.start(f.t, f.stack.pop()),
        "GET_LEN": lambda f, i: dispatch.invoke(f.t, const(len), f.stack[-1]),
        "MATCH_SEQUENCE": lambda f, i: matching.is_sequence(f.t, f.stack[-1]),
        "MATCH_MAPPING": lambda f, i: matching.is_mapping(f.t, f.stack[-1]),
        "MATCH_KEYS": lambda f, i: matching.match_keys(f.t, *f.stack[-2:]),
        "MATCH_CLASS": lambda f, i: matching.match_class(f.t, i.arg, *_pop(f, 3)),
        "RERAISE": lambda f, i: exceptions.throw(f.t, f.stack.pop()),
        "IMPORT_NAME": lambda f, i: imports.statement(f.t, f.function, i.value, *_pop(f, 2)),
        "IMPORT_FROM": lambda f, i: imports.member(f.t, f.stack[-1], i.value),
    }


_STEPS.update(_one_liners())


# Variables


@_step("LOAD_CONST")
def _load_const(f: Frame, i: Instruction) -> Value:
    if type(i.value) is frozenset or (type(i.value) is tuple and len(i.value) > 64):
        return f.t.capture(readers.itself, i.value)  # a table, rather than code
    return const(i.value)


def _bound(f: Frame, value: Value) -> Value:
    if all(variant.kind != UNBOUND.kind for variant in value.variants):
        return value
    return f.t.cases(lambda v: f.t.give_up() if v.kind == UNBOUND.kind else v, value)


@_step("LOAD_FAST")
def _load_fast(f: Frame, i: Instruction) -> Value:
    value = _bound(f, f.t.refresh(f.t.env[f.key(i.arg)]))
    f.t.env[f.key(i.arg)] = value
    return value


@_step("LOAD_FAST_AND_CLEAR")
def _save_fast(f: Frame, i: Instruction) -> Value:
    value, f.t.env[f.key(i.arg)] = f.t.env[f.key(i.arg)], UNBOUND
    return value


@_step("STORE_FAST", "DELETE_FAST")
def _store_fast(f: Frame, i: Instruction) -> None:
    if i.name == "DELETE_FAST":
        _load_fast(f, i)
    f.t.env[f.key(i.arg)] = f.stack.pop() if i.name == "STORE_FAST" else UNBOUND


@_step("MAKE_CELL")
def _make_cell(f: Frame, i: Instruction) -> None:
    key = f.t.site("cell")
    f.t.effects.make(key)
    f.t.env[key], f.t.env[f.key(i.arg)] = f.t.env[f.key(i.arg)], const(Cell(key))


def _cell(f: Frame, i: Instruction) -> object:
    cell = static(f.t.env[f.key(i.arg)], Cell)
    if cell is None or not (callable(cell.content) or cell.content in f.t.env):
        raise Unsupported(f"a closure over `{i.value}` that depends on the path taken")
    return cell.content


@_step("LOAD_DEREF")
def _load_deref(f: Frame, i: Instruction) -> Value:
    content = _cell(f, i)
    if callable(content):
        return content()  # type: ignore[no-any-return]
    f.t.effects.read([content])
    return _bound(f, f.t.env[content])


@_step("STORE_DEREF")
def _store_deref(f: Frame, i: Instruction) -> None:
    if callable(content := _cell(f, i)):
        raise Unsupported(f"changing the captured variable `{i.value}`", Reason.OUTSIDE_CHANGE)
    f.t.effects.write([content])
    f.t.env[content] = f.stack.pop()


@_step("LOAD_GLOBAL")
def _load_global(f: Frame, i: Instruction) -> Value:
    f.stack += [_NULL] * (i.arg & 1)
    return f.function.load_global(i.value)


@_step("LOAD_ATTR", "LOAD_METHOD")
def _load_attribute(f: Frame, i: Instruction) -> Value:
    value = attributes.get(f.t, f.stack.pop(), i.value)
    f.stack += [_NULL] * (i.name == "LOAD_METHOD")
    return value


@_step("STORE_ATTR")
def _store_attribute(f: Frame, i: Instruction) -> None:
    value, owner = _pop(f, 2)
    attributes.put(f.t, owner, i.value, value)


@_step("LOAD_SUPER_ATTR")
def _load_inherited(f: Frame, i: Instruction) -> Value:
    function, *args = _pop(f, 3)
    if not function.is_(_SUPER):
        raise Unsupported("a `super` of the user's own")
    value = attributes.get(f.t, dispatch.invoke(f.t, function, *args), i.value)
    f.stack += [_NULL] * (i.arg & 1)
    return value


# Containers


@_step("BINARY_SLICE")
def _slice(f: Frame, i: Instruction) -> Value:
    container, *bounds = _pop(f, 3)
    return operators.get_item(f.t, container, kinds.unrolled(slice, [*bounds, NONE]))


@_step("STORE_SUBSCR")
def _store_item(f: Frame, i: Instruction) -> None:
    value, container, index = _pop(f, 3)
    variable = blocks.private_stores(f.function.code).get(i.offset)
    if variable is not None and (grown := _with_field(f, container, index, value)):
        f.t.env[f.key(variable)] = grown
    elif not memos.store(f.t, container, index, value):
        dispatch.method(f.t, container, "__setitem__", index, value)


def _with_field(f: Frame, record: Value, key: Value, value: Value) -> Value | None:
    """A dict with known keys and one more, to take its place."""
    if not isinstance(record.kind, Unrolled) or static(key, str) is None:
        return None
    pair = kinds.unrolled(dict, [value], [key])
    return dispatch.ask(f.t, record, hooks.with_items, pair)


@_step("STORE_SLICE")
def _store_slice(f: Frame, i: Instruction) -> None:
    value, container, *bounds = _pop(f, 4)
    dispatch.method(f.t, container, "__setitem__", kinds.unrolled(slice, [*bounds, NONE]), value)


@_step("DELETE_SUBSCR")
def _delete_item(f: Frame, i: Instruction) -> None:
    container, index = _pop(f, 2)
    dispatch.method(f.t, container, "__delitem__", index)


@_step("BUILD_MAP", "BUILD_CONST_KEY_MAP")
def _build_dict(f: Frame, i: Instruction) -> Value:
    if i.name == "BUILD_MAP":
        flat = _pop(f, 2 * i.arg)
        return dispatch.dict_display(f.t, flat[::2], flat[1::2])
    keys = iteration.unroll(f.t, f.stack.pop())
    return dispatch.dict_display(f.t, keys, _pop(f, i.arg))


@_step("LIST_APPEND", "LIST_EXTEND", "SET_ADD", "SET_UPDATE", "MAP_ADD", "DICT_UPDATE")
def _fill(f: Frame, i: Instruction) -> None:
    """Add to a container under construction. With known places it may stay `Unrolled`."""
    args = _pop(f, 2 if i.name == "MAP_ADD" else 1)
    name = "__setitem__" if i.name == "MAP_ADD" else i.name.split("_")[1]
    if i.name == "DICT_UPDATE":
        args = [unpacking.as_mapping(f.t, *args)]
    target = f.stack[-i.arg]
    grown = None
    if i.name == "MAP_ADD":
        grown = _with_field(f, target, *args)
    elif unpacking.is_spread(target):
        grown = unpacking.with_argument(target, *args)
    elif (i.arg == 1 or f.t.choices.wants_constants) and isinstance(target.kind, Unrolled):
        hook = hooks.with_item if i.name in ("LIST_APPEND", "SET_ADD") else hooks.with_items
        grown = dispatch.ask(f.t, target, hook, args[0])
        if grown is None and i.value is stars.OF_A_CALL:
            grown = unpacking.spread(f.t, target.items, *args)
    if grown is None:
        dispatch.method(f.t, target, name.lower(), *args)
    else:
        f.stack[-i.arg] = grown


@_step("DICT_MERGE")
def _merge_keywords(f: Frame, i: Instruction) -> Value:
    return f.t.cases(lambda *both: unpacking.with_keywords(f.t, *both), *_pop(f, 2))


@_step("UNPACK_SEQUENCE", "UNPACK_EX")
def _unpack(f: Frame, i: Instruction) -> None:
    before, after = (i.arg & 0xFF, i.arg >> 8) if i.name == "UNPACK_EX" else (i.arg, None)
    f.stack += reversed(unpacking.unpack(f.t, f.stack.pop(), before, after))


@_step("FORMAT_VALUE")
def _format(f: Frame, i: Instruction) -> Value:
    value, *spec = _pop(f, 2 if i.arg & 4 else 1)
    if converter := i.value[0]:
        value = dispatch.invoke(f.t, const(converter), value)
    return conversions.format_value(f.t, value, *spec)


# Functions


@_step("KW_NAMES")
def _keyword_names(f: Frame, i: Instruction) -> None:
    f.keywords = f.function.code.co_consts[i.arg]


@_step("CALL", "CALL_KW")
def _call(f: Frame, i: Instruction) -> Value:
    names = known(f.stack.pop()) if i.name == "CALL_KW" else f.keywords
    f.keywords = ()
    values = _pop(f, i.arg + 2)
    function, *args = [value for value in values if value.kind != _NULL.kind]
    if not args and function.is_(_SUPER):
        args = f.implicit_arguments()
    split = len(args) - len(names)
    return dispatch.apply(f.t, function, args[:split], dict(zip(names, args[split:], strict=True)))


@_step("CALL_FUNCTION_EX")
def _call_unpacking(f: Frame, i: Instruction) -> Value:
    named = f.stack.pop() if i.arg & 1 else kinds.unrolled(dict, [])
    function, args = [value for value in _pop(f, 3) if value.kind != _NULL.kind]
    return f.t.cases(lambda *both: unpacking.apply_starred(f.t, function, *both), args, named)


@_step("CALL_INTRINSIC_1")
def _intrinsic(f: Frame, i: Instruction) -> Value:
    names = {
        "INTRINSIC_UNARY_POSITIVE": "UNARY_POSITIVE",
        "INTRINSIC_LIST_TO_TUPLE": "LIST_TO_TUPLE",
    }
    execute(f, replace(i, name=names.get(i.text, i.text)))
    return f.stack.pop()


def _with_part(f: Frame, function: Function, flag: int, part: Value) -> Function:
    """Give a new function its closure (8), keyword defaults (2) or positional defaults (1)."""
    if flag == 8:
        return replace(function, cells=tuple(part.items))
    if flag == 4:  # annotations
        return function
    values: dict[int | str, Value] = {}
    if flag == 2:
        values.update(unpacking.keywords_of(f.t, part).items())
    else:
        values.update(enumerate(part.items, -len(part.items)))
    return replace(function, default=lambda key: values.get(key) or function.default(key))


@_step("MAKE_FUNCTION")
def _make_function(f: Frame, i: Instruction) -> Value:
    function = Function(known(f.stack.pop()), f.function.load_global)
    function = replace(function, is_stand_in=f.function.is_stand_in)
    for flag in (8, 4, 2, 1):
        if i.arg & flag:
            function = _with_part(f, function, flag, f.stack.pop())
    return const(function)


@_step("SET_FUNCTION_ATTRIBUTE")
def _set_function_attribute(f: Frame, i: Instruction) -> Value:
    part, function = _pop(f, 2)
    return const(_with_part(f, known(function), i.arg, part))


@_step("YIELD_VALUE")
def _yield(f: Frame, i: Instruction) -> Value:
    f.consumer()(f.stack.pop())
    return NONE


@_step("END_SEND")
def _end_delegation(f: Frame, i: Instruction) -> Value:
    return _pop(f, 1 - versions.stack_effect(i))[-1]


# Exceptions


@_step("CHECK_EXC_MATCH")
def _match_exception(f: Frame, i: Instruction) -> Value:
    wanted = f.stack.pop()
    if wanted.cls is tuple:  # unlike `isinstance`, it raises for a tuple within a tuple
        f.t.give_up_if(any(item.cls is tuple for item in iteration.unroll(f.t, wanted)))
    return exceptions.matches(f.t, f.stack[-1], wanted)


def _may_be_cause(value: Value) -> bool:
    cls = static(value, type) or value.actual
    return issubclass(cls, BaseException | Raised | NoneType) or value.is_(kinds.UNKNOWN)


@_step("RAISE_VARARGS")
def _raise(f: Frame, i: Instruction) -> Value:
    error, *causes = _pop(f, i.arg) if i.arg else [f.t.env[f.key("handling")]]
    for cause in causes:
        f.t.cases(lambda each: NONE if _may_be_cause(each) else f.t.give_up(), cause)
    if f.function.is_stand_in and (cls := static(error, type)):
        f.t.throw(cls)  # Python would have a message
    return exceptions.throw(f.t, error)


@_step("PUSH_EXC_INFO")
def _begin_handler(f: Frame, i: Instruction) -> None:
    f.stack.insert(-1, f.t.env[f.key("handling")])
    f.t.env[f.key("handling")] = f.stack[-1]


@_step("POP_EXCEPT")
def _end_handler(f: Frame, i: Instruction) -> None:
    f.t.env[f.key("handling")] = f.stack.pop()


@_step("BEFORE_WITH")
def _enter_context(f: Frame, i: Instruction) -> Value:
    manager = f.stack.pop()
    if not all(
        registry.defines(v.actual, "__exit__") or static(v, Internal) for v in manager.variants
    ):
        raise Unsupported(f"a `with` block for {kinds.describe(manager)}", Reason.WITH_BLOCK)
    f.stack.append(const(Partial(const(Method("__exit__")), (manager,))))
    return dispatch.method(f.t, manager, "__enter__")


@_step("WITH_EXCEPT_START")
def _exit_context(f: Frame, i: Instruction) -> Value:
    leave = next(value for value in reversed(f.stack[:-3]) if value.kind != _NULL.kind)
    return f.t.cases(
        lambda error: dispatch.invoke(f.t, leave, const(class_raised(error)), error, _TRACEBACK),
        f.stack[-1],
    )
