/* Carves the many buffers of a streaming query from a few blocks, which are quicker to pin. They
 * take turns, since threads that touch one fresh huge page together would each clear it. */
#pragma once

#include "columns/buffer.h"
#include "memory/block.h"

enum { SLABS = 16 };
typedef struct {
    struct {
        Mutex mutex;
        Block *block;
        int64_t used;
    } slabs[SLABS];
    int64_t turn, taken;
} Arena;

void open_arena(Arena *arena);
void empty_arena(Arena *arena);
Buffer arena_buffer(Arena *arena, Device *device, int64_t size, int64_t limit);
