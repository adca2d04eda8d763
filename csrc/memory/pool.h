/* Keeping each device's blocks for reuse.
 *
 * Pinning costs more than copying, so a result's block is pinned only once it is used again.
 */
#pragma once

#include "memory/block.h"

Block *take_block(Device *device, Purpose purpose, int64_t size, int64_t limit, int *error);
void disown_gpus(void);
