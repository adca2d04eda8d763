/* A thread that runs slices: its memory, its GPU stream, launches on that, and waiting for them. */
#pragma once

#include "jobs/batch.h"

typedef struct {
    Batch *batch;
    void *stream;
    int64_t waited;                              /* for the GPU, during this slice */
    Block *pinned_memory, *gpu_memory, *scratch; /* for the GPU */
    Block *gpu_schedule, *ended;
    Block *host_memory, *host_scratch, *host_schedule; /* for the host */
} Worker;

int take_gpu_stream(Worker *worker);
int launch(Worker *worker, int64_t *table, int64_t blocks);
int wait_for_gpu(Worker *worker);
void note_waiting(Worker *worker);
bool ensure_block(Block **block, Job *job, Device *device, Purpose purpose, int64_t size,
                  int *error);
void release_worker(Worker *worker);
