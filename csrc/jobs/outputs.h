/* The arrays of a result: making them, putting in the rows that ran again, and finishing them. */
#pragma once

#include "jobs/batch.h"

/* The result for some of a batch's rows. There is one for a batch, or one for each slice. */
typedef struct Output {
    int64_t first_row, rows;
    Array **arrays;         /* for each node that is not inside a list */
    int64_t *gpu_addresses; /* the address of each one's values, if they are pinned */
    LIST(Buffer) heaps;     /* the data buffers of all its strings */
    LIST(Array *) texts;    /* the arrays that will get those */
} Output;

Output *new_output(Batch *batch, int64_t first_row, int64_t rows);
void free_output(Output *output);
void merge_outputs(const Node *node, Output *output, Output *other, const uint8_t *is_others);
Column finish_outputs(Batch *batch, Rows rows, const Column *again);
