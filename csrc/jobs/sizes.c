#include "jobs/sizes.h"

#include "memory/residents.h"

#define WORTH_SHARING (256 * KIB)
enum { SAMPLES = 32, ROWS_FOR_A_SAMPLE = 256 };

static int64_t measure_values(Sizes *sizes, Device *gpu, Segment segment, int64_t width) {
    int64_t size = segment.rows * width;
    if (gpu && resident_address(gpu, values_of(segment, width), size, NULL))
        sizes->resident += size;
    return size;
}

/* Reading every view takes as long as staging it. Where a few of them are alike, and do not seem
 * to be shared, they stand for the rest. Staging will tell if that was wrong. */
static bool guess_text(Segment segment, int64_t *bytes, uint32_t *longest) {
    const View *views = (const View *)values_of(segment, sizeof(View));
    int64_t sum = 0, stored = 0, step = segment.rows / SAMPLES;
    uint32_t most = 0;
    for (int64_t i = 0; i < SAMPLES; i++) {
        int64_t row = i * step + i * 7 % step; /* no pattern in the rows will have this period */
        if (!get_bit(validity_of(segment.array), segment.start + row)) continue;
        if (views[row].size > ABI_INLINE_BYTES) sum += views[row].size;
        most = MAX(most, views[row].size);
    }
    int64_t guess = sum * segment.rows / SAMPLES;
    for (int64_t i = 0; i < data_buffer_count(segment.array) && 2 * stored < guess; i++)
        stored += data_buffer_size(segment.array, i);
    if (most > KIB || guess > 2 * stored) return false;
    *bytes = guess, *longest = most;
    return true;
}

static void measure_text(Sizes *sizes, Device *gpu, Segment segment) {
    const View *views = (const View *)values_of(segment, sizeof(View));
    const void *validity = validity_of(segment.array);
    int64_t bytes = 0, stored = 0, rows = data_buffer_count(segment.array) ? segment.rows : 0;
    uint32_t longest = 0;
    bool resident = gpu && rows && resident_text(gpu, segment.array, NULL, NULL);
    if (sizes->may_guess && !resident && rows >= SAMPLES * ROWS_FOR_A_SAMPLE &&
        guess_text(segment, &bytes, &longest))
        sizes->is_guess = true, rows = 0;
    for (int64_t i = 0; i < rows; i++) {
        uint32_t size = views[i].size;
        size &= -(uint32_t)((size > ABI_INLINE_BYTES) & get_bit(validity, segment.start + i));
        bytes += size, longest = MAX(longest, size);
    }
    sizes->fixed += measure_values(sizes, gpu, segment, sizeof(View));
    sizes->variable += bytes, sizes->longest = MAX(sizes->longest, longest);
    if (!gpu || !bytes) return;
    for (int64_t i = 0; i < data_buffer_count(segment.array) && 2 * stored < bytes; i++)
        stored += data_buffer_size(segment.array, i);
    if (resident)
        sizes->resident += bytes;
    else if (bytes > MAX(2 * stored, WORTH_SHARING))
        sizes->shared_text = segment.array;
}

static void measure_segment(Sizes *sizes, const Node *node, Device *gpu, Segment segment);

static void measure_lists(Sizes *sizes, const Node *node, Device *gpu, Segment segment) {
    Segment items = child_segment(node, segment, 0);
    Sizes inner = {0};
    int64_t most = node->length;
    measure_segment(&inner, node + 1, gpu, items);
    if (node->length < 0) {
        const int64_t *offsets = (const int64_t *)values_of(segment, 8);
        for (int64_t i = 0; i < segment.rows; i++) most = MAX(most, offsets[i + 1] - offsets[i]);
        sizes->fixed += measure_values(sizes, gpu, segment, 8);
    }
    int64_t bytes = inner.fixed + inner.variable;
    int64_t longest = items.rows ? (int64_t)((double)bytes / items.rows * most) : 0;
    sizes->variable += bytes, sizes->resident += inner.resident;
    sizes->longest = MAX(sizes->longest, MAX(longest, inner.longest));
    if (inner.shared_text) sizes->shared_text = inner.shared_text;
}

