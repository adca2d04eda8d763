/* Making and releasing Arrow structures, and the plugin function `unwrap`. */
#include "arrow.h"

/* For the few bytes that describe a result. As in Polars itself, their lack is fatal. */
void *zeroed(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    if (!memory) abort();
    return memory;
}

static void release_schema(Schema *schema) {
    for (int64_t i = 0; i < schema->child_count; i++) {
        if (schema->children[i]->release) release_schema(schema->children[i]);
        free(schema->children[i]);
    }
    free(schema->children), free(schema->format), free(schema->name);
    schema->release = NULL;
}

Schema *describe(Schema *schema, const char *format, const char *name, int64_t children) {
    enum { NULLABLE = 2 };
    *schema = (Schema){strdup(format), strdup(name ? name : ""),           NULL, NULLABLE,
                       children,       zeroed(children, sizeof(Schema *)), NULL, release_schema,
                       schema};
    for (int64_t i = 0; i < children; i++) schema->children[i] = zeroed(1, sizeof(Schema));
    return schema;
}

void release_array(Array *array) {
    Storage *storage = array->private_data;
    for (int64_t i = 0; i < array->child_count; i++) {
        if (array->children[i]->release) release_array(array->children[i]);
        free(array->children[i]);
    }
    gu_give(storage->blocks[0]), gu_give(storage->blocks[1]);
    free(array->children), free(storage);
    array->release = NULL;
}

Array *new_array(int64_t rows, int64_t buffers, int64_t children) {
    Array *array = zeroed(1, sizeof *array);
    Storage *storage = zeroed(1, sizeof *storage);
    *array = (Array){rows,
                     0,
                     0,
                     buffers,
                     children,
                     storage->buffers,
                     zeroed(children, sizeof(Array *)),
                     NULL,
                     release_array,
                     storage};
    return array;
}

/* Polars moves the chunks out, and leaves their shells to us. */
void release_series(Series *series) {
    for (size_t i = 0; i < series->chunk_count; i++) free(series->chunks[i]);
    release_schema(series->field);
    free(series->field), free(series->chunks);
    series->release = NULL;
}

static Schema *copy_schema(Schema *copy, Schema *schema, const char *name) {
    describe(copy, schema->format, name, schema->child_count);
    for (int64_t i = 0; i < schema->child_count; i++)
        copy_schema(copy->children[i], schema->children[i], schema->children[i]->name);
    return copy;
}

EXPORT void _polars_plugin_field_unwrap(Schema *inputs, size_t count, Schema *result,
                                        const char *options, size_t size) {
    (void)count, (void)options, (void)size;
    copy_schema(result, inputs->children[0], inputs->name);
}

/* Polars' own ways of taking an array's only item all copy it. */
EXPORT void _polars_plugin_unwrap(Series *input, size_t count, const char *options, size_t size,
                                  Series *result, void *caller) {
    (void)count, (void)options, (void)size, (void)caller;
    Array **chunks = zeroed(input->chunk_count, sizeof(Array *));
    for (size_t i = 0; i < input->chunk_count; i++) {
        Array *arrays = input->chunks[i], *items = chunks[i] = zeroed(1, sizeof(Array));
        *items = *arrays->children[0], arrays->children[0]->release = NULL;
        if (items->length != arrays->length && items->null_count) items->null_count = -1;
        items->offset += arrays->offset, items->length = arrays->length;
        arrays->release(arrays);
    }
    Schema *field =
        copy_schema(zeroed(1, sizeof(Schema)), input->field->children[0], input->field->name);
    *result = (Series){field, chunks, input->chunk_count, release_series, chunks};
    input->release(input);
}
