#include "execution/slice.h"

#include "execution/collect.h"
#include "jobs/broadcasts.h"

#define LARGEST_HEAP (64 * MIB)    /* unless one row needs more */
#define HOST_SCRATCH (16 * MIB)    /* for each thread. Pages that it never touches cost nothing. */
#define GPU_SCRATCH (128 * KIB)    /* at most, for each thread */
#define CHEAP_SCRATCH (4 * KIB)    /* this much leaves a launch enough threads */
#define TRIAL_ITERATIONS (1 << 20) /* after these, a row may be better on the host */

static int run_on_host(Attempt *attempt) {
    Worker *worker = attempt->worker;
    int error = 0;
    if (attempt->job->layout->uses_scratch) {
        int64_t size = CLAMP(16 * attempt->slice->sizes.longest, HOST_SCRATCH, 1024 * MIB);
        if (!ensure_block(&worker->host_scratch, attempt->job, attempt->job->host, FOR_WORK, size,
                          &error))
            return error;
        attempt->table[SLOT_SCRATCH] = (intptr_t)worker->host_scratch->data;
        attempt->table[SLOT_SCRATCH_SIZE] = size;
    }
    int64_t start = now();
    ((void (*)(int64_t *))attempt->job->state->host_kernel)(attempt->table);
    double pace = (double)(now() - start) / data_bytes(worker->batch, attempt->slice);
    SET(attempt->job->layout->host_nanoseconds, pace);
    return 0;
}

/* More scratch space for each thread means fewer threads. It gives the blocks of the grid. */
static int64_t choose_grid(Attempt *attempt, int64_t scratch, int *error) {
    Job *job = attempt->job;
    Hardware *hardware = &attempt->gpu->hardware;
    int64_t rows = attempt->slice->rows;
    int64_t blocks = MIN(DIVIDE_UP(rows, ABI_BLOCK_THREADS), job->state->gpu_blocks);
    /* Few threads use the link best. */
    if (!job->layout->loops && attempt->staging.copied && attempt->maps_inputs)
        blocks = MIN(blocks, MAX(256 / attempt->worker->batch->gpu_workers, rows / (4 * KIB)));
    if (job->layout->uses_scratch) {
        scratch += 32; /* threads a power of two apart would fight for the same lines of cache */
        int64_t each = scratch * ABI_BLOCK_THREADS;
        blocks = CLAMP(hardware->launch_scratch / each, 1, blocks);
        int64_t size = MIN(blocks * ABI_BLOCK_THREADS, ROUND_UP(rows, ABI_WARP)) * scratch;
        if (!ensure_block(&attempt->worker->scratch, job, attempt->gpu, ON_GPU, size, error))
            return 0;
        attempt->table[SLOT_SCRATCH] = attempt->worker->scratch->gpu_address;
        attempt->table[SLOT_SCRATCH_SIZE] = scratch;
    }
    int64_t step = job->layout->cooperative ? blocks * ABI_BLOCK_THREADS : ABI_WARP;
    attempt->table[SLOT_SPAN] = ROUND_UP(rows, step);
    return blocks;
}

static int download_results(Attempt *attempt) {
    Workspace *workspace = &attempt->workspace;
    int error = 0;
    EACH_OUTPUT(node, index, attempt) {
        if (!error && !attempt->maps_values && value_width(node) &&
            !stages_values(attempt, node, index))
            error = download(attempt, values_in_result(attempt, node, index),
                             attempt->table[node->slot + FIELD_DATA],
                             attempt->slice->rows * value_width(node));
    }
    int64_t first = attempt->maps_values       ? workspace->bitmaps
                    : heaps_are_small(attempt) ? workspace->items
                                               : workspace->values;
    int64_t end = attempt->maps_status ? workspace->bitmaps : workspace->inputs;
    return error ? error
                 : download(attempt, attempt->host + first, attempt->gpu_address + first,
                            end - first);
}

