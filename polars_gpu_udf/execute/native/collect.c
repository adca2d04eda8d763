/* Moving what a kernel wrote from its working memory to the result. */
#include "attempt.h"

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
    int error = 0;
    if (downloads) {
        error = download(a, heap.device ? heap.data : staged, a->device + a->room.heap, size);
        if (!error) error = download(a, a->host + a->room.items, a->device + a->room.items, items);
        int late_error = wait_for(a->worker);
        error = error ? error : late_error;
    }
    if (a->gpu) ADD(a->job->order->bytes_from_device, size + items);
    if (!size) return error;
    if (!downloads || !heap.device) memcpy(heap.data, staged, size);
    lock(&runner_lock);
    a->output->heaps.items[heap_index] = heap;
    unlock(&runner_lock);
    return error;
}

int collect(Attempt *a, int64_t heap_index) {
    int64_t rows = a->piece->rows, bytes = 0;
    int error = collect_heaps(a, heap_index);
    if (error) return error;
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
