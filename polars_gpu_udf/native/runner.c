/* A Polars expression plugin that runs a compiled kernel over fixed-width columns.
 *
 * It takes the GIL only to have flagged rows run again. A plugin cannot raise a Python exception,
 * so `run` gives each row an array of one struct of `value` and `failed`. `native/plugin.py` raises
 * where that is true, and `unwrap` then takes the values out of their arrays.
 * On a GPU, kernels read and write pinned host memory directly and need no device memory.
 */
#include "arrow.h"

#include <time.h>

/* From `abi.py` and `columns/layout.py` */
enum { ROWS, SPAN, FLAGS, STATUS };
enum { VALID, VALID_BIT, DATA, EXTRA, STEP };
enum { FIXED, BITS, STRUCT };
enum { RERUN = 1, STATUS_WORDS = 8, WARP = 32 };

enum { OUT_OF_MEMORY = -1, WRONG_INPUT = -2, STOPPED = -3 }; /* or a CUDA error's number */
enum { BLOCK_THREADS = 256, ALIGNMENT = 128, SMALL_RESULT = 64 << 10, NON_BLOCKING = 1 };
enum { MIN_GPU_ROWS = 32 << 10, MAX_CPU_ROWS = 64 << 10, NANOSECONDS_PER_HELPER = 100000 };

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

static Job *jobs;
static int64_t running; /* batches, over all jobs */
static __thread const char *last_error = "";

#define ADD(counter, amount) __atomic_fetch_add(&(counter), amount, __ATOMIC_RELAXED)

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static int failed(Job *job) { return __atomic_load_n(&job->error, __ATOMIC_RELAXED) != 0; }

EXPORT void gu_fail(Job *job, int64_t error) {
    lock();
    if (!job->error) job->error = error;
    unlock();
}

EXPORT void gu_open(Job *job) {
    lock();
    job->next = jobs;
    jobs = job;
    unlock();
}

/* Stop a job. Its memory may go once this returns zero. */
EXPORT int64_t gu_close(Job *job) {
    gu_fail(job, STOPPED);
    lock();
    Job **link = &jobs;
    while (*link && *link != job) link = &(*link)->next;
    if (*link) *link = job->next;
    int64_t active = job->active;
    unlock();
    return active;
}

static Job *enter(const char *options, size_t size) {
    const char *mark = memmem(options, size, "token=", 6);
    int64_t token = mark ? strtoll(mark + 6, NULL, 10) : -1;
    lock();
    Job *job = jobs;
    while (job && job->token != token) job = job->next;
    if (job && job->active++ == 0) job->busy_since = now();
    running += job != NULL;
    unlock();
    last_error = "the query that this gpu_udf expression was planned for has ended";
    return job;
}

static void leave(Job *job) {
    lock();
    running--;
    if (--job->active == 0) job->place->nanoseconds += now() - job->busy_since;
    unlock();
}

/* Results */

static Node *describe_node(Schema *schema, Node *node) {
    describe(schema, node->format, node->name, node->children);
    Node *next = node + 1;
    for (int64_t i = 0; i < node->children; i++) next = describe_node(schema->children[i], next);
    return next;
}

static Schema *describe_result(Schema *schema, Job *job, const char *name) {
    Schema *pair = describe(describe(schema, "+w:1", name, 1)->children[0], "+s", "item", 2);
    describe_node(pair->children[0], &job->nodes[job->input_nodes]);
    describe(pair->children[1], "b", "failed", 0);
    return schema;
}

/* Small results, and those past the limit, go to ordinary memory by way of a staging buffer. */
static char *add_buffer(Job *job, Array *array, int index, int64_t size) {
    Block *block = size > SMALL_RESULT ? gu_take(job->place, size, job->memory_limit) : NULL;
    if (!block && !(block = gu_ordinary(size))) gu_fail(job, OUT_OF_MEMORY);
    ((Storage *)array->private_data)->blocks[index] = block;
    return array->buffers[index] = block ? block->data : NULL;
}

static int64_t bitmap_size(int64_t rows) { return ROUND_UP(rows, WARP) / 8; }

static int64_t data_size(Node *node, int64_t rows) {
    return node->shape == BITS ? bitmap_size(rows) : node->width * rows;
}

