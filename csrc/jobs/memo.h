/* Running a batch once, however many places in the query ask for it.
 *
 * Polars would share a plain plugin call by itself, but then also runs it on the rows that a `when`
 * excludes. So a job that has several uses keeps its latest answers, and knows them by their input.
 */
#pragma once

#include "columns/column.h"
#include "jobs/job.h"

bool recall(Job *job, int64_t use, const Column *inputs, Column *result, struct Memo **claim);
void remember(Job *job, struct Memo *memo, const Column *result);
