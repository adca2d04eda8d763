#include "execution/slice.h"

#include "execution/collect.h"
#include "jobs/broadcasts.h"

#define LARGEST_HEAP (64 * MIB) /* unless one row needs more */
#define HOST_SCRATCH (16 * MIB) /* for each thread. Pages that it never touches cost nothing. */
#define GPU_SCRATCH (128 * KIB) /* at most, for each thread */
#define CHEAP_SCRATCH (4 * KIB) /* this much leaves a launch enough threads */
#define PATIENCE (1 << 20)      /* loop iterations, after which a row may be better on the host */

static int run_on_host(Attempt *a) {
    Worker *w = a->worker;
    int error = 0;
    if (a->job->recipe->uses_scratch) {
        int64_t size = CLAMP(16 * a->piece->weight.longest, HOST_SCRATCH, 1024 * MIB);
        if (!provide(&w->host_scratch, a->job, a->job->host, FOR_WORK, size, &error)) return error;
        a->table[SLOT_SCRATCH] = (intptr_t)w->host_scratch->data;
        a->table[SLOT_SCRATCH_SIZE] = size;
    }
    int64_t start = now();
    ((void (*)(int64_t *))a->job->order->host_kernel)(a->table);
    double pace = (double)(now() - start) / work_of(w->batch, a->piece);
    SET(a->job->recipe->host_nanoseconds, pace);
    return 0;
}

/* More scratch space for each thread means fewer threads. It gives the blocks of the grid. */
static int64_t choose_grid(Attempt *a, int64_t scratch, int *error) {
    Job *job = a->job;
    Hardware *is = &a->gpu->is;
    int64_t rows = a->piece->rows;
    int64_t blocks = MIN(DIVIDE_UP(rows, ABI_BLOCK_THREADS), job->order->gpu_blocks);
    if (!job->recipe->loops && a->stage.copied &&
        a->maps_inputs) /* few threads use the link best */
        blocks = MIN(blocks, MAX(256 / a->worker->batch->lanes, rows / (4 * KIB)));
    if (job->recipe->uses_scratch) {
        scratch += 32; /* threads a power of two apart would fight for the same lines of cache */
        int64_t each = scratch * ABI_BLOCK_THREADS;
        blocks = CLAMP(is->lane_scratch / each, 1, blocks);
        int64_t size = MIN(blocks * ABI_BLOCK_THREADS, ROUND_UP(rows, ABI_WARP)) * scratch;
        if (!provide(&a->worker->scratch, job, a->gpu, ON_DEVICE, size, error)) return 0;
        a->table[SLOT_SCRATCH] = a->worker->scratch->device, a->table[SLOT_SCRATCH_SIZE] = scratch;
    }
    int64_t step = job->recipe->cooperative ? blocks * ABI_BLOCK_THREADS : ABI_WARP;
    a->table[SLOT_SPAN] = ROUND_UP(rows, step);
    return blocks;
}

static int download_results(Attempt *a) {
    Room *room = &a->room;
    int error = 0;
    EACH_OUTPUT(node, index, a) {
        if (!error && !a->maps_values && value_width(node) && !stages_values(a, node, index))
            error = download(a, values_in_result(a, node, index), a->table[node->slot + FIELD_DATA],
                             a->piece->rows * value_width(node));
    }
    int64_t first = a->maps_values       ? room->bitmaps
                    : heaps_are_small(a) ? room->items
                                         : room->values;
    int64_t end = a->maps_status ? room->bitmaps : room->inputs;
    return error ? error : download(a, a->host + first, a->device + first, end - first);
}

static int run_on_gpu(Attempt *a, int64_t scratch) {
    Room *room = &a->room;
    int error = 0;
    int64_t blocks = choose_grid(a, scratch, &error);
    int64_t first = a->maps_status ? room->inputs : room->status;
    int64_t end = room->inputs + (a->maps_inputs ? 0 : a->stage.used);
    if (!error && end > first)
        error = a->gpu->is.driver.cuMemcpyHtoDAsync_v2(a->device + first, a->host + first,
                                                       end - first, a->worker->stream);
    if (!error) error = launch(a->worker, a->table, blocks);
    if (!error) error = download_results(a);
    int late_error = wait_for(a->worker); /* whatever happened, nothing may be left under way */
    ADD(a->job->order->bytes_to_device, a->stage.copied);
    return error ? error : late_error;
}