static Array *new_output(Job *job, Segment *segment, int64_t *index) {
    Node *node = &job->nodes[*index];
    int64_t *slots = segment->table + node->slot, rows = segment->rows;
    Array *array = segment->outputs[(*index)++] =
        new_array(rows, node->shape == STRUCT ? 1 : 2, node->children);
    slots[VALID] = (intptr_t)add_buffer(job, array, 0, bitmap_size(rows));
    if (node->shape != STRUCT)
        slots[DATA] = (intptr_t)add_buffer(job, array, 1, data_size(node, rows));
    for (int64_t i = 0; i < node->children; i++)
        array->children[i] = new_output(job, segment, index);
    return array;
}

/* The segment's chunk of the result. After a failure its values are null, being partly unwritten.
 */
static Array *finish_segment(Job *job, Segment *segment) {
    Array *pair = new_array(segment->rows, 1, 2), *mark = new_array(segment->rows, 2, 0);
    int64_t size = bitmap_size(segment->rows), bad = failed(job);
    static char zeros[1 << 27]; /* never written, so it takes no memory */
    mark->buffers[1] = zeros;
    if ((bad || size > (int64_t)sizeof zeros) && add_buffer(job, mark, 1, size))
        memset(mark->buffers[1], bad ? 0xFF : 0, size);
    for (int64_t i = job->input_nodes; i < job->node_count; i++) {
        Array *array = segment->outputs[i];
        Storage *storage = array->private_data;
        array->null_count = segment->has_nulls || bad ? -1 : 0;
        if (bad && array->buffers[0]) memset(array->buffers[0], 0, size);
        if (array->null_count == 0) {
            gu_give(storage->blocks[0]);
            storage->blocks[0] = NULL, array->buffers[0] = NULL;
        }
    }
    Array *arrays = new_array(segment->rows, 1, 1);
    arrays->children[0] = pair, pair->children[0] = segment->result, pair->children[1] = mark;
    return arrays;
}

/* Inputs */

static int matches(Node **cursor, Schema *schema) {
    Node *node = (*cursor)++;
    int same =
        strncmp(node->format, schema->format, 3) == 0 && node->children == schema->child_count;
    for (int64_t i = 0; same && i < node->children; i++)
        same = matches(cursor, schema->children[i]);
    return same;
}

static Node *bind(Segment *segment, Node *node, Array *array, int64_t row, int64_t step) {
    int64_t *slots = segment->table + node->slot;
    row += array->offset;
    slots[STEP] = step;
    slots[VALID] = array->null_count ? (intptr_t)array->buffers[0] : 0;
    slots[VALID_BIT] = row;
    if (node->shape != STRUCT) slots[DATA] = (intptr_t)array->buffers[1] + row * node->width;
    if (node->shape == BITS) slots[EXTRA] = row;
    segment->has_nulls |= slots[VALID] && node->skips;
    Node *next = node + 1;
    for (int64_t i = 0; i < node->children; i++)
        next = bind(segment, next, array->children[i], row, step);
    return next;
}

static int64_t length_of(Series *series) {
    int64_t rows = 0;
    for (size_t i = 0; i < series->chunk_count; i++) rows += series->chunks[i]->length;
    return rows;
}

/* Cut the rows wherever any input changes chunk. There is always at least one segment. */
static void plan_segments(Batch *batch, Series *inputs) {
    Job *job = batch->job;
    int64_t count = job->input_count, most = 1, chunk[count], row[count], step[count];
    Node *cursor = job->nodes;
    batch->rows = 1;
    for (int64_t i = 0; i < count; i++) {
        int64_t length = length_of(&inputs[i]);
        chunk[i] = row[i] = 0, step[i] = length != 1, most += inputs[i].chunk_count;
        if (!failed(job) && !matches(&cursor, inputs[i].field)) gu_fail(job, WRONG_INPUT);
        if (step[i] && batch->rows != 1 && batch->rows != length) gu_fail(job, WRONG_INPUT);
        if (step[i]) batch->rows = length;
    }
    batch->segments = zeroed(most, sizeof(Segment));
    int64_t done = 0;
    do {
        Segment *segment = &batch->segments[batch->segment_count++];
        *segment = (Segment){done,
                             batch->rows - done,
                             job->makes_nulls,
                             zeroed(job->table_size, 8),
                             NULL,
                             zeroed(job->node_count, sizeof(Array *))};
        memcpy(segment->table, job->table, 8 * job->table_size);
        int usable = batch->rows > 0 && !failed(job);
        cursor = job->nodes;
        for (int64_t i = 0; usable && i < count; i++) {
            while (row[i] == inputs[i].chunks[chunk[i]]->length) chunk[i]++, row[i] = 0;
            Array *array = inputs[i].chunks[chunk[i]];
            cursor = bind(segment, cursor, array, row[i], step[i]);
            if (step[i]) segment->rows = MIN(segment->rows, array->length - row[i]);
        }
        for (int64_t i = 0; i < count; i++) row[i] += step[i] * segment->rows;
        int64_t index = job->input_nodes;
        segment->result = new_output(job, segment, &index);
        done += segment->rows;
    } while (done < batch->rows);
}

