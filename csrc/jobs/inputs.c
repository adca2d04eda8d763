#include "jobs/inputs.h"

#include "memory/block.h"
#include "memory/residents.h"

enum { DENSE_BUFFERS = 16, DENSE_GAPS = 64, VIEWS_IN_CACHE = 1024 };

/* Past its capacity it only counts, so that the caller can come back with enough. */
static void *reserve(Staging *staging, int64_t size, int64_t *slot) {
    int64_t at = staging->used;
    staging->used += ROUND_UP(size, ALIGNMENT), staging->copied += size;
    *slot = staging->address + at;
    return staging->used <= staging->capacity ? staging->data + at : NULL;
}

/* The address at which the kernel can read those bytes as they lie, or 0 */
static int64_t reach(Staging *staging, const void *data, int64_t size) {
    if (!staging->gpu) return (intptr_t)data;
    return resident_address(staging->gpu, data, size, &staging->residents);
}

static void bind_values(Staging *staging, Segments segments, int64_t rows, int64_t width,
                        int64_t *slot) {
    const char *first = values_of(segments.items[0], width);
    if (segments.count == 1 && (*slot = reach(staging, first, rows * width))) return;
    if (segments.count == 1 && staging->reads_pinned &&
        (*slot = pinned_address(staging->gpu, first, rows * width))) {
        staging->copied += rows * width;
        return;
    }
    char *to = reserve(staging, rows * width, slot);
    EACH(segment, segments) {
        if (to)
            to = (char *)memcpy(to, values_of(*segment, width), segment->rows * width) +
                 segment->rows * width;
    }
}

static void bind_bits(Staging *staging, Segments segments, int64_t rows, int64_t buffer,
                      int64_t *slot, int64_t *first_bit) {
    Segment first = segments.items[0];
    const char *bytes = (const char *)first.array->buffers[buffer];
    *first_bit = first.start % 8;
    if (segments.count == 1 &&
        (*slot = reach(staging, bytes + first.start / 8, DIVIDE_UP(*first_bit + rows, 8))))
        return;
    void *to = reserve(staging, DIVIDE_UP(rows, 8), slot);
    int64_t done = *first_bit = 0;
    EACH(segment, segments) {
        const void *bits = buffer ? segment->array->buffers[buffer] : validity_of(segment->array);
        if (to) copy_bits(to, done, bits, segment->start, segment->rows);
        done += segment->rows;
    }
}

/* Copy the views, and the long strings to one buffer. Neighbours are copied together. */
static int64_t compact_text(Segment segment, View *restrict views, char *bytes, int64_t used,
                            int64_t available) {
    const View *restrict from = (const View *)values_of(segment, sizeof(View));
    const char **buffers = (const char **)segment.array->buffers + 2, *start = NULL, *end = NULL;
    const void *validity = validity_of(segment.array);
    for (int64_t i = 0; i < segment.rows; i++) {
        View view = get_bit(validity, segment.start + i) ? from[i] : (View){0};
        if (view.size > ABI_INLINE_BYTES) {
            const char *at = buffers[view.buffer] + view.offset;
            if (at != end) {
                if (start && used <= available)
                    memcpy(bytes + used - (end - start), start, end - start);
                start = end = at;
            }
            view.buffer = used >> 31, view.offset = used & INT32_MAX;
            used += view.size, end += view.size;
        }
        if (views) views[i] = view;
    }
    if (start && used <= available) memcpy(bytes + used - (end - start), start, end - start);
    return used;
}

static bool bind_text_in_place(Staging *staging, Segments segments, int64_t rows, int64_t *slots) {
    const Array *text = segments.items[0].array;
    int64_t count = data_buffer_count(text);
    if (segments.count > 1 || (staging->gpu && !resident_text(staging->gpu, text, NULL, NULL)))
        return false;
    slots[FIELD_EXTRA] = (intptr_t)(text->buffers + 2);
    if (staging->gpu && count) {
        int64_t *addresses = reserve(staging, 8 * count, &slots[FIELD_EXTRA]);
        staging->copied -= 8 * count; /* it counts the columns' bytes */
        if (!resident_text(staging->gpu, text, addresses, &staging->residents)) return false;
    }
    bind_values(staging, segments, rows, sizeof(View), &slots[FIELD_DATA]);
    return true;
}

/* Mostly a segment's strings lie side by side in a buffer or two. Then those bytes are copied as
 * they are, and the views need no change. */
