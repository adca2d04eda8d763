#include "memory/block.h"

enum { PIN_PORTABLE_AND_MAPPED = 3, NOT_REGISTERED = 713 };

/* Whether it is registered, and yet of no use to the GPU. With the lock held. */
bool is_outdated(const Block *block) {
    bool is_old = block->purpose == FOR_RESULTS && block->pin_epoch != block->place->pin_epoch;
    return block->is_registered && (is_old || !block->device);
}

int pin(Block *block) {
    Place *place = block->place;
    Driver *driver = &place->is.driver;
    lock(&runner_lock); /* which waits for a fork that is under way */
    int64_t epoch = place->pin_epoch, device = 0;
    unlock(&runner_lock);
    int error = enter_context(place);
    if (error) return error;
    error = driver->cuMemHostRegister_v2(block->data, block->size, PIN_PORTABLE_AND_MAPPED);
    if (!error) {
        error = driver->cuMemHostGetDevicePointer_v2(&device, block->data, 0);
        lock(&runner_lock);
        block->is_registered = true, block->pin_epoch = epoch, block->device = error ? 0 : device;
        if (block->purpose == FOR_RESULTS) PUSH(place->pinned_results, block);
        unlock(&runner_lock);
    }
    leave_context(place);
    return error == CUDA_OUT_OF_MEMORY ? FAILURE_CANNOT_PIN : error;
}

int allocate_block(Block *block) {
    Place *place = block->place;
    if (block->purpose >= ON_DEVICE) {
        int error = enter_context(place);
        if (error) return error;
        error = place->is.driver.cuMemAlloc_v2(&block->device, block->size);
        leave_context(place);
        return error;
    }
    if (!(block->data = map_pages(block->size))) return FAILURE_CANNOT_PIN;
    if (block->purpose == FOR_RESULTS || !place->is.context) return 0;
    hide_from_children(block->data, block->size);
    /* The driver would do this too, but one thread at a time. */
    for (int64_t at = 0; at < block->size; at += 4 * KIB) block->data[at] = 0;
    int error = pin(block);
    if (!block->is_registered) unmap_pages(block->data, block->size);
    return error;
}

/* Have the driver let go of a block. False if it would not. With `place->freeing` held. */
static bool release_from_driver(Block *block) {
    Place *place = block->place;
    Driver *driver = &place->is.driver;
    if (GET(place->destroyed)) return true;
    if (enter_context(place)) return false;
    int error = block->data ? driver->cuMemHostUnregister(block->data)
                            : driver->cuMemFree_v2(block->device);
    leave_context(place);
    return !error || error == NOT_REGISTERED;
}

static bool unpin(Block *block) {
    Place *place = block->place;
    if (!block->is_registered) return true;
    if (!release_from_driver(block)) return false;
    lock(&runner_lock);
    REMOVE(place->pinned_results, block);
    block->is_registered = false, SET(block->device, 0);
    unlock(&runner_lock);
    return true;
}

/* False if the driver refuses, and then the block is as it was. Pages that were unmapped while
 * they are registered would keep the next ones at their address from being pinned. */
bool free_block(Block *block) {
    Place *place = block->place;
    if (place->is.context) {
        lock(&place->freeing);
        bool released = block->data ? unpin(block) : release_from_driver(block);
        unlock(&place->freeing);
        if (!released) return false;
    }
    if (block->data) unmap_pages(block->data, block->size);
    free(block);
    return true;
}

/* Before a fork */
void outdate_pins(void) { EACH(gpu, gpus) ADD((*gpu)->pin_epoch, 1); }

/* One call's result is often the next one's input, and then needs no staging. */
int64_t pinned_address(Place *place, const void *data, int64_t size) {
    int64_t address = 0;
    lock(&runner_lock);
    EACH(block, place->pinned_results) {
        int64_t at = (intptr_t)data - (intptr_t)(*block)->data;
        if (at >= 0 && at + size <= (*block)->size && !is_outdated(*block))
            address = (*block)->device + at;
    }
    unlock(&runner_lock);
    return address;
}

/* Unpin the results that are in use, unless a kernel is running. They stay readable. */
void gu_unpin_results(void *handle) {
    Place *gpu = handle;
    LIST(Block *) blocks = {0};
    lock(&gpu->freeing), lock(&runner_lock);
    if (!GET(gpu->lanes)) { /* whoever takes a lane from now on sees the new epoch */
        ADD(gpu->pin_epoch, 1);
        EACH(block, gpu->pinned_results) PUSH(blocks, *block);
    }
    unlock(&runner_lock);
    EACH(block, blocks) unpin(*block);
    unlock(&gpu->freeing);
    free(blocks.items);
}