/* Pieces */

/* The table for some of a segment's rows, in the columns' own memory. */
static void narrow(Job *job, Segment *segment, int64_t start, int64_t rows, int64_t *table) {
    memcpy(table, segment->table, 8 * job->table_size);
    table[ROWS] = rows, table[SPAN] = ROUND_UP(rows, WARP);
    for (int64_t i = 0; i < job->node_count; i++) {
        Node *node = &job->nodes[i];
        int64_t *slots = table + node->slot, skipped = start * slots[STEP];
        if (i >= job->input_nodes) {
            slots[VALID] += start / 8;
            slots[DATA] += data_size(node, start);
        } else {
            slots[VALID_BIT] += skipped;
            slots[DATA] += skipped * node->width;
            slots[EXTRA] += skipped;
        }
    }
}

typedef struct {
    char *to, *from;
    int64_t size;
} Copy;

/* A piece's pinned working memory, and the results to be copied out of it afterwards */
typedef struct {
    char *free;
    Copy *copies;
    int64_t count, uploaded, downloaded;
} Staging;

static int64_t reserve(Staging *staging, int64_t size) {
    char *address = staging->free;
    staging->free += ROUND_UP(size, ALIGNMENT);
    return (intptr_t)address;
}

static void stage_input(Staging *staging, int64_t *address, int64_t size) {
    *address = (intptr_t)memcpy((char *)reserve(staging, size), (char *)*address, size);
    staging->uploaded += size;
}

static void stage_bits(Staging *staging, int64_t *address, int64_t *first, int64_t rows) {
    *address += *first / 8, *first %= 8;
    stage_input(staging, address, (*first + rows + 7) / 8);
}

static void stage_output(Staging *staging, int64_t *address, Block *block, int64_t size) {
    staging->downloaded += size;
    if (block->place) return;
    int64_t staged = reserve(staging, size);
    staging->copies[staging->count++] = (Copy){(char *)*address, (char *)staged, size};
    *address = staged;
}

static int launch(Batch *batch, Segment *segment, int64_t *table, char *space, void *stream) {
    Job *job = batch->job;
    Place *place = job->place;
    int64_t rows = table[ROWS];
    Copy copies[2 * job->node_count];
    Staging staging = {.free = space, .copies = copies};
    for (int64_t i = 0; i < job->input_nodes; i++) {
        Node *node = &job->nodes[i];
        int64_t *slots = table + node->slot, count = slots[STEP] ? rows : 1;
        if (node->uses_validity && slots[VALID])
            stage_bits(&staging, &slots[VALID], &slots[VALID_BIT], count);
        if (node->uses_data && node->shape == BITS)
            stage_bits(&staging, &slots[DATA], &slots[EXTRA], count);
        if (node->uses_data && node->shape == FIXED)
            stage_input(&staging, &slots[DATA], count * node->width);
    }
    for (int64_t i = job->input_nodes; i < job->node_count; i++) {
        Node *node = &job->nodes[i];
        int64_t *slots = table + node->slot;
        Block **blocks = ((Storage *)segment->outputs[i]->private_data)->blocks;
        if (slots[VALID]) stage_output(&staging, &slots[VALID], blocks[0], bitmap_size(rows));
        if (blocks[1]) stage_output(&staging, &slots[DATA], blocks[1], data_size(node, rows));
    }
    void *parameters[job->parameter_count];
    for (int64_t i = 0; i < job->parameter_count; i++) parameters[i] = &table[job->parameters[i]];
    unsigned blocks = MIN(batch->blocks, (rows + BLOCK_THREADS - 1) / BLOCK_THREADS);
    int status = place->driver.launch(job->kernel, blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, stream,
                                      parameters, NULL);
    if (status == 0) status = place->driver.synchronize(stream);
    for (int64_t i = 0; i < staging.count; i++)
        memcpy(copies[i].to, copies[i].from, copies[i].size);
    ADD(place->bytes_to_device, staging.uploaded),
        ADD(place->bytes_from_device, staging.downloaded);
    return status;
}

