#include "jobs/broadcasts.h"

#include "columns/equality.h"
#include "jobs/inputs.h"
#include "memory/pool.h"
#include "memory/residents.h"

#define LARGE_BROADCAST (64 * KIB) /* a smaller one goes with each slice */

static void destroy_broadcast(Owner *owner) {
    Broadcast *broadcast = (Broadcast *)owner;
    free_column(&broadcast->column), drop(broadcast->block), drop_all(&broadcast->residents);
    free(broadcast);
}

static Segment only_row(const Column *column) { return whole(&(*chunk_at(column, 0))->array); }

static int upload_broadcast(Job *job, const Column *column, const Node *node, int64_t size,
                            Broadcast **result) {
    int error;
    Block *block = take_block(job->gpu, ON_GPU, size, 0, &error);
    if (!block) return error;
    Broadcast *broadcast = required(calloc(1, sizeof *broadcast + 8 * job->layout->table_size));
    Buffer copy = ordinary_buffer(size);
    Staging staging = {
        .gpu = job->gpu, .data = copy.data, .address = block->gpu_address, .capacity = size};
    bind_input(&staging, column, node, 0, 1, broadcast->table);
    *broadcast =
        (Broadcast){{1, destroy_broadcast}, share_column(column), block, staging.residents};
    if (staging.used <= size &&
        !(error = upload(job->gpu, block->gpu_address, copy.data, staging.used))) {
        ADD(job->state->bytes_to_device, staging.copied);
        drop(*result), *result = (Broadcast *)hold(broadcast);
    }
    drop(copy.owner), drop(broadcast);
    if (staging.used > size) return upload_broadcast(job, column, node, staging.used, result);
    return error;
}

static int find_broadcast(Batch *batch, const Node *node, int64_t index) {
    Job *job = batch->job;
    const Column *column = &batch->inputs[index];
    Broadcast **last = &job->broadcasts[index];
    if (!*last || !same_rows(node, only_row(column), only_row(&(*last)->column))) {
        Sizes sizes = measure_input(column, node, job->gpu, false, 0, 1);
        int64_t size = sizes.fixed + sizes.variable - sizes.resident;
        if (size < LARGE_BROADCAST) return 0;
        size += 4 * ALIGNMENT * node->extent;
        int error = upload_broadcast(job, column, node, size, last);
        if (error) return error;
    }
    batch->broadcasts[index] = (Broadcast *)hold(*last);
    return 0;
}

/* Fill in `batch->broadcasts`, the first time that a slice goes to the GPU. */
int upload_broadcasts(Batch *batch) {
    Job *job = batch->job;
    int error = 0;
    if (GET(batch->has_uploaded)) return 0;
    lock(&job->preparing);
    EACH_INPUT(node, index, job->layout) {
        if (!error && is_broadcast(batch, index) && !batch->has_uploaded &&
            !batch->broadcasts[index])
            error = find_broadcast(batch, node, index);
    }
    SET(batch->has_uploaded, !error);
    unlock(&job->preparing);
    return error;
}
