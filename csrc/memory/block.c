#include "memory/block.h"

enum { PIN_PORTABLE_AND_MAPPED = 3, NOT_REGISTERED = 713 };

/* Whether it is registered, and yet of no use to the GPU. With the lock held. */
bool is_outdated(const Block *block) {
    bool is_old = block->purpose == FOR_RESULTS && block->pin_epoch != block->device->pin_epoch;
    return block->is_registered && (is_old || !block->gpu_address);
}

int pin(Block *block) {
    Device *device = block->device;
    Driver *driver = &device->hardware.driver;
    lock(&runner_lock); /* which waits for a fork that is under way */
    int64_t epoch = device->pin_epoch, gpu_address = 0;
    unlock(&runner_lock);
    int error = enter_context(device);
    if (error) return error;
    error = driver->cuMemHostRegister_v2(block->data, block->size, PIN_PORTABLE_AND_MAPPED);
    if (!error) {
        error = driver->cuMemHostGetDevicePointer_v2(&gpu_address, block->data, 0);
        lock(&runner_lock);
        block->is_registered = true, block->pin_epoch = epoch,
        block->gpu_address = error ? 0 : gpu_address;
        if (block->purpose == FOR_RESULTS) PUSH(device->pinned_results, block);
        unlock(&runner_lock);
    }
    leave_context(device);
    return error == CUDA_OUT_OF_MEMORY ? FAILURE_CANNOT_PIN : error;
}

int allocate_block(Block *block) {
    Device *device = block->device;
    if (block->purpose >= ON_GPU) {
        int error = enter_context(device);
        if (error) return error;
        error = device->hardware.driver.cuMemAlloc_v2(&block->gpu_address, block->size);
        leave_context(device);
        return error;
    }
    if (!(block->data = map_pages(block->size))) return FAILURE_CANNOT_PIN;
    if (block->purpose == FOR_RESULTS || !device->hardware.context) return 0;
    hide_from_children(block->data, block->size);
    /* The driver would do this too, but one thread at a time. */
    for (int64_t at = 0; at < block->size; at += 4 * KIB) block->data[at] = 0;
    int error = pin(block);
    if (!block->is_registered) unmap_pages(block->data, block->size);
    return error;
}

/* Have the driver let go of a block. False if it would not. With `freeing` held. */
static bool release_from_driver(Block *block) {
    Device *device = block->device;
    Driver *driver = &device->hardware.driver;
    if (GET(device->destroyed)) return true;
    if (enter_context(device)) return false;
    int error = block->data ? driver->cuMemHostUnregister(block->data)
                            : driver->cuMemFree_v2(block->gpu_address);
    leave_context(device);
    return !error || error == NOT_REGISTERED;
}

static bool unpin(Block *block) {
    Device *device = block->device;
    if (!block->is_registered) return true;
    if (!release_from_driver(block)) return false;
    lock(&runner_lock);
    REMOVE(device->pinned_results, block);
    block->is_registered = false, SET(block->gpu_address, 0);
    unlock(&runner_lock);
    return true;
}

/* False if the driver refuses, and then the block is as it was. Pages that were unmapped while
 * they are registered would keep the next ones at their address from being pinned. */
bool free_block(Block *block) {
    Device *device = block->device;
    if (device->hardware.context) {
        lock(&device->freeing);
        bool released = block->data ? unpin(block) : release_from_driver(block);
        unlock(&device->freeing);
        if (!released) return false;
    }
    if (block->data) unmap_pages(block->data, block->size);
    free(block);
    return true;
}

/* Before a fork */
void outdate_pins(void) { EACH(gpu, gpus) ADD((*gpu)->pin_epoch, 1); }

/* One call's result is often the next one's input, and then needs no staging. */
int64_t pinned_address(Device *device, const void *data, int64_t size) {
    int64_t address = 0;
    lock(&runner_lock);
    EACH(block, device->pinned_results) {
        int64_t at = (intptr_t)data - (intptr_t)(*block)->data;
        if (at >= 0 && at + size <= (*block)->size && !is_outdated(*block))
            address = (*block)->gpu_address + at;
    }
    unlock(&runner_lock);
    return address;
}

/* Unpin the results that are in use, unless a kernel is running. They stay readable. */
void gu_unpin_results(void *handle) {
    Device *gpu = handle;
    LIST(Block *) blocks = {0};
    lock(&gpu->freeing), lock(&runner_lock);
    if (!GET(gpu->busy_streams)) { /* whoever takes a stream from now on sees the new epoch */
        ADD(gpu->pin_epoch, 1);
        EACH(block, gpu->pinned_results) PUSH(blocks, *block);
    }
    unlock(&runner_lock);
    EACH(block, blocks) unpin(*block);
    unlock(&gpu->freeing);
    free(blocks.items);
}