/* Where the result's only nulls are the inputs', the kernel is spared writing its bitmaps, which
 * would cross the link four bytes at a time. */
static void copy_nulls(Job *job, int64_t *table, uint8_t *restrict bitmap) {
    int64_t rows = table[ROWS];
    memset(bitmap, 0xFF, bitmap_size(rows));
    for (int64_t i = 0; i < job->input_nodes; i++) {
        int64_t *slots = table + job->nodes[i].slot, shift = slots[VALID_BIT] % 8;
        if (!job->nodes[i].skips || !slots[VALID]) continue;
        const uint8_t *from = (uint8_t *)slots[VALID] + slots[VALID_BIT] / 8;
        int64_t last = (shift + rows - 1) / 8;
        if (!slots[STEP] && !(*from >> shift & 1)) memset(bitmap, 0, bitmap_size(rows));
        for (int64_t j = 0; slots[STEP] && j < (rows + 7) / 8; j++)
            bitmap[j] &= (from[j] | (j < last ? from[j + 1] << 8 : 0)) >> shift;
    }
}

static void run_piece(Batch *batch, Segment *segment, int64_t start, int64_t rows, char *space,
                      void *stream) {
    Job *job = batch->job;
    int64_t own[job->table_size], table[job->table_size], *status = (int64_t *)space, flagged = 0;
    narrow(job, segment, start, rows, own);
    own[STATUS] = (intptr_t)space, own[FLAGS] = (intptr_t)space + ALIGNMENT;
    memset(space, 0, ALIGNMENT + rows);
    memcpy(table, own, sizeof table);

    for (int64_t i = job->input_nodes; !job->makes_nulls && i < job->node_count; i++) {
        copy_nulls(job, own, (uint8_t *)own[job->nodes[i].slot + VALID]);
        table[job->nodes[i].slot + VALID] = 0;
    }
    int error = 0;
    if (job->place->context)
        error =
            launch(batch, segment, table, space + ALIGNMENT + ROUND_UP(rows, ALIGNMENT), stream);
    else
        ((void (*)(int64_t *))job->kernel)(table);
    ADD(job->rows, rows), ADD(job->place->rows, rows);
    for (int i = RERUN; i < STATUS_WORDS; i++) flagged |= status[i];
    if (error) gu_fail(job, error);
    if (error || !flagged) return;

    enum { RAISED, SETTLED, SETTLED_WITH_NULLS };
    int outcome = job->settle(job->token, own, segment->first_row + start);
    if (outcome == RAISED) gu_fail(job, STOPPED);
    if (outcome == SETTLED_WITH_NULLS) __atomic_store_n(&segment->has_nulls, 1, __ATOMIC_RELAXED);
}

static int64_t bits_per_row(Job *job) {
    int64_t bits = 8; /* the flag */
    for (int64_t i = 0; i < job->node_count; i++)
        bits += 2 + 8 * job->nodes[i].width * job->nodes[i].uses_data;
    return bits;
}

/* Room for a piece's status and flags and, on a GPU, its columns. */
static Block *take_space(Job *job, int64_t *rows) {
    if (!job->place->context) return gu_ordinary(2 * ALIGNMENT + *rows);
    for (;; *rows = ROUND_UP(*rows / 2, WARP)) {
        int64_t size = *rows * bits_per_row(job) / 8 + (4 * job->node_count + 3) * ALIGNMENT;
        Block *block = gu_take(job->place, size, -1 - job->memory_limit);
        if (block || *rows <= WARP) return block;
    }
}

static int run_next_piece(Batch *batch, int64_t most, char *space, void *stream) {
    Segment *segment = NULL;
    int64_t start = 0, rows = 0;
    lock();
    if (batch->next_segment < batch->segment_count && !batch->job->error) {
        segment = &batch->segments[batch->next_segment];
        start = batch->next_row, rows = MIN(most, segment->rows - start);
        batch->next_row += rows;
        if (batch->next_row == segment->rows) batch->next_segment++, batch->next_row = 0;
    }
    unlock();
    if (segment) run_piece(batch, segment, start, rows, space, stream);
    return segment != NULL;
}

