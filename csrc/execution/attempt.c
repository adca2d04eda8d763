#include "execution/attempt.h"

#include "jobs/broadcasts.h"

#define LARGEST_HEAP (256 * MIB)  /* unless one row needs more */
#define GPU_SCRATCH (128 * KIB)   /* the most that all rows get because some have needed it */
#define CHEAP_SCRATCH (4 * KIB)   /* this much leaves a launch enough threads */
#define LARGEST_SCRATCH_RATIO 256 /* likewise, for each byte of a row */

static int64_t estimate(bool is_used, double ratio, int64_t bytes) {
    return is_used ? MIN((int64_t)(1.25 * ratio * bytes) + 4 * KIB, LARGEST_HEAP) : 0;
}

static int64_t input_size(const Attempt *attempt) {
    const KernelLayout *layout = attempt->job->layout;
    Sizes sizes = attempt->gpu ? attempt->slice->sizes : (Sizes){0};
    int64_t nodes = layout->output - layout->nodes;
    if (sizes.is_guess) sizes.variable += sizes.variable / 4 + sizes.fixed / 4;
    return sizes.fixed + sizes.variable - sizes.resident + 4 * ALIGNMENT * nodes;
}

/* `gpu` is NULL for the host. After an error there is nothing to close. */
int open_attempt(Attempt *attempt, Worker *worker, Device *gpu, const Slice *slice,
                 int64_t *table) {
    Batch *batch = worker->batch;
    Job *job = batch->job;
    KernelLayout *layout = job->layout;
    int error = gpu ? upload_broadcasts(batch) : 0;
    if (error || (gpu && (error = take_gpu_stream(worker)))) return error;
    int64_t bytes = data_bytes(batch, slice);
    *attempt = (Attempt){.worker = worker, .job = job, .gpu = gpu, .slice = slice, .table = table};
    attempt->is_sorted = gpu && batch->has_long_rows;
    attempt->reaches_results = gpu && pins_are_current(job);
    attempt->output = batch->has_many_outputs ? new_output(batch, slice->start, slice->rows)
                                              : batch->outputs.items[0];
    attempt->first_row = slice->start - attempt->output->first_row;
    attempt->workspace.heap_size = estimate(layout->uses_heap, GET(layout->heap_ratio), bytes);
    attempt->workspace.items_size = estimate(layout->uses_items, GET(layout->items_ratio), bytes);
    attempt->workspace.input_size = input_size(attempt);
    if (layout->uses_heap) {
        lock(&runner_lock);
        attempt->heap_index = attempt->output->heaps.count;
        PUSH(attempt->output->heaps, (Buffer){0});
        unlock(&runner_lock);
    }
    return 0;
}

/* From here until it is closed or prepared again, a failure of the job stops its kernel. */
SliceResult prepare_attempt(Attempt *attempt, int *error) {
    Job *job = attempt->job;
    if (attempt->cancel_word) remove_cancel_word(job, attempt->cancel_word);
    attempt->cancel_word = NULL;
    if ((*error = prepare_workspace(attempt))) return FAILED;
    if (was_misjudged(attempt)) return SET(job->measures_exactly, true), TOO_BIG;
    attempt->table[SLOT_HEAP_INDEX] = attempt->heap_index;
    if (job->layout->loops) add_cancel_word(job, attempt->cancel_word = (int64_t *)attempt->host);
    return DONE;
}

int64_t count_flags(const Attempt *attempt, int outcome) {
    int64_t count = 0;
    for (int64_t i = 0; attempt->status[outcome] && i < attempt->slice->rows; i++)
        count += flags_of(attempt)[i] == outcome;
    return count;
}

/* What to try first. With a ratio of 0, it suits a launch without a schedule. */
Scratch usual_scratch(const Attempt *attempt) {
    Job *job = attempt->job;
    Sizes sizes = attempt->slice->sizes;
    int64_t learnt = GET(job->gpu_scratch), typical = sizes.variable / attempt->slice->rows;
    if (!attempt->gpu) return (Scratch){CLAMP(16 * sizes.longest, HOST_SCRATCH, 1024 * MIB), 0};
    if (attempt->is_sorted)
        return (Scratch){MAX(learnt, CHEAP_SCRATCH), GET(job->layout->scratch_ratio)};
    return (Scratch){MAX(learnt, MIN(ROUND_UP(8 * typical + 1, 256), GPU_SCRATCH)), 0};
}

