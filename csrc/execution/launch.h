/* Running a kernel once over what an attempt has prepared, or over the rows of its schedule. */
#pragma once

#include "execution/schedule.h"

#define HOST_SCRATCH (16 * MIB) /* for each thread. Pages that it never touches cost nothing. */

int use_equal_scratch(Attempt *attempt, int64_t size);
void run_on_host(Attempt *attempt);
int upload_inputs(Attempt *attempt);
int start_on_gpu(Attempt *attempt);
int finish_on_gpu(Attempt *attempt, int error);
