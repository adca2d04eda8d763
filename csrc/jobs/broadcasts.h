/* Large inputs of one row, which are uploaded once for a job and shared by its slices. */
#pragma once

#include "jobs/batch.h"

typedef struct Broadcast {
    Owner owner;
    Column column;
    Block *block;
    Owners residents;
    int64_t table[];
} Broadcast;

int upload_broadcasts(Batch *batch);
