/* Columns that stay on the GPU: a copy on the host that nothing can change, and its twin there. */
#include "columns/stream.h"
#include "memory/residents.h"

typedef LIST(Buffer) Buffers;

/* The buffers that a kernel might read, from their beginnings up to the array's end */
static void list_buffers(const Node *node, const Array *array, Buffers *buffers) {
    int64_t end = array->offset + array->length, sizes[2] = {DIVIDE_UP(end, 8), 0};
    if (node->shape == SHAPE_NULL || node->shape == SHAPE_FOREIGN || array->dictionary) return;
    if (node->shape == SHAPE_BITS) sizes[1] = sizes[0];
    if (node->shape == SHAPE_FIXED || node->shape == SHAPE_TEXT) sizes[1] = end * value_width(node);
    if (node->shape == SHAPE_LIST && node->length < 0) sizes[1] = 8 * (end + 1);
    for (int64_t i = 0; i < 2; i++)
        if (array->length && sizes[i] && array->buffers[i])
            PUSH(*buffers, (Buffer){(char *)array->buffers[i], 0, sizes[i], NULL});
    for (int64_t i = 0; node->shape == SHAPE_TEXT && i < data_buffer_count(array); i++)
        PUSH(*buffers,
             (Buffer){(char *)array->buffers[2 + i], 0, data_buffer_size(array, i), NULL});
    EACH_CHILD(child, index, node) list_buffers(child, array->children[index], buffers);
}

/* Make `to` a stream of the same arrays, which stay on the GPU for as long as Polars holds them.
 * `schema` must outlive that stream. It gives a failure, or 0. */
int64_t gu_persist(void *gpu, Node *node, void *schema, void *from, void *to) {
    Column column, lent = {0};
    int error = read_stream(from, &column) ? 0 : FAILURE_BROKEN_STREAM;
    EACH(chunk, column.chunks) {
        Buffers buffers = {0};
        list_buffers(node, &(*chunk)->array, &buffers);
        Owner *resident = error || !buffers.count
                              ? NULL
                              : make_resident(gpu, *chunk, buffers.items, buffers.count, &error);
        Array loan;
        lend_array(&(*chunk)->array, resident ? resident : &(*chunk)->owner, &loan);
        append_array(&lent, &loan);
        drop(resident), free(buffers.items);
    }
    free_column(&column);
    write_stream(lent, schema, to);
    return error;
}
