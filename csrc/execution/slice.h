/* Taking one slice through one kernel, and some rows again for as long as they lack memory. */
#pragma once

#include "execution/attempt.h"

int retry_overflows(Attempt *attempt, Scratch had);
SliceResult run_slice_on(Worker *worker, Device *gpu, const Slice *slice, int *error);
