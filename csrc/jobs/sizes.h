/* Measuring some rows of a column: the bytes of them that a kernel reads. */
#pragma once

#include "columns/column.h"
#include "memory/device.h"

/* What some rows of the inputs come to, in bytes */
typedef struct {
    int64_t fixed;            /* values, views, offsets and bitmaps */
    int64_t variable;         /* the bytes of long strings, and the items of lists */
    int64_t resident;         /* the part of those two that is on the GPU already */
    int64_t longest;          /* the variable part of the largest row, or more */
    const Array *shared_text; /* strings whose rows come to far more than their buffers do */
    Chunk *shared_chunk;
    bool may_guess, is_guess; /* the variable part, from a few rows */
} Sizes;

Sizes measure_input(const Column *column, const Node *node, Device *gpu, bool may_guess,
                    int64_t start, int64_t rows);
int64_t column_bytes(const Column *column, const Node *node);
void add_row_sizes(const Column *column, const Node *node, int64_t start, int64_t rows,
                   int64_t *sizes);
