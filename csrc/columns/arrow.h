/* Arrow's C data interface, with the structures of Arrow's own header: reading arrays, making
 * them, and lending them. */
#pragma once

#include "columns/buffer.h"

#include <arrow/c/abi.h>

typedef struct ArrowArray Array;
typedef struct ArrowSchema Schema;

/* A string. Up to `ABI_INLINE_BYTES` follow its size, and a longer one lies in a data buffer. */
typedef struct {
    uint32_t size, prefix, buffer, offset;
} View;

/* Some of an array's rows. `start` counts from the beginning of its buffers, not its offset. */
typedef struct {
    const Array *array;
    int64_t start, rows;
} Segment;

typedef LIST(Segment) Segments;

#define EACH_CHILD(child, index, node)                                                             \
    for (int64_t index = 0, at_ = 1; index < (node)->children; at_ += (node)[at_].extent, index++) \
        for (const Node *child = (node) + at_; child; child = NULL)

static inline bool get_bit(const void *bitmap, int64_t index) {
    return !bitmap || ((const uint8_t *)bitmap)[index >> 3] >> (index & 7) & 1;
}
static inline void put_bit(void *bitmap, int64_t index, bool bit) {
    uint8_t *byte = (uint8_t *)bitmap + (index >> 3);
    *byte = (*byte & ~(1 << (index & 7))) | bit << (index & 7);
}
static inline int64_t bitmap_size(int64_t rows) { return DIVIDE_UP(rows, 64) * 8; }
static inline const void *validity_of(const Array *array) {
    return array->null_count && array->n_buffers ? array->buffers[0] : NULL;
}
static inline int64_t data_buffer_count(const Array *text) { return MAX(text->n_buffers - 3, 0); }
static inline int64_t data_buffer_size(const Array *text, int64_t index) {
    return ((const int64_t *)text->buffers[text->n_buffers - 1])[index];
}
static inline Segment whole(const Array *array) {
    return (Segment){array, array->offset, array->length};
}

static inline const char *values_of(Segment segment, int64_t width) {
    return (const char *)segment.array->buffers[1] + segment.start * width;
}

/* The bytes that a kernel writes for each row, beside bitmaps and heaps */
static inline int64_t value_width(const Node *node) {
    if (node->shape == SHAPE_TEXT) return sizeof(View);
    return node->shape == SHAPE_LIST ? 8 : node->width;
}

Segment child_segment(const Node *node, Segment segment, int64_t index);
/* A NULL `from` is all ones. Other threads may be writing the bits on either side. */
void copy_bits(void *to, int64_t first, const void *from, int64_t from_first, int64_t count);
Array *new_array(int64_t rows, int64_t buffers, int64_t children);
Array *new_array_for(const Node *node, int64_t rows);
void *set_buffer(Array *array, int64_t index, Buffer buffer); /* it takes over the reference */
void add_data_buffers(Array *text, const Buffer *buffers, int64_t count);
void free_array(Array *array);
void free_schema(Schema *schema);
void lend_array(const Array *array, Owner *owner, Array *to);
void lend_schema(const Schema *schema, const char *name, Owner *owner, Schema *to);
