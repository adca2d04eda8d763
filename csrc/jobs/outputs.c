#include "jobs/outputs.h"

#include "columns/gather.h"

static Array *new_node(Batch *batch, Output *output, const Node *node) {
    int64_t index = node - batch->job->layout->output, rows = output->rows;
    Array *array = output->arrays[index] = new_array_for(node, rows);
    if (node->shape == SHAPE_NULL || node->shape == SHAPE_LIST) return array;
    if (batch->has_nulls) set_buffer(array, 0, result_buffer(batch->job, bitmap_size(rows)));
    if (node->shape == SHAPE_TEXT) PUSH(output->texts, array);
    if (node->shape == SHAPE_BITS) {
        set_buffer(array, 1, result_buffer(batch->job, bitmap_size(rows)));
    } else if (node->shape != SHAPE_STRUCT) {
        Buffer values = result_buffer(batch->job, rows * value_width(node));
        set_buffer(array, 1, values), output->gpu_addresses[index] = values.gpu_address;
    }
    EACH_CHILD(child, at, node) array->children[at] = new_node(batch, output, child);
    return array;
}

Output *new_output(Batch *batch, int64_t first_row, int64_t rows) {
    int64_t nodes = batch->job->layout->output->extent;
    Output *output = NEW(Output, 1);
    *output = (Output){first_row, rows, NEW(Array *, nodes), NEW(int64_t, nodes), {0}, {0}};
    new_node(batch, output, batch->job->layout->output);
    return output;
}

void free_output(Output *output) {
    free_array(output->arrays[0]);
    EACH(heap, output->heaps) drop(heap->owner);
    free(output->heaps.items), free(output->texts.items);
    free(output->arrays), free(output->gpu_addresses), free(output);
}

static void patch_text(Output *output, View *views, Rows rows, Segment from, Chunk *owner) {
    for (int64_t i = 0; i < rows.count; i++) {
        View *view = &views[rows.items[i]];
        if (view->size > ABI_INLINE_BYTES) view->buffer += output->heaps.count;
    }
    for (int64_t i = 0; i < data_buffer_count(from.array); i++)
        PUSH(output->heaps, (Buffer){(char *)from.array->buffers[2 + i], 0,
                                     data_buffer_size(from.array, i), hold(owner)});
}

/* Overwrite some rows of an array that has no lists. */
static void patch(Output *output, const Node *node, Array *array, Rows rows, Segment from,
                  Chunk *owner) {
    if (node->shape == SHAPE_NULL) return;
    const void *validity = validity_of(from.array);
    int64_t size = bitmap_size(array->length), width = value_width(node);
    if (validity && !array->buffers[0])
        memset(set_buffer(array, 0, ordinary_buffer(size)), 0xFF, size);
    char *bitmap = (char *)array->buffers[0];
    char *to = node->shape == SHAPE_STRUCT ? NULL : (char *)array->buffers[1];
    const char *values = to ? from.array->buffers[1] : NULL;
    for (int64_t i = 0; i < rows.count; i++) {
        int64_t row = rows.items[i], at = from.start + i;
        if (bitmap) put_bit(bitmap, row, get_bit(validity, at));
        if (node->shape == SHAPE_BITS) put_bit(to, row, get_bit(values, at));
        if (width) memcpy(to + row * width, values + at * width, width);
    }
    if (node->shape == SHAPE_TEXT) patch_text(output, (View *)to, rows, from, owner);
    EACH_CHILD(child, index, node) {
        patch(output, child, array->children[index], rows, child_segment(node, from, index), owner);
    }
}

static Array *finish(Output *output) {
    Array *root = output->arrays[0];
    EACH(text, output->texts) add_data_buffers(*text, output->heaps.items, output->heaps.count);
    output->arrays[0] = NULL, output->texts.count = 0;
    return root;
}

/* Take the marked rows from another output of the same rows. Both are then past being written. */
void merge_outputs(const Node *node, Output *output, Output *other, const uint8_t *is_others) {
    Column sources = {0};
    append_new_array(&sources, finish(output)), append_new_array(&sources, finish(other));
    int64_t *picks = NEW(int64_t, output->rows);
    for (int64_t i = 0; i < output->rows; i++) picks[i] = PICK(is_others[i], i);
    output->arrays[0] = gather(node, &sources, picks, output->rows);
    free(picks), free_column(&sources);
}

/* Lists change their size, so their array is made anew. `next` counts the reruns used so far. */
static Array *splice(const Node *node, Output *output, Rows rows, Chunk *again, int64_t *next) {
    Array *array = finish(output);
    if (*next == rows.count || rows.items[*next] >= output->first_row + output->rows) return array;
    Column sources = {0};
    append_new_array(&sources, array);
    PUSH(sources.chunks, (Chunk *)hold(again));
    int64_t *picks = NEW(int64_t, output->rows);
    for (int64_t i = 0; i < output->rows; i++) {
        bool ran_again = *next < rows.count && rows.items[*next] == output->first_row + i;
        picks[i] = ran_again ? PICK(1, (*next)++) : PICK(0, i);
    }
    array = gather(node, &sources, picks, output->rows);
    free(picks), free_column(&sources);
    return array;
}

static int by_first_row(const void *a, const void *b) {
    return (*(Output *const *)a)->first_row < (*(Output *const *)b)->first_row ? -1 : 1;
}

/* `again` has one chunk, with a result for each of `rows`. */
Column finish_outputs(Batch *batch, Rows rows, const Column *again) {
    const Node *node = batch->job->layout->output;
    Chunk *chunk = rows.count ? again->chunks.items[0] : NULL;
    Output **outputs = batch->outputs.items;
    Column result = {0};
    if (!batch->has_many_outputs) {
        if (chunk) patch(*outputs, node, (*outputs)->arrays[0], rows, whole(&chunk->array), chunk);
        append_new_array(&result, finish(*outputs));
        return result;
    }
    qsort(outputs, batch->outputs.count, sizeof *outputs, by_first_row);
    for (int64_t i = 0, next = 0; i < batch->outputs.count; i++)
        append_new_array(&result, splice(node, outputs[i], rows, chunk, &next));
    return result;
}
