/* Pooled memory, pinned where there is a context. `device/pool.py` is the same policy in Python.
 *
 * The pages are ours and only registered with the driver, so results outlive their context.
 */
#include "runner.h"

#include <sys/mman.h>

enum { PAGE = 4096, HUGE_PAGE = 2 << 20, TOUCH_STEP = 8 << 20, PIN_PORTABLE_AND_MAPPED = 3 };

pthread_mutex_t gu_lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t held, in_use; /* bytes, over all places */

__attribute__((constructor)) static void survive_forks(void) {
    pthread_atfork(lock, unlock, unlock);
}

void gu_in_parallel(int64_t count, void *(*work)(void *), void *argument) {
    pthread_t helpers[MAX_THREADS];
    int64_t started = 0;
    while (started < MIN(count, MAX_THREADS) - 1 &&
           pthread_create(&helpers[started], NULL, work, argument) == 0)
        started++;
    work(argument);
    while (started > 0) pthread_join(helpers[--started], NULL);
}

/* There are eight sizes to each doubling, so a block wastes at most an eighth. */
static int size_class(int64_t *size) {
    int shift = 60 - __builtin_clzll(MAX(*size, 8 * PAGE));
    *size = ROUND_UP(MAX(*size, 1), (int64_t)1 << shift);
    return 8 * (shift - 12) + (int)(*size >> shift);
}

typedef struct {
    Block *block;
    int64_t next;
} Touching;

static void *touch(void *argument) {
    Touching *job = argument;
    int64_t start, size = job->block->size;
    while ((start = __atomic_fetch_add(&job->next, TOUCH_STEP, __ATOMIC_RELAXED)) < size)
        for (int64_t at = start; at < MIN(start + TOUCH_STEP, size); at += PAGE)
            job->block->data[at] = 0;
    return NULL;
}

/* Huge pages, touched by many threads and then registered, pin six times faster than the
 * driver's own allocation. */
static int map(Block *block) {
    Place *place = block->place;
    int64_t size = block->size, slack = size >= HUGE_PAGE ? HUGE_PAGE : 0;
    char *start = mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (start == MAP_FAILED) return 0;
    block->data = slack ? (char *)ROUND_UP((uintptr_t)start, HUGE_PAGE) : start;
    if (block->data > start) munmap(start, block->data - start);
    if (slack) munmap(block->data + size, start + slack - block->data);
#ifdef MADV_HUGEPAGE
    if (slack) madvise(block->data, size, MADV_HUGEPAGE);
#endif
    if (!place->context) return 1;
    gu_in_parallel(MIN(place->threads, size / TOUCH_STEP), touch, &(Touching){block, 0});
    void *popped;
    int status = place->driver.push_context(place->context);
    if (status == 0) {
        status = place->driver.pin(block->data, size, PIN_PORTABLE_AND_MAPPED);
        place->driver.pop_context(&popped);
    }
    if (status != 0) munmap(block->data, size);
    return status == 0;
}

static void unmap(Block *block) {
    Place *place = block->place;
    void *popped;
    if (place->context && !place->destroyed && place->driver.push_context(place->context) == 0) {
        place->driver.unpin(block->data);
        place->driver.pop_context(&popped);
    }
    munmap(block->data, block->size);
    free(block);
}

/* Free the place's idle blocks, largest first, until at most `limit` bytes are held. */
EXPORT void gu_trim(Place *place, int64_t limit) {
    for (int index = SIZE_CLASSES - 1; index >= 0;) {
        lock();
        Block *block = held > limit ? place->idle[index] : NULL;
        if (block) place->idle[index] = block->next, held -= block->size;
        int more = held > limit;
        unlock();
        if (block) unmap(block);
        if (!more) break;
        if (!block) index--;
    }
}

/* A block, or NULL if memory is short or those in use would pass `limit`. A negative limit is
 * for working memory, which may pass it. */
EXPORT Block *gu_take(Place *place, int64_t size, int64_t limit) {
    int index = size_class(&size);
    lock();
    int allowed = llabs(limit) - in_use >= size || limit < 0;
    Block *block = allowed ? place->idle[index] : NULL;
    if (block) place->idle[index] = block->next;
    if (allowed) in_use += size, held += block ? 0 : size;
    unlock();
    if (block || !allowed) return block;

    gu_trim(place, llabs(limit));
    if ((block = malloc(sizeof *block))) {
        *block = (Block){.size = size, .place = place};
        if (map(block) || (gu_trim(place, 0), map(block))) return block;
    }
    free(block);
    lock();
    in_use -= size, held -= size;
    unlock();
    return NULL;
}

Block *gu_ordinary(int64_t size) {
    Block *block = malloc(sizeof *block + size);
    if (block) *block = (Block){.data = (char *)(block + 1), .size = size};
    return block;
}

/* Safe on any thread and at any time: it never calls the driver. */
EXPORT void gu_give(Block *block) {
    if (!block || !block->place) {
        free(block);
        return;
    }
    Place *place = block->place;
    lock();
    int64_t destroyed = place->destroyed, index = size_class(&block->size);
    in_use -= block->size;
    if (destroyed)
        held -= block->size;
    else
        block->next = place->idle[index], place->idle[index] = block;
    unlock();
    if (destroyed) unmap(block);
}

/* Places are never freed, since a result may point to one until the process ends. */
EXPORT Place *gu_new_place(void) { return calloc(1, sizeof(Place)); }

EXPORT void gu_abandon(Place *place) {
    lock();
    place->destroyed = 1;
    unlock();
    gu_trim(place, 0);
}

EXPORT int64_t gu_held(void) { return __atomic_load_n(&held, __ATOMIC_RELAXED); }
