#include "columns/arrow.h"

/* The rows of a child that belong to a segment of a struct, list or array */
Segment child_segment(const Node *node, Segment segment, int64_t index) {
    const Array *child = segment.array->children[index];
    int64_t start = segment.start, rows = segment.rows;
    if (node->shape == SHAPE_LIST && node->length >= 0) {
        start *= node->length, rows *= node->length;
    } else if (node->shape == SHAPE_LIST && rows) {
        const int64_t *offsets = (const int64_t *)segment.array->buffers[1] + start;
        start = offsets[0], rows = offsets[rows] - start;
    } else if (node->shape == SHAPE_LIST) {
        start = 0;
    }
    return (Segment){child, child->offset + start, rows};
}

static void put_shared_bit(uint8_t *bitmap, int64_t index, bool bit) {
    if (bit)
        __atomic_fetch_or(bitmap + (index >> 3), 1 << (index & 7), __ATOMIC_RELAXED);
    else
        __atomic_fetch_and(bitmap + (index >> 3), ~(1 << (index & 7)), __ATOMIC_RELAXED);
}

void copy_bits(void *to, int64_t first, const void *from, int64_t from_first, int64_t count) {
    for (; count && first % 8; count--) put_shared_bit(to, first++, get_bit(from, from_first++));
    int64_t bytes = count / 8, shift = from_first % 8;
    uint8_t *restrict target = (uint8_t *)to + first / 8;
    const uint8_t *restrict source = from ? (const uint8_t *)from + from_first / 8 : NULL;
    if (!source) {
        memset(target, 0xFF, bytes);
    } else if (!shift) {
        memcpy(target, source, bytes);
    } else {
        for (int64_t i = 0; i < bytes; i++) target[i] = (source[i] | source[i + 1] << 8) >> shift;
    }
    for (int64_t i = 8 * bytes; i < count; i++)
        put_shared_bit(to, first + i, get_bit(from, from_first + i));
}

/* Our own arrays. Their `private_data` is the `Owners` of their buffers. */

static void release_array(Array *array) {
    for (int64_t i = 0; i < array->n_children; i++) free_array(array->children[i]);
    drop_all(array->private_data);
    free(array->private_data), free(array->buffers), free(array->children);
    array->release = NULL;
}

void free_array(Array *array) {
    if (array && array->release) array->release(array);
    free(array);
}

Array *new_array(int64_t rows, int64_t buffers, int64_t children) {
    Array *array = NEW(Array, 1);
    *array = (Array){.length = rows,
                     .n_buffers = buffers,
                     .n_children = children,
                     .buffers = NEW(const void *, buffers),
                     .children = NEW(Array *, children),
                     .release = release_array,
                     .private_data = NEW(Owners, 1)};
    return array;
}

Array *new_array_for(const Node *node, int64_t rows) {
    static const int64_t no_sizes[1];
    int64_t buffers = node->shape == SHAPE_NULL     ? 0
                      : node->shape == SHAPE_STRUCT ? 1
                      : node->shape == SHAPE_TEXT   ? 3
                                                    : 2;
    Array *array = new_array(rows, buffers, node->children);
    if (node->shape == SHAPE_NULL) array->null_count = rows;
    if (node->shape == SHAPE_TEXT) array->buffers[2] = no_sizes;
    return array;
}

void *set_buffer(Array *array, int64_t index, Buffer buffer) {
    PUSH(*(Owners *)array->private_data, buffer.owner);
    if (index == 0) array->null_count = -1;
    array->buffers[index] = buffer.data;
    return buffer.data;
}

/* Give a string array all its data buffers, with references of its own. */
void add_data_buffers(Array *text, const Buffer *buffers, int64_t count) {
    text->n_buffers = count + 3;
    text->buffers = required(realloc(text->buffers, text->n_buffers * sizeof(void *)));
    int64_t *sizes = set_buffer(text, count + 2, ordinary_buffer(8 * count));
    for (int64_t i = 0; i < count; i++) {
        if (buffers[i].owner) hold(buffers[i].owner);
        set_buffer(text, 2 + i, buffers[i]);
        sizes[i] = buffers[i].size;
    }
}

/* Loans share the original's buffers, and keep it alive. A consumer may move a child out and
 * release the rest, so each child is a loan of its own. */

static void return_array(Array *loan) {
    for (int64_t i = 0; i < loan->n_children; i++) free_array(loan->children[i]);
    free_array(loan->dictionary), free(loan->children);
    drop(loan->private_data), loan->release = NULL;
}

void lend_array(const Array *array, Owner *owner, Array *to) {
    *to = *array;
    to->private_data = hold(owner), to->release = return_array;
    to->children = array->n_children ? NEW(Array *, array->n_children) : NULL;
    for (int64_t i = 0; i < array->n_children; i++)
        lend_array(array->children[i], owner, to->children[i] = NEW(Array, 1));
    if (array->dictionary) lend_array(array->dictionary, owner, to->dictionary = NEW(Array, 1));
}

void free_schema(Schema *schema) {
    if (schema && schema->release) schema->release(schema);
    free(schema);
}

static void return_schema(Schema *loan) {
    for (int64_t i = 0; i < loan->n_children; i++) free_schema(loan->children[i]);
    free_schema(loan->dictionary), free(loan->children);
    drop(loan->private_data), loan->release = NULL;
}

static Schema *new_schema_loan(const Schema *schema, Owner *owner) {
    Schema *loan = NEW(Schema, 1);
    lend_schema(schema, schema->name, owner, loan);
    return loan;
}

void lend_schema(const Schema *schema, const char *name, Owner *owner, Schema *to) {
    static Owner nobody = {1, NULL}; /* Polars takes a schema without `private_data` for none */
    *to = *schema;
    to->name = name, to->private_data = hold(owner ? owner : &nobody), to->release = return_schema;
    to->children = schema->n_children ? NEW(Schema *, schema->n_children) : NULL;
    for (int64_t i = 0; i < schema->n_children; i++)
        to->children[i] = new_schema_loan(schema->children[i], owner);
    if (schema->dictionary) to->dictionary = new_schema_loan(schema->dictionary, owner);
}
