/* The top of the runner: starting it, and the way of a batch from Polars to its result. */
#pragma once

#include "columns/column.h"
#include "jobs/job.h"

/* The result for these columns, which it frees. It is empty if the job has failed. */
Column compute_result(Job *job, int64_t use, Column *inputs, Schema *const *schemas, int64_t *rows);
