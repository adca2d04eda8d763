/* Laying out an attempt's working memory, and filling in the kernel's table. */
#include "execution/workspace.h"

#include "jobs/broadcasts.h"

#define SMALL_SLICE (32 * KIB) /* a call of the driver costs more than these bytes do */
/* Copying this much beats a kernel that waits for the link between loops. */
#define LARGE_SLICE (4 * MIB)

static bool has_validity(const Attempt *attempt, const Node *node) {
    return attempt->job->layout->makes_nulls && node->shape != SHAPE_NULL &&
           node->shape != SHAPE_LIST;
}

/* Whether a node's values pass through the working memory on their way to the result */
bool stages_values(const Attempt *attempt, const Node *node, int64_t index) {
    return node->shape == SHAPE_LIST || attempt->is_sorted ||
           (attempt->gpu && !(attempt->reaches_results && attempt->output->gpu_addresses[index]));
}

char *values_in_result(const Attempt *attempt, const Node *node, int64_t index) {
    return (char *)attempt->output->arrays[index]->buffers[1] +
           attempt->first_row * value_width(node);
}

static int64_t take(int64_t *end, int64_t size) {
    int64_t start = *end;
    *end += ROUND_UP(size, ALIGNMENT);
    return start;
}

static void lay_out(Attempt *attempt) {
    Workspace *workspace = &attempt->workspace;
    int64_t rows = attempt->slice->rows, end = ALIGNMENT, values = 0, direct = 0, bitmaps = 0;
    EACH_OUTPUT(node, index, attempt) {
        take(stages_values(attempt, node, index) ? &values : &direct, rows * value_width(node));
        if (has_validity(attempt, node)) take(&bitmaps, bitmap_size(rows));
        if (node->shape == SHAPE_BITS) take(&bitmaps, bitmap_size(rows));
    }
    workspace->flags = take(&end, rows);
    workspace->items = take(&end, workspace->items_size),
    workspace->heap = take(&end, workspace->heap_size);
    workspace->values = take(&end, values), workspace->bitmaps = take(&end, bitmaps);
    workspace->status = take(&end, 8 * ABI_STATUS_WORDS);
    workspace->inputs = take(&end, workspace->input_size), workspace->end = end,
    workspace->gpu_end = end + direct;

    /* Atomic operations do not cross the link, and a bitmap would cross four bytes at a time. */
    KernelLayout *layout = attempt->job->layout;
    Hardware *hardware = attempt->gpu ? &attempt->gpu->hardware : NULL;
    int64_t bytes = data_bytes(attempt->worker->batch, attempt->slice);
    bool maps = hardware && hardware->maps_columns && !attempt->is_sorted,
         small = bytes <= SMALL_SLICE;
    bool counts = layout->uses_heap || layout->uses_items || layout->counts_failures;
    bool is_sequential =
        layout->reads_in_order && !counts && !(layout->loops && bytes > LARGE_SLICE);
    attempt->maps_status = !hardware || (maps && !counts);
    attempt->maps_bitmaps =
        !hardware || (maps && !counts && (!bitmaps || (small && !layout->uses_scratch)));
    attempt->maps_values = !hardware || (maps && !counts && (small || is_sequential));
    attempt->maps_inputs =
        !hardware || (maps && layout->reads_in_order && (small || is_sequential));
}

static Block *working_block(const Attempt *attempt) {
    return attempt->gpu ? attempt->worker->pinned_memory : attempt->worker->host_memory;
}

static int take_memory(Attempt *attempt) {
    Worker *worker = attempt->worker;
    Block **block = attempt->gpu ? &worker->pinned_memory : &worker->host_memory;
    int error = 0;
    if (!ensure_block(block, attempt->job, attempt->gpu ? attempt->gpu : attempt->job->host,
                      FOR_WORK, attempt->workspace.end, &error))
        return error;
    attempt->host = (*block)->data,
    attempt->status = (int64_t *)(attempt->host + attempt->workspace.status);
    attempt->mapped = attempt->gpu_address =
        attempt->gpu ? (*block)->gpu_address : (intptr_t)attempt->host;
    if (attempt->maps_inputs && attempt->maps_values && attempt->maps_bitmaps) return 0;
    if (ensure_block(&worker->gpu_memory, attempt->job, attempt->gpu, ON_GPU,
                     attempt->workspace.gpu_end, &error))
        attempt->gpu_address = worker->gpu_memory->gpu_address;
    return error;
}

static void bind_inputs(Attempt *attempt) {
    Batch *batch = attempt->worker->batch;
    drop_all(&attempt->staging.residents);
    attempt->staging =
        (Staging){.gpu = attempt->gpu,
                  .data = attempt->host + attempt->workspace.inputs,
                  .address = (attempt->maps_inputs ? attempt->mapped : attempt->gpu_address) +
                             attempt->workspace.inputs,
                  .capacity = attempt->workspace.input_size,
                  .reads_pinned = attempt->reaches_results && attempt->maps_inputs};
    EACH_INPUT(node, index, attempt->job->layout) {
        bool one = is_broadcast(batch, index);
        if (attempt->gpu && batch->broadcasts[index])
            memcpy(attempt->table + node->slot, batch->broadcasts[index]->table + node->slot,
                   8 * ABI_NODE_SLOTS * node->extent);
        else
            bind_input(&attempt->staging, &batch->inputs[index], node,
                       one ? 0 : attempt->slice->start, one ? 1 : attempt->slice->rows,
                       attempt->table);
        attempt->table[node->slot + FIELD_STEP] = !one;
    }
}

