/* Weighing some rows of a column, and binding them to a kernel's slots.
 *
 * The rows may lie in many chunks. They are copied only if the kernel cannot reach them as they
 * are, and then without whatever else their buffers hold.
 */
#include "runner.h"

#define WORTH_SHARING (256 * KIB)
enum { DENSE_BUFFERS = 16, DENSE_GAPS = 64 };

typedef LIST(Run) Runs;

static Runs runs_of(const Column *column, int64_t start, int64_t rows) {
    Runs runs = {0};
    for (Chunk **chunk = chunk_at(column, start); rows > 0; chunk++) {
        Run run = whole(&(*chunk)->array);
        int64_t skipped = start - (*chunk)->first_row, taken = MIN(rows, run.rows - skipped);
        if (taken > 0) PUSH(runs, (Run){run.array, run.start + skipped, taken});
        start += taken, rows -= taken;
    }
    return runs;
}

static const char *values_of(Run run, int64_t width) {
    return (const char *)run.array->buffers[1] + run.start * width;
}

/* The address of each data buffer on the GPU, if all are there. `addresses` may be NULL. */
static bool resident_text(Place *gpu, const Array *text, int64_t *addresses, Owners *holds) {
    for (int64_t i = 0; i < data_buffer_count(text); i++) {
        int64_t size = data_buffer_size(text, i);
        int64_t address = size ? resident_address(gpu, text->buffers[2 + i], size, holds) : 1;
        if (!address) return false;
        if (addresses) addresses[i] = address;
    }
    return true;
}

/* Weighing */

static int64_t weigh_values(Weight *weight, Place *gpu, Run run, int64_t width) {
    int64_t size = run.rows * width;
    if (gpu && resident_address(gpu, values_of(run, width), size, NULL)) weight->resident += size;
    return size;
}

static void weigh_text(Weight *weight, Place *gpu, Run run) {
    const View *views = (const View *)values_of(run, sizeof(View));
    const void *validity = validity_of(run.array);
    int64_t bytes = 0, stored = 0;
    uint32_t longest = 0;
    for (int64_t i = 0, rows = data_buffer_count(run.array) ? run.rows : 0; i < rows; i++) {
        uint32_t size = views[i].size;
        size &= -(uint32_t)((size > ABI_INLINE_BYTES) & get_bit(validity, run.start + i));
        bytes += size, longest = MAX(longest, size);
    }
    weight->fixed += weigh_values(weight, gpu, run, sizeof(View));
    weight->variable += bytes, weight->longest = MAX(weight->longest, longest);
    if (!gpu || !bytes) return;
    for (int64_t i = 0; i < data_buffer_count(run.array) && 2 * stored < bytes; i++)
        stored += data_buffer_size(run.array, i);
    if (resident_text(gpu, run.array, NULL, NULL))
        weight->resident += bytes;
    else if (bytes > MAX(2 * stored, WORTH_SHARING))
        weight->shared_text = run.array;
}

static void weigh_run(Weight *weight, const Node *node, Place *gpu, Run run);

static void weigh_lists(Weight *weight, const Node *node, Place *gpu, Run run) {
    Run items = child_run(node, run, 0);
    Weight inner = {0};
    int64_t most = node->length;
    weigh_run(&inner, node + 1, gpu, items);
    if (node->length < 0) {
        const int64_t *offsets = (const int64_t *)values_of(run, 8);
        for (int64_t i = 0; i < run.rows; i++) most = MAX(most, offsets[i + 1] - offsets[i]);
        weight->fixed += weigh_values(weight, gpu, run, 8);
    }
    int64_t bytes = inner.fixed + inner.variable;
    int64_t longest = items.rows ? (int64_t)((double)bytes / items.rows * most) : 0;
    weight->variable += bytes, weight->resident += inner.resident;
    weight->longest = MAX(weight->longest, MAX(longest, inner.longest));
    if (inner.shared_text) weight->shared_text = inner.shared_text;
}

static void weigh_run(Weight *weight, const Node *node, Place *gpu, Run run) {
    if (!run.rows) return;
    if (node->reads_validity && validity_of(run.array)) weight->fixed += DIVIDE_UP(run.rows, 8);
    if (node->shape == SHAPE_LIST) {
        weigh_lists(weight, node, gpu, run);
    } else if (node->shape == SHAPE_STRUCT) {
        EACH_CHILD(child, index, node) weigh_run(weight, child, gpu, child_run(node, run, index));
    } else if (node->reads_bytes && node->shape == SHAPE_TEXT) {
        weigh_text(weight, gpu, run);
    } else if (node->reads_data && node->shape != SHAPE_BITS) {
        weight->fixed += weigh_values(weight, gpu, run, value_width(node));
    } else if (node->reads_data) {
        weight->fixed += DIVIDE_UP(run.rows, 8);
    }
}

Weight weigh_input(const Column *column, const Node *node, Place *gpu, int64_t start,
                   int64_t rows) {
    Weight weight = {0};
    Runs runs = runs_of(column, start, rows);
    EACH(run, runs) weigh_run(&weight, node, gpu, *run);
    if (runs.count > 1) weight.resident = 0, weight.shared_text = NULL; /* they will be copied */
    if (weight.shared_text) weight.shared_chunk = *chunk_at(column, start);
    free(runs.items);
    return weight;
}

