/* Host memory that has a copy on the GPU.
 *
 * A copy is found by the host's address. It cannot go stale, since it holds the array that owns
 * that memory: Polars neither changes nor frees what another holds.
 */
#pragma once

#include "columns/column.h"
#include "memory/device.h"

int64_t resident_address(Device *gpu, const void *data, int64_t size, Owners *holds);
bool resident_text(Device *gpu, const Array *text, int64_t *addresses, Owners *holds);
Owner *make_resident(Device *gpu, Chunk *chunk, const Buffer *buffers, int64_t count, int *error);
int upload(Device *gpu, int64_t address, const void *data, int64_t size);
