"""The ways in which translating a piece of code can stop.

A refusal is data: a `Reason`, a `Location` and advice. Its wording is only ever shown. Whatever the
compiler does about a refusal, it decides by the reason.
"""

from __future__ import annotations

import copy
import enum
import linecache
import os
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import polars as pl

_OURS = __name__.partition(".")[0]
# Our functions around the user's, as for a window or a group, are no place to show.
OUR_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Reason(enum.Enum):
    """Why something does not compile."""

    OTHER = enum.auto()

    # There is no stand-in, whatever the arguments are.
    NO_ATTRIBUTE = enum.auto()
    NO_FUNCTION = enum.auto()
    INPUT_OUTPUT = enum.auto()
    UNREPEATABLE = enum.auto()  # it reads a clock, the system, or a shared source of randomness

    # This call or this change does not compile, though others like it do.
    CALL = enum.auto()
    CALL_OPTIONS = enum.auto()  # the stand-in takes less than the real function
    MISMATCHED_ARGUMENTS = enum.auto()
    CHANGE = enum.auto()
    OUTSIDE_CHANGE = enum.auto()  # of something that the function did not make

    CLASS_DEFINITION = enum.auto()
    IMPORT = enum.auto()
    ITERATOR = enum.auto()
    NOT_SET_UP = enum.auto()  # a call in the interpreter would set it up
    NOT_REACHED = enum.auto()  # it is left out only because no row has needed it yet
    NOT_CONSTANT = enum.auto()  # it may be one of a few constants, each of which would do
    PATCHED = enum.auto()
    RECURSION = enum.auto()
    SET_ORDER = enum.auto()
    UNDEFINED_NAME = enum.auto()
    UNKNOWN_LENGTH = enum.auto()
    WITH_BLOCK = enum.auto()

    COLUMN_DTYPE = enum.auto()
    RESULT = enum.auto()
    NEEDS_DTYPE = enum.auto()  # all else compiles, but only the data can tell the result's dtype

    LIMIT = enum.auto()  # one table, format or function is too large
    TOO_LARGE = enum.auto()  # the whole translation is, so it looks for no more blockers
    BUG = enum.auto()

    # The result of an earlier refusal is used or called. Users never see these.
    UNKNOWN_VALUE = enum.auto()
    UNKNOWN_CALLEE = enum.auto()

    @property
    def advice(self) -> str:
        """What to write instead, unless a refusal knows better."""
        return _ADVICE.get(self, 'say it with what is listed under "What compiles" in the manual')

    @property
    def lacks_stand_in(self) -> bool:
        """Whether no other arguments would help."""
        return self is Reason.NO_ATTRIBUTE or self in _NO_FUNCTION

    @property
    def holds_for_any_type(self) -> bool:
        """Whether a value that may be of several types would be refused as each of them."""
        return self in _NO_FUNCTION or self in _CALLS_AND_CHANGES

    @property
    def follows_another(self) -> bool:
        return self in (Reason.UNKNOWN_VALUE, Reason.UNKNOWN_CALLEE)


_NO_FUNCTION = Reason.NO_FUNCTION, Reason.INPUT_OUTPUT, Reason.UNREPEATABLE
_CALLS_AND_CHANGES = (
    *(Reason.CALL, Reason.CALL_OPTIONS, Reason.MISMATCHED_ARGUMENTS, Reason.UNKNOWN_CALLEE),
    *(Reason.CHANGE, Reason.OUTSIDE_CHANGE),
)
_IN_PYTHON = (
    "write it in plain Python, as a helper or for `gu.register`, "
    "or work its result out in a column first"
)
_SPLIT = "split the work over several calls of `map`"
_FOR_ANY_CODE = Reason.PATCHED, Reason.COLUMN_DTYPE, Reason.BUG  # their advice is for the user
_ADVICE = {
    Reason.NO_FUNCTION: _IN_PYTHON,
    Reason.INPUT_OUTPUT: "do that outside the query",
    Reason.UNREPEATABLE: (
        "work the value out before the query, and capture it or pass it as a column"
    ),
    Reason.CALL_OPTIONS: _IN_PYTHON,
    Reason.MISMATCHED_ARGUMENTS: "check the number and the names of the arguments",
    Reason.OUTSIDE_CHANGE: (
        "change a local copy and return what you need, since rows share nothing that changes"
    ),
    Reason.CLASS_DEFINITION: "define the class outside the function",
    Reason.IMPORT: "import it at the top of the module",
    Reason.NOT_SET_UP: "call the function once before you ask",
    Reason.ITERATOR: "keep the items in a list",
    Reason.NOT_CONSTANT: "write it out, or capture it from outside the function",
    Reason.PATCHED: "undo the patch, or put the change in a function of your own",
    Reason.RECURSION: "write it as a loop, with a list for a stack",
    Reason.SET_ORDER: "loop over `sorted(...)` of it",
    Reason.UNDEFINED_NAME: "define it before the query runs",
    Reason.UNKNOWN_LENGTH: "index the items, or loop over them",
    Reason.WITH_BLOCK: "move the `with` block outside the function",
    Reason.COLUMN_DTYPE: "cast the column to a number, a string or a date first",
    Reason.RESULT: "return numbers, strings, dates, lists or dicts, of one type",
    Reason.NEEDS_DTYPE: "pass `return_dtype`",
    Reason.LIMIT: _SPLIT,
    Reason.TOO_LARGE: _SPLIT,
    Reason.BUG: "please report it",
}


