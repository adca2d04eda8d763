#include "execution/schedule.h"

enum { CLASSES_IN_AN_OCTAVE = 16, CLASSES = 64 * CLASSES_IN_AN_OCTAVE };

/* A position of the schedule, as `emission/schedules.py` reads it */
typedef struct {
    int64_t row, scratch_offset, scratch_size;
    int64_t has_helpers; /* its warp has one row, and the other threads share its scans */
} Entry;

/* Longer rows have lower classes. Those of one class differ by a sixteenth at most. */
static int64_t class_of(int64_t size) {
    int64_t octave = 63 - __builtin_clzll(size | CLASSES_IN_AN_OCTAVE);
    return CLASSES - 1 - (octave - 4) * CLASSES_IN_AN_OCTAVE - (size >> (octave - 4));
}

/* The rows that have the flag `outcome`, or with -1 all of them, the longest first */
SizedRows rows_by_size(const Attempt *attempt, int outcome) {
    const Slice *slice = attempt->slice;
    const uint8_t *flags = flags_of(attempt);
    int64_t *sizes = measure_each_row(attempt->worker->batch, slice), starts[CLASSES + 1] = {0};
    for (int64_t i = 0; i < slice->rows; i++)
        starts[class_of(sizes[i]) + 1] += outcome < 0 || flags[i] == outcome;
    for (int i = 0; i < CLASSES; i++) starts[i + 1] += starts[i];
    SizedRows sorted = {NEW(SizedRow, starts[CLASSES]), starts[CLASSES]};
    for (int64_t i = 0; i < slice->rows; i++) {
        if (outcome < 0 || flags[i] == outcome)
            sorted.items[starts[class_of(sizes[i])]++] = (SizedRow){i, sizes[i]};
    }
    free(sizes);
    return sorted;
}

/* How many rows share the next warp. A row runs faster with fewer beside it, which is worth the
 * idle threads for those that would end last, and for any while the GPU has warps to spare. */
static int64_t rows_for_a_warp(SizedRows left, int64_t longest, int64_t *spare_warps) {
    double share = (double)left.items[0].size / MAX(longest, 1);
    int64_t rows = 1;
    while (rows < ABI_WARP && rows * share * share < 0.5) rows *= 2;
    int64_t alike = 1; /* if there are many of about this size, all must fit */
    while (alike < left.count && 2 * left.items[alike].size >= left.items[0].size) alike *= 2;
    while (rows < ABI_WARP && MIN(alike, left.count) > rows * *spare_warps) rows *= 2;
    *spare_warps -= rows < ABI_WARP;
    return rows;
}

/* Schedule as many of the first `rows` as have room, and give their number. The host takes all, one
 * after the other in the same scratch space. */
int64_t schedule_rows(Attempt *attempt, SizedRows rows, Scratch scratch, int *error) {
    Worker *worker = attempt->worker;
    Job *job = attempt->job;
    Device *gpu = attempt->gpu, *device = gpu ? gpu : job->host;
    int64_t resident_warps = job->state->gpu_blocks * (ABI_BLOCK_THREADS / ABI_WARP);
    int64_t spare_warps = gpu ? resident_warps / 2 / worker->batch->gpu_workers : 0;
    int64_t most = rows.count + ABI_WARP * (MIN(spare_warps, rows.count) + 1);
    Block **block = gpu ? &worker->gpu_schedule : &worker->host_schedule;
    if (!ensure_block(block, job, device, FOR_WORK, most * sizeof(Entry), error)) return 0;

    Entry *entries = (Entry *)(*block)->data, idle = {.row = attempt->slice->rows};
    int64_t taken = 0, span = 0, used = 0, seats = 0;
    for (; taken < rows.count; taken++, seats--) {
        int64_t size = job->layout->uses_scratch ? scratch_for(scratch, rows.items[taken]) : 0;
        if (gpu && taken && used + size > gpu->hardware.launch_scratch) break;
        if (gpu && !seats) {
            SizedRows left = {rows.items + taken, rows.count - taken};
            while (span % ABI_WARP) entries[span++] = idle;
            seats = rows_for_a_warp(left, rows.items[0].size, &spare_warps);
            idle.has_helpers = seats == 1 && gpu->hardware.has_independent_threads;
        }
        entries[span++] = (Entry){rows.items[taken].row, gpu ? used : 0, size, idle.has_helpers};
        used = gpu ? used + size : MAX(used, size);
    }
    while (gpu && span % ABI_WARP) entries[span++] = idle;
    if (used && !take_scratch(attempt, used, error)) return 0;
    attempt->table[SLOT_SCHEDULE] = gpu ? (*block)->gpu_address : (intptr_t)entries;
    attempt->table[SLOT_SPAN] = span;
    return taken;
}
