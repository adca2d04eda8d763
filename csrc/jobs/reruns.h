/* Handing rows to the interpreter. This is the only time that a batch takes the GIL. */
#pragma once

#include "jobs/batch.h"

Column rerun(Job *job, const Column *inputs, void *const *schemas, Rows rows, int64_t outcome);
