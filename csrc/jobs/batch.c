#include "jobs/batch.h"

#include "memory/residents.h"

enum { SHARED_ARRAYS = 4 };

/* Strings that many rows point to are uploaded once for a job. */
static void share_text(Job *job, const Array *text, Chunk *chunk) {
    LIST(Buffer) buffers = {0};
    bool missing = false;
    int error;
    lock(&job->preparing);
    for (int64_t i = 0; i < data_buffer_count(text); i++) {
        Buffer buffer = {(char *)text->buffers[2 + i], 0, data_buffer_size(text, i), NULL};
        missing |= buffer.size && !resident_address(job->gpu, buffer.data, buffer.size, NULL);
        PUSH(buffers, buffer);
    }
    Owner *resident =
        missing ? make_resident(job->gpu, chunk, buffers.items, buffers.count, &error) : NULL;
    if (resident) { /* without it, each slice brings its own strings */
        if (job->shared_text.count == SHARED_ARRAYS * job->layout->input_count)
            drop_all(&job->shared_text);
        PUSH(job->shared_text, resident);
        EACH(buffer, buffers) ADD(job->state->bytes_to_device, buffer->size);
    }
    unlock(&job->preparing);
    free(buffers.items);
}

Sizes measure_rows(Batch *batch, int64_t start, int64_t rows) {
    Job *job = batch->job;
    Device *gpu = GET(job->host_only) ? NULL : job->gpu;
    bool may_guess = gpu && !GET(job->measures_exactly);
    Sizes total = {0};
    EACH_INPUT(node, index, job->layout) {
        if (is_broadcast(batch, index)) continue;
        Sizes sizes = measure_input(&batch->inputs[index], node, gpu, may_guess, start, rows);
        if (sizes.shared_text) {
            share_text(job, sizes.shared_text, sizes.shared_chunk);
            sizes = measure_input(&batch->inputs[index], node, gpu, false, start, rows);
        }
        total.is_guess |= sizes.is_guess;
        total.fixed += sizes.fixed, total.variable += sizes.variable;
        total.resident += sizes.resident, total.longest += sizes.longest;
    }
    return total;
}

/* The variable part of each row. The caller frees them. */
int64_t *measure_each_row(const Batch *batch, const Slice *slice) {
    int64_t *sizes = NEW(int64_t, slice->rows);
    EACH_INPUT(node, index, batch->job->layout) {
        if (!is_broadcast(batch, index))
            add_row_sizes(&batch->inputs[index], node, slice->start, slice->rows, sizes);
    }
    return sizes;
}

int64_t data_bytes(const Batch *batch, const Slice *slice) {
    return slice->sizes.fixed + slice->sizes.variable + slice->rows * batch->row_bytes;
}
