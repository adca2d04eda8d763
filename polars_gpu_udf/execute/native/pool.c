/* Pooled memory.
 *
 * Host pages are ours and only registered with the driver, so results outlive their context.
 * Pinning costs more than copying, so a result's block is pinned only once it is used again.
 *
 * On some systems, a write after a fork parts a process from the page that it has pinned, and the
 * GPU goes on with the old one. So a child gets no working memory. It does need results, and so a
 * fork outdates their pins: the GPU then uses those blocks no more.
 */
#include "pool.h"

enum { PAGE = 16 << 10, PIN_PORTABLE_AND_MAPPED = 3 };
enum { CONTEXT_IS_DESTROYED = 709, NOT_REGISTERED = 713 };
#define SMALL_RESULT (64 * KIB) /* up to here, a buffer takes no block */
#define LARGEST_SLAB (8 * MIB)

static int64_t host_held, results_in_use; /* bytes, over all places */
static LIST(Place *) gpus;
static _Thread_local char this_thread;

int enter_context(Place *place) {
    if (GET(place->destroyed)) return CONTEXT_IS_DESTROYED;
    return place->is.driver.cuCtxPushCurrent_v2(place->is.context);
}

void leave_context(Place *place) { place->is.driver.cuCtxPopCurrent_v2(&(void *){NULL}); }

/* Eight sizes to each doubling waste at most an eighth. Working memory has two. */
static int64_t size_class(Purpose purpose, int64_t size) {
    int64_t power = (int64_t)1 << (63 - __builtin_clzll(MAX(size, 8 * PAGE)));
    if (purpose == FOR_WORK && size > MIB / 2) size = ROUND_UP(size, 2 * MIB); /* huge pages */
    return ROUND_UP(MAX(size, 1), power / (purpose == FOR_WORK || purpose == ON_DEVICE ? 2 : 8));
}

static void account(Block *block, int64_t held, int64_t in_use) {
    __typeof__(block->place->pools[0]) *pool = &block->place->pools[block->purpose];
    pool->held += held * block->size, pool->in_use += in_use * block->size;
    pool->peak = MAX(pool->peak, pool->in_use);
    if (block->purpose < ON_DEVICE) ADD(host_held, held * block->size);
    if (block->purpose == FOR_RESULTS) results_in_use += in_use * block->size;
}

/* Whether it is registered, and yet of no use to the GPU. With the lock held. */
static bool is_outdated(const Block *block) {
    bool is_old = block->purpose == FOR_RESULTS && block->pin_epoch != block->place->pin_epoch;
    return block->is_registered && (is_old || !block->device);
}

static int pin(Block *block) {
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
    EACH(pinned, place->pinned_results) {
        if (*pinned == block) *pinned = place->pinned_results.items[--place->pinned_results.count];
    }
    block->is_registered = false, SET(block->device, 0);
    unlock(&runner_lock);
    return true;
}

