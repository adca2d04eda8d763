#include "memory/pool.h"

enum { PAGE = 16 << 10 };

static int64_t host_held, results_in_use; /* bytes, over all devices */
static _Thread_local char this_thread;

/* Eight sizes to each doubling waste at most an eighth. Working memory has two. */
static int64_t size_class(Purpose purpose, int64_t size) {
    int64_t power = (int64_t)1 << (63 - __builtin_clzll(MAX(size, 8 * PAGE)));
    if (purpose == FOR_WORK && size > MIB / 2) size = ROUND_UP(size, 2 * MIB); /* huge pages */
    return ROUND_UP(MAX(size, 1), power / (purpose == FOR_WORK || purpose == ON_GPU ? 2 : 8));
}

static void account(Block *block, int64_t held, int64_t in_use) {
    __typeof__(block->device->pools[0]) *pool = &block->device->pools[block->purpose];
    pool->held += held * block->size, pool->in_use += in_use * block->size;
    pool->peak = MAX(pool->peak, pool->in_use);
    if (block->purpose < ON_GPU) ADD(host_held, held * block->size);
    if (block->purpose == FOR_RESULTS) results_in_use += in_use * block->size;
}

/* With the lock held */
static void make_idle(Block *block) {
    block->idle_since = block->purpose == RESIDENT ? INT64_MIN : now();
    block->next = block->device->pools[block->purpose].idle;
    block->device->pools[block->purpose].idle = block;
}

/* Free the blocks that have been idle for longest, until the pool holds at most `most` bytes and
 * none that has been idle since before `deadline`. Any that the driver refuses stay, for later. */
static void trim(Device *device, Purpose purpose, int64_t most, int64_t deadline) {
    LIST(Block *) refused = {0};
    lock(&runner_lock);
    for (;;) {
        Block **oldest = &device->pools[purpose].idle;
        while (*oldest && (*oldest)->next) oldest = &(*oldest)->next;
        Block *block = *oldest;
        if (!block || (device->pools[purpose].held <= most && block->idle_since >= deadline)) break;
        *oldest = NULL, account(block, -1, 0);
        unlock(&runner_lock);
        if (!free_block(block)) PUSH(refused, block);
        lock(&runner_lock);
    }
    EACH(block, refused) account(*block, 1, 0), make_idle(*block);
    unlock(&runner_lock);
    free(refused.items);
}

static void return_to_pool(Owner *owner) {
    Block *block = (Block *)owner;
    block->last_thread = &this_thread;
    lock(&runner_lock);
    bool destroyed = block->device->destroyed;
    account(block, destroyed ? -1 : 0, -1);
    if (!destroyed) make_idle(block);
    unlock(&runner_lock);
    if (destroyed) free_block(block);
}

/* A thread likes the working memory that it had last, which is still in its core's cache. */
static Block *take_idle(Device *device, Purpose purpose, int64_t size) {
    Block **found = NULL;
    for (Block **link = &device->pools[purpose].idle; *link; link = &(*link)->next) {
        Block *block = *link;
        if (is_outdated(block) || block->size < size ||
            block->size > (purpose == FOR_WORK || purpose == ON_GPU ? 2 * size : size))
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
Block *take_block(Device *device, Purpose purpose, int64_t size, int64_t limit, int *error) {
    size = size_class(purpose, size);
    lock(&runner_lock);
    bool allowed = purpose != FOR_RESULTS || results_in_use + size <= limit;
    Block *idle = allowed ? take_idle(device, purpose, size) : NULL, *block = idle;
    if (allowed && !idle) {
        block = NEW(Block, 1);
        *block = (Block){.size = size, .purpose = purpose, .device = device};
    }
    if (block) account(block, !idle, 1), block->owner = (Owner){1, return_to_pool};
    int64_t most = 2 * device->pools[purpose].peak;
    unlock(&runner_lock);

    *error = 0;
    /* If this fails, the block serves unpinned. */
    if (idle && device->hardware.context && !idle->gpu_address) pin(idle);
    if (idle || !block) return block;
    trim(device, purpose, purpose == FOR_RESULTS ? MIN(most, limit) : most, 0);
    if ((*error = allocate_block(block)) && !block->is_registered) {
        gu_release_idle(device, 0);
        *error = allocate_block(block);
    }
    if (!*error) return block;
    if (block->is_registered) return drop(block), NULL; /* it is outdated, and freed like those */
    lock(&runner_lock);
    account(block, -1, -1);
    unlock(&runner_lock);
    free(block);
    return NULL;
}

/* Free the blocks that have been idle for `age` nanoseconds. It gives the bytes still idle. */
int64_t gu_release_idle(void *handle, int64_t age) {
    Device *device = handle;
    int64_t idle = 0;
    for (Purpose purpose = 0; purpose < PURPOSES; purpose++) {
        trim(device, purpose, INT64_MAX, now() - age + 1);
        lock(&runner_lock);
        __typeof__(device->pools[0]) *pool = &device->pools[purpose];
        pool->peak = MIN(pool->peak, pool->held);
        idle += pool->held - pool->in_use;
        unlock(&runner_lock);
    }
    return idle;
}

/* Whether it has memory that only the driver can free */
int gu_needs_context(void *handle) {
    Device *gpu = handle;
    lock(&runner_lock);
    bool needs = gpu->pinned_results.count > 0;
    for (Purpose purpose = FOR_WORK; purpose < PURPOSES; purpose++)
        needs |= gpu->pools[purpose].held > 0;
    unlock(&runner_lock);
    return needs;
}

/* In the child, which may not call the driver, and has not got the pinned working memory */
void disown_gpus(void) {
    EACH(gpu, gpus) {
        (*gpu)->destroyed = true, (*gpu)->freeing = (Mutex)NEW_MUTEX;
        host_held -= (*gpu)->pools[FOR_WORK].held;
        memset(&(*gpu)->pools[FOR_WORK], 0, sizeof((*gpu)->pools[FOR_WORK]));
    }
}

int64_t gu_held(void) { return GET(host_held); }

/* For a column that Python keeps. It gives the block, or NULL with an `error`. */
void *gu_take_gpu_memory(void *device, int64_t size, int64_t *address, int *error) {
    Block *block = take_block(device, ON_GPU, size, 0, error);
    if (block) *address = block->gpu_address;
    return block;
}

void gu_return_gpu_memory(void *block) { drop(block); }
