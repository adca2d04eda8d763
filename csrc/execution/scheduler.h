/* Dividing a batch among workers, by size.
 *
 * A worker claims as many rows as would make a slice if they were like those seen so far. Then it
 * measures them, and hands back what is too much for others to claim in smaller steps.
 */
#pragma once

#include "columns/column.h"
#include "jobs/job.h"

Column run_batch(Job *job, Column *inputs, void *const *schemas, int64_t rows);
