#include "columns/equality.h"

static bool same_memory(const Array *a, const Array *b) {
    if (a->n_buffers != b->n_buffers || a->n_children != b->n_children ||
        !a->dictionary != !b->dictionary)
        return false;
    for (int64_t i = 0; i < a->n_buffers; i++)
        if (a->buffers[i] != b->buffers[i]) return false;
    for (int64_t i = 0; i < a->n_children; i++)
        if (a->children[i]->offset != b->children[i]->offset ||
            !same_memory(a->children[i], b->children[i]))
            return false;
    return !a->dictionary;
}

static bool same_bytes(const void *a, const void *b, int64_t size) {
    return a == b || memcmp(a, b, size) == 0;
}

static bool same_bits(const void *a, int64_t a_first, const void *b, int64_t b_first,
                      int64_t count) {
    int64_t i = 0;
    if (a == b && (!a || a_first == b_first)) return true;
    if (a && b && a_first % 8 == 0 && b_first % 8 == 0) {
        if (memcmp((char *)a + a_first / 8, (char *)b + b_first / 8, count / 8)) return false;
        i = count / 8 * 8;
    }
    for (; i < count; i++)
        if (get_bit(a, a_first + i) != get_bit(b, b_first + i)) return false;
    return true;
}

static bool same_text(Segment a, Segment b) {
    const View *x = (const View *)a.array->buffers[1] + a.start;
    const View *y = (const View *)b.array->buffers[1] + b.start;
    const char **x_data = (const char **)a.array->buffers + 2;
    const char **y_data = (const char **)b.array->buffers + 2;
    int64_t buffers = data_buffer_count(a.array);
    if (x == y && buffers == data_buffer_count(b.array) &&
        same_bytes(x_data, y_data, buffers * sizeof *x_data))
        return true;
    const void *validity = validity_of(a.array);
    for (int64_t i = 0; i < a.rows; i++, x++, y++) {
        if (!get_bit(validity, a.start + i)) continue;
        if (x->size != y->size) return false;
        if (x->size <= ABI_INLINE_BYTES ? memcmp(x, y, sizeof *x) != 0
                                        : !same_bytes(x_data[x->buffer] + x->offset,
                                                      y_data[y->buffer] + y->offset, x->size))
            return false;
    }
    return true;
}

static bool same_lengths(Segment a, Segment b) {
    const int64_t *x = (const int64_t *)a.array->buffers[1] + a.start;
    const int64_t *y = (const int64_t *)b.array->buffers[1] + b.start;
    for (int64_t i = 1; x != y && i <= a.rows; i++)
        if (x[i] - x[0] != y[i] - y[0]) return false;
    return true;
}

static bool same_values(Segment a, Segment b, int64_t width) {
    return same_bytes((const char *)a.array->buffers[1] + a.start * width,
                      (const char *)b.array->buffers[1] + b.start * width, a.rows * width);
}

bool same_rows(const Node *node, Segment a, Segment b) {
    if (a.rows != b.rows) return false;
    if (!a.rows || node->shape == SHAPE_NULL) return true;
    if (a.start == b.start && same_memory(a.array, b.array)) return true;
    if (node->shape == SHAPE_FOREIGN ||
        !same_bits(validity_of(a.array), a.start, validity_of(b.array), b.start, a.rows))
        return false;
    if (a.array->dictionary)
        return same_values(a, b, node->width) &&
               same_rows(node, whole(a.array->dictionary), whole(b.array->dictionary));
    if (node->shape == SHAPE_FIXED) return same_values(a, b, node->width);
    if (node->shape == SHAPE_TEXT) return same_text(a, b);
    if (node->shape == SHAPE_BITS)
        return same_bits(a.array->buffers[1], a.start, b.array->buffers[1], b.start, a.rows);
    if (node->shape == SHAPE_LIST && node->length < 0 && !same_lengths(a, b)) return false;
    EACH_CHILD(child, index, node) {
        if (!same_rows(child, child_segment(node, a, index), child_segment(node, b, index)))
            return false;
    }
    return true;
}