class Location(NamedTuple):
    """A line of source code."""

    filename: str
    lineno: int

    def __str__(self) -> str:
        return f"{self.filename}:{self.lineno}"

    def with_source(self) -> str:
        source = linecache.getline(self.filename, self.lineno).strip()
        return f"{self} (`{source}`)" if source else str(self)


@dataclass(frozen=True)
class Blocker:
    """One thing that keeps a function from compiling, and what to write instead.

    `filename` and `lineno` are in your own code. If it lies in a package that this line calls,
    `package` names that, and `inside` has the `filename` and `lineno` there.
    """

    construct: str
    filename: str | None
    lineno: int | None
    hint: str
    reason: Reason = Reason.OTHER
    package: str | None = None
    inside: Location | None = None

    def __str__(self) -> str:
        text = f"{self.construct} is not supported"
        if self.filename is None or self.lineno is None:
            return text
        own = Location(self.filename, self.lineno)
        places = [f"at {own.with_source()}"] * (own != self.inside)
        return ", ".join(filter(None, [text, *places, self.in_package()]))

    def in_package(self) -> str:
        """Words for where it is in a package, if it is in one."""
        place = self.inside and self.inside.with_source()
        return f"in the package `{self.package}` at {place}" if place else ""


class Unsupported(Exception):
    """The function uses something that does not compile.

    `construct` names it, in words that "is not supported" can follow. `advice` follows "Instead,".
    """

    def __init__(
        self, construct: str, reason: Reason = Reason.OTHER, *, advice: str | None = None
    ) -> None:
        super().__init__(construct)
        self.construct, self.reason, self.advice = construct, reason, advice or reason.advice
        self.locations: list[Location] = []  # innermost first
        self.others: list[Blocker] = []  # what translation found when it went on past this
        self.return_dtype: pl.DataType | None = None  # if nothing that was refused bears on it
        self.own: Location | None = None  # the innermost in the user's code
        self.inside: Location | None = None  # the innermost in a package that `own` calls
        self.package: str | None = None  # that one's name
        self.entry = ""  # the function of a package that `own` calls
        self.call = ""  # names the instruction at `own`
        self.is_in_a_branch = False  # some path through the user's own code avoids it
        self.is_for_a_variant = False  # a value may be of other types, which might compile
        self.is_cached = False  # it is in a function that keeps its results
        self.is_watched = False  # as for `Program.is_watched`, if rows give up on it

    def leave(self, location: Location, library: str | None, function: str) -> None:
        """It passes out of a function of the user's, or of a library."""
        self.locations.append(location)
        if location.filename.startswith(OUR_FOLDER):
            return
        if library is None:
            self.own = self.own or location
        elif self.own is None and library not in sys.stdlib_module_names and library != _OURS:
            self.inside, self.package = self.inside or location, self.package or library
            self.entry = function

    def again(self) -> Unsupported:
        """A copy, which can pass out of functions by itself."""
        other = copy.copy(self)
        other.locations = list(self.locations)
        return other

    @property
    def blocker(self) -> Blocker:
        """It is placed in the user's own code, rather than in a library that this calls."""
        places = (each for each in self.locations if not each.filename.startswith(OUR_FOLDER))
        filename, lineno = self.own or self.inside or next(places, (None, None))
        advice = self.advice
        if self.package is not None and self.reason not in _FOR_ANY_CODE:
            advice = f"write what you need of `{self.entry}` in plain Python, for `gu.register`"
        return Blocker(
            self.construct, filename, lineno, advice, self.reason, self.package, self.inside
        )

    @property
    def may_pass(self) -> bool:
        """Whether a package may compile once some rows have run, and have set it up."""
        return self.is_cached or any(
            blocker.reason is Reason.NOT_SET_UP
            or (blocker.package is not None and blocker.reason not in _FOR_ANY_CODE)
            for blocker in self.blockers
        )

    @property
    def blockers(self) -> list[Blocker]:
        """All that keeps the function from compiling, with this first."""
        return list(dict.fromkeys([self.blocker, *self.others]))

    def __str__(self) -> str:
        return str(self.blocker)


class Dead(Exception):
    """Control never gets past this point, as after a `raise`."""


class Restart(Exception):
    """An assumption turned out too narrow. The next pass knows better."""


class Overdue(BaseException):
    """Translation has taken longer than its caller allows. Nothing in the compiler catches it."""


def patched(name: str) -> Unsupported:
    return Unsupported(f"a library whose `{name}` has been replaced", Reason.PATCHED)


def needs_dtype() -> Unsupported:
    return Unsupported("a result whose type depends on the data", Reason.NEEDS_DTYPE)