/* Binding */

/* Past its capacity a stage only counts, so that the caller can come back with enough. */
static void *reserve(Stage *stage, int64_t size, int64_t *slot) {
    int64_t at = stage->used;
    stage->used += ROUND_UP(size, ALIGNMENT), stage->copied += size;
    *slot = stage->address + at;
    return stage->used <= stage->capacity ? stage->data + at : NULL;
}

/* The address at which the kernel can read those bytes as they lie, or 0 */
static int64_t reach(Stage *stage, const void *data, int64_t size) {
    if (!stage->gpu) return (intptr_t)data;
    return resident_address(stage->gpu, data, size, &stage->residents);
}

static void bind_values(Stage *stage, Runs runs, int64_t rows, int64_t width, int64_t *slot) {
    const char *first = values_of(runs.items[0], width);
    if (runs.count == 1 && (*slot = reach(stage, first, rows * width))) return;
    if (runs.count == 1 && stage->reads_pinned &&
        (*slot = pinned_address(stage->gpu, first, rows * width))) {
        stage->copied += rows * width;
        return;
    }
    char *to = reserve(stage, rows * width, slot);
    EACH(run, runs) {
        if (to)
            to = (char *)memcpy(to, values_of(*run, width), run->rows * width) + run->rows * width;
    }
}

static void bind_bits(Stage *stage, Runs runs, int64_t rows, int64_t buffer, int64_t *slot,
                      int64_t *first_bit) {
    Run first = runs.items[0];
    const char *bytes = (const char *)first.array->buffers[buffer];
    *first_bit = first.start % 8;
    if (runs.count == 1 &&
        (*slot = reach(stage, bytes + first.start / 8, DIVIDE_UP(*first_bit + rows, 8))))
        return;
    void *to = reserve(stage, DIVIDE_UP(rows, 8), slot);
    int64_t done = *first_bit = 0;
    EACH(run, runs) {
        const void *bits = buffer ? run->array->buffers[buffer] : validity_of(run->array);
        if (to) copy_bits(to, done, bits, run->start, run->rows);
        done += run->rows;
    }
}

/* Copy the views, and the long strings to one buffer. Neighbours are copied together. */
static int64_t compact_text(Run run, View *restrict views, char *bytes, int64_t used,
                            int64_t room) {
    const View *restrict from = (const View *)values_of(run, sizeof(View));
    const char **buffers = (const char **)run.array->buffers + 2, *start = NULL, *end = NULL;
    const void *validity = validity_of(run.array);
    for (int64_t i = 0; i < run.rows; i++) {
        View view = get_bit(validity, run.start + i) ? from[i] : (View){0};
        if (view.size > ABI_INLINE_BYTES) {
            const char *at = buffers[view.buffer] + view.offset;
            if (at != end) {
                if (start && used <= room) memcpy(bytes + used - (end - start), start, end - start);
                start = end = at;
            }
            view.buffer = used >> 31, view.offset = used & INT32_MAX;
            used += view.size, end += view.size;
        }
        if (views) views[i] = view;
    }
    if (start && used <= room) memcpy(bytes + used - (end - start), start, end - start);
    return used;
}

static bool bind_text_in_place(Stage *stage, Runs runs, int64_t rows, int64_t *slots) {
    const Array *text = runs.items[0].array;
    int64_t count = data_buffer_count(text);
    if (runs.count > 1 || (stage->gpu && !resident_text(stage->gpu, text, NULL, NULL)))
        return false;
    slots[FIELD_EXTRA] = (intptr_t)(text->buffers + 2);
    if (stage->gpu && count) {
        int64_t *addresses = reserve(stage, 8 * count, &slots[FIELD_EXTRA]);
        stage->copied -= 8 * count; /* it counts the columns' bytes */
        if (!resident_text(stage->gpu, text, addresses, &stage->residents)) return false;
    }
    bind_values(stage, runs, rows, sizeof(View), &slots[FIELD_DATA]);
    return true;
}

/* Mostly a run's strings lie side by side in a buffer or two. Then those bytes are copied as they
 * are, and the views need no change. */