/* Give later slices more, unless that would slow many rows for the sake of a few. */
void learn_scratch(const Attempt *attempt, SizedRows overflowed, Scratch had) {
    Job *job = attempt->job;
    int64_t few = had.base < CHEAP_SCRATCH || had.ratio ? 0 : attempt->slice->rows / 1000;
    if (!attempt->gpu || overflowed.count <= few) return;
    if (had.ratio * overflowed.items[0].size > had.base)
        SET(job->layout->scratch_ratio, MIN(2 * had.ratio, LARGEST_SCRATCH_RATIO));
    else
        SET(job->gpu_scratch, MAX(MIN(4 * had.base, GPU_SCRATCH), GET(job->gpu_scratch)));
}

static bool grow(const Attempt *attempt, int64_t *size, int64_t wanted, bool *grew) {
    int64_t most = attempt->slice->rows > 1 ? LARGEST_HEAP : INT32_MAX;
    if (wanted <= *size) return true;
    if (wanted > most) return attempt->slice->rows == 1; /* that row is left to the interpreter */
    *size = MIN(MAX(wanted + wanted / 8, 2 * *size), most), *grew = true;
    return true;
}

/* The slice has asked for so many bytes of each. */
void learn_heaps(const Attempt *attempt, int64_t heap, int64_t items) {
    KernelLayout *layout = attempt->job->layout;
    double bytes = data_bytes(attempt->worker->batch, attempt->slice);
    SET(layout->heap_ratio, heap / bytes), SET(layout->items_ratio, items / bytes);
}

/* Make the heaps larger if they were too small. False if the slice should be smaller instead. */
bool grow_heaps(Attempt *attempt, bool *grew) {
    int64_t heap = attempt->status[ABI_HEAP_CURSOR], items = attempt->status[ABI_ITEMS_CURSOR];
    return grow(attempt, &attempt->workspace.heap_size, heap, grew) &&
           grow(attempt, &attempt->workspace.items_size, items, grew);
}

/* Hand the rows without a result to the batch, for the interpreter. */
void note_flags(const Attempt *attempt) {
    Batch *batch = attempt->worker->batch;
    const uint8_t *flags = flags_of(attempt);
    int64_t *status = attempt->status, start = attempt->slice->start;
    if (status[OUTCOME_LOOP_LIMIT]) {
        const uint8_t *first = memchr(flags, OUTCOME_LOOP_LIMIT, attempt->slice->rows);
        lock(&runner_lock);
        if (batch->endless_row < 0) batch->endless_row = start + (first - flags);
        unlock(&runner_lock);
        fail(attempt->job, FAILURE_STOPPED);
    } else if (status[OUTCOME_RERUN] || status[OUTCOME_NO_SCRATCH] || status[OUTCOME_NO_HEAP]) {
        Rows rows = {0};
        for (int64_t i = 0; i < attempt->slice->rows; i++)
            if (flags[i] && flags[i] != ABI_NOT_STARTED) PUSH(rows, start + i);
        lock(&runner_lock);
        if (rows.count) PUSH(batch->flagged, rows);
        unlock(&runner_lock);
    }
}

void close_attempt(Attempt *attempt, bool keeps_output) {
    Batch *batch = attempt->worker->batch;
    if (attempt->cancel_word) remove_cancel_word(attempt->job, attempt->cancel_word);
    if (attempt->gpu) note_waiting(attempt->worker);
    drop_all(&attempt->staging.residents);
    if (batch->has_many_outputs && keeps_output) {
        lock(&runner_lock);
        PUSH(batch->outputs, attempt->output);
        unlock(&runner_lock);
    } else if (batch->has_many_outputs) {
        free_output(attempt->output);
    }
}
