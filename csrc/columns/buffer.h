/* Some bytes of an array, and a reference to what keeps them. */
#pragma once

#include "system/base.h"

enum { ALIGNMENT = 128 };

typedef struct {
    char *data;
    int64_t gpu_address, size;
    Owner *owner;
} Buffer;

Buffer ordinary_buffer(int64_t size); /* zeroed, and in no pool */
