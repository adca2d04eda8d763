#include "columns/buffer.h"

static void free_ordinary(Owner *owner) { free(owner); }

Buffer ordinary_buffer(int64_t size) {
    Owner *owner = required(calloc(1, 2 * ALIGNMENT + size));
    *owner = (Owner){1, free_ordinary};
    char *data = (char *)(owner + 1);
    return (Buffer){data + (-(uintptr_t)data & (ALIGNMENT - 1)), 0, size, owner};
}
