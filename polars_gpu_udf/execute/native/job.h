/* A query's work as the native runner divides it: jobs, batches, segments and pieces. */
#ifndef GPU_UDF_JOB_H
#define GPU_UDF_JOB_H

#include "arrow.h"

/* From `abi.py` and `columns/layout.py` */
enum { ROWS, SPAN, FLAGS, STATUS };
enum { VALID, VALID_BIT, DATA, EXTRA, STEP };
enum { FIXED, BITS, STRUCT };
enum { RERUN = 1, STATUS_WORDS = 8, WARP = 32 };

enum { OUT_OF_MEMORY = -1, WRONG_INPUT = -2, STOPPED = -3 }; /* or a CUDA error's number */
enum { ALIGNMENT = 128 };

typedef struct {
    int64_t shape, width, slot, children;
    int64_t uses_validity, uses_data, skips; /* `skips`: its nulls are the result's too */
    const char *format, *name;
} Node;

/* One query's use of one kernel. Python fills it in and keeps it alive. */
typedef struct Job {
    int64_t token;
    Place *place;
    void *kernel;
    int64_t *table, table_size;
    int64_t *parameters, parameter_count; /* the slots that a GPU kernel takes */
    Node *nodes;                          /* depth first: the inputs, then the output */
    int64_t input_count, input_nodes, node_count;
    int64_t makes_nulls, memory_limit, piece_bytes, grid_blocks, min_blocks;
    int (*settle)(int64_t token, int64_t *table, int64_t first_row);
    int64_t error, active, rows, busy_since;
    struct Job *next;
} Job;

/* Rows that lie in one chunk of every input. They make one chunk of the result. */
typedef struct {
    int64_t first_row, rows, has_nulls, *table;
    Array *result, **outputs;
} Segment;

/* One call from Polars */
typedef struct {
    Job *job;
    Segment *segments;
    int64_t segment_count, rows, piece_rows, blocks;
    int64_t next_segment, next_row;
} Batch;

#define ADD(counter, amount) __atomic_fetch_add(&(counter), amount, __ATOMIC_RELAXED)

static inline int failed(Job *job) { return __atomic_load_n(&job->error, __ATOMIC_RELAXED) != 0; }
static inline int64_t bitmap_size(int64_t rows) { return ROUND_UP(rows, WARP) / 8; }
static inline int64_t data_size(Node *node, int64_t rows) {
    return node->shape == BITS ? bitmap_size(rows) : node->width * rows;
}

/* job.c */
EXPORT void gu_fail(Job *job, int64_t error);
Job *enter(const char *options, size_t size); /* NULL if the job that they name has ended */
void leave(Job *job);
int64_t running_batches(void); /* over all jobs */
int64_t now(void);

/* segments.c */
Schema *describe_result(Schema *schema, Job *job, const char *name);
void plan_segments(Batch *batch, Series *inputs);
Array *finish_segment(Job *job, Segment *segment);

/* pieces.c */
int64_t bits_per_row(Job *job);
Block *take_space(Job *job, int64_t *rows);
void run_piece(Batch *batch, Segment *segment, int64_t start, int64_t rows, char *space,
               void *stream);

#endif
