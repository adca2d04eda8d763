/* The runner as a Polars expression plugin.
 *
 * A plugin cannot raise a Python exception. So `run` gives each row an array of one struct of
 * `value` and `failed`, which is true for the first row of a batch that has failed.
 * `polars_compat/plugins.py` raises there, and `unwrap` then takes the values out of their arrays.
 */
#include "columns/gather.h"
#include "runner.h"

/* A Series as the `polars-ffi` crate passes it */
typedef struct Series {
    Schema *field;
    Array **chunks;
    size_t chunk_count;
    void (*release)(struct Series *);
    void *private_data;
} Series;

/* Polars moves the chunks out, and leaves their shells to us. */
static void release_series(Series *series) {
    for (size_t i = 0; i < series->chunk_count; i++) free(series->chunks[i]);
    free_schema(series->field), free(series->chunks);
    series->release = NULL;
}

static Series new_series(size_t chunk_count) {
    Array **chunks = NEW(Array *, chunk_count);
    return (Series){NEW(Schema, 1), chunks, chunk_count, release_series, chunks};
}

/* The options are a pickled string that holds "token=<job>,<use>;". */
static Job *job_of(const char *options, size_t size, int64_t *use) {
    for (size_t i = 0; i + 6 < size; i++) {
        if (memcmp(options + i, "token=", 6) != 0) continue;
        char *rest;
        int64_t token = strtoll(options + i + 6, &rest, 10);
        *use = strtoll(rest + 1, NULL, 10);
        return find_job(token);
    }
    return NULL;
}

static Array *wrap(Array *values, bool failed) {
    static char zeros[16 * MIB]; /* never written, so it takes no memory */
    int64_t rows = values->length, size = bitmap_size(rows);
    Array *marks = new_array(rows, 2, 0), *pair = new_array(rows, 1, 2);
    Array *arrays = new_array(rows, 1, 1);
    marks->buffers[1] = zeros;
    if ((failed && rows) || size > (int64_t)sizeof zeros)
        *(char *)set_buffer(marks, 1, ordinary_buffer(size)) = failed;
    arrays->children[0] = pair, pair->children[0] = values, pair->children[1] = marks;
    return arrays;
}

EXPORT uint32_t _polars_plugin_get_version(void) { return 1; }

EXPORT const char *_polars_plugin_get_last_error_message(void) {
    return "the query that this gpu_udf expression was planned for has ended";
}

EXPORT void _polars_plugin_field_run(Schema *inputs, size_t count, Schema *result,
                                     const char *options, size_t size) {
    Job *job = count ? job_of(options, size, &(int64_t){0}) : NULL;
    if (job) lend_schema(job->layout->plugin_schema, inputs->name, &job->owner, result), drop(job);
}

EXPORT void _polars_plugin_run(Series *inputs, size_t count, const char *options, size_t size,
                               Series *result, void *caller) {
    (void)caller;
    int64_t use, rows;
    Job *job = job_of(options, size, &use);
    Column *columns = NEW(Column, count);
    Schema **schemas = NEW(Schema *, count);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < inputs[i].chunk_count; j++)
            append_array(&columns[i], inputs[i].chunks[j]);
        schemas[i] = inputs[i].field;
    }
    if (job) {
        Column values = compute_result(job, use, columns, schemas, &rows);
        *result = new_series(MAX(values.chunks.count, 1));
        for (int64_t i = 0; i < values.chunks.count; i++) {
            Chunk *chunk = values.chunks.items[i];
            Array *loan = NEW(Array, 1);
            lend_array(&chunk->array, &chunk->owner, loan);
            result->chunks[i] = wrap(loan, false);
        }
        if (!values.chunks.count)
            result->chunks[0] = wrap(null_array(job->layout->output, rows), true);
        /* Polars names the result after the first input. */
        lend_schema(job->layout->plugin_schema, "", &job->owner, result->field);
        free_column(&values), drop(job);
    }
    for (size_t i = 0; i < count; i++) free_column(&columns[i]), inputs[i].release(&inputs[i]);
    free(columns), free(schemas);
}

EXPORT void _polars_plugin_field_serial(Schema *inputs, size_t count, Schema *result,
                                        const char *options, size_t size) {
    (void)count, (void)options, (void)size;
    lend_schema(&(Schema){.format = "l"}, inputs->name, NULL, result);
}

/* For each of the input's rows, a number that no other call gives */
EXPORT void _polars_plugin_serial(Series *input, size_t count, const char *options, size_t size,
                                  Series *result, void *caller) {
    (void)count, (void)options, (void)size, (void)caller;
    static int64_t calls;
    int64_t rows = 0, serial = ADD(calls, 1);
    for (size_t i = 0; i < input->chunk_count; i++)
        rows += input->chunks[i]->length, input->chunks[i]->release(input->chunks[i]);
    *result = new_series(1);
    result->chunks[0] = new_array(rows, 2, 0);
    int64_t *values = set_buffer(result->chunks[0], 1, ordinary_buffer(8 * rows));
    for (int64_t i = 0; i < rows; i++) values[i] = serial;
    lend_schema(&(Schema){.format = "l"}, "", NULL, result->field);
    input->release(input);
}

EXPORT void _polars_plugin_field_unwrap(Schema *inputs, size_t count, Schema *result,
                                        const char *options, size_t size) {
    (void)count, (void)options, (void)size;
    lend_schema(inputs->children[0], inputs->name, NULL, result);
}

/* Polars' own ways of taking an array's only item all copy it. */
EXPORT void _polars_plugin_unwrap(Series *input, size_t count, const char *options, size_t size,
                                  Series *result, void *caller) {
    (void)count, (void)options, (void)size, (void)caller;
    *result = new_series(input->chunk_count);
    for (size_t i = 0; i < input->chunk_count; i++) {
        Array *arrays = input->chunks[i], *items = result->chunks[i] = NEW(Array, 1);
        *items = *arrays->children[0], arrays->children[0]->release = NULL;
        if (items->length != arrays->length && items->null_count) items->null_count = -1;
        items->offset += arrays->offset, items->length = arrays->length;
        arrays->release(arrays);
    }
    *result->field = *input->field->children[0], input->field->children[0]->release = NULL;
    input->release(input);
}
