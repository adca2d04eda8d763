/* Taking one slice through a kernel, and again with more memory for as long as rows lack that. */
#pragma once

#include "execution/worker.h"

/* A GPU's thread takes about this many times as long as a core of the host. */
enum { GPU_THREAD_SLOWDOWN = 48 };

typedef enum {
    DONE,
    TOO_BIG,  /* it is to be cut smaller */
    OUTDATED, /* its results' pins were outdated meanwhile, so it is to run again */
    BETTER_ON_HOST,
    FAILED
} SliceResult;

SliceResult run_slice_on(Worker *worker, Device *gpu, const Slice *slice, int *error);