static bool bind_dense_text(Stage *stage, Run run, View *views, int64_t *slots) {
    const View *from = (const View *)values_of(run, sizeof(View));
    const void *validity = validity_of(run.array);
    uint64_t first = UINT64_MAX, last = 0, bytes = 0; /* a buffer's number, then an offset */
    for (int64_t i = 0; i < run.rows; i++) {
        bool counts = (from[i].size > ABI_INLINE_BYTES) & get_bit(validity, run.start + i);
        uint64_t mask = -(uint64_t)counts, at = (uint64_t)from[i].buffer << 32 | from[i].offset;
        first = MIN(first, at | ~mask), last = MAX(last, (at + from[i].size) & mask);
        bytes += from[i].size & mask;
    }
    int64_t low = first >> 32, count = bytes ? (last >> 32) - low + 1 : 0;
    if (count > DENSE_BUFFERS) return false;
    int64_t starts[DENSE_BUFFERS], sizes[DENSE_BUFFERS], span = 0;
    for (int64_t i = 0; i < count; i++) {
        starts[i] = i ? 0 : (uint32_t)first;
        sizes[i] =
            (i < count - 1 ? data_buffer_size(run.array, low + i) : (uint32_t)last) - starts[i];
        span += sizes[i];
    }
    if (span > (int64_t)bytes + DENSE_GAPS) return false;
    if (views) memcpy(views, from, run.rows * sizeof(View));
    int64_t *addresses = reserve(stage, 8 * count, &slots[FIELD_EXTRA]), address;
    slots[FIELD_EXTRA] -= 8 * low;
    for (int64_t i = 0; i < count; i++) {
        char *to = reserve(stage, sizes[i], &address);
        if (!to) continue;
        memcpy(to, (const char *)run.array->buffers[2 + low + i] + starts[i], sizes[i]);
        addresses[i] = address - starts[i];
    }
    return true;
}

static void bind_text(Stage *stage, Runs runs, int64_t rows, int64_t *slots) {
    if (bind_text_in_place(stage, runs, rows, slots)) return;
    View *views = reserve(stage, rows * sizeof(View), &slots[FIELD_DATA]);
    if (runs.count == 1 && bind_dense_text(stage, runs.items[0], views, slots)) return;
    int64_t used = 0, room = stage->capacity - stage->used, address;
    char *bytes = room >= 0 ? stage->data + stage->used : NULL;
    EACH(run, runs) {
        used = compact_text(*run, views, bytes, used, room);
        views = views ? views + run->rows : NULL;
    }
    reserve(stage, used, &address);
    int64_t count = (used >> 31) + 1, *addresses = reserve(stage, 8 * count, &slots[FIELD_EXTRA]);
    for (int64_t i = 0; addresses && i < count; i++) addresses[i] = address + (i << 31);
}

static void bind_offsets(Stage *stage, Runs runs, int64_t rows, int64_t *slots) {
    slots[FIELD_EXTRA] = *(const int64_t *)values_of(runs.items[0], 8);
    if (runs.count == 1) {
        Run ends = {runs.items[0].array, runs.items[0].start, rows + 1};
        bind_values(stage, (Runs){&ends, 1}, rows + 1, 8, &slots[FIELD_DATA]);
        return;
    }
    int64_t *to = reserve(stage, 8 * (rows + 1), &slots[FIELD_DATA]);
    if (to) *to = slots[FIELD_EXTRA];
    EACH(run, runs) {
        const int64_t *from = (const int64_t *)values_of(*run, 8);
        for (int64_t i = 0; to && i < run->rows; i++, to++) to[1] = to[0] + from[i + 1] - from[i];
    }
}

static void bind(Stage *stage, const Node *node, Runs runs, int64_t *table) {
    int64_t *slots = table + node->slot, rows = 0;
    bool has_nulls = false;
    if (!runs.count || node->shape == SHAPE_NULL || node->shape == SHAPE_FOREIGN) return;
    EACH(run, runs) rows += run->rows, has_nulls |= validity_of(run->array) != NULL;
    if (node->reads_validity && has_nulls)
        bind_bits(stage, runs, rows, 0, &slots[FIELD_VALID], &slots[FIELD_VALID_BIT]);
    if (node->reads_bytes)
        bind_text(stage, runs, rows, slots);
    else if (node->reads_data && node->shape == SHAPE_BITS)
        bind_bits(stage, runs, rows, 1, &slots[FIELD_DATA], &slots[FIELD_EXTRA]);
    else if (node->reads_data && node->shape == SHAPE_LIST)
        bind_offsets(stage, runs, rows, slots);
    else if (node->reads_data)
        bind_values(stage, runs, rows, value_width(node), &slots[FIELD_DATA]);
    EACH_CHILD(child, index, node) {
        Runs inner = {0};
        EACH(run, runs) {
            Run part = child_run(node, *run, index);
            if (part.rows) PUSH(inner, part);
        }
        bind(stage, child, inner, table);
        free(inner.items);
    }
}

void bind_input(Stage *stage, const Column *column, const Node *node, int64_t start, int64_t rows,
                int64_t *table) {
    Runs runs = runs_of(column, start, rows);
    bind(stage, node, runs, table);
    free(runs.items);
}

/* Roughly what a column holds in memory, whether or not a kernel reads it */
int64_t bytes_of(const Column *column, const Node *node) {
    Node *all = memcpy(NEW(Node, node->extent), node, node->extent * sizeof *node);
    for (Node *each = all; each < all + node->extent; each++)
        each->reads_data = each->reads_bytes = each->shape < SHAPE_NULL;
    bool is_codes = column->chunks.count && column->chunks.items[0]->array.dictionary;
    Weight weight = is_codes ? (Weight){.fixed = column->rows * node->width}
                             : weigh_input(column, all, NULL, 0, column->rows);
    free(all);
    return weight.fixed + weight.variable;
}