static int allocate(Block *block) {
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

/* False if the driver refuses, and then the block is as it was. Pages that were unmapped while
 * they are registered would keep the next ones at their address from being pinned. */
static bool deallocate(Block *block) {
    Place *place = block->place;
    lock(&place->freeing);
    bool released = block->data ? unpin(block) : release_from_driver(block);
    unlock(&place->freeing);
    if (!released) return false;
    if (block->data) unmap_pages(block->data, block->size);
    free(block);
    return true;
}

/* With the lock held */
static void make_idle(Block *block) {
    block->idle_since = block->purpose == RESIDENT ? INT64_MIN : now();
    block->next = block->place->pools[block->purpose].idle;
    block->place->pools[block->purpose].idle = block;
}

/* Free the blocks that have been idle for longest, until the pool holds at most `most` bytes and
 * none that has been idle since before `deadline`. Any that the driver refuses stay, for later. */
static void trim(Place *place, Purpose purpose, int64_t most, int64_t deadline) {
    LIST(Block *) refused = {0};
    lock(&runner_lock);
    for (;;) {
        Block **oldest = &place->pools[purpose].idle;
        while (*oldest && (*oldest)->next) oldest = &(*oldest)->next;
        Block *block = *oldest;
        if (!block || (place->pools[purpose].held <= most && block->idle_since >= deadline)) break;
        *oldest = NULL, account(block, -1, 0);
        unlock(&runner_lock);
        if (!deallocate(block)) PUSH(refused, block);
        lock(&runner_lock);
    }
    EACH(block, refused) account(*block, 1, 0), make_idle(*block);
    unlock(&runner_lock);
    free(refused.items);
}

static void give_back(Owner *owner) {
    Block *block = (Block *)owner;
    block->last_thread = &this_thread;
    lock(&runner_lock);
    bool destroyed = block->place->destroyed;
    account(block, destroyed ? -1 : 0, -1);
    if (!destroyed) make_idle(block);
    unlock(&runner_lock);
    if (destroyed) deallocate(block);
}

/* A thread likes the working memory that it had last, which is still in its core's cache. */
static Block *take_idle(Place *place, Purpose purpose, int64_t size) {
    Block **found = NULL;
    for (Block **link = &place->pools[purpose].idle; *link; link = &(*link)->next) {
        Block *block = *link;
        if (is_outdated(block) || block->size < size ||
            block->size > (purpose == FOR_WORK || purpose == ON_DEVICE ? 2 * size : size))
            continue;
        bool best = purpose != FOR_WORK || block->last_thread == &this_thread;
        if (!found || best) found = link;
        if (best) break;
    }
    Block *block = found ? *found : NULL;
    if (block) *found = block->next;
    return block;
}

/* NULL if memory is short, or if results would pass `limit` bytes. Working memory may pass it. */
Block *take_block(Place *place, Purpose purpose, int64_t size, int64_t limit, int *error) {
    size = size_class(purpose, size);
    lock(&runner_lock);
    bool allowed = purpose != FOR_RESULTS || results_in_use + size <= limit;
    Block *idle = allowed ? take_idle(place, purpose, size) : NULL, *block = idle;
    if (allowed && !idle) {
        block = NEW(Block, 1);
        *block = (Block){.size = size, .purpose = purpose, .place = place};
    }
    if (block) account(block, !idle, 1), block->owner = (Owner){1, give_back};
    int64_t most = 2 * place->pools[purpose].peak;
    unlock(&runner_lock);

    *error = 0;
    if (idle && place->is.context && !idle->device) pin(idle); /* it serves unpinned too */
    if (idle || !block) return block;
    trim(place, purpose, purpose == FOR_RESULTS ? MIN(most, limit) : most, 0);
    if ((*error = allocate(block)) && !block->is_registered) {
        gu_release_idle(place, 0);
        *error = allocate(block);
    }
    if (!*error) return block;
    if (block->is_registered) return drop(block), NULL; /* it is outdated, and freed like those */
    lock(&runner_lock);
    account(block, -1, -1);
    unlock(&runner_lock);
    free(block);
    return NULL;
}

static void free_ordinary(Owner *owner) { free(owner); }

Buffer ordinary_buffer(int64_t size) {
    Owner *owner = required(calloc(1, 2 * ALIGNMENT + size));
    *owner = (Owner){1, free_ordinary};
    char *data = (char *)(owner + 1);
    return (Buffer){data + (-(uintptr_t)data & (ALIGNMENT - 1)), 0, size, owner};
}

void open_arena(Arena *arena) {
    for (int i = 0; i < SLABS; i++) arena->slabs[i].mutex = (Mutex)NEW_MUTEX;
}

void empty_arena(Arena *arena) {
    for (int i = 0; i < SLABS; i++) {
        lock(&arena->slabs[i].mutex);
        drop(arena->slabs[i].block), arena->slabs[i].block = NULL;
        unlock(&arena->slabs[i].mutex);
    }
}

/* The slabs together are no larger than what their query took before, so they waste little. */
Buffer carve(Arena *arena, Place *place, int64_t size, int64_t limit) {
    if (size <= SMALL_RESULT) return ordinary_buffer(size);
    int64_t room = ROUND_UP(size, ALIGNMENT), share = ADD(arena->taken, room) / SLABS, at = 0;
    int64_t fresh = MIN((int64_t)1 << (63 - __builtin_clzll(share)), LARGEST_SLAB);
    __typeof__(arena->slabs + 0) slab = &arena->slabs[ADD(arena->turn, 1) % SLABS];
    int error;
    lock(&slab->mutex);
    Block *block = slab->block;
    if (block && slab->used + room <= block->size) {
        at = slab->used, slab->used += room, hold(block);
    } else if (2 * room <= fresh &&
               (block = take_block(place, FOR_RESULTS, fresh, limit, &error))) {
        drop(slab->block);
        slab->block = (Block *)hold(block), slab->used = room;
    } else {
        block = NULL;
    }
    unlock(&slab->mutex);
    if (!block && !(block = take_block(place, FOR_RESULTS, size, limit, &error)))
        return ordinary_buffer(size);
    int64_t device = GET(block->device);
    return (Buffer){block->data + at, device ? device + at : 0, size, &block->owner};
}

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

void *gu_new_place(Hardware *hardware) {
    Place *place = NEW(Place, 1);
    *place = (Place){.is = *hardware, .freeing = NEW_MUTEX, .cooperative = NEW_MUTEX};
    lock(&runner_lock);
    if (hardware->context) PUSH(gpus, place);
    unlock(&runner_lock);
    return place;
}

/* Free the blocks that have been idle for `age` nanoseconds. Gives the bytes that are still idle.
 */
int64_t gu_release_idle(void *handle, int64_t age) {
    Place *place = handle;
    int64_t idle = 0;
    for (Purpose purpose = 0; purpose < PURPOSES; purpose++) {
        trim(place, purpose, INT64_MAX, now() - age + 1);
        lock(&runner_lock);
        __typeof__(place->pools[0]) *pool = &place->pools[purpose];
        pool->peak = MIN(pool->peak, pool->held);
        idle += pool->held - pool->in_use;
        unlock(&runner_lock);
    }
    return idle;
}

/* The context is gone, so the driver must never be called for it again. */
void gu_abandon(void *place) {
    lock(&runner_lock);
    SET(((Place *)place)->destroyed, true);
    unlock(&runner_lock);
    gu_evict(place);
    gu_release_idle(place, 0);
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

/* Whether it has memory that only the driver can free */
int gu_needs_context(void *handle) {
    Place *gpu = handle;
    lock(&runner_lock);
    bool needs = gpu->pinned_results.count > 0;
    for (Purpose purpose = FOR_WORK; purpose < PURPOSES; purpose++)
        needs |= gpu->pools[purpose].held > 0;
    unlock(&runner_lock);
    return needs;
}

/* Before a fork */
void outdate_pins(void) { EACH(gpu, gpus) ADD((*gpu)->pin_epoch, 1); }

/* In the child, which may not call the driver, and has not got the pinned working memory */
void disown_gpus(void) {
    EACH(gpu, gpus) {
        (*gpu)->destroyed = true, (*gpu)->freeing = (Mutex)NEW_MUTEX;
        host_held -= (*gpu)->pools[FOR_WORK].held;
        memset(&(*gpu)->pools[FOR_WORK], 0, sizeof(*gpu)->pools[FOR_WORK]);
    }
}

int64_t gu_held(void) { return GET(host_held); }
