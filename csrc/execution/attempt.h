/* The beginning and the end of an attempt, and what it teaches about the next. */
#pragma once

#include "execution/launch.h"

typedef enum {
    DONE,
    TOO_BIG,  /* it is to be cut smaller */
    OUTDATED, /* its results' pins were outdated meanwhile, so it is to run again */
    BETTER_ON_HOST,
    FAILED
} SliceResult;

/* A GPU's thread takes about this many times as long as a core of the host. */
enum { GPU_THREAD_SLOWDOWN = 48 };

int open_attempt(Attempt *attempt, Worker *worker, Device *gpu, const Slice *slice, int64_t *table);
SliceResult prepare_attempt(Attempt *attempt, int *error);
int64_t count_flags(const Attempt *attempt, int outcome);
Scratch usual_scratch(const Attempt *attempt);
void learn_scratch(const Attempt *attempt, SizedRows overflowed, Scratch had);
void learn_heaps(const Attempt *attempt, int64_t heap, int64_t items);
bool grow_heaps(Attempt *attempt, bool *grew);
void note_flags(const Attempt *attempt);
void close_attempt(Attempt *attempt, bool keeps_output);

static inline bool is_lack_of_memory(int error) {
    return error == CUDA_OUT_OF_MEMORY || error == FAILURE_CANNOT_PIN;
}
