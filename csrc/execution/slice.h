/* Taking one piece through a kernel, and again with more room for as long as rows lack that. */
#pragma once

#include "execution/worker.h"

/* A GPU's thread takes about this many times as long as a core of the host. */
enum { GPU_THREAD_SLOWDOWN = 48 };

typedef enum {
    DONE,
    TOO_BIG,  /* it is to be cut smaller */
    OUTDATED, /* the pins of its results were, so it is to run again */
    BETTER_ON_HOST,
    FAILED
} Ending;

Ending run_on(Worker *worker, Place *gpu, const Piece *piece, int *error);