static int run_on_gpu(Attempt *attempt, int64_t scratch) {
    Workspace *workspace = &attempt->workspace;
    int error = 0;
    int64_t blocks = choose_grid(attempt, scratch, &error);
    int64_t first = attempt->maps_status ? workspace->inputs : workspace->status;
    int64_t end = workspace->inputs + (attempt->maps_inputs ? 0 : attempt->staging.used);
    if (!error && end > first)
        error = attempt->gpu->hardware.driver.cuMemcpyHtoDAsync_v2(
            attempt->gpu_address + first, attempt->host + first, end - first,
            attempt->worker->stream);
    if (!error) error = launch(attempt->worker, attempt->table, blocks);
    if (!error) error = download_results(attempt);
    /* Whatever happened, nothing may be left under way. */
    int late_error = wait_for_gpu(attempt->worker);
    ADD(attempt->job->state->bytes_to_device, attempt->staging.copied);
    return error ? error : late_error;
}

static int64_t count_flags(const Attempt *attempt, int outcome) {
    int64_t count = 0;
    for (int64_t i = 0; attempt->status[outcome] && i < attempt->slice->rows; i++)
        count += attempt->host[attempt->workspace.flags + i] == outcome;
    return count;
}

static void note_flags(const Attempt *attempt) {
    Batch *batch = attempt->worker->batch;
    const char *flags = attempt->host + attempt->workspace.flags;
    int64_t *status = attempt->status, start = attempt->slice->start;
    if (status[OUTCOME_LOOP_LIMIT]) {
        const char *first = memchr(flags, OUTCOME_LOOP_LIMIT, attempt->slice->rows);
        lock(&runner_lock);
        if (batch->endless_row < 0) batch->endless_row = start + (first - flags);
        unlock(&runner_lock);
        fail(attempt->job, FAILURE_STOPPED);
    } else if (status[OUTCOME_RERUN] || status[OUTCOME_NO_SCRATCH] || status[OUTCOME_NO_HEAP]) {
        Rows rows = {0};
        for (int64_t i = 0; i < attempt->slice->rows; i++)
            if (flags[i]) PUSH(rows, start + i);
        lock(&runner_lock);
        PUSH(batch->flagged, rows);
        unlock(&runner_lock);
    }
}

/* Make a heap that was too small larger. False if the slice should be smaller instead. */
static bool grow(const Attempt *attempt, int64_t *size, int64_t wanted, bool *grew) {
    int64_t most = attempt->slice->rows > 1 ? LARGEST_HEAP : INT32_MAX;
    if (wanted <= *size) return true;
    if (wanted > most) return attempt->slice->rows == 1; /* that row is left to the interpreter */
    *size = MIN(MAX(wanted + wanted / 8, 2 * *size), most), *grew = true;
    return true;
}

static int64_t estimate(bool is_used, double ratio, int64_t bytes) {
    return is_used ? MIN((int64_t)(1.25 * ratio * bytes) + 4 * KIB, LARGEST_HEAP) : 0;
}

/* Rows that take a GPU's thread long are worth its while only if there are many of them. */
static bool few_rows_are_long(const Attempt *attempt) {
    int64_t unfinished =
        count_flags(attempt, OUTCOME_LOOP_LIMIT) + count_flags(attempt, OUTCOME_CANCELLED);
    return unfinished < GPU_THREAD_SLOWDOWN || attempt->gpu->hardware.has_watchdog;
}

