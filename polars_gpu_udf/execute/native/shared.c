/* A batch's inputs together, and what its pieces share on the GPU: large inputs of one row, and
 * strings that many rows point to. Those are uploaded once for a job. */
#include "runner.h"

#define LARGE_BROADCAST (64 * KIB) /* a smaller one goes with each piece */
enum { SHARED_ARRAYS = 4 };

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

static void destroy_broadcast(Owner *owner) {
    Broadcast *broadcast = (Broadcast *)owner;
    free_column(&broadcast->column), drop(broadcast->block), drop_all(&broadcast->residents);
    free(broadcast);
}

static Run only_row(const Column *column) { return whole(&(*chunk_at(column, 0))->array); }

static int upload_broadcast(Job *job, const Column *column, const Node *node, int64_t size,
                            Broadcast **result) {
    int error;
    Block *block = take_block(job->gpu, ON_DEVICE, size, 0, &error);
    if (!block) return error;
    Broadcast *broadcast = required(calloc(1, sizeof *broadcast + 8 * job->recipe->table_size));
    Buffer copy = ordinary_buffer(size);
    Stage stage = {.gpu = job->gpu, .data = copy.data, .address = block->device, .capacity = size};
    bind_input(&stage, column, node, 0, 1, broadcast->table);
    *broadcast = (Broadcast){{1, destroy_broadcast}, share_column(column), block, stage.residents};
    if (stage.used <= size && !(error = upload(job->gpu, block->device, copy.data, stage.used))) {
        ADD(job->order->bytes_to_device, stage.copied);
        drop(*result), *result = (Broadcast *)hold(broadcast);
    }
    drop(copy.owner), drop(broadcast);
    if (stage.used > size) return upload_broadcast(job, column, node, stage.used, result);
    return error;
}

static int find_broadcast(Batch *batch, const Node *node, int64_t index) {
    Job *job = batch->job;
    const Column *column = &batch->inputs[index];
    Broadcast **last = &job->broadcasts[index];
    if (!*last || !same_rows(node, only_row(column), only_row(&(*last)->column))) {
        Weight weight = weigh_input(column, node, job->gpu, false, 0, 1);
        int64_t size = weight.fixed + weight.variable - weight.resident;
        if (size < LARGE_BROADCAST) return 0;
        size += 4 * ALIGNMENT * node->extent;
        int error = upload_broadcast(job, column, node, size, last);
        if (error) return error;
    }
    batch->broadcasts[index] = (Broadcast *)hold(*last);
    return 0;
}

/* Fill in `batch->broadcasts`, the first time that a piece goes to the GPU. */
int upload_broadcasts(Batch *batch) {
    Job *job = batch->job;
    int error = 0;
    if (GET(batch->has_uploaded)) return 0;
    lock(&job->preparing);
    EACH_INPUT(node, index, job->recipe) {
        if (!error && is_broadcast(batch, index) && !batch->has_uploaded &&
            !batch->broadcasts[index])
            error = find_broadcast(batch, node, index);
    }
    SET(batch->has_uploaded, !error);
    unlock(&job->preparing);
    return error;
}
