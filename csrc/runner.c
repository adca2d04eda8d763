#include "runner.h"

#include "columns/stream.h"
#include "execution/categories.h"
#include "execution/scheduler.h"
#include "jobs/memo.h"
#include "memory/pool.h"

EXPORT const char *gu_interface_digest = INTERFACE_DIGEST;

static void start_child(void) { forget_running_batches(), disown_gpus(); }

void gu_start(Callbacks *callbacks) {
    python_callbacks = *callbacks, around_fork(outdate_pins, start_child);
}

/* The context is gone, so the driver must never be called for it again. */
void gu_abandon(void *device) {
    lock(&runner_lock);
    SET(((Device *)device)->destroyed, true);
    unlock(&runner_lock);
    gu_evict(device);
    gu_release_idle(device, 0);
}

static bool matches(const Node *node, const Schema *expected, const Schema *schema) {
    if (node->shape == SHAPE_FOREIGN || node->shape == SHAPE_NULL) return true;
    bool is_datetime = strncmp(expected->format, "ts", 2) == 0; /* its zone has many spellings */
    if (strncmp(expected->format, schema->format, is_datetime ? 3 : 64) != 0 ||
        expected->n_children != schema->n_children || !expected->dictionary != !schema->dictionary)
        return false;
    EACH_CHILD(child, index, node) {
        if (!matches(child, expected->children[index], schema->children[index])) return false;
    }
    return true;
}

/* Columns of one row, such as literals, stretch to the length of the others. */
static int64_t check_inputs(Job *job, const Column *inputs, Schema *const *schemas) {
    int64_t rows = 1;
    EACH_INPUT(node, index, job->layout) {
        int64_t length = inputs[index].rows;
        if (!matches(node, job->layout->input_schemas[index], schemas[index]) ||
            (length != 1 && rows != 1 && length != rows))
            fail(job, FAILURE_WRONG_INPUT);
        if (length != 1) rows = length;
    }
    return rows;
}

static Column compute(Job *job, Column *inputs, int64_t rows) {
    void **schemas = job->layout->input_schemas;
    Column result;
    count_batch(job, 1);
    if (((Schema *)schemas[0])->dictionary)
        result = run_categories(job, inputs);
    else
        result = run_batch(job, inputs, schemas, rows);
    count_batch(job, -1);
    return result;
}

Column compute_result(Job *job, int64_t use, Column *inputs, Schema *const *schemas,
                      int64_t *rows) {
    Column result = {0};
    struct Memo *memo = NULL;
    SET(job->state->started, 1);
    *rows = check_inputs(job, inputs, schemas);
    if (*rows && !has_failed(job) && !recall(job, use, inputs, &result, &memo))
        result = compute(job, inputs, *rows);
    if (memo) remember(job, memo, &result);
    if (result.rows != *rows) free_column(&result);
    for (int64_t i = 0; i < job->layout->input_count; i++) free_column(&inputs[i]);
    return result;
}

/* The way in from a Python callback, with a stream for each input. False if the job has failed. */
int gu_run(int64_t token, int64_t use, void **streams, void *to) {
    Job *job = find_job(token);
    int64_t count = job->layout->input_count, rows = 0;
    Column *inputs = NEW(Column, count);
    Schema **schemas = NEW(Schema *, count);
    bool is_read = true;
    for (int64_t i = 0; is_read && i < count; i++)
        is_read = (schemas[i] = gu_schema_of(streams[i])) && read_stream(streams[i], &inputs[i]);
    if (!is_read) fail(job, FAILURE_BROKEN_STREAM);
    Column result = is_read ? compute_result(job, use, inputs, schemas, &rows) : (Column){0};
    bool answered = result.rows == rows && (rows || !has_failed(job));
    write_stream(result, job->layout->result_schema, to);
    for (int64_t i = 0; i < count; i++) free_column(&inputs[i]), free_schema(schemas[i]);
    free(inputs), free(schemas), drop(job);
    return answered;
}
