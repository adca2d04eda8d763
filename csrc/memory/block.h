/* Blocks of host and GPU memory, and all that the driver is asked about them.
 *
 * Host pages are ours and only registered with the driver, so results outlive their context.
 *
 * On some systems, a write after a fork parts a process from the page that it has pinned, and the
 * GPU goes on with the old one. So a child gets no working memory. It does need results, and so a
 * fork outdates their pins: the GPU then uses those blocks no more.
 */
#pragma once

#include "memory/device.h"

/* Dropping the last reference returns a block to its pool. That never calls the driver. */
typedef struct Block {
    Owner owner;
    char *data;          /* NULL for device memory */
    int64_t gpu_address; /* its address on the GPU, or 0 if it has none */
    int64_t size, idle_since;
    int64_t pin_epoch; /* its device's, when it was pinned */
    /* As a workspace: so many flags were left zero for its next use, and for the present one */
    int64_t zero_flags, had_zero_flags;
    bool is_registered;
    Purpose purpose;
    const void *last_thread;
    Device *device;
    struct Block *next;
} Block;

int allocate_block(Block *block);
int pin(Block *block);
bool free_block(Block *block);
bool is_outdated(const Block *block);
void outdate_pins(void);
int64_t pinned_address(Device *device, const void *data, int64_t size); /* 0 if it is not pinned */
