#include "jobs/reruns.h"

#include "columns/stream.h"

static const Schema row_numbers = {.format = "l"};

/* Their results, as one chunk. */
Column rerun(Job *job, const Column *inputs, void *const *schemas, Rows rows, int64_t outcome) {
    int64_t count = job->layout->input_count;
    Column numbers = {0}, results = {0};
    Array *array = new_array(rows.count, 2, 0);
    void *copy = set_buffer(array, 1, ordinary_buffer(8 * rows.count));
    memcpy(copy, rows.items, 8 * rows.count);
    append_new_array(&numbers, array);

    void **streams = NEW(void *, count + 1), *answers = gu_new_stream();
    for (int64_t i = 0; i <= count; i++)
        write_stream(i < count ? share_column(&inputs[i]) : numbers,
                     i < count ? schemas[i] : &row_numbers, streams[i] = gu_new_stream());
    ADD(job->in_python, 1);
    if (!python_callbacks.rerun(job->state->token, outcome, streams, answers))
        fail(job, FAILURE_STOPPED);
    else if (!read_stream(answers, &results))
        fail(job, FAILURE_BROKEN_STREAM);
    ADD(job->in_python, -1);
    for (int64_t i = 0; i <= count; i++) gu_free_stream(streams[i]);
    gu_free_stream(answers), free(streams);
    return results;
}
