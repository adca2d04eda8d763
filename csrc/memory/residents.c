#include "memory/residents.h"

#include "memory/pool.h"

#define THIS_THREADS_STREAM ((void *)2) /* CU_STREAM_PER_THREAD */

typedef struct Resident {
    Owner owner;
    Device *gpu;
    Chunk *chunk;
    Block *block; /* NULL once it was evicted */
    LIST(Buffer) buffers;
} Resident;

static int64_t resident_count; /* over all devices, to spare most queries the lock */

int64_t resident_address(Device *gpu, const void *data, int64_t size, Owners *holds) {
    int64_t address = 0;
    if (!GET(resident_count)) return 0;
    lock(&runner_lock);
    EACH(resident, gpu->residents) {
        EACH(buffer, (*resident)->buffers) {
            int64_t at = (intptr_t)data - (intptr_t)buffer->data;
            if (address || at < 0 || at + size > buffer->size) continue;
            address = buffer->gpu_address + at;
            if (holds) PUSH(*holds, hold((*resident)->block));
        }
    }
    unlock(&runner_lock);
    return address;
}

/* From ordinary memory, and done when it returns */
int upload(Device *gpu, int64_t address, const void *data, int64_t size) {
    Driver *driver = &gpu->hardware.driver;
    int error = size ? enter_context(gpu) : 0;
    if (error || !size) return error;
    error = driver->cuMemcpyHtoDAsync_v2(address, (void *)data, size, THIS_THREADS_STREAM);
    if (!error) error = driver->cuStreamSynchronize(THIS_THREADS_STREAM);
    leave_context(gpu);
    return error;
}

/* With the lock held. The caller drops the block. */
static Block *unlist(Resident *resident) {
    Block *block = resident->block;
    __typeof__(resident->gpu->residents) *all = &resident->gpu->residents;
    EACH(entry, *all) {
        if (*entry == resident) *entry = all->items[--all->count], ADD(resident_count, -1);
    }
    resident->block = NULL;
    return block;
}

static void destroy_resident(Owner *owner) {
    Resident *resident = (Resident *)owner;
    lock(&runner_lock);
    Block *block = unlist(resident);
    unlock(&runner_lock);
    drop(block), drop(resident->chunk), free(resident->buffers.items), free(resident);
}

/* Copy some of the chunk's buffers to the GPU, for as long as the result is held. */
Owner *make_resident(Device *gpu, Chunk *chunk, const Buffer *buffers, int64_t count, int *error) {
    int64_t size = 0;
    for (int64_t i = 0; i < count; i++) size += ROUND_UP(buffers[i].size, ALIGNMENT);
    Block *block = take_block(gpu, RESIDENT, size, 0, error);
    if (!block) return NULL;
    Resident *resident = NEW(Resident, 1);
    *resident = (Resident){{1, destroy_resident}, gpu, (Chunk *)hold(chunk), block, {0}};
    for (int64_t i = 0, at = block->gpu_address; i < count && !*error; i++) {
        PUSH(resident->buffers, (Buffer){buffers[i].data, at, buffers[i].size, NULL});
        *error = upload(gpu, at, buffers[i].data, buffers[i].size);
        at += ROUND_UP(buffers[i].size, ALIGNMENT);
    }
    if (*error) return drop(resident), NULL;
    lock(&runner_lock);
    PUSH(gpu->residents, resident);
    ADD(resident_count, 1);
    unlock(&runner_lock);
    return &resident->owner;
}

/* Forget every copy. A kernel that is reading one keeps it until it ends. */
void gu_evict(void *handle) {
    Device *gpu = handle;
    Owners blocks = {0};
    lock(&runner_lock);
    while (gpu->residents.count) PUSH(blocks, &unlist(gpu->residents.items[0])->owner);
    unlock(&runner_lock);
    drop_all(&blocks);
}

int64_t gu_resident_bytes(void *handle) {
    int64_t bytes = 0;
    lock(&runner_lock);
    EACH(resident, ((Device *)handle)->residents) {
        EACH(buffer, (*resident)->buffers) bytes += buffer->size;
    }
    unlock(&runner_lock);
    return bytes;
}

/* The address of each data buffer on the GPU, if all are there. `addresses` may be NULL. */
bool resident_text(Device *gpu, const Array *text, int64_t *addresses, Owners *holds) {
    for (int64_t i = 0; i < data_buffer_count(text); i++) {
        int64_t size = data_buffer_size(text, i);
        int64_t address = size ? resident_address(gpu, text->buffers[2 + i], size, holds) : 1;
        if (!address) return false;
        if (addresses) addresses[i] = address;
    }
    return true;
}
