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
    if (resident) { /* without it, each piece brings its own strings */
        if (job->shared_text.count == SHARED_ARRAYS * job->recipe->input_count)
            drop_all(&job->shared_text);
        PUSH(job->shared_text, resident);
        EACH(buffer, buffers) ADD(job->order->bytes_to_device, buffer->size);
    }
    unlock(&job->preparing);
    free(buffers.items);
}

Weight weigh(Batch *batch, int64_t start, int64_t rows) {
    Job *job = batch->job;
    Place *gpu = GET(job->gpu_failed) ? NULL : job->gpu;
    bool may_guess = gpu && !GET(job->weighs_exactly);
    Weight total = {0};
    EACH_INPUT(node, index, job->recipe) {
        if (is_broadcast(batch, index)) continue;
        Weight weight = weigh_input(&batch->inputs[index], node, gpu, may_guess, start, rows);
        if (weight.shared_text) {
            share_text(job, weight.shared_text, weight.shared_chunk);
            weight = weigh_input(&batch->inputs[index], node, gpu, false, start, rows);
        }
        total.is_guess |= weight.is_guess;
        total.fixed += weight.fixed, total.variable += weight.variable;
        total.resident += weight.resident, total.longest += weight.longest;
    }
    return total;
}

int64_t work_of(const Batch *batch, const Piece *piece) {
    return piece->weight.fixed + piece->weight.variable + piece->rows * batch->row_bytes;
}
