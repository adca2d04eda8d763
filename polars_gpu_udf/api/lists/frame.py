"""One call in the trace: every path through its steps, until nothing new is learnt."""

from __future__ import annotations

import builtins
import inspect
import types
from typing import TYPE_CHECKING, Any

from polars_gpu_udf.api.lists.steps import Step, decode
from polars_gpu_udf.api.lists.values import (
    A_LIST,
    NULL,
    SLICE,
    Closure,
    Holder,
    Items,
    Known,
    Pack,
    Role,
    Tracked,
    tracked_in,
)

if TYPE_CHECKING:
    from polars_gpu_udf.api.lists.trace import Trace

_MISSING = object()
_PASSING_ON = {"store", "give", "subscript", "sliced", "call", "call_with_keywords", "ignore"}
_CLOSURE = 8  # the flag of a function's attribute that holds its cells


class Frame:
    """It has a method for each step, which takes the step and what it pops."""

    def __init__(self, trace: Trace, closure: Closure) -> None:
        self._trace, self._rules, self._closure = trace, trace.rules, closure
        self._states: dict[int, tuple[list[Any], dict[str, Any]]] = {}
        self._waiting: set[int] = set()
        self._stack: list[Any] = []
        self._variables: dict[str, Any] = {}
        self._names: tuple[str, ...] = ()  # of the next call's keyword arguments
        self._results: list[Any] = []

    def run(self, variables: dict[str, Any]) -> Any:
        code = self._closure.code
        steps, meetings = decode(code)
        self._reach(0, [], variables)
        while self._waiting:
            self._waiting.remove(index := min(self._waiting))
            stack, variables = self._states[index]
            self._stack, self._variables = list(stack), dict(variables)
            while self._take(steps[index], code.co_filename):
                if (index := index + 1) in meetings:
                    self._reach(index, self._stack, self._variables)
                    break
        result = self._results[0] if self._results else None
        for other in self._results[1:]:
            result = self._join(result, other)
        return result

    def _take(self, step: Step, filename: str) -> bool:
        """Whether control may go on to the next step."""
        stack = self._stack
        self._trace.steps_left -= 1
        if self._trace.steps_left < 0:
            self._rules.lose(*stack, *self._variables.values())
            return False
        self._rules.place = filename, step.line
        if step.handler:
            target, depth, pushed = step.handler
            self._reach(target, stack[:depth] + [None] * pushed, self._variables)
        jumps = continues = True
        if step.name == "branch" and (truth := _truth_of(stack[-1])) is not None:
            jumps = truth == ("TRUE" in step.text)
            continues = not jumps
        if step.jump and jumps:
            target, change = step.jump
            kept = stack[: len(stack) + change] if change < 0 else stack + [None] * change
            self._reach(target, kept, self._variables)
        popped = [stack.pop() if stack else None for _ in range(step.pops)]
        if step.name not in _PASSING_ON:
            self._rules.touch(*popped)
        result = getattr(self, step.name)(step, *reversed(popped))
        if type(result) is list:
            stack += result
        elif step.pushes:
            stack += [None if step.name == "lose" else NULL] * (step.pushes - 1) + [result]
        return continues and step.continues

    def _reach(self, index: int, stack: list[Any], variables: dict[str, Any]) -> None:
        state = list(stack), dict(variables)
        if (old := self._states.get(index)) is not None:
            joined = {n: self._join(old[1].get(n, v), v) for n, v in variables.items()}
            state = list(map(self._join, old[0], stack)), old[1] | joined
        if state != old:
            self._states[index] = state
            self._waiting.add(index)

    def _join(self, old: Any, new: Any) -> Any:
        """What may be a tracked value counts as one, though no longer as the argument itself."""
        if old == new:
            return old
        kept, other = (old, new) if tracked_in(old) else (new, old)
        if not isinstance(kept, Tracked):
            return self._rules.lose(old, new)
        if not isinstance(other, Tracked) or other.argument != kept.argument:
            self._rules.lose(other)
        return kept._replace(role=Role.PART) if kept.role is Role.ARGUMENT else kept

    def ignore(self, step: Step, *values: Any) -> None:
        pass

    def lose(self, step: Step, *values: Any) -> None:
        self._rules.lose(*values)

    def null(self, step: Step) -> Any:
        return NULL

    def constant(self, step: Step) -> Any:
        return Known(step.value)

    def load(self, step: Step) -> Any:
        return self._variables.get(step.value)

    def store(self, step: Step, value: Any) -> None:
        self._variables[step.value] = value

    def store_cell(self, step: Step, value: Any) -> None:
        self._rules.change(value)  # a function that was defined earlier can reach it
        self._variables[step.value] = value if step.value not in self._closure.cells else None

    def store_outside(self, step: Step, *values: Any) -> None:
        self._rules.lose(*values)
        self._rules.change(*self._variables.values())  # what was known may not hold in later rows

    def store_attribute(self, step: Step, value: Any, owner: Any) -> None:
        self.store_outside(step, value, owner)
        if isinstance(owner, Holder):
            owner.put(step.value, value)

    def load_global(self, step: Step) -> Any:
        found = self._closure.scope.get(step.value, vars(builtins).get(step.value, _MISSING))
        return None if found is _MISSING else Known(found)

    def attribute(self, step: Step, owner: Any) -> Any:
        if isinstance(owner, Known):
            return _attribute_of(owner.value, step.value)
        if isinstance(owner, Holder) and owner.cls is not dict:
            return self._trace.attribute(owner, step.value)
        return self._rules.attribute(owner, step.value)

    def copy(self, step: Step) -> Any:
        return self._stack[-step.value]

    def swap(self, step: Step) -> None:
        stack = self._stack
        stack[-1], stack[-step.value] = stack[-step.value], stack[-1]

    def keywords(self, step: Step) -> None:
        self._names = step.value

    def call(self, step: Step, *values: Any) -> Any:
        callee, *args = (value for value in values if value is not NULL)
        names, self._names = self._names, ()
        split = len(args) - len(names)
        return self._trace.call(callee, args[:split], dict(zip(names, args[split:], strict=True)))

    def call_with_keywords(self, step: Step, *values: Any) -> Any:
        self._names = values[-1].value
        return self.call(step, *values[:-1])

    def call_with_pack(self, step: Step, *values: Any) -> Any:
        callee, args, *_ = (value for value in values if value is not NULL)
        if isinstance(args, Pack):
            return self._trace.call(callee, args.items, {})
        self._rules.lose(callee)
        return self._rules.read(args)

    def define(self, step: Step, *values: Any) -> Any:
        self._rules.lose(*values[:-1])
        code = values[-1].value
        cells = {name: self._variables.get(name) for name in code.co_freevars}
        closure = Closure(code, self._closure.scope, cells)
        if any(map(tracked_in, cells.values())):  # whoever calls it, it uses these
            self._rules.lose(self._trace.call(closure, (), {}))
        return closure

    def equip(self, step: Step, attribute: Any, function: Any) -> Any:
        if step.value != _CLOSURE:
            self._rules.lose(attribute)
        return function

    def give(self, step: Step, value: Any) -> None:
        self._results.append(value)

    def pack(self, step: Step, *items: Any) -> Any:
        known = all(isinstance(item, Known) for item in items)
        return Pack(items) if known or any(map(tracked_in, items)) else None

    def unpack(self, step: Step, value: Any) -> list[Any]:
        if isinstance(value, Pack) and len(value.items) == step.pushes:
            return list(reversed(value.items))
        return [self._rules.item(value, None)] * step.pushes

    def make_list(self, step: Step, *items: Any) -> Any:
        self._rules.lose(*items)
        return A_LIST

    def make_dict(self, step: Step, *entries: Any) -> Holder:
        self._rules.lose(*entries)
        made = Holder(dict)
        for key, value in zip(entries[::2], entries[1::2], strict=True):
            _put_item(made, key, value)
        return made

    def make_record(self, step: Step, *values: Any) -> Holder:
        pairs = zip(map(Known, values[-1].value), values[:-1], strict=True)
        return self.make_dict(step, *(part for pair in pairs for part in pair))

    def make_slice(self, step: Step, *bounds: Any) -> Any:
        return SLICE

    def sliced(self, step: Step, owner: Any, *bounds: Any) -> Any:
        return self._rules.item(owner, SLICE)

    def subscript(self, step: Step, owner: Any, index: Any) -> Any:
        key = index.value if isinstance(index, Known) else None
        if isinstance(owner, Pack) and type(key) is int and key in range(len(owner.items)):
            return owner.items[key]
        if isinstance(owner, Known) and type(owner.value) is dict and type(key) in (int, str):
            return Known(owner.value[key]) if key in owner.value else None
        if isinstance(owner, Holder) and owner.cls is dict and type(key) is str:
            return owner.fields.get(key)
        return self._rules.item(owner, index)

    def store_item(self, step: Step, value: Any, owner: Any, *index: Any) -> None:
        self._rules.lose(value)
        self._rules.change(owner)
        _put_item(owner, index[0], value)

    def delete_item(self, step: Step, owner: Any, index: Any) -> None:
        self._rules.attribute(owner, "__delitem__")
        self._rules.change(owner)

    def iterate(self, step: Step, value: Any) -> Any:
        if isinstance(value, Pack):
            value = self._rules.lose(value)
        return Items(value) if isinstance(value, Tracked) else value

    def next_item(self, step: Step) -> Any:
        source = self._stack[-1]
        return self._rules.item(source.owner, None) if isinstance(source, Items) else None

    def spread(self, step: Step, value: Any) -> None:
        self._rules.read(value)

    def contains(self, step: Step, item: Any, container: Any) -> None:
        self._rules.truth(item)

    def binary(self, step: Step, left: Any, right: Any) -> Any:
        return self._rules.binary(step.text, left, right)

    def compare(self, step: Step, left: Any, right: Any) -> Any:
        result = self._rules.compare(step.value, left, right)
        return self._rules.truth(result) if step.text.startswith("bool") else result

    def unary(self, step: Step, value: Any) -> Any:
        return self._rules.elementwise(value)

    def truth(self, step: Step, value: Any) -> Any:
        self._rules.truth(value)
        return value if isinstance(value, Known) else None

    def branch(self, step: Step, value: Any) -> None:
        self._rules.truth(value)

    def negate(self, step: Step, value: Any) -> None:
        self._rules.truth(value)

    def text(self, step: Step, value: Any, *spec: Any) -> None:
        self._rules.text(value)

    def match(self, step: Step) -> None:
        self._rules.test_class(self._stack[-1], "a sequence pattern")


def _put_item(owner: Any, key: Any, value: Any) -> None:
    if isinstance(owner, Holder) and owner.cls is dict:
        if isinstance(key, Known) and type(key.value) is str:
            owner.put(key.value, value)
        else:
            owner.fields.clear()


def _truth_of(value: Any) -> bool | None:
    """Only a branch that a captured flag allows can tell what the function needs."""
    is_flag = isinstance(value, Known) and type(value.value) in (bool, types.NoneType)
    return bool(value.value) if is_flag else None


def _attribute_of(owner: Any, name: str) -> Known | None:
    """Found without running any of the user's code."""
    if isinstance(owner, types.ModuleType):
        return Known(vars(owner)[name]) if name in vars(owner) else None
    found = inspect.getattr_static(owner, name, _MISSING)
    cls, instance = (owner, None) if isinstance(owner, type) else (type(owner), owner)
    binders = staticmethod, classmethod, types.FunctionType, types.MethodDescriptorType
    if isinstance(found, binders) and found is inspect.getattr_static(cls, name, None):
        return Known(found.__get__(instance, cls))
    is_computed = hasattr(type(found), "__get__") and not isinstance(found, types.FunctionType)
    return None if found is _MISSING or is_computed else Known(found)
