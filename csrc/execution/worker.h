/* A thread that runs pieces: its memory, its GPU stream, launches on that, and waiting for them. */
#pragma once

#include "jobs/batch.h"

typedef struct {
    Batch *batch;
    void *stream;
    int64_t waited;                    /* for the GPU, during this piece */
    Block *staging, *device, *scratch; /* for the GPU */
    Block *memory, *host_scratch;      /* for the host */
} Worker;

int take_lane(Worker *worker);
int launch(Worker *worker, int64_t *table, int64_t blocks);
int wait_for(Worker *worker);
void note_waiting(Worker *worker);
bool provide(Block **block, Job *job, Place *place, Purpose purpose, int64_t size, int *error);
void rest(Worker *worker);
