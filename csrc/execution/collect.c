#include "execution/collect.h"

#include "jobs/lists.h"

int download(Attempt *attempt, void *to, int64_t from, int64_t size) {
    if (!size) return 0;
    return attempt->gpu->hardware.driver.cuMemcpyDtoHAsync_v2(to, from, size,
                                                              attempt->worker->stream);
}

/* Then they come back with the status, which saves waiting twice. */
bool heaps_are_small(const Attempt *attempt) {
    return attempt->workspace.values - attempt->workspace.items <= 128 * KIB;
}

/* Where the host has what the kernel wrote at that address */
static char *on_host(const Attempt *attempt, int64_t address, bool is_mapped) {
    return attempt->host + (address - (is_mapped ? attempt->mapped : attempt->gpu_address));
}

static int collect_heaps(Attempt *attempt) {
    int64_t size = MIN(attempt->status[ABI_HEAP_CURSOR], attempt->workspace.heap_size);
    int64_t items = MIN(attempt->status[ABI_ITEMS_CURSOR], attempt->workspace.items_size);
    bool downloads = attempt->gpu && !heaps_are_small(attempt) && size + items > 0;
    char *staged = attempt->host + attempt->workspace.heap;
    Buffer heap = size ? result_buffer(attempt->job, size) : (Buffer){0};
    bool is_direct = downloads && attempt->reaches_results && heap.gpu_address;
    int error = 0;
    if (downloads) {
        error = download(attempt, is_direct ? heap.data : staged,
                         attempt->gpu_address + attempt->workspace.heap, size);
        if (!error)
            error = download(attempt, attempt->host + attempt->workspace.items,
                             attempt->gpu_address + attempt->workspace.items, items);
        int late_error = wait_for_gpu(attempt->worker);
        error = error ? error : late_error;
    }
    if (attempt->gpu) ADD(attempt->job->state->bytes_from_device, size + items);
    if (!size) return error;
    if (!is_direct) memcpy(heap.data, staged, size);
    lock(&runner_lock);
    attempt->output->heaps.items[attempt->heap_index] = heap;
    unlock(&runner_lock);
    return error;
}

/* Clear the bits of the rows that are null in the column. */
static void clear_nulls(const Column *column, int64_t start, int64_t rows, uint64_t *bits) {
    uint64_t *own = NEW(uint64_t, DIVIDE_UP(rows, 64));
    int64_t done = 0;
    Segments segments = segments_of(column, start, rows);
    EACH(segment, segments) {
        if (segment->array->null_count != segment->array->length) /* the Null dtype has no bitmap */
            copy_bits(own, done, validity_of(segment->array), segment->start, segment->rows);
        done += segment->rows;
    }
    for (int64_t i = 0; i < DIVIDE_UP(rows, 64); i++) bits[i] &= own[i];
    free(own), free(segments.items);
}

/* Where the result's only nulls are the inputs', the kernel is spared writing its bitmaps. */
static void copy_nulls(Attempt *attempt) {
    Batch *batch = attempt->worker->batch;
    int64_t rows = attempt->slice->rows, size = bitmap_size(rows);
    uint64_t *bits = memset(NEW(char, size), 0xFF, size);
    for (int64_t i = 0; i < attempt->job->layout->input_count; i++) {
        uint64_t one = 1;
        if (is_broadcast(batch, i))
            clear_nulls(&batch->inputs[i], 0, 1, &one);
        else
            clear_nulls(&batch->inputs[i], attempt->slice->start, rows, bits);
        if (!one) memset(bits, 0, size);
    }
    EACH_OUTPUT(node, index, attempt) {
        if (node->shape != SHAPE_NULL && node->shape != SHAPE_LIST)
            copy_bits((void *)attempt->output->arrays[index]->buffers[0], attempt->first_row, bits,
                      0, rows);
    }
    free(bits);
}

int collect(Attempt *attempt) {
    int64_t rows = attempt->slice->rows, bytes = 0;
    int error = collect_heaps(attempt);
    if (error) return error;
    if (attempt->worker->batch->has_nulls && !attempt->job->layout->makes_nulls)
        copy_nulls(attempt);
    EACH_OUTPUT(node, index, attempt) {
        Array **array = &attempt->output->arrays[index];
        int64_t *slots = attempt->table + node->slot, size = rows * value_width(node);
        for (int buffer = 0; buffer <= (node->shape == SHAPE_BITS); buffer++) {
            int64_t bits = slots[buffer ? FIELD_DATA : FIELD_VALID];
            if (!bits) continue;
            copy_bits((void *)(*array)->buffers[buffer], attempt->first_row,
                      on_host(attempt, bits, attempt->maps_bitmaps), 0, rows);
            bytes += DIVIDE_UP(rows, 8);
        }
        bytes += size;
        if (!size || !stages_values(attempt, node, index)) continue;
        char *values = on_host(attempt, slots[FIELD_DATA], attempt->maps_values);
        if (node->shape == SHAPE_LIST)
            unpack_lists(attempt->job, attempt->output, node, *array, (int64_t *)values,
                         (int64_t *)(attempt->host + attempt->workspace.items));
        else
            memcpy(values_in_result(attempt, node, index), values, size);
    }
    if (attempt->gpu) ADD(attempt->job->state->bytes_from_device, bytes);
    return 0;
}
