#include "jobs/lists.h"

/* Records that lie one after the other */
typedef struct {
    const int64_t *words;
    int64_t count;
} Span;

/* One node's part of some records */
typedef struct {
    Job *job;
    Output *output;
    const int64_t *items;
    const Span *spans;
    int64_t span_count, stride, word;
} Records;

#define EACH_RECORD(words_, row, records)                                                        \
    for (int64_t span_ = 0, row = 0; span_ < (records).span_count; span_++)                      \
        for (int64_t at_ = 0, count_ = (records).spans[span_].count; at_ < count_; at_++, row++) \
            for (const int64_t *words_ =                                                         \
                     (records).spans[span_].words + (records).word + at_ * (records).stride;     \
                 words_; words_ = NULL)

static void unpack(const Node *node, Array *array, Records records);

static void set_null(Array *array, int64_t row) {
    int64_t size = bitmap_size(array->length);
    if (!array->buffers[0]) memset(set_buffer(array, 0, ordinary_buffer(size)), 0xFF, size);
    put_bit((void *)array->buffers[0], row, false);
}

static void *new_values(Array *array, Records records, int64_t size) {
    return set_buffer(array, 1, result_buffer(records.job, size));
}

static void unpack_text(Array *array, Records records) {
    View *views = new_values(array, records, sizeof(View) * array->length);
    EACH_RECORD(words, row, records) {
        memcpy(&views[row], words, sizeof(View));
        if (*words == ABI_NULL_WORD) views[row] = (View){0}, set_null(array, row);
    }
    PUSH(records.output->texts, array);
}

static void unpack_cells(const Node *node, Array *array, Records records) {
    int64_t *offsets = new_values(array, records, 8 * (array->length + 1));
    int64_t stride = node[1].record_words, span_count = 0, total = offsets[0] = 0;
    Span *spans = required(malloc((array->length + 1) * sizeof *spans));
    const int64_t *end = NULL;
    EACH_RECORD(cell, row, records) {
        int64_t count = *cell == ABI_NULL_WORD ? 0 : (uint64_t)*cell >> 32;
        if (*cell == ABI_NULL_WORD) set_null(array, row);
        offsets[row + 1] = total += count;
        if (!count) continue;
        const int64_t *first = records.items + (uint32_t)*cell;
        if (first != end) spans[span_count++] = (Span){first, 0};
        spans[span_count - 1].count += count, end = first + count * stride;
    }
    records.spans = spans, records.span_count = span_count;
    records.stride = stride, records.word = 0;
    unpack(node + 1, array->children[0] = new_array_for(node + 1, total), records);
    free(spans);
}

static void unpack_scalars(const Node *node, Array *array, Records records) {
    int64_t width = node->width, rows = array->length;
    char *values = new_values(array, records, width ? width * rows : bitmap_size(rows));
    EACH_RECORD(words, row, records) {
        if (!words[0]) set_null(array, row);
        if (width == 8)
            memcpy(values + 8 * row, words + 1, 8);
        else if (width)
            memcpy(values + width * row, words + 1, width);
        else
            put_bit(values, row, words[1]);
    }
}

static void unpack_fields(const Node *node, Array *array, Records records) {
    EACH_RECORD(words, row, records) if (!words[0]) set_null(array, row);
    records.word++;
    EACH_CHILD(child, index, node) {
        unpack(child, array->children[index] = new_array_for(child, array->length), records);
        records.word += child->record_words;
    }
}

static void unpack(const Node *node, Array *array, Records records) {
    if (node->shape == SHAPE_TEXT) unpack_text(array, records);
    if (node->shape == SHAPE_LIST) unpack_cells(node, array, records);
    if (node->shape == SHAPE_STRUCT) unpack_fields(node, array, records);
    if (node->shape == SHAPE_FIXED || node->shape == SHAPE_BITS)
        unpack_scalars(node, array, records);
}

/* Fill in `array` from a cell for each of its rows, which point into `items`. */
void unpack_lists(Job *job, Output *output, const Node *node, Array *array, const int64_t *cells,
                  const int64_t *items) {
    Span span = {cells, array->length};
    unpack(node, array, (Records){job, output, items, &span, 1, 1, 0});
}