static int64_t count_flags(const Attempt *a, int outcome) {
    int64_t count = 0;
    for (int64_t i = 0; a->status[outcome] && i < a->piece->rows; i++)
        count += a->host[a->room.flags + i] == outcome;
    return count;
}

static void note_flags(const Attempt *a) {
    Batch *batch = a->worker->batch;
    const char *flags = a->host + a->room.flags;
    int64_t *status = a->status, start = a->piece->start;
    if (status[OUTCOME_LOOP_LIMIT]) {
        const char *first = memchr(flags, OUTCOME_LOOP_LIMIT, a->piece->rows);
        lock(&runner_lock);
        if (batch->endless_row < 0) batch->endless_row = start + (first - flags);
        unlock(&runner_lock);
        fail(a->job, FAILURE_STOPPED);
    } else if (status[OUTCOME_RERUN] || status[OUTCOME_NO_SCRATCH] || status[OUTCOME_NO_HEAP]) {
        Rows rows = {0};
        for (int64_t i = 0; i < a->piece->rows; i++)
            if (flags[i]) PUSH(rows, start + i);
        lock(&runner_lock);
        PUSH(batch->flagged, rows);
        unlock(&runner_lock);
    }
}

/* Make a heap that was too small larger. False if the piece should be smaller instead. */
static bool grow(const Attempt *a, int64_t *size, int64_t wanted, bool *grew) {
    int64_t most = a->piece->rows > 1 ? LARGEST_HEAP : INT32_MAX;
    if (wanted <= *size) return true;
    if (wanted > most) return a->piece->rows == 1; /* that row is left to the interpreter */
    *size = MIN(MAX(wanted + wanted / 8, 2 * *size), most), *grew = true;
    return true;
}

static int64_t estimate(bool is_used, double ratio, int64_t work) {
    return is_used ? MIN((int64_t)(1.25 * ratio * work) + 4 * KIB, LARGEST_HEAP) : 0;
}

/* Rows that take a GPU's thread long are worth its while only if there are many of them. */
static bool few_rows_are_long(const Attempt *a) {
    int64_t unfinished = count_flags(a, OUTCOME_LOOP_LIMIT) + count_flags(a, OUTCOME_CANCELLED);
    return unfinished < GPU_THREAD_SLOWDOWN || a->gpu->is.has_watchdog;
}