static void *work(void *argument) {
    Batch *batch = argument;
    Job *job = batch->job;
    Place *place = job->place;
    int64_t rows = batch->piece_rows;
    void *stream = NULL, *popped;
    Block *space = take_space(job, &rows);
    if (!space) return NULL; /* another thread may have had more luck */
    int error = place->context ? place->driver.push_context(place->context) : 0;
    int pushed = place->context && !error;
    lock();
    if (pushed && place->free_streams) stream = place->streams[--place->free_streams];
    unlock();
    if (pushed && !stream) error = place->driver.create_stream(&stream, NON_BLOCKING);
    if (error) gu_fail(job, error);
    while (run_next_piece(batch, rows, space->data, stream)) {
    }
    lock();
    if (stream && place->free_streams < MAX_THREADS) place->streams[place->free_streams++] = stream;
    unlock();
    if (pushed) place->driver.pop_context(&popped);
    gu_give(space);
    return NULL;
}

/* Polars may be running a batch on every core already, and then helpers would only get in the way.
 */
static void run_batch(Batch *batch) {
    Job *job = batch->job;
    int64_t others = MAX(__atomic_load_n(&running, __ATOMIC_RELAXED), 1), rows = batch->rows;
    int64_t threads = MAX(job->place->threads / others, 1), most = MAX_CPU_ROWS, share;
    if (job->place->context) {
        threads = MIN(threads, MAX(rows / MIN_GPU_ROWS, 1));
        most = 8 * job->piece_bytes / bits_per_row(job), share = (rows + threads - 1) / threads;
        batch->blocks = MAX(job->grid_blocks / (threads * others), job->min_blocks);
    } else { /* time a few rows, to see what helpers would be worth */
        int64_t space[(2 * ALIGNMENT) / 8], start = now();
        run_next_piece(batch, WARP, (char *)space, NULL);
        threads = MIN(threads, 1 + (now() - start) * (rows / WARP) / NANOSECONDS_PER_HELPER);
        share = threads > 1 ? rows / (8 * threads) : rows;
    }
    batch->piece_rows = ROUND_UP(MAX(MIN(share, most), 1), WARP);
    gu_in_parallel(threads, work, batch);
    if (batch->next_segment < batch->segment_count) gu_fail(job, OUT_OF_MEMORY);
}

/* The entry points that Polars looks for */

EXPORT uint32_t _polars_plugin_get_version(void) { return 1; }

EXPORT const char *_polars_plugin_get_last_error_message(void) { return last_error; }

EXPORT void _polars_plugin_field_run(Schema *inputs, size_t count, Schema *result,
                                     const char *options, size_t size) {
    Job *job = enter(options, size);
    if (!job) return;
    describe_result(result, job, count ? inputs[0].name : "");
    leave(job);
}

static int has_all_buffers(Array *array) {
    int complete = array->buffer_count == 1 || array->buffers[1];
    for (int64_t i = 0; i < array->child_count; i++)
        complete &= has_all_buffers(array->children[i]);
    return complete;
}

EXPORT void _polars_plugin_run(Series *inputs, size_t count, const char *options, size_t size,
                               Series *result, void *caller) {
    Batch batch = {.job = enter(options, size)};
    (void)caller;
    if (batch.job) {
        plan_segments(&batch, inputs);
        if (batch.rows > 0 && !failed(batch.job)) run_batch(&batch);
        Array **chunks = zeroed(batch.segment_count, sizeof(Array *));
        int complete = 1;
        for (int64_t i = 0; i < batch.segment_count; i++) {
            complete &= has_all_buffers(chunks[i] = finish_segment(batch.job, &batch.segments[i]));
            free(batch.segments[i].table), free(batch.segments[i].outputs);
        }
        Schema *field =
            describe_result(zeroed(1, sizeof(Schema)), batch.job, inputs[0].field->name);
        Series series = {field, chunks, batch.segment_count, release_series, chunks};
        if (complete) *result = series;
        for (int64_t i = 0; !complete && i < batch.segment_count; i++) release_array(chunks[i]);
        if (!complete) release_series(&series), last_error = "gpu_udf has no memory for its result";
        free(batch.segments);
        leave(batch.job);
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < inputs[i].chunk_count; j++)
            inputs[i].chunks[j]->release(inputs[i].chunks[j]);
        inputs[i].release(&inputs[i]);
    }
}
