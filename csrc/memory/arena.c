#include "memory/arena.h"

#include "memory/pool.h"

#define SMALL_RESULT (64 * KIB) /* up to here, a buffer takes no block */
#define LARGEST_SLAB (8 * MIB)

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
Buffer arena_buffer(Arena *arena, Device *device, int64_t size, int64_t limit) {
    if (size <= SMALL_RESULT) return ordinary_buffer(size);
    int64_t padded = ROUND_UP(size, ALIGNMENT), share = ADD(arena->taken, padded) / SLABS, at = 0;
    int64_t fresh = MIN((int64_t)1 << (63 - __builtin_clzll(share)), LARGEST_SLAB);
    __typeof__(arena->slabs + 0) slab = &arena->slabs[ADD(arena->turn, 1) % SLABS];
    int error;
    lock(&slab->mutex);
    Block *block = slab->block;
    if (block && slab->used + padded <= block->size) {
        at = slab->used, slab->used += padded, hold(block);
    } else if (2 * padded <= fresh &&
               (block = take_block(device, FOR_RESULTS, fresh, limit, &error))) {
        drop(slab->block);
        slab->block = (Block *)hold(block), slab->used = padded;
    } else {
        block = NULL;
    }
    unlock(&slab->mutex);
    if (!block && !(block = take_block(device, FOR_RESULTS, size, limit, &error)))
        return ordinary_buffer(size);
    int64_t gpu_address = GET(block->gpu_address);
    return (Buffer){block->data + at, gpu_address ? gpu_address + at : 0, size, &block->owner};
}