static Ending attempt(Attempt *a, int64_t heap_index, int *error) {
    Job *job = a->job;
    const Piece *piece = a->piece;
    int64_t limit = job->order->table[SLOT_LOOP_LIMIT],
            typical = piece->weight.variable / piece->rows;
    int64_t scratch = MAX(GET(job->gpu_scratch), MIN(ROUND_UP(8 * typical + 1, 256), GPU_SCRATCH));
    for (bool again = true; again;) {
        bool impatient =
            a->gpu && !GET(job->rows_are_long) && limit > PATIENCE &&
            (job->order->may_mix || (job->order->may_fall_back && a->gpu->is.has_watchdog));
        if ((*error = prepare(a))) return FAILED;
        if (was_misjudged(a)) return SET(job->weighs_exactly, true), TOO_BIG;
        a->table[SLOT_HEAP_INDEX] = heap_index;
        if (impatient) a->table[SLOT_LOOP_LIMIT] = PATIENCE;
        if (job->recipe->loops) add_cancel_word(job, (int64_t *)a->host);
        *error = a->gpu ? run_on_gpu(a, scratch) : run_on_host(a);
        if (job->recipe->loops) remove_cancel_word(job, (int64_t *)a->host);
        if (*error || has_failed(job)) return FAILED;

        again = false;
        if (impatient && a->status[OUTCOME_LOOP_LIMIT]) {
            if (few_rows_are_long(a) && has_host_kernel(job)) return BETTER_ON_HOST;
            SET(job->rows_are_long, true), again = true;
        } else if (a->status[OUTCOME_LOOP_LIMIT]) {
            return DONE;
        }
        double work = work_of(a->worker->batch, piece);
        int64_t heap = a->status[ABI_HEAP_CURSOR], items = a->status[ABI_ITEMS_CURSOR];
        SET(job->recipe->heap_ratio, heap / work), SET(job->recipe->items_ratio, items / work);
        if (!grow(a, &a->room.heap_size, heap, &again) ||
            !grow(a, &a->room.items_size, items, &again))
            return TOO_BIG;
        /* A few large rows are better left to the interpreter than allowed to slow the rest. */
        int64_t few = scratch < CHEAP_SCRATCH ? 0 : piece->rows / 1000;
        if (a->gpu && count_flags(a, OUTCOME_NO_SCRATCH) > few) {
            if (scratch < GPU_SCRATCH)
                scratch = MIN(4 * scratch, GPU_SCRATCH), SET(job->gpu_scratch, scratch),
                again = true;
            else if (job->order->may_mix && has_host_kernel(job))
                return BETTER_ON_HOST;
        }
    }
    return DONE;
}

static int64_t input_size(const Attempt *a) {
    const Recipe *recipe = a->job->recipe;
    Weight weight = a->gpu ? a->piece->weight : (Weight){0};
    int64_t nodes = recipe->output - recipe->nodes;
    if (weight.is_guess) weight.variable += weight.variable / 4 + weight.fixed / 4;
    return weight.fixed + weight.variable - weight.resident + 4 * ALIGNMENT * nodes;
}

/* `gpu` is NULL for the host. With FAILED, an `error` of 0 means that the job failed earlier. */
Ending run_on(Worker *worker, Place *gpu, const Piece *piece, int *error) {
    Batch *batch = worker->batch;
    Job *job = batch->job;
    Recipe *recipe = job->recipe;
    if (gpu && ((*error = upload_broadcasts(batch)) || (*error = take_lane(worker)))) return FAILED;
    int64_t table[recipe->table_size], work = work_of(batch, piece), heap_index = 0;
    Attempt a = {.worker = worker, .job = job, .gpu = gpu, .piece = piece, .table = table};
    a.reaches_results = gpu && pins_hold(job);
    a.output =
        batch->has_lists ? new_output(batch, piece->start, piece->rows) : batch->outputs.items[0];
    a.first_row = piece->start - a.output->first_row;
    a.room.heap_size = estimate(recipe->uses_heap, GET(recipe->heap_ratio), work);
    a.room.items_size = estimate(recipe->uses_items, GET(recipe->items_ratio), work);
    a.room.input_size = input_size(&a);
    if (recipe->uses_heap) {
        lock(&runner_lock);
        heap_index = a.output->heaps.count;
        PUSH(a.output->heaps, (Buffer){0});
        unlock(&runner_lock);
    }
    Ending ending = attempt(&a, heap_index, error);
    if (ending == DONE && !a.status[OUTCOME_LOOP_LIMIT] && (*error = collect(&a, heap_index)))
        ending = FAILED;
    if (ending == DONE && a.reaches_results && !pins_hold(job)) ending = OUTDATED;
    if (ending == DONE) { /* only now, since a piece that runs again would flag its rows twice */
        note_flags(&a);
        ADD(*(gpu ? &job->order->rows_gpu : &job->order->rows_cpu), piece->rows);
        ADD(job->order->rows_failed, a.status[OUTCOME_FAILED]);
    }
    if (gpu) note_waiting(worker);
    drop_all(&a.stage.residents);
    if (batch->has_lists && ending == DONE) {
        lock(&runner_lock);
        PUSH(batch->outputs, a.output);
        unlock(&runner_lock);
    } else if (batch->has_lists) {
        free_output(a.output);
    }
    return ending;
}
