/* A query's work as the runner divides it.
 *
 * A job is one query's use of one function. Polars calls it with batches. Workers cut a batch into
 * pieces of about equal weight, and take each through the kernel, on the GPU or the host.
 */
#ifndef GPU_UDF_RUNNER_H
#define GPU_UDF_RUNNER_H

#include "arrow.h"

/* A GPU's thread takes about this many times as long as a core of the host. */
enum { GPU_THREAD_SLOWDOWN = 48 };

typedef LIST(int64_t) Rows;

typedef struct Job {
    Owner owner;
    Order *order; /* Python keeps it until `gu_close` has said that it may go */
    Recipe *recipe;
    Place *host, *gpu;
    Arena results;
    Mutex preparing;   /* held while uploading what pieces share */
    Mutex loading;     /* held while Python loads the host's kernel */
    Mutex remembering; /* guards the memos */
    LIST(struct Worker *) workers;
    LIST(struct Memo *) memos;
    struct Broadcast **broadcasts; /* the last of each input that was too large to stage */
    Owners shared_text;
    int64_t busy_since, gpu_scratch, regret, in_python;
    int64_t pin_epoch; /* its GPU's, when it was opened */
    bool closed, gpu_failed, asked_for_host, host_is_ready, launches_are_brief, rows_are_long,
        weighs_exactly;
    struct Job *next;
} Job;

/* What some rows of the inputs come to, in bytes */
typedef struct {
    int64_t fixed;            /* values, views, offsets and bitmaps */
    int64_t variable;         /* the bytes of long strings, and the items of lists */
    int64_t resident;         /* the part of those two that is on the GPU already */
    int64_t longest;          /* the variable part of the largest row, or more */
    const Array *shared_text; /* strings whose rows come to far more than their buffers do */
    Chunk *shared_chunk;
    bool may_guess, is_guess; /* the variable part, from a few rows */
} Weight;

/* The result for some of a batch's rows. There is one for a batch, or with lists for each piece. */
typedef struct {
    int64_t first_row, rows;
    Array **arrays;      /* for each node that is not inside a list */
    int64_t *on_device;  /* the address of each one's values, if they are pinned */
    LIST(Buffer) heaps;  /* the data buffers of all its strings */
    LIST(Array *) texts; /* the arrays that will get those */
} Output;

typedef struct {
    int64_t start, rows;
    Weight weight;
} Piece;

typedef struct {
    int64_t start, rows;
    int64_t step; /* how many of them to claim at a time */
} Range;

typedef struct {
    Job *job;
    Column *inputs;
    int64_t rows;
    bool has_nulls, has_lists, has_uploaded;
    int64_t row_bytes;   /* of the result */
    int64_t piece_bytes; /* the weight to aim for */
    int64_t lanes;       /* how many workers, of all batches, share the link */
    Piece sample;        /* its first rows, weighed */
    LIST(Range) pending;
    int64_t undecided; /* claims that may yet be handed back in part */
    struct Broadcast **broadcasts;
    LIST(Output *) outputs;
    LIST(Rows) flagged;  /* for each piece that has any */
    int64_t endless_row; /* one that passed the loop limit, or -1 */
} Batch;

typedef struct Worker {
    Batch *batch;
    void *stream;
    int64_t waited;                    /* for the GPU, during this piece */
    Block *staging, *device, *scratch; /* for the GPU */
    Block *memory, *host_scratch;      /* for the host */
    int64_t *cancel;                   /* the word that its running kernel watches */
} Worker;

/* Where a kernel's inputs are put. What it can reach where it lies is not copied. */
typedef struct {
    Place *gpu; /* NULL for a kernel on the host */
    char *data;
    int64_t address; /* of `data`, as the kernel sees it */
    int64_t capacity, used, copied;
    int64_t longest;   /* of the strings that it has seen */
    bool reads_pinned; /* the kernel may read pinned memory across the link */
    Owners residents;
} Stage;

/* A large input of one row, on the GPU */
typedef struct Broadcast {
    Owner owner;
    Column column;
    Block *block;
    Owners residents;
    int64_t table[];
} Broadcast;

typedef enum { DONE, TOO_BIG, OUTDATED, BETTER_ON_HOST, FAILED } Ending;

#define EACH_INPUT(node, index, recipe)                             \
    for (int64_t index = 0, at_ = 0; index < (recipe)->input_count; \
         at_ += (recipe)->nodes[at_].extent, index++)               \
        for (const Node *node = (recipe)->nodes + at_; node; node = NULL)

static inline bool has_failed(Job *job) { return GET(job->order->error) != 0; }
/* Whether the GPU still reaches the results that were pinned for this job */
static inline bool pins_hold(Job *job) { return job->pin_epoch == GET(job->gpu->pin_epoch); }
static inline bool is_broadcast(const Batch *batch, int64_t input) {
    return batch->inputs[input].rows != batch->rows;
}

/* job.c */
extern Callbacks python;
Job *find_job(int64_t token); /* a new reference, or NULL if it has ended */
void fail(Job *job, int64_t error);
int64_t running_batches(void);
/* The result for these columns, which it frees. It is empty if the job has failed. */
Column answer(Job *job, int64_t use, Column *inputs, Schema *const *schemas, int64_t *rows);

/* memo.c */
bool recall(Job *job, int64_t use, const Column *inputs, Column *result, struct Memo **claim);
void remember(Job *job, struct Memo *memo, const Column *result);

/* categories.c */
Column run_categories(Job *job, const Column *codes);

/* batch.c */
Column run_batch(Job *job, Column *inputs, void *const *schemas, int64_t rows);

/* engines.c */
int64_t work_of(const Batch *batch, const Piece *piece);
bool has_host_kernel(Job *job);
Ending run_piece(Worker *worker, const Piece *piece, bool on_host);

/* piece.c */
Ending run_on(Worker *worker, Place *gpu, const Piece *piece, int *error);
void rest(Worker *worker);

/* lanes.c */
int take_lane(Worker *worker);
void leave_lane(Worker *worker);
int launch(Worker *worker, int64_t *table, int64_t blocks);
int wait_for(Worker *worker);
void note_waiting(Worker *worker);

/* weights.c */
Weight weigh_input(const Column *column, const Node *node, Place *gpu, bool may_guess,
                   int64_t start, int64_t rows);
int64_t bytes_of(const Column *column, const Node *node);

/* inputs.c */
void bind_input(Stage *stage, const Column *column, const Node *node, int64_t start, int64_t rows,
                int64_t *table);

/* shared.c */
Weight weigh(Batch *batch, int64_t start, int64_t rows);
int upload_broadcasts(Batch *batch);

/* residents.c */
int64_t resident_address(Place *gpu, const void *data, int64_t size, Owners *holds);
bool resident_text(Place *gpu, const Array *text, int64_t *addresses, Owners *holds);
Owner *make_resident(Place *gpu, Chunk *chunk, const Buffer *buffers, int64_t count, int *error);
int upload(Place *gpu, int64_t address, const void *data, int64_t size);

/* outputs.c */
int64_t value_width(const Node *node);
Buffer result_buffer(Job *job, int64_t size);
Output *new_output(Batch *batch, int64_t first_row, int64_t rows);
void free_output(Output *output);
Column finish_outputs(Batch *batch, Rows rows, const Column *again);

/* lists.c */
void unpack_lists(Job *job, Output *output, const Node *node, Array *array, const int64_t *cells,
                  const int64_t *items);

/* reruns.c */
Column rerun(Job *job, const Column *inputs, void *const *schemas, Rows rows, int64_t outcome);

#endif
