#include "execution/scheduler.h"

#include "execution/engines.h"
#include "jobs/broadcasts.h"
#include "jobs/outputs.h"
#include "jobs/reruns.h"

#define SAMPLE_ROWS (128 * KIB)
#define MOST_ROWS MIB
#define LARGEST_SLICE (16 * MIB)
#define GPU_SLICE (4 * MIB) /* more would leave the cache between staging and the link */
#define HOST_SLICE (2 * MIB)
#define BYTES_FOR_A_WORKER (512 * KIB)
#define TIME_FOR_A_HELPER (100 * MICROSECOND)
#define LARGE_BATCH (256 * MIB) /* worth compiling for the host, to see if that is faster */
#define LONG_CHUNK (8 * KIB)    /* rows, which are not worth copying to join the next chunk's */
#define ROWS_FOR_A_GPU (8 * KIB)

/* What a slice costs in memory and on the link */
static int64_t footprint_of(const Batch *batch, const Slice *slice) {
    KernelLayout *layout = batch->job->layout;
    int64_t bytes = data_bytes(batch, slice);
    double heaps = (layout->uses_heap ? GET(layout->heap_ratio) : 0) +
                   (layout->uses_items ? GET(layout->items_ratio) : 0);
    return bytes - slice->sizes.resident + (int64_t)(bytes * heaps);
}

static Slice measured_slice(Batch *batch, int64_t start, int64_t rows) {
    bool stands = !batch->sample.sizes.is_guess || !GET(batch->job->measures_exactly);
    if (stands && start == batch->sample.start && rows == batch->sample.rows) return batch->sample;
    return (Slice){start, rows, measure_rows(batch, start, rows)};
}

static void requeue(Batch *batch, int64_t start, int64_t rows, int64_t step) {
    lock(&runner_lock);
    if (rows) PUSH(batch->pending, (Range){start, rows, MAX(step, 1)});
    unlock(&runner_lock);
}

/* End at the end of a long chunk, so that the rows can be used where they lie. */
static int64_t up_to_chunk(const Batch *batch, int64_t start, int64_t rows) {
    for (int64_t i = 0; i < batch->job->layout->input_count; i++) {
        if (is_broadcast(batch, i)) continue;
        const Chunk *chunk = *chunk_at(&batch->inputs[i], start);
        if (chunk->array.length >= LONG_CHUNK && !batch->has_long_rows)
            rows = MIN(rows, chunk->first_row + chunk->array.length - start);
    }
    return rows;
}

/* No rows means that there is nothing more to do. */
static Range claim(Batch *batch) {
    for (;; nap(20 * MICROSECOND)) {
        Range claimed = {0};
        lock(&runner_lock);
        bool over = has_failed(batch->job) || (!batch->pending.count && !batch->undecided);
        if (!over && batch->pending.count) {
            Range *range = &batch->pending.items[batch->pending.count - 1];
            claimed = *range;
            claimed.rows = up_to_chunk(batch, range->start, MIN(range->rows, range->step));
            range->start += claimed.rows, range->rows -= claimed.rows;
            batch->pending.count -= !range->rows, batch->undecided++;
        }
        unlock(&runner_lock);
        if (over || claimed.rows) return claimed;
    }
}

static Slice cut_slice(Batch *batch, Range claimed, int64_t most) {
    Slice slice = measured_slice(batch, claimed.start, claimed.rows);
    for (int64_t footprint;
         slice.rows > 1 && (footprint = footprint_of(batch, &slice)) > most + most / 2;) {
        int64_t parts = footprint - slice.sizes.longest > most ? DIVIDE_UP(footprint, most) : 2;
        int64_t rows = DIVIDE_UP(slice.rows, MIN(parts, 16));
        requeue(batch, slice.start + rows, slice.rows - rows, rows);
        slice = measured_slice(batch, slice.start, rows);
    }
    lock(&runner_lock);
    batch->undecided--;
    unlock(&runner_lock);
    return slice;
}

static void run_next(Worker *worker, Range claimed, int64_t most, bool on_host) {
    Slice slice = cut_slice(worker->batch, claimed, most);
    if (run_slice(worker, &slice, on_host) == TOO_BIG)
        requeue(worker->batch, slice.start, slice.rows, DIVIDE_UP(slice.rows, 2));
}

static void work(void *batch) {
    Worker worker = {.batch = batch};
    for (Range claimed; (claimed = claim(batch)).rows;)
        run_next(&worker, claimed, worker.batch->slice_bytes, worker.batch->stays_on_host);
    release_worker(&worker);
}

/* Run the first few rows on the host, to learn the kernel's pace there. */
static void learn_host_pace(Batch *batch) {
    Worker worker = {.batch = batch};
    int64_t start = now();
    for (int64_t rows = 4; rows <= 4 * KIB && now() - start < TIME_FOR_A_HELPER / 4; rows *= 32) {
        if (batch->pending.count != 1) break;
        batch->pending.items[0].step = rows;
        Range claimed = claim(batch);
        if (claimed.rows) run_next(&worker, claimed, 16 * rows * KIB, true);
    }
    release_worker(&worker);
}

