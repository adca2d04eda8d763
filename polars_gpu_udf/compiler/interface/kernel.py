"""Operations that stand-ins written in Python need, and that Python lacks.

They are only declared here, and never run. Each has a stand-in of its own in `types`, registered
with `@operation(kernel.name)`. Their arguments and results are the user's values.
"""

from typing import Any

# Control and arguments


def give_up() -> Any:
    """Leave this row to the interpreter."""


def refuse(construct: Any, /) -> Any:
    """No row that gets here could work. `construct` is as for `Unsupported`, and a constant."""


def inexact(operation: Any, /) -> Any:
    """Say that the last bits of an operation may differ from its library's, even on the CPU."""


def whole(value: Any, /) -> Any:
    """An argument that must be an integer."""


def as_index(value: Any, /) -> Any:
    """An argument that must be an integer. The row gives up unless it fits a word."""


def as_optional_index(value: Any, /) -> Any:
    """As `as_index`, or None."""


def as_optional_int(value: Any, /) -> Any:
    """As `as_optional_index`, but none of NumPy's."""


def as_small_index(value: Any, /) -> Any:
    """As `as_index`, for one that fits a C `int`."""


def as_flag(value: Any, /) -> Any:
    """Python 3.11 takes a C `int` for many options, of which later versions take the truth."""


def constant(value: Any, /) -> Any:
    """An integer argument that must be the same in every row."""


def as_float(value: Any, /) -> Any:
    """An argument that must be a number."""


def either(condition: Any, a: Any, b: Any, /) -> Any:
    """`a if condition else b`, without a branch."""


def as_text(value: Any, /) -> Any:
    """An argument that must be a string."""


def is_exactly(value: Any, cls: Any, /) -> Any:
    """`type(value) is cls`."""


def reversible(value: Any, /) -> Any:
    """An argument that must be a sequence."""


def precedes(a: Any, b: Any, /) -> Any:
    """`a < b` within a sort. Only a total order makes every sorting algorithm agree."""


# Text, bytes and times


def as_bytes(value: Any, /) -> Any:
    """An argument that must be bytes."""


def continues_identifier(value: Any, /) -> Any:
    """Whether each character of a string may follow the first of an identifier."""


def starts_identifier(value: Any, /) -> Any:
    """Whether each character of a string may begin an identifier."""


def ascii_text(value: Any, /) -> Any:
    """Bytes that are known to be ASCII, as a string."""


def one_byte(value: Any, /) -> Any:
    """The `bytes` of one integer."""


def with_summer_time(fields: Any, flag: Any, /) -> Any:
    """With this `tm_isdst`, or for None with one that the function may not look at."""


def whole_seconds(timestamp: Any, /) -> Any:
    """A timestamp, rounded down."""


# Containers


def push(container: Any, item: Any, /) -> Any:
    """Add an item at the end of a sequence, whatever its class."""


def truncate(container: Any, count: Any, /) -> Any:
    """Keep the first `count` items of a sequence."""


def empty(cls: Any, /) -> Any:
    """A new container of this class."""


def changing(container: Any, /) -> Any:
    """The same container, which is about to change, and so is in memory."""


def in_bulk() -> Any:
    """For each item of a copy that CPython makes in C, so fast that it could pass `loop_limit`."""


def cut_out(items: Any, index: Any, count: Any, /) -> Any:
    """Remove items of a sequence, from a position on. They all exist."""


def put_in(items: Any, index: Any, item: Any, /) -> Any:
    """Insert an item into a sequence, at a position from 0 to its length."""


def same_item(a: Any, b: Any, /) -> Any:
    """Equality as containers see it: a NaN equals itself, if it is the same object."""


def place_of(container: Any, item: Any, /) -> Any:
    """Where a set has this item, or a dict this pair's key, after adding it if need be."""


def entry_at(container: Any, index: Any, /) -> Any:
    """The item of a set, or the pair of a dict, at a position that was just found."""


def last_position(container: Any, /) -> Any:
    """Of the newest entry of a set or dict that is about to change, or -1."""


def remove_entry(container: Any, index: Any, /) -> Any:
    """Remove the entry of a set or dict at a position that was just found."""


def position_of(container: Any, key: Any, /) -> Any:
    """Where a set or dict has this key, or -1."""


def hash_alike(a: Any, b: Any, /) -> Any:
    """Whether two values that are equal are also one key."""


def is_mapping(value: Any, /) -> Any:
    """Python takes anything with `keys` for one, of which only dicts are served."""


def note_field(mapping: Any, key: Any, value: Any, /) -> Any:
    """Note a store into a dict, which may be in use as a record."""


def put_value(mapping: Any, index: Any, value: Any, /) -> Any:
    """Change the value of the entry at a position that was just found."""


# Iterators


def indexables(iterables: Any, /) -> Any:
    """The iterables of a tuple, each as something that can be indexed."""


def any_resumable(iterables: Any, /) -> Any:
    """Whether a tuple has an iterator that can go on where it was left."""


def is_iterator(value: Any, /) -> Any:
    """Whether it is an iterator, rather than only iterable."""


def iterator(value: Any, /) -> Any:
    """An argument that must be an iterator."""


def started(iterables: Any, /) -> Any:
    """The iterables of a tuple, checked at once as `iter` would."""


# The order of sets


def keeps_order() -> Any:
    """Whether the function depends on a set's order, so that CPython's tables are followed."""


def adds_in_order(members: Any, total: Any, item: Any, /) -> Any:
    """For a sum over a set, whose order matters unless each addition is exact."""


def in_any_order(iterable: Any, /) -> Any:
    """For a caller whose result does not depend on the order. A set gives that of insertion."""


def in_followed_order(iterable: Any, /) -> Any:
    """For a caller that depends on the order only if the function does."""


def empty_set(cls: Any, /) -> Any:
    """A new set of this class."""


def note_added(members: Any, item: Any, index: Any, entries: Any, /) -> Any:
    """Follow the addition of an item, which is now at `index`."""


def note_removed(members: Any, item: Any, index: Any, /) -> Any:
    """Follow the removal of an item, which was at `index`."""


def expect_items(members: Any, count: Any, /) -> Any:
    """Grow the table as CPython does before it adds so many items."""


def tidy_table(members: Any, /) -> Any:
    """Rebuild the table if CPython would, after many removals."""


def lose_order(members: Any, /) -> Any:
    """For rare cases: a row that goes on to depend on this set's order runs again."""


def is_same_set(a: Any, b: Any, /) -> Any:
    """`a is b`."""


def next_to_pop(members: Any, /) -> Any:
    """The position of the item that `pop` would take."""


def table_to_copy(members: Any, other: Any, /) -> Any:
    """The address of the other set's slots if they are to be copied, or else zero."""


def copy_table(members: Any, slots: Any, /) -> Any:
    """Take the slots that `table_to_copy` gave."""
