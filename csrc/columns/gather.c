#include "columns/gather.h"

#define SOURCE(pick) ((pick) >> 40)
#define ROW(pick) ((pick) & (((int64_t)1 << 40) - 1))

typedef struct {
    const Column *column; /* its chunks own the sources */
    const Segment *sources;
    const int64_t *picks;
    int64_t count;
} Choice;

static Array *choose(const Node *node, Choice choice);

static void choose_bits(Array *array, int64_t buffer, Choice choice) {
    uint8_t *bits = set_buffer(array, buffer, ordinary_buffer(bitmap_size(choice.count)));
    for (int64_t i = 0; i < choice.count; i++) {
        Segment from = choice.sources[SOURCE(choice.picks[i])];
        const void *bitmap = buffer ? from.array->buffers[1] : validity_of(from.array);
        bits[i >> 3] |= get_bit(bitmap, from.start + ROW(choice.picks[i])) << (i & 7);
    }
}

static inline __attribute__((always_inline)) void *choose_values(Array *array, int64_t width,
                                                                 Choice choice) {
    char *values = set_buffer(array, 1, ordinary_buffer(width * choice.count));
    for (int64_t i = 0; i < choice.count; i++) {
        Segment from = choice.sources[SOURCE(choice.picks[i])];
        const char *data = from.array->buffers[1];
        memcpy(values + width * i, data + width * (from.start + ROW(choice.picks[i])), width);
    }
    return values;
}

/* Only the views are copied. The sources' data buffers are shared. */
static void choose_text(Array *array, Choice choice) {
    LIST(Buffer) buffers = {0};
    int64_t *firsts = NEW(int64_t, choice.column->chunks.count);
    for (int64_t i = 0; i < choice.column->chunks.count; i++) {
        const Array *source = choice.sources[i].array;
        firsts[i] = buffers.count;
        for (int64_t j = 0; j < data_buffer_count(source); j++)
            PUSH(buffers, (Buffer){(char *)source->buffers[2 + j], 0, data_buffer_size(source, j),
                                   &choice.column->chunks.items[i]->owner});
    }
    View *views = choose_values(array, sizeof(View), choice);
    for (int64_t i = 0; i < choice.count; i++)
        views[i].buffer += views[i].size > ABI_INLINE_BYTES ? firsts[SOURCE(choice.picks[i])] : 0;
    add_data_buffers(array, buffers.items, buffers.count);
    free(buffers.items), free(firsts);
}

static void choose_children(const Node *node, Array *array, Choice choice) {
    LIST(int64_t) items = {0};
    Choice inner = choice;
    if (node->shape == SHAPE_LIST) {
        int64_t *offsets = set_buffer(array, 1, ordinary_buffer(8 * (choice.count + 1)));
        for (int64_t i = 0; i < choice.count; i++) {
            int64_t source = SOURCE(choice.picks[i]);
            Segment from = choice.sources[source];
            const int64_t *ends = (const int64_t *)from.array->buffers[1] + from.start;
            for (int64_t j = ends[ROW(choice.picks[i])]; j < ends[ROW(choice.picks[i]) + 1]; j++)
                PUSH(items, PICK(source, j - ends[0]));
            offsets[i + 1] = items.count;
        }
        inner.picks = items.items, inner.count = items.count;
    }
    Segment *sources = NEW(Segment, choice.column->chunks.count);
    inner.sources = sources;
    EACH_CHILD(child, index, node) {
        for (int64_t i = 0; i < choice.column->chunks.count; i++)
            sources[i] = child_segment(node, choice.sources[i], index);
        array->children[index] = choose(child, inner);
    }
    free(sources), free(items.items);
}

static Array *choose(const Node *node, Choice choice) {
    Array *array = new_array_for(node, choice.count);
    if (node->shape == SHAPE_NULL) return array;
    bool has_nulls = false;
    for (int64_t i = 0; i < choice.column->chunks.count; i++)
        has_nulls |= validity_of(choice.sources[i].array) != NULL;
    if (has_nulls) choose_bits(array, 0, choice);
    if (node->shape == SHAPE_BITS)
        choose_bits(array, 1, choice);
    else if (node->shape == SHAPE_TEXT)
        choose_text(array, choice);
    else if (node->shape != SHAPE_FIXED)
        choose_children(node, array, choice);
    else if (node->width == 8) /* the usual width gets a loop of its own */
        choose_values(array, 8, choice);
    else
        choose_values(array, node->width, choice);
    return array;
}

/* Each pick names a chunk of `sources`, and a row of that chunk. */
Array *gather(const Node *node, const Column *sources, const int64_t *picks, int64_t count) {
    Segment *segments = NEW(Segment, sources->chunks.count);
    for (int64_t i = 0; i < sources->chunks.count; i++)
        segments[i] = whole(&sources->chunks.items[i]->array);
    Array *array = choose(node, (Choice){sources, segments, picks, count});
    free(segments);
    return array;
}

/* Its buffers are never written, so even a large one takes next to no memory. */
Array *null_array(const Node *node, int64_t rows) {
    Array *array = new_array_for(node, rows);
    if (node->shape == SHAPE_NULL) return array;
    set_buffer(array, 0, ordinary_buffer(bitmap_size(rows)));
    if (node->shape != SHAPE_STRUCT) set_buffer(array, 1, ordinary_buffer(16 * (rows + 1)));
    EACH_CHILD(child, index, node) {
        array->children[index] = null_array(child, node->shape == SHAPE_LIST ? 0 : rows);
    }
    return array;
}
