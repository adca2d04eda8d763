#include "execution/scheduler.h"

#include "execution/engines.h"
#include "jobs/broadcasts.h"
#include "jobs/outputs.h"
#include "jobs/reruns.h"

#define SAMPLE_ROWS (128 * KIB)
#define MOST_ROWS MIB
#define LARGEST_PIECE (16 * MIB)
#define GPU_PIECE (4 * MIB) /* more would leave the cache between staging and the link */
#define HOST_PIECE (2 * MIB)
#define BYTES_FOR_A_LANE (512 * KIB)
#define TIME_FOR_A_HELPER (100 * MICROSECOND)
#define LARGE_BATCH (256 * MIB) /* worth compiling for the host, to see if that is faster */
#define LONG_CHUNK (8 * KIB)    /* rows, which are not worth copying to join the next chunk's */
#define ROWS_FOR_A_GPU (8 * KIB)

/* What a piece costs in memory and on the link */
static int64_t bulk_of(const Batch *batch, const Piece *piece) {
    Recipe *recipe = batch->job->recipe;
    int64_t work = work_of(batch, piece);
    double heaps = (recipe->uses_heap ? GET(recipe->heap_ratio) : 0) +
                   (recipe->uses_items ? GET(recipe->items_ratio) : 0);
    return work - piece->weight.resident + (int64_t)(work * heaps);
}

static Piece weighed(Batch *batch, int64_t start, int64_t rows) {
    bool stands = !batch->sample.weight.is_guess || !GET(batch->job->weighs_exactly);
    if (stands && start == batch->sample.start && rows == batch->sample.rows) return batch->sample;
    return (Piece){start, rows, weigh(batch, start, rows)};
}

static void hand_back(Batch *batch, int64_t start, int64_t rows, int64_t step) {
    lock(&runner_lock);
    if (rows) PUSH(batch->pending, (Range){start, rows, MAX(step, 1)});
    unlock(&runner_lock);
}