/* Polars may be running a batch on every core already, and helpers would only get in the way. */
static void run_slices(Batch *batch) {
    Job *job = batch->job;
    JobState *state = job->state;
    int64_t others = MAX(running_batches(), 1), rows = batch->rows;
    double scale = (double)rows / batch->sample.rows;
    double footprint = footprint_of(batch, &batch->sample) * scale;
    double total = data_bytes(batch, &batch->sample) * scale;
    settle_engine(batch, total);
    Device *gpu = GET(job->host_only) ? NULL : job->gpu;
    int64_t threads = MAX((gpu ? gpu : job->host)->hardware.threads / others, 1);
    batch->gpu_workers = gpu ? MIN(others, gpu->hardware.threads) : 0;
    requeue(batch, 0, rows, rows);

    if (state->may_mix && !job->layout->loops && footprint > LARGE_BATCH) has_host_kernel(job);
    bool on_host = GET(job->host_is_ready) && (!gpu || state->may_mix);
    bool unknown = !GET(job->layout->host_nanoseconds) || job->layout->loops;
    if (on_host && unknown && threads > 1 && rows > 1) learn_host_pace(batch);
    double helpers = on_host ? total * GET(job->layout->host_nanoseconds) / TIME_FOR_A_HELPER : 0;
    if (batch->has_long_rows && !long_rows_suit_gpu(batch, threads)) {
        batch->stays_on_host = true, gpu = NULL;
        threads = MAX(job->host->hardware.threads / others, 1);
    }
    if (gpu) {
        helpers = footprint / rows > KIB ? MAX(helpers, footprint / BYTES_FOR_A_WORKER)
                                         : footprint / BYTES_FOR_A_WORKER;
        threads = CLAMP((int64_t)helpers, 1, threads);
        batch->gpu_workers = MIN(threads * others, gpu->hardware.threads);
        int64_t usual = GPU_SLICE * (1 + (job->layout->loops && job->layout->reads_in_order));
        int64_t most = CLAMP((int64_t)(footprint / rows * ROWS_FOR_A_GPU), usual, LARGEST_SLICE);
        if (batch->has_long_rows) most = bytes_for_long_rows(batch);
        /* Each worker gets the same number of slices, and a batch of a lazy query stays whole. */
        int64_t slices =
            footprint < (batch->has_long_rows ? 1 : 2) * most ? 1 : (int64_t)(footprint / most) + 1;
        batch->slice_bytes = footprint / ROUND_UP(slices, threads);
    } else {
        threads = CLAMP((int64_t)helpers, 1, threads);
        batch->slice_bytes = MIN(threads > 1 ? footprint / (8 * threads) : footprint, HOST_SLICE);
    }
    int64_t step = MIN((int64_t)(batch->slice_bytes / footprint * rows) + 2, MOST_ROWS);
    if (step > 8 * ABI_WARP) step = ROUND_UP(step, 2 * ABI_WARP); /* bitmaps then join up whole */
    batch->slice_bytes = MAX(batch->slice_bytes, gpu ? BYTES_FOR_A_WORKER : 16 * KIB);
    EACH(range, batch->pending) range->step = step;
    if (batch->pending.count) in_parallel(threads, work, batch);
}

static bool has_nulls(const Batch *batch) {
    bool found = batch->job->layout->makes_nulls;
    for (int64_t i = 0; batch->job->layout->skips_nulls && i < batch->job->layout->input_count; i++)
        EACH(chunk, batch->inputs[i].chunks) found |= (*chunk)->array.null_count != 0;
    return found;
}

static int by_first_row(const void *a, const void *b) {
    return ((const Rows *)a)->items[0] < ((const Rows *)b)->items[0] ? -1 : 1;
}

static Rows flagged_in_order(Batch *batch) {
    Rows all = {0};
    if (batch->flagged.count)
        qsort(batch->flagged.items, batch->flagged.count, sizeof(Rows), by_first_row);
    EACH(rows, batch->flagged) {
        EACH(row, *rows) PUSH(all, *row);
        free(rows->items);
    }
    free(batch->flagged.items);
    return all;
}

/* `schemas` are those of the inputs. The result is empty if the job has failed. */
Column run_batch(Job *job, Column *inputs, void *const *schemas, int64_t rows) {
    const Node *output = job->layout->output;
    Batch batch = {.job = job, .inputs = inputs, .rows = rows, .row_bytes = 1, .endless_row = -1};
    batch.has_nulls = has_nulls(&batch);
    batch.broadcasts = NEW(Broadcast *, job->layout->input_count);
    for (const Node *node = output; node < output + output->extent; node++) {
        batch.row_bytes += value_width(node), batch.has_many_outputs |= node->shape == SHAPE_LIST;
        if (node->shape == SHAPE_LIST) node += node->extent - 1;
    }
    batch.sample = measured_slice(&batch, 0, up_to_chunk(&batch, 0, MIN(rows, SAMPLE_ROWS)));
    batch.has_long_rows = job->gpu && !GET(job->host_only) && has_long_rows(&batch);
    if (batch.has_long_rows) batch.has_many_outputs = true, SET(job->measures_exactly, true);
    if (!batch.has_many_outputs) PUSH(batch.outputs, new_output(&batch, 0, rows));
    run_slices(&batch);
    for (int64_t i = 0; i < job->layout->input_count; i++) drop(batch.broadcasts[i]);

    Rows flagged = flagged_in_order(&batch);
    Column again = {0}, result = {0};
    if (batch.endless_row >= 0)
        again = rerun(job, inputs, schemas, (Rows){&batch.endless_row, 1}, OUTCOME_LOOP_LIMIT);
    else if (flagged.count && !has_failed(job))
        again = rerun(job, inputs, schemas, flagged, OUTCOME_RERUN);
    if (!has_failed(job)) result = finish_outputs(&batch, flagged, &again);
    EACH(each, batch.outputs) free_output(*each);
    free_column(&again), free(flagged.items);
    free(batch.outputs.items), free(batch.pending.items), free(batch.broadcasts);
    return result;
}