static void measure_segment(Sizes *sizes, const Node *node, Device *gpu, Segment segment) {
    if (!segment.rows) return;
    if (node->reads_validity && validity_of(segment.array))
        sizes->fixed += DIVIDE_UP(segment.rows, 8);
    if (node->shape == SHAPE_LIST) {
        measure_lists(sizes, node, gpu, segment);
    } else if (node->shape == SHAPE_STRUCT) {
        EACH_CHILD(child, index, node)
        measure_segment(sizes, child, gpu, child_segment(node, segment, index));
    } else if (node->reads_bytes && node->shape == SHAPE_TEXT) {
        measure_text(sizes, gpu, segment);
    } else if (node->reads_data && node->shape != SHAPE_BITS) {
        sizes->fixed += measure_values(sizes, gpu, segment, value_width(node));
    } else if (node->reads_data) {
        sizes->fixed += DIVIDE_UP(segment.rows, 8);
    }
}

Sizes measure_input(const Column *column, const Node *node, Device *gpu, bool may_guess,
                    int64_t start, int64_t rows) {
    Sizes sizes = {.may_guess = may_guess};
    Segments segments = segments_of(column, start, rows);
    sizes.may_guess &= segments.count == 1;
    EACH(segment, segments) measure_segment(&sizes, node, gpu, *segment);
    if (segments.count > 1) sizes.resident = 0, sizes.shared_text = NULL; /* they will be copied */
    if (sizes.shared_text) sizes.shared_chunk = *chunk_at(column, start);
    free(segments.items);
    return sizes;
}

/* Roughly what a column holds in memory, whether or not a kernel reads it */
int64_t column_bytes(const Column *column, const Node *node) {
    Node *all = memcpy(NEW(Node, node->extent), node, node->extent * sizeof *node);
    for (Node *each = all; each < all + node->extent; each++)
        each->reads_data = each->reads_bytes = each->shape < SHAPE_NULL;
    bool is_codes = column->chunks.count && column->chunks.items[0]->array.dictionary;
    Sizes sizes = is_codes ? (Sizes){.fixed = column->rows * node->width}
                           : measure_input(column, all, NULL, false, 0, column->rows);
    free(all);
    return sizes.fixed + sizes.variable;
}

static void add_sizes_of_segment(const Node *node, Segment segment, int64_t *sizes) {
    if (node->shape == SHAPE_STRUCT) {
        EACH_CHILD(child, index, node) {
            add_sizes_of_segment(child, child_segment(node, segment, index), sizes);
        }
    } else if (node->shape == SHAPE_TEXT && node->reads_bytes) {
        const View *views = (const View *)values_of(segment, sizeof(View));
        for (int64_t i = 0; i < segment.rows; i++)
            sizes[i] += get_bit(validity_of(segment.array), segment.start + i) ? views[i].size : 0;
    } else if (node->shape == SHAPE_LIST) { /* all its items are taken to be alike */
        Segment items = child_segment(node, segment, 0);
        Sizes inner = {0};
        measure_segment(&inner, node + 1, NULL, items);
        double each = (double)(inner.fixed + inner.variable) / MAX(items.rows, 1);
        const int64_t *offsets = node->length < 0 ? (const int64_t *)values_of(segment, 8) : NULL;
        for (int64_t i = 0; i < segment.rows; i++)
            sizes[i] += each * (offsets ? offsets[i + 1] - offsets[i] : node->length);
    }
}

void add_row_sizes(const Column *column, const Node *node, int64_t start, int64_t rows,
                   int64_t *sizes) {
    Segments segments = segments_of(column, start, rows);
    EACH(segment, segments) add_sizes_of_segment(node, *segment, sizes), sizes += segment->rows;
    free(segments.items);
}