/* End at the end of a long chunk, so that the rows can be used where they lie. */
static int64_t up_to_chunk(const Batch *batch, int64_t start, int64_t rows) {
    for (int64_t i = 0; i < batch->job->recipe->input_count; i++) {
        if (is_broadcast(batch, i)) continue;
        const Chunk *chunk = *chunk_at(&batch->inputs[i], start);
        if (chunk->array.length >= LONG_CHUNK)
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

static Piece cut(Batch *batch, Range claimed, int64_t most) {
    Piece piece = weighed(batch, claimed.start, claimed.rows);
    for (int64_t bulk; piece.rows > 1 && (bulk = bulk_of(batch, &piece)) > most + most / 2;) {
        int64_t parts = bulk - piece.weight.longest > most ? DIVIDE_UP(bulk, most) : 2;
        int64_t rows = DIVIDE_UP(piece.rows, MIN(parts, 16));
        hand_back(batch, piece.start + rows, piece.rows - rows, rows);
        piece = weighed(batch, piece.start, rows);
    }
    lock(&runner_lock);
    batch->undecided--;
    unlock(&runner_lock);
    return piece;
}

static void run_next(Worker *worker, Range claimed, int64_t most, bool on_host) {
    Piece piece = cut(worker->batch, claimed, most);
    if (run_piece(worker, &piece, on_host) == TOO_BIG)
        hand_back(worker->batch, piece.start, piece.rows, DIVIDE_UP(piece.rows, 2));
}

static void work(void *batch) {
    Worker worker = {.batch = batch};
    for (Range claimed; (claimed = claim(batch)).rows;)
        run_next(&worker, claimed, worker.batch->piece_bytes, false);
    rest(&worker);
}

/* Run the first few rows on the host, to learn the kernel's pace there. */
static void measure_pace(Batch *batch) {
    Worker worker = {.batch = batch};
    int64_t start = now();
    for (int64_t rows = 4; rows <= 4 * KIB && now() - start < TIME_FOR_A_HELPER / 4; rows *= 32) {
        if (batch->pending.count != 1) break;
        batch->pending.items[0].step = rows;
        Range claimed = claim(batch);
        if (claimed.rows) run_next(&worker, claimed, 16 * rows * KIB, true);
    }
    rest(&worker);
}

/* Polars may be running a batch on every core already, and helpers would only get in the way. */
static void run_pieces(Batch *batch) {
    Job *job = batch->job;
    Order *order = job->order;
    Place *gpu = GET(job->gpu_failed) ? NULL : job->gpu;
    int64_t others = MAX(running_batches(), 1), rows = batch->rows;
    int64_t threads = MAX((gpu ? gpu : job->host)->is.threads / others, 1);
    batch->lanes = gpu ? MIN(others, gpu->is.threads) : 0;
    batch->sample = weighed(batch, 0, up_to_chunk(batch, 0, MIN(rows, SAMPLE_ROWS)));
    double scale = (double)rows / batch->sample.rows;
    double bulk = bulk_of(batch, &batch->sample) * scale;
    double total = work_of(batch, &batch->sample) * scale;
    hand_back(batch, 0, rows, rows);

    if (order->may_mix && !job->recipe->loops && bulk > LARGE_BATCH) has_host_kernel(job);
    bool on_host = GET(job->host_is_ready) && (!gpu || order->may_mix);
    bool unknown = !GET(job->recipe->host_nanoseconds) || job->recipe->loops;
    if (on_host && unknown && threads > 1 && rows > 1) measure_pace(batch);
    double helpers = on_host ? total * GET(job->recipe->host_nanoseconds) / TIME_FOR_A_HELPER : 0;
    if (gpu) {
        helpers =
            bulk / rows > KIB ? MAX(helpers, bulk / BYTES_FOR_A_LANE) : bulk / BYTES_FOR_A_LANE;
        threads = CLAMP((int64_t)helpers, 1, threads);
        batch->lanes = MIN(threads * others, gpu->is.threads);
        int64_t usual = GPU_PIECE * (1 + (job->recipe->loops && job->recipe->reads_in_order));
        int64_t most = CLAMP((int64_t)(bulk / rows * ROWS_FOR_A_GPU), usual, LARGEST_PIECE);
        /* Each worker gets the same number of pieces, and a batch of a lazy query stays whole. */
        int64_t pieces = bulk < 2 * most ? 1 : (int64_t)(bulk / most) + 1;
        batch->piece_bytes = bulk / ROUND_UP(pieces, threads);
    } else {
        threads = CLAMP((int64_t)helpers, 1, threads);
        batch->piece_bytes = MIN(threads > 1 ? bulk / (8 * threads) : bulk, HOST_PIECE);
    }
    int64_t step = MIN((int64_t)(batch->piece_bytes / bulk * rows) + 2, MOST_ROWS);
    if (step > 8 * ABI_WARP) step = ROUND_UP(step, 2 * ABI_WARP); /* bitmaps then join up whole */
    batch->piece_bytes = MAX(batch->piece_bytes, gpu ? BYTES_FOR_A_LANE : 16 * KIB);
    EACH(range, batch->pending) range->step = step;
    if (batch->pending.count) in_parallel(threads, work, batch);
}

static bool has_nulls(const Batch *batch) {
    bool found = batch->job->recipe->makes_nulls;
    for (int64_t i = 0; batch->job->recipe->skips_nulls && i < batch->job->recipe->input_count; i++)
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
    const Node *output = job->recipe->output;
    Batch batch = {.job = job, .inputs = inputs, .rows = rows, .row_bytes = 1, .endless_row = -1};
    batch.has_nulls = has_nulls(&batch);
    batch.broadcasts = NEW(Broadcast *, job->recipe->input_count);
    for (const Node *node = output; node < output + output->extent; node++) {
        batch.row_bytes += value_width(node), batch.has_lists |= node->shape == SHAPE_LIST;
        if (node->shape == SHAPE_LIST) node += node->extent - 1;
    }
    if (!batch.has_lists) PUSH(batch.outputs, new_output(&batch, 0, rows));
    run_pieces(&batch);
    for (int64_t i = 0; i < job->recipe->input_count; i++) drop(batch.broadcasts[i]);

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