static void bind_outputs(Attempt *attempt) {
    Workspace *workspace = &attempt->workspace;
    int64_t rows = attempt->slice->rows,
            control = attempt->maps_status ? attempt->mapped : attempt->gpu_address;
    int64_t values =
        (attempt->maps_values ? attempt->mapped : attempt->gpu_address) + workspace->values;
    int64_t bitmaps = (attempt->maps_bitmaps ? attempt->mapped : attempt->gpu_address) +
                      workspace->bitmaps,
            direct = attempt->gpu_address + workspace->end;
    EACH_OUTPUT(node, index, attempt) {
        int64_t *slots = attempt->table + node->slot, width = value_width(node);
        if (has_validity(attempt, node)) slots[FIELD_VALID] = take(&bitmaps, bitmap_size(rows));
        if (node->shape == SHAPE_BITS) slots[FIELD_DATA] = take(&bitmaps, bitmap_size(rows));
        if (!width) continue;
        if (stages_values(attempt, node, index))
            slots[FIELD_DATA] = take(&values, rows * width);
        else if (!attempt->gpu)
            slots[FIELD_DATA] = (intptr_t)values_in_result(attempt, node, index);
        else if (attempt->maps_values)
            slots[FIELD_DATA] = attempt->output->gpu_addresses[index] + attempt->first_row * width;
        else
            slots[FIELD_DATA] = take(&direct, rows * width);
    }
    int64_t *table = attempt->table;
    table[SLOT_STATUS] = control + workspace->status;
    table[SLOT_FLAGS] = attempt->mapped + workspace->flags, table[SLOT_CANCEL] = attempt->mapped;
    table[SLOT_HEAP] = attempt->gpu_address + workspace->heap,
    table[SLOT_HEAP_SIZE] = workspace->heap_size;
    table[SLOT_ITEMS] = attempt->gpu_address + workspace->items,
    table[SLOT_ITEMS_SIZE] = workspace->items_size;
}

/* Whether the slice's size was a guess, and staging has shown it to be far off */
bool was_misjudged(const Attempt *attempt) {
    return attempt->slice->sizes.is_guess &&
           (attempt->staging.used > 2 * attempt->staging.capacity ||
            attempt->staging.longest > 16 * KIB);
}

/* All but the slots that depend on the grid. It gives an error if memory is short. */
int prepare_workspace(Attempt *attempt) {
    JobState *state = attempt->job->state;
    do {
        attempt->workspace.input_size = MAX(attempt->workspace.input_size, attempt->staging.used);
        lay_out(attempt);
        int error = take_memory(attempt);
        if (error) return error;
        memcpy(attempt->table, state->table, 8 * attempt->job->layout->table_size);
        bind_inputs(attempt);
        if (was_misjudged(attempt)) return 0;
    } while (attempt->staging.used > attempt->staging.capacity);
    bind_outputs(attempt);
    for (int64_t *placed = state->placed_slots, i = 0; i < state->placed_count; i++, placed += 3)
        attempt->table[placed[0]] = placed[1] + attempt->slice->start * placed[2];
    attempt->table[SLOT_ROWS] = attempt->table[SLOT_SPAN] = attempt->slice->rows;
    attempt->table[SLOT_CONSTANTS] = attempt->gpu ? state->gpu_constants : state->host_constants;
    Workspace *workspace = &attempt->workspace;
    int64_t first = attempt->is_sorted ? workspace->values : workspace->status;
    memset(attempt->host + first, 0, workspace->inputs - first);
    Block *block = working_block(attempt);
    int64_t rows = attempt->slice->rows;
    if (attempt->job->layout->uses_flags && (attempt->is_sorted || block->had_zero_flags < rows))
        memset(flags_of(attempt), attempt->is_sorted ? ABI_NOT_STARTED : 0, rows);
    return 0;
}

bool take_scratch(Attempt *attempt, int64_t size, int *error) {
    Job *job = attempt->job;
    Block **block = attempt->gpu ? &attempt->worker->scratch : &attempt->worker->host_scratch;
    if (!ensure_block(block, job, attempt->gpu ? attempt->gpu : job->host,
                      attempt->gpu ? ON_GPU : FOR_WORK, size, error))
        return false;
    attempt->table[SLOT_SCRATCH] = attempt->gpu ? (*block)->gpu_address : (intptr_t)(*block)->data;
    return true;
}

/* After a launch that has ended well. If it set no flag, the next need not clear them. */
void note_zero_flags(const Attempt *attempt) {
    const KernelLayout *layout = attempt->job->layout;
    bool is_zero = layout->uses_flags && !attempt->is_sorted;
    for (int outcome = OUTCOME_RERUN; outcome <= OUTCOME_CANCELLED; outcome++)
        is_zero &= !attempt->status[outcome];
    working_block(attempt)->zero_flags = is_zero ? attempt->slice->rows : 0;
}
