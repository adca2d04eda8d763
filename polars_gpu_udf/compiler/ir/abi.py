"""The calling convention between kernels and the runner.

A kernel takes a table of 64-bit slots: the header below, then `NODE_SLOTS` for each node of the
input and output dtypes, then the function's parameters. `columns` is the kernel's side of it.

The build writes the runner's C header from this module, so it may not import from the package.
"""

import enum


class Slot(enum.IntEnum):
    """The header of the table."""

    ROWS = 0
    SPAN = 1  # the rows rounded up, so that whole warps (or the whole grid) stay in step
    FLAGS = 2  # a zeroed byte per row, set where the row has no result
    STATUS = 3  # `STATUS_WORDS` zeroed words
    CANCEL = 4  # a word that stops the kernel once it is not zero
    LOOP_LIMIT = 5
    CONSTANTS = 6  # strings and lookup tables
    SCRATCH = 7
    SCRATCH_SIZE = 8  # for each thread
    HEAP = 9  # where the result's long strings go
    HEAP_SIZE = 10
    HEAP_INDEX = 11  # the heap's number among the result's string buffers
    ITEMS = 12  # where the items of the result's lists go
    ITEMS_SIZE = 13
    SCHEDULE = 14  # 0, or an entry for each of `SPAN` positions
    ENDED = (
        15  # 0, or with a schedule a byte per row, set where this kernel or another has a result
    )
    MARK = 16  # what this kernel sets there


HEADER_SLOTS = len(Slot)


class Shape(enum.IntEnum):
    """A node's buffers, as Arrow has them."""

    FIXED = 0
    BITS = 1
    STRUCT = 2
    TEXT = 3  # views
    LIST = 4
    NULL = 5
    FOREIGN = 6  # kernels cannot read or write it


class Field(enum.IntEnum):
    """The slots of one node. Outputs use `VALID` and `DATA` only."""

    VALID = 0  # the validity bitmap, or 0 if there are no nulls
    VALID_BIT = 1  # the first row's bit in it
    DATA = 2  # values, views, or 64-bit offsets
    EXTRA = 3  # Boolean: the first row's bit; String: the data buffers; List: the first offset
    STEP = 4  # 0 broadcasts a column of one row, else 1


NODE_SLOTS = len(Field)


class Outcome(enum.IntEnum):
    """Why a row has no result. It sets its flag so, and the status word of that index."""

    NULL = 0  # not a failure, and not recorded
    RERUN = 1  # only the interpreter can tell
    NO_SCRATCH = 2
    NO_HEAP = 3
    LOOP_LIMIT = 4
    CANCELLED = 5
    FAILED = 6  # it raised and is to be null. It sets no flag, and adds one to the status word.


HEAP_CURSOR, ITEMS_CURSOR = 0, 7  # the status words that count the bytes asked for
STATUS_WORDS = 8
NOT_STARTED = 255  # the flag of a row that waits for a schedule to name it
INLINE_BYTES = 12  # a string's view holds this many in itself
NULL_WORD = -1  # a null string or list, among a list's items
WARP = 32
BLOCK_THREADS = 256
KERNEL_NAME = "gpu_udf_kernel"
