/* Binding some rows of a column to a kernel's slots.
 *
 * The rows may lie in many chunks. They are copied only if the kernel cannot reach them as they
 * are, and then without whatever else their buffers hold.
 */
#pragma once

#include "columns/column.h"
#include "memory/device.h"

/* Where a kernel's inputs are put. What it can reach where it lies is not copied. */
typedef struct {
    Device *gpu; /* NULL for a kernel on the host */
    char *data;
    int64_t address; /* of `data`, as the kernel sees it */
    int64_t capacity, used, copied;
    int64_t longest;   /* of the strings that it has seen */
    bool reads_pinned; /* the kernel may read pinned memory across the link */
    Owners residents;
} Staging;

void bind_input(Staging *staging, const Column *column, const Node *node, int64_t start,
                int64_t rows, int64_t *table);
