/* Laying out an attempt's working memory, and filling in the kernel's table. */
#include "execution/workspace.h"

#include "jobs/broadcasts.h"

#define SMALL_PIECE (32 * KIB) /* a call of the driver costs more than these bytes do */
/* Copying this much beats a kernel that waits for the link between loops. */
#define LARGE_PIECE (4 * MIB)

static bool has_validity(const Attempt *a, const Node *node) {
    return a->job->recipe->makes_nulls && node->shape != SHAPE_NULL && node->shape != SHAPE_LIST;
}

/* Whether a node's values pass through the working memory on their way to the result */
bool stages_values(const Attempt *a, const Node *node, int64_t index) {
    return node->shape == SHAPE_LIST ||
           (a->gpu && !(a->reaches_results && a->output->on_device[index]));
}

char *values_in_result(const Attempt *a, const Node *node, int64_t index) {
    return (char *)a->output->arrays[index]->buffers[1] + a->first_row * value_width(node);
}

static int64_t take(int64_t *end, int64_t size) {
    int64_t start = *end;
    *end += ROUND_UP(size, ALIGNMENT);
    return start;
}

static void lay_out(Attempt *a) {
    Room *room = &a->room;
    int64_t rows = a->piece->rows, end = ALIGNMENT, values = 0, direct = 0, bitmaps = 0;
    EACH_OUTPUT(node, index, a) {
        take(stages_values(a, node, index) ? &values : &direct, rows * value_width(node));
        if (has_validity(a, node)) take(&bitmaps, bitmap_size(rows));
        if (node->shape == SHAPE_BITS) take(&bitmaps, bitmap_size(rows));
    }
    room->flags = take(&end, rows);
    room->items = take(&end, room->items_size), room->heap = take(&end, room->heap_size);
    room->values = take(&end, values), room->bitmaps = take(&end, bitmaps);
    room->status = take(&end, 8 * ABI_STATUS_WORDS);
    room->inputs = take(&end, room->input_size), room->end = end, room->device_end = end + direct;

    /* Atomic operations do not cross the link, and a bitmap would cross four bytes at a time. */
    Recipe *recipe = a->job->recipe;
    Hardware *is = a->gpu ? &a->gpu->is : NULL;
    int64_t work = work_of(a->worker->batch, a->piece);
    bool maps = is && is->maps_columns, small = work <= SMALL_PIECE;
    bool counts = recipe->uses_heap || recipe->uses_items || recipe->counts_failures;
    bool streams = recipe->reads_in_order && !counts && !(recipe->loops && work > LARGE_PIECE);
    a->maps_status = !is || (maps && !counts && (small || !bitmaps));
    a->maps_values = !is || (maps && !counts && (small || streams));
    a->maps_inputs = !is || (maps && recipe->reads_in_order && (small || streams));
}

static int take_memory(Attempt *a) {
    Worker *w = a->worker;
    Block **block = a->gpu ? &w->staging : &w->memory;
    int error = 0;
    if (!provide(block, a->job, a->gpu ? a->gpu : a->job->host, FOR_WORK, a->room.end, &error))
        return error;
    a->host = (*block)->data, a->status = (int64_t *)(a->host + a->room.status);
    a->mapped = a->device = a->gpu ? (*block)->device : (intptr_t)a->host;
    if (a->maps_inputs && a->maps_values && a->maps_status) return 0;
    if (provide(&w->device, a->job, a->gpu, ON_DEVICE, a->room.device_end, &error))
        a->device = w->device->device;
    return error;
}

static void bind_inputs(Attempt *a) {
    Batch *batch = a->worker->batch;
    drop_all(&a->stage.residents);
    a->stage = (Stage){.gpu = a->gpu,
                       .data = a->host + a->room.inputs,
                       .address = (a->maps_inputs ? a->mapped : a->device) + a->room.inputs,
                       .capacity = a->room.input_size,
                       .reads_pinned = a->reaches_results && a->maps_inputs};
    EACH_INPUT(node, index, a->job->recipe) {
        bool one = is_broadcast(batch, index);
        if (a->gpu && batch->broadcasts[index])
            memcpy(a->table + node->slot, batch->broadcasts[index]->table + node->slot,
                   8 * ABI_NODE_SLOTS * node->extent);
        else
            bind_input(&a->stage, &batch->inputs[index], node, one ? 0 : a->piece->start,
                       one ? 1 : a->piece->rows, a->table);
        a->table[node->slot + FIELD_STEP] = !one;
    }
}

static void bind_outputs(Attempt *a) {
    Room *room = &a->room;
    int64_t rows = a->piece->rows, control = a->maps_status ? a->mapped : a->device;
    int64_t values = (a->maps_values ? a->mapped : a->device) + room->values;
    int64_t bitmaps = control + room->bitmaps, direct = a->device + room->end;
    EACH_OUTPUT(node, index, a) {
        int64_t *slots = a->table + node->slot, width = value_width(node);
        if (has_validity(a, node)) slots[FIELD_VALID] = take(&bitmaps, bitmap_size(rows));
        if (node->shape == SHAPE_BITS) slots[FIELD_DATA] = take(&bitmaps, bitmap_size(rows));
        if (!width) continue;
        if (stages_values(a, node, index))
            slots[FIELD_DATA] = take(&values, rows * width);
        else if (!a->gpu)
            slots[FIELD_DATA] = (intptr_t)values_in_result(a, node, index);
        else if (a->maps_values)
            slots[FIELD_DATA] = a->output->on_device[index] + a->first_row * width;
        else
            slots[FIELD_DATA] = take(&direct, rows * width);
    }
    int64_t *table = a->table;
    table[SLOT_STATUS] = control + room->status;
    table[SLOT_FLAGS] = a->mapped + room->flags, table[SLOT_CANCEL] = a->mapped;
    table[SLOT_HEAP] = a->device + room->heap, table[SLOT_HEAP_SIZE] = room->heap_size;
    table[SLOT_ITEMS] = a->device + room->items, table[SLOT_ITEMS_SIZE] = room->items_size;
}

/* Whether the piece's weight was a guess, and staging has shown it to be far off */
bool was_misjudged(const Attempt *a) {
    return a->piece->weight.is_guess &&
           (a->stage.used > 2 * a->stage.capacity || a->stage.longest > 16 * KIB);
}

/* All but the slots that depend on the grid. It gives an error if memory is short. */
int prepare(Attempt *a) {
    Order *order = a->job->order;
    do {
        a->room.input_size = MAX(a->room.input_size, a->stage.used);
        lay_out(a);
        int error = take_memory(a);
        if (error) return error;
        memcpy(a->table, order->table, 8 * a->job->recipe->table_size);
        bind_inputs(a);
        if (was_misjudged(a)) return 0;
    } while (a->stage.used > a->stage.capacity);
    bind_outputs(a);
    a->table[SLOT_ROWS] = a->table[SLOT_SPAN] = a->piece->rows;
    a->table[SLOT_CONSTANTS] = a->gpu ? order->gpu_constants : order->host_constants;
    memset(a->status, 0, 8 * ABI_STATUS_WORDS);
    if (a->job->recipe->uses_flags) memset(a->host + a->room.flags, 0, a->piece->rows);
    return 0;
}
