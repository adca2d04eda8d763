/* The open jobs, by which a call from Polars finds its kernel, and the way of a batch into one. */
#include "runner.h"

EXPORT const char *gu_interface_digest = INTERFACE_DIGEST;

Callbacks python;
static Job *jobs;
static int64_t running;

int64_t running_batches(void) { return GET(running); }

static void start_child(void) { running = 0, disown_gpus(); }

void gu_start(Callbacks *callbacks) { python = *callbacks, around_fork(outdate_pins, start_child); }

void gu_open(Order *order) {
    Job *job = NEW(Job, 1);
    *job = (Job){.owner = {1, NULL},
                 .order = order,
                 .recipe = order->recipe,
                 .host = order->host,
                 .gpu = order->gpu,
                 .preparing = NEW_MUTEX,
                 .loading = NEW_MUTEX,
                 .remembering = NEW_MUTEX,
                 .broadcasts = NEW(Broadcast *, order->recipe->input_count),
                 .host_is_ready = order->host_kernel != NULL};
    open_arena(&job->results);
    lock(&runner_lock);
    job->next = jobs, jobs = job;
    job->pin_epoch = job->gpu ? job->gpu->pin_epoch : 0;
    unlock(&runner_lock);
}

static Job **link_to(int64_t token) {
    Job **link = &jobs;
    while (*link && (*link)->order->token != token) link = &(*link)->next;
    return link;
}

Job *find_job(int64_t token) {
    lock(&runner_lock);
    Job *job = *link_to(token);
    job = job && !job->closed ? (Job *)hold(job) : NULL;
    unlock(&runner_lock);
    return job;
}

/* The first error stands. Running kernels stop when they next look at their cancel word. */
void fail(Job *job, int64_t error) {
    lock(&runner_lock);
    if (!job->order->error) SET(job->order->error, error);
    EACH(worker, job->workers) if ((*worker)->cancel) SET(*(*worker)->cancel, 1);
    unlock(&runner_lock);
}

void gu_fail(int64_t token, int64_t error) {
    Job *job = find_job(token);
    if (job) fail(job, error), drop(job);
}

/* Let go of all that a job keeps from one batch for the next. */
static void forget(Job *job) {
    lock(&job->remembering);
    EACH(memo, job->memos) drop(*memo);
    job->memos.count = 0;
    unlock(&job->remembering);
    lock(&job->preparing);
    for (int64_t i = 0; i < job->recipe->input_count; i++)
        drop(job->broadcasts[i]), job->broadcasts[i] = NULL;
    drop_all(&job->shared_text);
    unlock(&job->preparing);
    empty_arena(&job->results);
}

void gu_forget(int64_t token) {
    Job *job = find_job(token);
    if (job) forget(job), drop(job);
}

/* Stop a job. After a failure Polars may drop a plan while batches are still running, so this is
 * called again until it says that nothing uses the order any more. */
int gu_close(int64_t token) {
    gu_fail(token, FAILURE_STOPPED);
    lock(&runner_lock);
    Job **link = link_to(token), *job = *link;
    bool unused = GET(job->owner.references) == 1;
    job->closed = true;
    if (unused) *link = job->next;
    unlock(&runner_lock);
    if (!unused) return false;
    forget(job);
    free(job->memos.items), free(job->workers.items), free(job->broadcasts), free(job);
    return true;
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
    EACH_INPUT(node, index, job->recipe) {
        int64_t length = inputs[index].rows;
        if (!matches(node, job->recipe->input_schemas[index], schemas[index]) ||
            (length != 1 && rows != 1 && length != rows))
            fail(job, FAILURE_WRONG_INPUT);
        if (length != 1) rows = length;
    }
    return rows;
}

static void count_batch(Job *job, int64_t change) {
    Order *order = job->order;
    lock(&runner_lock);
    ADD(running, change);
    if (!order->active) job->busy_since = now();
    if (!ADD(order->active, change)) ADD(order->nanoseconds, now() - job->busy_since);
    unlock(&runner_lock);
}

static Column compute(Job *job, Column *inputs, int64_t rows) {
    void **schemas = job->recipe->input_schemas;
    Column result = {0};
    if (!job->gpu && !GET(job->host_is_ready))
        return rerun(job, inputs, schemas, (Rows){0}, OUTCOME_RERUN);
    ADD(job->order->batches, 1), count_batch(job, 1);
    if (((Schema *)schemas[0])->dictionary)
        result = run_categories(job, inputs);
    else
        result = run_batch(job, inputs, schemas, rows);
    count_batch(job, -1);
    return result;
}

Column answer(Job *job, int64_t use, Column *inputs, Schema *const *schemas, int64_t *rows) {
    Column result = {0};
    struct Memo *memo = NULL;
    SET(job->order->started, 1);
    *rows = check_inputs(job, inputs, schemas);
    if (*rows && !has_failed(job) &&
        !(GET(job->order->uses) > 1 && recall(job, use, inputs, &result, &memo)))
        result = compute(job, inputs, *rows);
    if (memo) remember(job, memo, &result);
    if (result.rows != *rows) free_column(&result);
    for (int64_t i = 0; i < job->recipe->input_count; i++) free_column(&inputs[i]);
    return result;
}

/* The way in from a Python callback, with a stream for each input. False if the job has failed. */
int gu_run(int64_t token, int64_t use, void **streams, void *to) {
    Job *job = find_job(token);
    int64_t count = job->recipe->input_count, rows = 0;
    Column *inputs = NEW(Column, count);
    Schema **schemas = NEW(Schema *, count);
    bool is_read = true;
    for (int64_t i = 0; is_read && i < count; i++)
        is_read = (schemas[i] = gu_schema_of(streams[i])) && read_stream(streams[i], &inputs[i]);
    if (!is_read) fail(job, FAILURE_BROKEN_STREAM);
    Column result = is_read ? answer(job, use, inputs, schemas, &rows) : (Column){0};
    bool answered = result.rows == rows && (rows || !has_failed(job));
    write_stream(result, job->recipe->result_schema, to);
    for (int64_t i = 0; i < count; i++) free_column(&inputs[i]), free_schema(schemas[i]);
    free(inputs), free(schemas), drop(job);
    return answered;
}
