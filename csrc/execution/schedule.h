/* The order in which a kernel takes some of a slice's rows, and the scratch space of each.
 *
 * Without a schedule a kernel takes all rows in turn, and each thread has the same scratch space.
 * That suits rows that are alike. But a warp is as slow as its longest row, so long rows are
 * sorted, and the longest of all share their warp with few others or none.
 */
#pragma once

#include "execution/workspace.h"

typedef struct {
    int64_t row, size; /* within the slice, and the bytes of its strings and lists */
} SizedRow;

typedef struct {
    SizedRow *items;
    int64_t count;
} SizedRows;

/* The scratch space for a row: so many bytes, and so many more for each of its own */
typedef struct {
    int64_t base;
    double ratio;
} Scratch;

static inline int64_t scratch_for(Scratch scratch, SizedRow row) {
    /* Threads a power of two apart would fight for the same lines of cache. */
    return ROUND_UP(scratch.base + (int64_t)(scratch.ratio * row.size), 64) + 32;
}

SizedRows rows_by_size(const Attempt *attempt, int outcome);
int64_t schedule_rows(Attempt *attempt, SizedRows rows, Scratch scratch, int *error);