static SliceResult run_until_it_fits(Attempt *attempt, int64_t heap_index, int *error) {
    Job *job = attempt->job;
    const Slice *slice = attempt->slice;
    int64_t limit = job->state->table[SLOT_LOOP_LIMIT];
    int64_t typical = slice->sizes.variable / slice->rows;
    int64_t scratch = MAX(GET(job->gpu_scratch), MIN(ROUND_UP(8 * typical + 1, 256), GPU_SCRATCH));
    for (bool again = true; again;) {
        bool is_trial = attempt->gpu && !GET(job->rows_are_long) && limit > TRIAL_ITERATIONS &&
                        (job->state->may_mix ||
                         (job->state->may_fall_back && attempt->gpu->hardware.has_watchdog));
        if ((*error = prepare_workspace(attempt))) return FAILED;
        if (was_misjudged(attempt)) return SET(job->measures_exactly, true), TOO_BIG;
        attempt->table[SLOT_HEAP_INDEX] = heap_index;
        if (is_trial) attempt->table[SLOT_LOOP_LIMIT] = TRIAL_ITERATIONS;
        if (job->layout->loops) add_cancel_word(job, (int64_t *)attempt->host);
        *error = attempt->gpu ? run_on_gpu(attempt, scratch) : run_on_host(attempt);
        if (job->layout->loops) remove_cancel_word(job, (int64_t *)attempt->host);
        if (*error || has_failed(job)) return FAILED;

        again = false;
        if (is_trial && attempt->status[OUTCOME_LOOP_LIMIT]) {
            if (few_rows_are_long(attempt) && has_host_kernel(job)) return BETTER_ON_HOST;
            SET(job->rows_are_long, true), again = true;
        } else if (attempt->status[OUTCOME_LOOP_LIMIT]) {
            return DONE;
        }
        double bytes = data_bytes(attempt->worker->batch, slice);
        int64_t heap = attempt->status[ABI_HEAP_CURSOR], items = attempt->status[ABI_ITEMS_CURSOR];
        SET(job->layout->heap_ratio, heap / bytes), SET(job->layout->items_ratio, items / bytes);
        if (!grow(attempt, &attempt->workspace.heap_size, heap, &again) ||
            !grow(attempt, &attempt->workspace.items_size, items, &again))
            return TOO_BIG;
        /* A few large rows are better left to the interpreter than allowed to slow the rest. */
        int64_t few = scratch < CHEAP_SCRATCH ? 0 : slice->rows / 1000;
        if (attempt->gpu && count_flags(attempt, OUTCOME_NO_SCRATCH) > few) {
            if (scratch < GPU_SCRATCH)
                scratch = MIN(4 * scratch, GPU_SCRATCH), SET(job->gpu_scratch, scratch),
                again = true;
            else if (job->state->may_mix && has_host_kernel(job))
                return BETTER_ON_HOST;
        }
    }
    return DONE;
}

static int64_t input_size(const Attempt *attempt) {
    const KernelLayout *layout = attempt->job->layout;
    Sizes sizes = attempt->gpu ? attempt->slice->sizes : (Sizes){0};
    int64_t nodes = layout->output - layout->nodes;
    if (sizes.is_guess) sizes.variable += sizes.variable / 4 + sizes.fixed / 4;
    return sizes.fixed + sizes.variable - sizes.resident + 4 * ALIGNMENT * nodes;
}

/* `gpu` is NULL for the host. With FAILED, an `error` of 0 means that the job failed earlier. */
SliceResult run_slice_on(Worker *worker, Device *gpu, const Slice *slice, int *error) {
    Batch *batch = worker->batch;
    Job *job = batch->job;
    KernelLayout *layout = job->layout;
    if (gpu && ((*error = upload_broadcasts(batch)) || (*error = take_gpu_stream(worker))))
        return FAILED;
    int64_t table[layout->table_size], bytes = data_bytes(batch, slice), heap_index = 0;
    Attempt attempt = {.worker = worker, .job = job, .gpu = gpu, .slice = slice, .table = table};
    attempt.reaches_results = gpu && pins_are_current(job);
    attempt.output =
        batch->has_lists ? new_output(batch, slice->start, slice->rows) : batch->outputs.items[0];
    attempt.first_row = slice->start - attempt.output->first_row;
    attempt.workspace.heap_size = estimate(layout->uses_heap, GET(layout->heap_ratio), bytes);
    attempt.workspace.items_size = estimate(layout->uses_items, GET(layout->items_ratio), bytes);
    attempt.workspace.input_size = input_size(&attempt);
    if (layout->uses_heap) {
        lock(&runner_lock);
        heap_index = attempt.output->heaps.count;
        PUSH(attempt.output->heaps, (Buffer){0});
        unlock(&runner_lock);
    }
    SliceResult result = run_until_it_fits(&attempt, heap_index, error);
    if (result == DONE && !attempt.status[OUTCOME_LOOP_LIMIT] &&
        (*error = collect(&attempt, heap_index)))
        result = FAILED;
    if (result == DONE && attempt.reaches_results && !pins_are_current(job)) result = OUTDATED;
    if (result == DONE) { /* only now, since a slice that runs again would flag its rows twice */
        note_flags(&attempt);
        ADD(*(gpu ? &job->state->rows_gpu : &job->state->rows_cpu), slice->rows);
        ADD(job->state->rows_failed, attempt.status[OUTCOME_FAILED]);
    }
    if (gpu) note_waiting(worker);
    drop_all(&attempt.staging.residents);
    if (batch->has_lists && result == DONE) {
        lock(&runner_lock);
        PUSH(batch->outputs, attempt.output);
        unlock(&runner_lock);
    } else if (batch->has_lists) {
        free_output(attempt.output);
    }
    return result;
}
