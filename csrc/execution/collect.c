#include "execution/collect.h"

#include "jobs/lists.h"

int download(Attempt *a, void *to, int64_t from, int64_t size) {
    if (!size) return 0;
    return a->gpu->is.driver.cuMemcpyDtoHAsync_v2(to, from, size, a->worker->stream);
}

/* Then they come back with the status, which saves waiting twice. */
bool heaps_are_small(const Attempt *a) { return a->room.values - a->room.items <= 128 * KIB; }

/* Where the host has what the kernel wrote at that address */
static char *on_host(const Attempt *a, int64_t address, bool is_mapped) {
    return a->host + (address - (is_mapped ? a->mapped : a->device));
}

static int collect_heaps(Attempt *a, int64_t heap_index) {
    int64_t size = MIN(a->status[ABI_HEAP_CURSOR], a->room.heap_size);
    int64_t items = MIN(a->status[ABI_ITEMS_CURSOR], a->room.items_size);
    bool downloads = a->gpu && !heaps_are_small(a) && size + items > 0;
    char *staged = a->host + a->room.heap;
    Buffer heap = size ? result_buffer(a->job, size) : (Buffer){0};
    bool is_direct = downloads && a->reaches_results && heap.device;
    int error = 0;
    if (downloads) {
        error = download(a, is_direct ? heap.data : staged, a->device + a->room.heap, size);
        if (!error) error = download(a, a->host + a->room.items, a->device + a->room.items, items);
        int late_error = wait_for(a->worker);
        error = error ? error : late_error;
    }
    if (a->gpu) ADD(a->job->order->bytes_from_device, size + items);
    if (!size) return error;
    if (!is_direct) memcpy(heap.data, staged, size);
    lock(&runner_lock);
    a->output->heaps.items[heap_index] = heap;
    unlock(&runner_lock);
    return error;
}

/* Clear the bits of the rows that are null in the column. */
static void clear_nulls(const Column *column, int64_t start, int64_t rows, uint64_t *bits) {
    uint64_t *own = NEW(uint64_t, DIVIDE_UP(rows, 64));
    int64_t done = 0;
    Runs runs = runs_of(column, start, rows);
    EACH(run, runs) {
        if (run->array->null_count != run->array->length) /* the Null dtype has no bitmap */
            copy_bits(own, done, validity_of(run->array), run->start, run->rows);
        done += run->rows;
    }
    for (int64_t i = 0; i < DIVIDE_UP(rows, 64); i++) bits[i] &= own[i];
    free(own), free(runs.items);
}

/* Where the result's only nulls are the inputs', the kernel is spared writing its bitmaps. */
static void copy_nulls(Attempt *a) {
    Batch *batch = a->worker->batch;
    int64_t rows = a->piece->rows, size = bitmap_size(rows);
    uint64_t *bits = memset(NEW(char, size), 0xFF, size);
    for (int64_t i = 0; i < a->job->recipe->input_count; i++) {
        uint64_t one = 1;
        if (is_broadcast(batch, i))
            clear_nulls(&batch->inputs[i], 0, 1, &one);
        else
            clear_nulls(&batch->inputs[i], a->piece->start, rows, bits);
        if (!one) memset(bits, 0, size);
    }
    EACH_OUTPUT(node, index, a) {
        if (node->shape != SHAPE_NULL && node->shape != SHAPE_LIST)
            copy_bits((void *)a->output->arrays[index]->buffers[0], a->first_row, bits, 0, rows);
    }
    free(bits);
}

int collect(Attempt *a, int64_t heap_index) {
    int64_t rows = a->piece->rows, bytes = 0;
    int error = collect_heaps(a, heap_index);
    if (error) return error;
    if (a->worker->batch->has_nulls && !a->job->recipe->makes_nulls) copy_nulls(a);
    EACH_OUTPUT(node, index, a) {
        Array **array = &a->output->arrays[index];
        int64_t *slots = a->table + node->slot, size = rows * value_width(node);
        for (int buffer = 0; buffer <= (node->shape == SHAPE_BITS); buffer++) {
            int64_t bits = slots[buffer ? FIELD_DATA : FIELD_VALID];
            if (!bits) continue;
            copy_bits((void *)(*array)->buffers[buffer], a->first_row,
                      on_host(a, bits, a->maps_status), 0, rows);
            bytes += DIVIDE_UP(rows, 8);
        }
        bytes += size;
        if (!size || !stages_values(a, node, index)) continue;
        char *values = on_host(a, slots[FIELD_DATA], a->maps_values);
        if (node->shape == SHAPE_LIST)
            unpack_lists(a->job, a->output, node, *array, (int64_t *)values,
                         (int64_t *)(a->host + a->room.items));
        else
            memcpy(values_in_result(a, node, index), values, size);
    }
    if (a->gpu) ADD(a->job->order->bytes_from_device, bytes);
    return 0;
}
