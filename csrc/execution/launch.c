#include "execution/launch.h"

#include "execution/collect.h"

#define EQUAL_SCRATCH (256 * MIB) /* at most, for all the threads of a launch without a schedule \
                                   */

/* For a launch without a schedule. More scratch space for each thread means fewer threads. */
int use_equal_scratch(Attempt *attempt, int64_t size) {
    Job *job = attempt->job;
    int64_t rows = attempt->slice->rows, threads = 1;
    int error = 0;
    if (attempt->gpu) {
        int64_t blocks = MIN(DIVIDE_UP(rows, ABI_BLOCK_THREADS), job->state->gpu_blocks);
        /* Few threads use the link best. */
        if (!job->layout->loops && attempt->staging.copied && attempt->maps_inputs)
            blocks = MIN(blocks, MAX(256 / attempt->worker->batch->gpu_workers, rows / (4 * KIB)));
        int64_t most = MIN(attempt->gpu->hardware.launch_scratch, EQUAL_SCRATCH);
        if (job->layout->uses_scratch) blocks = CLAMP(most / (size * ABI_BLOCK_THREADS), 1, blocks);
        attempt->blocks = blocks;
        threads = MIN(blocks * ABI_BLOCK_THREADS, ROUND_UP(rows, ABI_WARP));
        int64_t step = job->layout->cooperative ? blocks * ABI_BLOCK_THREADS : ABI_WARP;
        attempt->table[SLOT_SPAN] = ROUND_UP(rows, step);
    }
    if (job->layout->uses_scratch) take_scratch(attempt, threads * size, &error);
    attempt->table[SLOT_SCRATCH_SIZE] = size;
    return error;
}

void run_on_host(Attempt *attempt) {
    ((void (*)(int64_t *))attempt->job->state->host_kernel)(attempt->table);
}

/* With them go the status, and for a schedule the zeroed results of the rows that it leaves out. */
int upload_inputs(Attempt *attempt) {
    Workspace *workspace = &attempt->workspace;
    int64_t first = attempt->is_sorted     ? workspace->values
                    : attempt->maps_status ? workspace->inputs
                                           : workspace->status;
    int64_t end = workspace->inputs + (attempt->maps_inputs ? 0 : attempt->staging.used);
    ADD(attempt->job->state->bytes_to_device, attempt->staging.copied);
    if (end <= first) return 0;
    return attempt->gpu->hardware.driver.cuMemcpyHtoDAsync_v2(
        attempt->gpu_address + first, attempt->host + first, end - first, attempt->worker->stream);
}

int start_on_gpu(Attempt *attempt) {
    int64_t scheduled = DIVIDE_UP(attempt->table[SLOT_SPAN], ABI_BLOCK_THREADS);
    return launch(attempt->worker, attempt->table,
                  attempt->table[SLOT_SCHEDULE] ? scheduled : attempt->blocks);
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
    int64_t end = attempt->maps_bitmaps  ? workspace->bitmaps
                  : attempt->maps_status ? workspace->status
                                         : workspace->inputs;
    return error ? error
                 : download(attempt, attempt->host + first, attempt->gpu_address + first,
                            end - first);
}

/* Whatever `error` says has happened, nothing is left under way. */
int finish_on_gpu(Attempt *attempt, int error) {
    /* Streams share a few queues, where a copy that waits for a long kernel holds up the others. */
    if (!error && attempt->is_sorted) error = wait_for_gpu(attempt->worker);
    if (!error) error = download_results(attempt);
    int late_error = wait_for_gpu(attempt->worker);
    return error ? error : late_error;
}
