"""The calling convention that kernels and both runners share. `native/job.h` mirrors it.

A kernel takes a table of 64-bit slots: the header below, then `NODE_SLOTS` for each node of the
input and output dtypes, then the function's captured floats.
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
    HEAP = 9  # where long strings and lists of the result go
    HEAP_SIZE = 10
    HEAP_INDEX = 11  # the heap's number among the result's string buffers


HEADER_SLOTS = len(Slot)


class Field(enum.IntEnum):
    """The slots of one node. Outputs use `VALID` and `DATA` only."""

    VALID = 0  # the validity bitmap, or 0 if there are no nulls
    VALID_BIT = 1  # the first row's bit in it
    DATA = 2  # values, or 64-bit offsets
    EXTRA = 3  # Boolean: the first row's bit; String: the bytes; List: the first offset
    STEP = 4  # 0 broadcasts a column of one row, else 1


NODE_SLOTS = len(Field)


class Outcome(enum.IntEnum):
    """Why a row has no result. A row that ends so also sets the status word of that index."""

    NULL = 0  # not a failure, and not recorded
    RERUN = 1  # only the interpreter can tell
    NO_SCRATCH = 2
    NO_HEAP = 3
    LOOP_LIMIT = 4
    CANCELLED = 5


HEAP_CURSOR = 0  # the status word that counts the heap bytes asked for
STATUS_WORDS = 8
WARP = 32  # pieces start at multiples of this, so that no two share a word of a bitmap
KERNEL_NAME = "gpu_udf_kernel"