static bool bind_dense_text(Staging *staging, Segment segment, View *views, int64_t *slots) {
    const View *from = (const View *)values_of(segment, sizeof(View));
    const void *validity = validity_of(segment.array);
    uint64_t first = UINT64_MAX, last = 0, bytes = 0; /* a buffer's number, then an offset */
    uint64_t longest = 0;
    for (int64_t start = 0; start < segment.rows; start += VIEWS_IN_CACHE) {
        int64_t end = MIN(start + VIEWS_IN_CACHE, segment.rows);
        if (views) memcpy(views + start, from + start, (end - start) * sizeof(View));
        for (int64_t i = start; i < end; i++) {
            bool counts = (from[i].size > ABI_INLINE_BYTES) & get_bit(validity, segment.start + i);
            uint64_t mask = -(uint64_t)counts, size = from[i].size & mask;
            uint64_t at = (uint64_t)from[i].buffer << 32 | from[i].offset;
            first = MIN(first, at | ~mask), last = MAX(last, (at + size) & mask);
            bytes += size, longest = MAX(longest, size);
        }
    }
    staging->longest = MAX(staging->longest, (int64_t)longest);
    int64_t low = first >> 32, count = bytes ? (last >> 32) - low + 1 : 0;
    if (count > DENSE_BUFFERS) return false;
    int64_t starts[DENSE_BUFFERS], sizes[DENSE_BUFFERS], span = 0;
    for (int64_t i = 0; i < count; i++) {
        starts[i] = i ? 0 : (uint32_t)first;
        sizes[i] =
            (i < count - 1 ? data_buffer_size(segment.array, low + i) : (uint32_t)last) - starts[i];
        span += sizes[i];
    }
    if (span > (int64_t)bytes + DENSE_GAPS) return false;
    int64_t *addresses = reserve(staging, 8 * count, &slots[FIELD_EXTRA]), address;
    slots[FIELD_EXTRA] -= 8 * low;
    for (int64_t i = 0; i < count; i++) {
        char *to = reserve(staging, sizes[i], &address);
        if (!to) continue;
        memcpy(to, (const char *)segment.array->buffers[2 + low + i] + starts[i], sizes[i]);
        addresses[i] = address - starts[i];
    }
    return true;
}

static void bind_text(Staging *staging, Segments segments, int64_t rows, int64_t *slots) {
    if (bind_text_in_place(staging, segments, rows, slots)) return;
    View *views = reserve(staging, rows * sizeof(View), &slots[FIELD_DATA]);
    if (segments.count == 1 && bind_dense_text(staging, segments.items[0], views, slots)) return;
    int64_t used = 0, available = staging->capacity - staging->used, address;
    char *bytes = available >= 0 ? staging->data + staging->used : NULL;
    EACH(segment, segments) {
        used = compact_text(*segment, views, bytes, used, available);
        views = views ? views + segment->rows : NULL;
    }
    reserve(staging, used, &address);
    int64_t count = (used >> 31) + 1, *addresses = reserve(staging, 8 * count, &slots[FIELD_EXTRA]);
    for (int64_t i = 0; addresses && i < count; i++) addresses[i] = address + (i << 31);
}

static void bind_offsets(Staging *staging, Segments segments, int64_t rows, int64_t *slots) {
    slots[FIELD_EXTRA] = *(const int64_t *)values_of(segments.items[0], 8);
    if (segments.count == 1) {
        Segment ends = {segments.items[0].array, segments.items[0].start, rows + 1};
        bind_values(staging, (Segments){&ends, 1}, rows + 1, 8, &slots[FIELD_DATA]);
        return;
    }
    int64_t *to = reserve(staging, 8 * (rows + 1), &slots[FIELD_DATA]);
    if (to) *to = slots[FIELD_EXTRA];
    EACH(segment, segments) {
        const int64_t *from = (const int64_t *)values_of(*segment, 8);
        for (int64_t i = 0; to && i < segment->rows; i++, to++)
            to[1] = to[0] + from[i + 1] - from[i];
    }
}

static void bind(Staging *staging, const Node *node, Segments segments, int64_t *table) {
    int64_t *slots = table + node->slot, rows = 0;
    bool has_nulls = false;
    if (!segments.count || node->shape == SHAPE_NULL || node->shape == SHAPE_FOREIGN) return;
    EACH(segment, segments) rows += segment->rows, has_nulls |= validity_of(segment->array) != NULL;
    if (node->reads_validity && has_nulls)
        bind_bits(staging, segments, rows, 0, &slots[FIELD_VALID], &slots[FIELD_VALID_BIT]);
    if (node->reads_bytes)
        bind_text(staging, segments, rows, slots);
    else if (node->reads_data && node->shape == SHAPE_BITS)
        bind_bits(staging, segments, rows, 1, &slots[FIELD_DATA], &slots[FIELD_EXTRA]);
    else if (node->reads_data && node->shape == SHAPE_LIST)
        bind_offsets(staging, segments, rows, slots);
    else if (node->reads_data)
        bind_values(staging, segments, rows, value_width(node), &slots[FIELD_DATA]);
    EACH_CHILD(child, index, node) {
        Segments inner = {0};
        EACH(segment, segments) {
            Segment part = child_segment(node, *segment, index);
            if (part.rows) PUSH(inner, part);
        }
        bind(staging, child, inner, table);
        free(inner.items);
    }
}

void bind_input(Staging *staging, const Column *column, const Node *node, int64_t start,
                int64_t rows, int64_t *table) {
    Segments segments = segments_of(column, start, rows);
    bind(staging, node, segments, table);
    free(segments.items);
}
