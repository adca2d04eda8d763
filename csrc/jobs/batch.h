/* The rows of one call from Polars, and the slices into which workers cut them. */
#pragma once

#include "jobs/job.h"
#include "jobs/sizes.h"

typedef LIST(int64_t) Rows;

typedef struct {
    int64_t start, rows;
    Sizes sizes;
} Slice;

typedef struct {
    int64_t start, rows;
    int64_t step; /* how many of them to claim at a time */
} Range;

typedef struct {
    Job *job;
    Column *inputs;
    int64_t rows;
    bool has_nulls, has_uploaded;
    bool has_many_outputs; /* each slice has its own */
    bool has_long_rows;    /* a GPU takes them sorted, in large slices */
    bool stays_on_host;
    int64_t row_bytes;   /* of the result */
    int64_t slice_bytes; /* the size to aim for */
    int64_t gpu_workers; /* how many workers, of all batches, share the link */
    Slice sample;        /* its first rows, measured */
    LIST(Range) pending;
    int64_t undecided; /* claims that may yet be handed back in part */
    struct Broadcast **broadcasts;
    LIST(struct Output *) outputs;
    LIST(Rows) flagged;  /* for each slice that has any */
    int64_t endless_row; /* one that passed the loop limit, or -1 */
} Batch;

static inline bool is_broadcast(const Batch *batch, int64_t input) {
    return batch->inputs[input].rows != batch->rows;
}

Sizes measure_rows(Batch *batch, int64_t start, int64_t rows);
int64_t *measure_each_row(const Batch *batch, const Slice *slice);
int64_t data_bytes(const Batch *batch, const Slice *slice); /* its inputs and its results */
