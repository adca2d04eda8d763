/* Arrow arrays and schemas, as they pass between Polars and a plugin. */
#ifndef GPU_UDF_ARROW_H
#define GPU_UDF_ARROW_H

#include "runner.h"

/* The Arrow C data interface, and a Series as the `polars-ffi` crate passes it */
typedef struct Schema {
    char *format, *name, *metadata;
    int64_t flags, child_count;
    struct Schema **children, *dictionary;
    void (*release)(struct Schema *);
    void *private_data;
} Schema;

typedef struct Array {
    int64_t length, null_count, offset, buffer_count, child_count;
    char **buffers;
    struct Array **children, *dictionary;
    void (*release)(struct Array *);
    void *private_data;
} Array;

typedef struct Series {
    Schema *field;
    Array **chunks;
    size_t chunk_count;
    void (*release)(struct Series *);
    void *private_data;
} Series;

/* The `private_data` of our own arrays */
typedef struct {
    char *buffers[2];
    Block *blocks[2];
} Storage;

void *zeroed(size_t count, size_t size);
Schema *describe(Schema *schema, const char *format, const char *name, int64_t children);
Array *new_array(int64_t rows, int64_t buffers, int64_t children);
void release_array(Array *array);
void release_series(Series *series);

#endif
