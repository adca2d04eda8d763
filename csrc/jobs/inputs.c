#include "jobs/inputs.h"

#include "memory/block.h"
#include "memory/residents.h"

enum { DENSE_BUFFERS = 16, DENSE_GAPS = 64, VIEWS_IN_CACHE = 1024 };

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
    uint64_t longest = 0;
    for (int64_t start = 0; start < run.rows; start += VIEWS_IN_CACHE) {
        int64_t end = MIN(start + VIEWS_IN_CACHE, run.rows);
        if (views) memcpy(views + start, from + start, (end - start) * sizeof(View));
        for (int64_t i = start; i < end; i++) {
            bool counts = (from[i].size > ABI_INLINE_BYTES) & get_bit(validity, run.start + i);
            uint64_t mask = -(uint64_t)counts, size = from[i].size & mask;
            uint64_t at = (uint64_t)from[i].buffer << 32 | from[i].offset;
            first = MIN(first, at | ~mask), last = MAX(last, (at + size) & mask);
            bytes += size, longest = MAX(longest, size);
        }
    }
    stage->longest = MAX(stage->longest, (int64_t)longest);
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
