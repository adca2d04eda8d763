/* A Polars expression plugin that runs a compiled kernel over fixed-width columns.
 *
 * It takes the GIL only to have flagged rows run again. A plugin cannot raise a Python exception,
 * so `run` gives each row an array of one struct of `value` and `failed`. `native/plugin.py` raises
 * where that is true, and `unwrap` then takes the values out of their arrays.
 */
#include "job.h"

enum { NON_BLOCKING = 1 };
enum { MIN_GPU_ROWS = 32 << 10, MAX_CPU_ROWS = 64 << 10, NANOSECONDS_PER_HELPER = 100000 };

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
    int64_t others = MAX(running_batches(), 1), rows = batch->rows;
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

static __thread const char *last_error = "";

static Job *enter_or_explain(const char *options, size_t size) {
    Job *job = enter(options, size);
    if (!job) last_error = "the query that this gpu_udf expression was planned for has ended";
    return job;
}

EXPORT uint32_t _polars_plugin_get_version(void) { return 1; }

EXPORT const char *_polars_plugin_get_last_error_message(void) { return last_error; }

EXPORT void _polars_plugin_field_run(Schema *inputs, size_t count, Schema *result,
                                     const char *options, size_t size) {
    Job *job = enter_or_explain(options, size);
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
    Batch batch = {.job = enter_or_explain(options, size)};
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
